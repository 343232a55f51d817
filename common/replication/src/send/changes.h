/* When each entity last changed, for those who own it and for the rest. Every sender consults this
 * for everything in its view, so it is kept small, apart from the rows, in pages of 64 indices.
 *
 * Time here is a *serial*: a count of the frames that were prepared. Only its low bits are stored,
 * so once in 2^32 frames a resting entity passes for changed, which is harmless. */
#ifndef TW_REPLICATION_CHANGES_H
#define TW_REPLICATION_CHANGES_H

#include "frame_tree.h"

typedef struct tw_stamps {
    uint32_t changed;
    uint32_t changed_for_owner;
    uint32_t reshaped;   /* it came or went, or its public size changed */
    uint32_t generation; /* 0 where the index is free */
} tw_stamps;

typedef struct tw_change_page {
    tw_stamps stamps[TW_FANOUT];
    uint64_t changed; /* the latest of its entities' */

    uint32_t raw_bits[TW_FANOUT]; /* as its owner sees it */
} tw_change_page;

/* Starts zeroed. */
typedef struct tw_changes {
    tw_change_page **pages; /* NULL for one that never had an entity */
    uint32_t page_capacity;
    uint32_t moved; /* how many entities changed for everyone at the last update */
} tw_changes;

/* Stamps what differs between two frames. After a failure it can be done again. */
bool tw_changes_update(tw_changes *changes, const tw_layout *layout, const tw_frame *from,
                       const tw_frame *to, uint64_t serial, const tw_allocator *allocator);
void tw_changes_free(tw_changes *changes, const tw_allocator *allocator);

static inline const tw_change_page *tw_changes_page(const tw_changes *changes, uint32_t index) {
    return index / TW_FANOUT < changes->page_capacity ? changes->pages[index / TW_FANOUT] : NULL;
}

/* Whether a stamp is after the serial `then`, given that none is after `now`. */
static inline bool tw_stamped_after(uint32_t stamp, uint64_t then, uint64_t now) {
    return (uint32_t)(now - stamp) < now - then;
}

bool tw_rows_differ_in_public(const tw_layout *layout, const uint32_t *a, const uint32_t *b);
/* The sum of raw_bits over the parts that a client is sent. */
uint32_t tw_row_raw_bits(const tw_layout *layout, const uint32_t *row, bool owned);

#endif
