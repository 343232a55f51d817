/* The two files in which bans and used tokens outlive the process. Changes are queued, and a thread
 * makes them to each file as it then is, so that neither a person's edits nor those of another
 * server with the same key are lost. The thread also watches the ban file for such edits. */
#ifndef TW_CHANNEL_STORE_H
#define TW_CHANNEL_STORE_H

#include "bans.h"
#include "crypto/keys.h"

/* As it is stored. */
typedef struct tw_used_token {
    uint8_t id[TW_TOKEN_ID_BYTES];
    uint8_t expires_unix_seconds[8];
} tw_used_token;

typedef struct tw_store tw_store;

/* Appends what the files hold to `bans` and to `used_tokens`, an array of tw_used_token. `*out` is
 * NULL for a server that keeps no files, which the other calls accept. */
tw_result tw_store_open(const tw_admission *admission, tw_logger logger, tw_ban_list *bans,
                        tw_buffer *used_tokens, tw_store **out, tw_error *err);
/* Waits up to five seconds for what is queued to be written. */
void tw_store_close(tw_store *store);

/* Neither waits for the disk. False when out of memory. */
bool tw_store_change_ban(tw_store *store, const tw_ban_change *change);
bool tw_store_use_token(tw_store *store, const tw_used_token *token);

/* Replaces `bans` with the file's, if that was edited and has been read. True if they differ. A
 * mistake in the file is logged, and changes nothing. Never waits for the disk. */
bool tw_store_reload_bans(tw_store *store, tw_ban_list *bans);

/* Logs a write that has failed since the last call. The thread keeps trying. */
void tw_store_log_failure(tw_store *store);

/* Appends the tokens in a file's bytes, but those that expired before `unix_seconds`. */
tw_result tw_token_file_parse(tw_cursor bytes, const char *path, uint64_t unix_seconds,
                              tw_buffer *used_tokens, tw_error *err);

#endif
