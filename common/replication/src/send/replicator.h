/* What all of a server's senders share. Only tw_replicator_prepare changes it, so senders on any
 * number of threads read it without a lock. */
#ifndef TW_REPLICATION_REPLICATOR_H
#define TW_REPLICATION_REPLICATOR_H

#include "changes.h"
#include "proto/snapshot.h"

#include "base/prefetch.h"
#include "proto/trainer.h"
#include "replication/sender.h"

/* A short run of bits in one word: their count in the low byte, and they above it. 0 is none. */
typedef uint64_t tw_bit_run;

enum { TW_RUN_COUNT_BITS = 8, TW_RUN_BYTES = TW_BITS_AT_ONCE / 8, TW_READY_HEADERS = 512 };

/* A codebook lives while it is the newest or a sender uses it. */
typedef struct tw_shared_codebook {
    tw_codebook *codebook;
    uint32_t users;
    uint32_t number;
    /* Short tw_bit_runs, by operation and skip. */
    uint32_t headers[TW_OP_COUNT][TW_READY_HEADERS];
} tw_shared_codebook;

/* Public updates against one baseline in one codebook, encoded once for every client that has it.
 * A head is 0 where nothing has changed since, and TW_NOT_SHARED where each sender must look for
 * itself. */
typedef struct tw_delta_table {
    const tw_shared_codebook *book;
    uint32_t age;
    tw_bit_run *heads; /* the count of the whole delta, and its first TW_BITS_AT_ONCE bits */
    uint64_t *tails;   /* as many again, if it has more */
} tw_delta_table;

enum {
    TW_NOT_CACHED = 1 << TW_RUN_COUNT_BITS,
    TW_MAX_DELTA_TABLES = 12,

    TW_CACHE_SLACK = 7 /* ticks by which a sender goes back to a baseline that is cached */
};

/* Where a page's indices are in a table: at `first` plus their rank, from 1. The others have a rank
 * of 0, and the head at `first` is 0. */
typedef struct tw_page_places {
    uint8_t ranks[TW_FANOUT];
    uint32_t first;
} tw_page_places;

typedef struct tw_delta_cache {
    tw_delta_table tables[TW_MAX_DELTA_TABLES];
    uint32_t table_count;
    uint32_t *pages; /* the numbers of the change pages that the tables cover */
    uint32_t page_count, page_capacity;
    /* A table has a place only for what has changed since the oldest of their baselines, so that
     * it stays in the CPU's cache. This has one for each change page, and last for any other index.
     */
    tw_page_places *places;
    uint32_t last_places, places_capacity;
    uint64_t *words; /* every head and tail */
    uint32_t word_capacity;
} tw_delta_cache;

typedef struct tw_past_frame {
    const tw_frame *frame; /* NULL where the tick was not prepared, or is no longer held */
    uint64_t serial;
} tw_past_frame;

struct tw_replicator {
    tw_replicator_desc desc;
    const tw_layout *layout;
    uint32_t max_raw_bits; /* of an entity with every component */

    tw_sender **senders;
    uint32_t sender_count, sender_capacity;

    /* The prepared frame and the baselines before it, by age. Each is retained. */
    tw_past_frame past[TW_AGES];
    uint8_t ages[TW_AGES]; /* the same, by how far a serial is behind; 0 where there is none */
    tw_tick tick;
    uint64_t serial;
    tw_changes changes;
    tw_delta_cache cache;

    tw_shared_codebook *default_codebook, *newest_codebook;
    tw_trainer *trainer;
    tw_tick trained_at;
    uint32_t sampled;      /* the sender whose snapshot the trainer and the bit counts are shown */
    uint32_t sampled_for;  /* frames so far */
    bool sampled_has_sent; /* the one member that a sender writes, and only that sender */
};

static inline uint32_t tw_delta_cache_place(const tw_delta_cache *cache, uint32_t index) {
    const tw_page_places *page = &cache->places[TW_MIN(index / TW_FANOUT, cache->last_places)];
    return page->first + page->ranks[index % TW_FANOUT];
}

/* How many ticks old the frame of a serial is, or 0 if it cannot be a baseline. */
static inline uint32_t tw_baseline_age(const tw_replicator *replicator, uint64_t serial) {
    uint64_t behind = replicator->serial - serial;
    return behind < TW_AGES ? replicator->ages[behind] : 0;
}

/* Of an index in the prepared frame, and in the one of that age. */
static inline void tw_prefetch_row_pointers(const tw_replicator *replicator, uint32_t index,
                                            uint32_t age) {
    const tw_leaf *now = tw_frame_leaf(replicator->past[0].frame, index);
    const tw_leaf *then = tw_frame_leaf(replicator->past[age].frame, index);
    if (now) tw_prefetch(&now->rows[index % TW_FANOUT], 1);
    if (then) tw_prefetch(&then->rows[index % TW_FANOUT], 1);
}

/* What a writer holds, or 0 if it ran out of room. Its capacity is TW_RUN_BYTES, or twice that when
 * there is a `tail`. */
tw_bit_run tw_finish_run(tw_bit_writer *writer, uint64_t *tail);

/* A delta as a head and a tail, or 0 if it is too long for them. */
tw_bit_run tw_encode_run(const tw_codebook *codebook, const tw_delta *delta, uint64_t *tail);

/* The tail is read only if there is one. */
static inline void tw_put_run(tw_bit_writer *writer, tw_bit_run head, const uint64_t *tail) {
    uint32_t bits = (uint8_t)head;
    tw_put_bits(writer, head >> TW_RUN_COUNT_BITS, TW_MIN(bits, TW_BITS_AT_ONCE));
    if (bits > TW_BITS_AT_ONCE) tw_put_bits(writer, *tail, bits - TW_BITS_AT_ONCE);
}

tw_shared_codebook *tw_shared_codebook_retain(tw_shared_codebook *book);
void tw_shared_codebook_release(tw_shared_codebook *book, const tw_allocator *allocator);

/* Encodes the updates that enough senders are about to need. The cache only saves time, so when
 * memory is short there is none. */
void tw_delta_cache_fill(tw_replicator *replicator);
void tw_delta_cache_free(tw_delta_cache *cache, const tw_allocator *allocator);
const tw_delta_table *tw_delta_cache_find(const tw_delta_cache *cache,
                                          const tw_shared_codebook *book, uint32_t age);

#endif
