/* AEAD nonces, the key schedule of AES-GCM, and the sliding replay window of datagrams. */
#include "crypto/seal.h"

#include "base/bytes.h"
#include "base/memory.h"

enum { WORD_BITS = 64, KIND_BYTES = 4, COUNTER_BYTES = 8 };
enum { COUNTER_SPAN = 1 << 21 };

/* A datagram's kind is the second plus its tag. Reliable packets are 0, which makes them exactly
 * the transport messages of Noise. */
enum { KIND_RELIABLE, KIND_DATAGRAM, KIND_GCM_KEY = 255 };

_Static_assert(TW_SEAL_OVERHEAD == TW_SEAL_HEAD + TW_MAC_BYTES, "a datagram is head, payload, MAC");

typedef struct nonce {
    uint8_t bytes[KIND_BYTES + COUNTER_BYTES];
} nonce;

static nonce make_nonce(uint32_t kind, uint64_t counter) {
    nonce made;
    tw_store_uint(made.bytes, kind, KIND_BYTES);
    tw_store_uint(made.bytes + KIND_BYTES, counter, COUNTER_BYTES);
    return made;
}

static void seal_bytes(const uint8_t *key, nonce once, uint8_t *bytes, size_t size) {
    crypto_aead_chacha20poly1305_ietf_encrypt(bytes, NULL, bytes, size, NULL, 0, NULL, once.bytes,
                                              key);
}

static bool open_bytes(const uint8_t *key, nonce once, const uint8_t *sealed, size_t size,
                       uint8_t *out) {
    return crypto_aead_chacha20poly1305_ietf_decrypt(out, NULL, NULL, sealed, size, NULL, 0,
                                                     once.bytes, key) == 0;
}

uint8_t tw_optional_ciphers(void) {
    return crypto_aead_aes256gcm_is_available() ? 1 << TW_CIPHER_AES_256_GCM : 0;
}

/* As Noise rekeys: the encryption of zeros, under a nonce that no packet has. */
static void derive_gcm_key(const uint8_t *key, uint64_t phase, tw_gcm_key *out) {
    uint8_t derived[TW_KEY_BYTES + TW_MAC_BYTES] = {0};
    seal_bytes(key, make_nonce(KIND_GCM_KEY, phase), derived, TW_KEY_BYTES);
    crypto_aead_aes256gcm_beforenm(out, derived);
    sodium_memzero(derived, sizeof derived);
}

void tw_use_gcm(tw_tx_key *tx, tw_rx_key *rx, tw_gcm_key room[2]) {
    tx->gcm = &room[0];
    rx->gcm = &room[1];
    derive_gcm_key(tx->key, 0, tx->gcm);
    derive_gcm_key(rx->key, 0, rx->gcm);
}

static void seal_gcm(tw_tx_key *tx, uint64_t phase, nonce once, uint8_t *bytes, size_t size) {
    if (phase != tx->gcm_phase) derive_gcm_key(tx->key, phase, tx->gcm);
    tx->gcm_phase = phase;
    crypto_aead_aes256gcm_encrypt_afternm(bytes, NULL, bytes, size, NULL, 0, NULL, once.bytes,
                                          tx->gcm);
}

static bool open_with(const tw_gcm_key *key, nonce once, const uint8_t *sealed, size_t size,
                      uint8_t *out) {
    return crypto_aead_aes256gcm_decrypt_afternm(out, NULL, NULL, sealed, size, NULL, 0, once.bytes,
                                                 key) == 0;
}

/* The key moves on only for an authentic datagram. A late one of the phase before still opens. */
static bool open_gcm(tw_rx_key *rx, uint64_t phase, nonce once, const uint8_t *sealed, size_t size,
                     uint8_t *out) {
    if (phase == rx->gcm_phase) return open_with(rx->gcm, once, sealed, size, out);

    tw_gcm_key other;
    derive_gcm_key(rx->key, phase, &other);
    bool opened = open_with(&other, once, sealed, size, out);
    if (opened && phase > rx->gcm_phase) {
        *rx->gcm = other;
        rx->gcm_phase = phase;
    }
    sodium_memzero(&other, sizeof other);
    return opened;
}

