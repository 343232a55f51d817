/* When each entity last changed, for its owner, its team and the rest. Every sender consults this
 * for everything in its view, so it is kept small, apart from the rows, in pages of 64 indices.
 *
 * Time here is a *serial*: a count of the frames that were prepared. Only its low bits are stored,
 * so once in 2^32 frames a resting entity passes for changed, which is harmless. */
#ifndef TW_REPLICATION_CHANGES_H
#define TW_REPLICATION_CHANGES_H

#include "frame_tree.h"
#include "shared_row.h"

/* How much of an entity a client is sent. */
typedef enum tw_access { TW_ACCESS_PUBLIC, TW_ACCESS_TEAM, TW_ACCESS_OWNER } tw_access;

static inline uint32_t tw_hidden_flags(tw_access access) {
    return access == TW_ACCESS_PUBLIC ? TW_PRIVATE_FLAGS
           : access == TW_ACCESS_TEAM ? TW_OWNER_ONLY
                                      : 0;
}

enum { TW_REST_SERIALS = 32, TW_KEPT_WOKEN = 512 };

typedef struct tw_stamps {
    uint32_t changed;
    uint32_t changed_for_owner;
    uint32_t reshaped;   /* it came or went, or its public size changed */
    uint32_t generation; /* 0 where the index is free */
} tw_stamps;

typedef struct tw_change_page {
    tw_stamps stamps[TW_FANOUT];
    uint64_t changed; /* the latest of its entities' */
    atomic_bool has_shared_rows;

    uint32_t raw_bits[TW_FANOUT]; /* as its owner sees it */
    uint32_t changed_for_team[TW_FANOUT];
    tw_shared_row_slot shared_rows[TW_FANOUT];
} tw_change_page;

/* Starts zeroed. */
typedef struct tw_changes {
    tw_change_page **pages; /* NULL for one that never had an entity */
    uint32_t page_capacity;
    /* A word for each page, with a bit for each index that has changed in public: in
     * this period of TW_REST_SERIALS or the one before; and in this one. They stay in the cache. */
    uint64_t *restless, *newly_restless;
    uint32_t restless_capacity, newly_restless_capacity;
    uint32_t moved; /* how many entities changed for everyone at the last update */
    /* A ring of the indices that have become restless, but for those that had no entity. */
    uint32_t woken[TW_KEPT_WOKEN];
    uint64_t woken_count;
} tw_changes;

/* Stamps what differs between two frames. After a failure it can be done again. */
bool tw_changes_update(tw_changes *changes, const tw_layout *layout, const tw_frame *from,
                       const tw_frame *to, uint64_t serial, const tw_allocator *allocator);
void tw_changes_free(tw_changes *changes, const tw_allocator *allocator);

/* A reference to a copy of the current row at an index. Any thread may ask, between updates. NULL
 * when memory is short. */
tw_shared_row *tw_changes_share_row(const tw_changes *changes, uint32_t index, const uint32_t *row,
                                    const tw_allocator *allocator);

static inline const tw_change_page *tw_changes_page(const tw_changes *changes, uint32_t index) {
    return index / TW_FANOUT < changes->page_capacity ? changes->pages[index / TW_FANOUT] : NULL;
}

/* If not, it has not changed in public for TW_REST_SERIALS at least. Either, for an index that
 * has never had an entity. */
static inline bool tw_is_restless(const tw_changes *changes, uint32_t index) {
    uint32_t page = index / TW_FANOUT;
    return changes->restless[page < changes->restless_capacity ? page : 0] >> index % TW_FANOUT & 1;
}

/* Whether a stamp is after the serial `then`, given that none is after `now`. */
static inline bool tw_stamped_after(uint32_t stamp, uint64_t then, uint64_t now) {
    return (uint32_t)(now - stamp) < now - then;
}

static inline uint32_t tw_change_stamp(const tw_change_page *page, uint32_t index,
                                       tw_access access) {
    uint32_t slot = index % TW_FANOUT;
    if (access == TW_ACCESS_PUBLIC) return page->stamps[slot].changed;
    return access == TW_ACCESS_TEAM ? page->changed_for_team[slot]
                                    : page->stamps[slot].changed_for_owner;
}

#endif
