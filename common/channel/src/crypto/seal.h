/* Packet encryption and replay protection. To *seal* is to encrypt and authenticate (AEAD), and to
 * *open* is the reverse. Each direction has one ChaCha20-Poly1305 key. A nonce is the kind of
 * packet and a counter that never repeats for it:
 *
 *     reliable   ciphertext, MAC          the counter is implied, so a gap fails authentication
 *     datagram   head, ciphertext, MAC    the head is the counter's low 21 bits, then the tag
 *
 * Where both processors have AES instructions, datagrams use AES-256-GCM instead, with keys that
 * are derived from that one. The sending and the receiving half share nothing. */
#ifndef TW_CHANNEL_CRYPTO_SEAL_H
#define TW_CHANNEL_CRYPTO_SEAL_H

#include "channel/channel.h"
#include "crypto/keys.h"

enum { TW_MAC_BYTES = crypto_aead_chacha20poly1305_ietf_ABYTES, TW_REPLAY_WORDS = 16 };

/* The tag of the channel's own datagrams. */
enum { TW_CONTROL_TAG = TW_DATAGRAM_TAGS };

typedef enum tw_cipher { TW_CIPHER_CHACHA20_POLY1305, TW_CIPHER_AES_256_GCM } tw_cipher;

/* AES-GCM is safe for only so many packets under one key (RFC 9001, section 6.6), so each run of
 * that many counters, a *phase*, has its own. */
enum { TW_GCM_PHASE_DATAGRAMS = 1 << 23 };

typedef crypto_aead_aes256gcm_state tw_gcm_key; /* expanded */

typedef struct tw_tx_key {
    uint8_t key[TW_KEY_BYTES];
    uint64_t next_datagram, next_reliable;
    tw_gcm_key *gcm; /* NULL for ChaCha20 */
    uint64_t gcm_phase;
} tw_tx_key;

typedef struct tw_rx_key {
    uint8_t key[TW_KEY_BYTES];
    uint64_t next_datagram; /* one past the highest that was opened */
    uint64_t next_reliable;
    uint64_t opened_datagrams;
    tw_gcm_key *gcm;
    uint64_t gcm_phase;
    uint64_t replay_window[TW_REPLAY_WORDS]; /* a ring, with a bit for each recent datagram */
} tw_rx_key;

/* A bit for each cipher that this machine can run, but ChaCha20, which all can. */
uint8_t tw_optional_ciphers(void);
/* Before the first datagram. The two borrow `room`. */
void tw_use_gcm(tw_tx_key *tx, tw_rx_key *rx, tw_gcm_key room[2]);

/* Both work in place, and return the packet's size. A datagram's payload is at TW_SEAL_HEAD. */
size_t tw_seal_reliable(tw_tx_key *tx, uint8_t *packet, size_t size);
size_t tw_seal_datagram(tw_tx_key *tx, uint32_t tag, uint8_t *packet, size_t size);

/* The tag that a datagram of at least TW_SEAL_OVERHEAD bytes claims to have. */
uint32_t tw_datagram_tag(const uint8_t *packet);

/* Both write the payload to `out`, or return false and change no counter. */
bool tw_open_reliable(tw_rx_key *rx, const uint8_t *packet, size_t size, uint8_t *out);
bool tw_open_datagram(tw_rx_key *rx, const uint8_t *packet, size_t size, uint8_t *out,
                      uint32_t *out_tag, uint64_t *out_counter);

#endif
