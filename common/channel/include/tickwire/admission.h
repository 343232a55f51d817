/* Authentication, per-client limits and disconnect reasons. Every connection is encrypted and
 * authenticated, with no set-up: zeroed, these structs give an open server with a fresh key, and a
 * client that accepts any server. docs/security.md says what each choice protects. */
#ifndef TICKWIRE_ADMISSION_H
#define TICKWIRE_ADMISSION_H

#include <tickwire/base.h>

TW_BEGIN_API

/* Whom a server admits. With both a password and a token issuer, either lets a client in. NULL is
 * none; text that is empty or blank is refused with TW_ERR_ARGUMENT. */
typedef struct tw_admission {
    /* The server's identity, for clients to pin and tokens to name. Give at most one. */
    const char *key_file;   /* made, private to its owner, if it is missing */
    const char *secret_key; /* such a file's text */

    const char *password;
    const char *token_issuer; /* the public key of the backend that signs tokens */

    /* Spectators see everything. Without one of these, or a spectator's token, they are refused. */
    bool allow_spectators;          /* whoever could play may watch */
    const char *spectator_password; /* whoever knows this may watch */

    /* Bans and used tokens outlive the process in KEY_FILE.bans and KEY_FILE.tokens. With no key
     * file, or one in a folder that cannot be written, they go beside this path, such as the game's
     * save, which is itself never opened. With neither, they last as long as the server. */
    const char *save_file;
    uint64_t reserved[3];
} tw_admission;

/* What a client logs in with. */
typedef struct tw_credentials {
    const char *password;   /* a server must prove that it knows it too, unless its key is pinned */
    const char *token;      /* also pins the server key that it names */
    const char *server_key; /* a public key to pin: any other server is told nothing */
    bool spectator;
    uint64_t reserved[4];
} tw_credentials;

/* What a server lets each client cost. One that goes past a limit is dropped with a reason. A rate
 * allows a burst of two seconds' worth. After each member, what 0 selects. */
typedef struct tw_limits {
    uint32_t max_pending;                /* connections not yet admitted: max_clients + 128 */
    uint32_t max_per_address;            /* connections from one address, unless it is local: 16 */
    uint32_t handshakes_per_tick;        /* the others wait their turn: 10 */
    uint32_t wrong_passwords_per_minute; /* from one address, after the first three: 30 */
    uint32_t max_token_seconds;          /* the longest that a token may have left: 3,600 */

    uint32_t messages_per_second; /* datagrams and reliable messages from a client: 1,000 */
    uint32_t bytes_per_second;    /* from a client: 256 KiB */
    uint32_t max_message_bytes;   /* from a client: 64 KiB */
    uint32_t max_queued_bytes;    /* reliable events that a player has not acknowledged: 1 MiB */
    uint32_t reliable_bytes_per_second; /* the pace at which those are sent: 1 MiB */

    uint32_t login_timeout_ms;   /* from connecting to admission: 10,000 */
    uint32_t idle_timeout_ms;    /* of silence: 10,000 */
    uint32_t loading_timeout_ms; /* from getting a level to being ready: 120,000 */
    uint64_t reserved[4];
} tw_limits;

/* A ban of a player, of an address, or of both: then it matches either, and is lifted as one. */
typedef struct tw_ban_desc {
    tw_player player;
    /* Or a range, such as "10.0.0.0/8". An IPv6 address with no prefix stands for its /64. */
    const char *address;
    uint64_t seconds;   /* from now; 0 is until it is lifted */
    const char *reason; /* which the player is told; cut to 159 bytes */
    const char *name;   /* the player's, as a note for the operator */
    uint64_t reserved[2];
} tw_ban_desc;

/* Disconnect reasons. These numbers cross the wire. Later releases may add more. */
typedef enum tw_reason {
    TW_REASON_NONE,     /* it has not ended */
    TW_REASON_LEFT,     /* the client chose to go */
    TW_REASON_SHUTDOWN, /* the server ended the match, or is about to */
    TW_REASON_KICKED,
    TW_REASON_REPLACED, /* the same player connected again */

    TW_REASON_NO_SERVER,   /* nothing answered the connect */
    TW_REASON_TIMEOUT,     /* nothing came, not even a keepalive */
    TW_REASON_LOST,        /* the transport disconnected, with no authenticated reason */
    TW_REASON_NARROW_PATH, /* an MTU black hole: full-sized datagrams are dropped */

    TW_REASON_VERSION, /* another protocol, or another version of the game */
    TW_REASON_SCHEMA,
    TW_REASON_FULL,
    TW_REASON_BUSY,    /* too many connections or tries just now */
    TW_REASON_REFUSED, /* by the game */
    TW_REASON_BANNED,
    TW_REASON_NO_SPECTATORS,
    TW_REASON_SERVER_KEY, /* not the pinned one */
    TW_REASON_PASSWORD,
    TW_REASON_TOKEN_INVALID, /* missing, forged, or for another server or role */
    TW_REASON_TOKEN_EXPIRED,
    TW_REASON_TOKEN_USED,

    TW_REASON_FLOOD,     /* too many messages or bytes a second */
    TW_REASON_TOO_LARGE, /* a message, or what it describes, is past a limit */
    TW_REASON_BACKLOG,   /* too much was waiting to be sent */
    TW_REASON_TAMPERED,  /* a reliable packet was altered, repeated or left out */
    TW_REASON_PROTOCOL,  /* the other end sent something malformed */
    TW_REASON_MEMORY
} tw_reason;

/* A word for logs and metrics, such as "token_expired"; "unknown" for a later release's. */
const char *tw_reason_name(tw_reason reason);

/* A disconnect: why a connection ended. */
typedef struct tw_ending {
    tw_reason reason;
    bool by_peer;      /* the other end gave the reason */
    char message[256]; /* for a person, and safe to print */
    uint64_t reserved[2];
} tw_ending;

TW_END_API
#endif