size_t tw_seal_reliable(tw_tx_key *tx, uint8_t *packet, size_t size) {
    seal_bytes(tx->key, make_nonce(KIND_RELIABLE, tx->next_reliable++), packet, size);
    return size + TW_MAC_BYTES;
}

bool tw_open_reliable(tw_rx_key *rx, const uint8_t *packet, size_t size, uint8_t *out) {
    nonce once = make_nonce(KIND_RELIABLE, rx->next_reliable);
    if (!open_bytes(rx->key, once, packet, size, out)) return false;
    rx->next_reliable++;
    return true;
}

size_t tw_seal_datagram(tw_tx_key *tx, uint32_t tag, uint8_t *packet, size_t size) {
    uint64_t counter = tx->next_datagram++;
    tw_store_uint(packet, counter % COUNTER_SPAN + tag * COUNTER_SPAN, TW_SEAL_HEAD);
    nonce once = make_nonce(KIND_DATAGRAM + tag, counter);
    if (tx->gcm)
        seal_gcm(tx, counter / TW_GCM_PHASE_DATAGRAMS, once, packet + TW_SEAL_HEAD, size);
    else
        seal_bytes(tx->key, once, packet + TW_SEAL_HEAD, size);
    return size + TW_SEAL_OVERHEAD;
}

/* The oldest counter that the ring still has a bit for. */
static uint64_t oldest_remembered(const tw_rx_key *rx) {
    uint64_t newest_word = rx->next_datagram / WORD_BITS;
    return (newest_word - TW_MIN(newest_word, TW_REPLAY_WORDS - 1)) * WORD_BITS;
}

static uint64_t *word_of(tw_rx_key *rx, uint64_t counter) {
    return &rx->replay_window[counter / WORD_BITS % TW_REPLAY_WORDS];
}

static uint64_t bit_of(uint64_t counter) {
    return UINT64_C(1) << counter % WORD_BITS;
}

static void remember(tw_rx_key *rx, uint64_t counter) {
    uint64_t next = TW_MAX(rx->next_datagram, counter + 1);
    uint64_t new_words = next / WORD_BITS - rx->next_datagram / WORD_BITS;
    for (uint64_t i = 0; i < TW_MIN(new_words, TW_REPLAY_WORDS); i++) {
        *word_of(rx, next - i * WORD_BITS) = 0;
    }
    *word_of(rx, counter) |= bit_of(counter);
    rx->next_datagram = next;
    rx->opened_datagrams++;
}

uint32_t tw_datagram_tag(const uint8_t *packet) {
    return (uint32_t)(tw_load_uint(packet, TW_SEAL_HEAD) / COUNTER_SPAN);
}

bool tw_open_datagram(tw_rx_key *rx, const uint8_t *packet, size_t size, uint8_t *out,
                      uint32_t *out_tag, uint64_t *out_counter) {
    if (size < TW_SEAL_OVERHEAD) return false;
    uint64_t head = tw_load_uint(packet, TW_SEAL_HEAD);
    *out_tag = tw_datagram_tag(packet);

    /* The first counter from the ring's start on that has these low bits. For a datagram older
     * than the ring that is the wrong one, and its seal fails. */
    uint64_t oldest = oldest_remembered(rx);
    uint64_t counter = *out_counter = oldest + (head - oldest) % COUNTER_SPAN;
    if (counter < rx->next_datagram && *word_of(rx, counter) & bit_of(counter)) return false;

    nonce once = make_nonce(KIND_DATAGRAM + *out_tag, counter);
    const uint8_t *sealed = packet + TW_SEAL_HEAD;
    size -= TW_SEAL_HEAD;
    bool opened = rx->gcm ? open_gcm(rx, counter / TW_GCM_PHASE_DATAGRAMS, once, sealed, size, out)
                          : open_bytes(rx->key, once, sealed, size, out);
    if (opened) remember(rx, counter);
    return opened;
}
