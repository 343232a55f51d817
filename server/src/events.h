/* One tick's outgoing events.
 *
 * Each is encoded once, as a *letter*, and its addressees (a player, or the entities whose viewers
 * get it) go in a hash table. A client's letters are then found by looking up what is in its view,
 * so the cost is that of the views plus that of the letters delivered, never their product. */
#ifndef TW_SERVER_MAIL_H
#define TW_SERVER_MAIL_H

#include "bitset.h"
#include "marks.h"
#include "proto/messages.h"

#include <tickwire/event.h>

typedef struct tw_encoded_event {
    size_t offset, size; /* in the mail's bytes */
    bool unreliable;
} tw_encoded_event;

typedef struct tw_recipient {
    tw_reach reach;
    uint64_t id; /* a player, an entity, or 0 for everyone */
    uint32_t event;
    uint32_t next; /* in its list, counted from 1 */
} tw_recipient;

enum { TW_FANOUT_FILTER_SIZE = 1 << 14 };

/* Starts zeroed but for the allocator of `bytes`. */
typedef struct tw_event_fanout {
    tw_tick tick; /* that the letters count their age from */
    tw_buffer bytes;
    tw_encoded_event *events;
    uint32_t event_count, event_capacity;
    tw_recipient *recipients;
    uint32_t recipient_count, recipient_capacity;
    uint32_t *lists;
    uint32_t list_count, list_capacity; /* the count is a power of two */
    bool has_viewers;                   /* some letter is for the viewers of an entity */
    bool named[TW_FANOUT_FILTER_SIZE];  /* by the low bits of each such index */
} tw_event_fanout;

void tw_fanout_free(tw_event_fanout *fanout);
void tw_fanout_clear(tw_event_fanout *fanout);

/* These two are false when memory is short. `event` is of a sent type, and has an audience. */
bool tw_fanout_add(tw_event_fanout *fanout, tw_message_codec *codec, const tw_wire_event *event,
                   const tw_audience *audience, uint64_t *clamps);
/* Call it after the last letter. */
bool tw_fanout_sort(tw_event_fanout *fanout);

/* Copies the indices whose viewers get a letter, and very few others. Returns how many. */
static inline uint32_t tw_fanout_sift(const tw_event_fanout *fanout, const uint32_t *indices,
                                      uint32_t count, uint32_t *out) {
    return tw_pick_marked(fanout->named, TW_FANOUT_FILTER_SIZE - 1, indices, count, out);
}

/* Adds to `letters` the numbers of those for one addressee. */
static inline void tw_fanout_find(const tw_event_fanout *fanout, tw_reach reach, uint64_t id,
                                  tw_bitset *events) {
    for (uint32_t at = fanout->lists[id & (fanout->list_count - 1)]; at != 0;) {
        const tw_recipient *recipient = &fanout->recipients[at - 1];
        if (recipient->id == id && recipient->reach == reach)
            tw_bitset_add(events, recipient->event);
        at = recipient->next;
    }
}

#endif
