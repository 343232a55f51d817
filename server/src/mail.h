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

typedef struct tw_letter {
    size_t offset, size; /* in the mail's bytes */
    bool unreliable;
} tw_letter;

typedef struct tw_addressee {
    tw_reach reach;
    uint64_t id; /* a player, an entity, or 0 for everyone */
    uint32_t letter;
    uint32_t next; /* in its list, counted from 1 */
} tw_addressee;

enum { TW_MAIL_FILTER_SIZE = 1 << 14 };

/* Starts zeroed but for the allocator of `bytes`. */
typedef struct tw_mail {
    tw_tick tick; /* that the letters count their age from */
    tw_buffer bytes;
    tw_letter *letters;
    uint32_t letter_count, letter_capacity;
    tw_addressee *addressees;
    uint32_t addressee_count, addressee_capacity;
    uint32_t *lists;
    uint32_t list_count, list_capacity; /* the count is a power of two */
    bool has_viewers;                   /* some letter is for the viewers of an entity */
    bool named[TW_MAIL_FILTER_SIZE];    /* by the low bits of each such index */
} tw_mail;

void tw_mail_free(tw_mail *mail);
void tw_mail_clear(tw_mail *mail);

/* These two are false when memory is short. `event` is of a sent type, and has an audience. */
bool tw_mail_add(tw_mail *mail, tw_message_codec *codec, const tw_wire_event *event,
                 const tw_audience *audience, uint64_t *clamps);
/* Call it after the last letter. */
bool tw_mail_sort(tw_mail *mail);

/* Copies the indices whose viewers get a letter, and very few others. Returns how many. */
static inline uint32_t tw_mail_sift(const tw_mail *mail, const uint32_t *indices, uint32_t count,
                                    uint32_t *out) {
    return tw_pick_marked(mail->named, TW_MAIL_FILTER_SIZE - 1, indices, count, out);
}

/* Adds to `letters` the numbers of those for one addressee. */
static inline void tw_mail_find(const tw_mail *mail, tw_reach reach, uint64_t id,
                                tw_bitset *letters) {
    for (uint32_t at = mail->lists[id & (mail->list_count - 1)]; at != 0;) {
        const tw_addressee *addressee = &mail->addressees[at - 1];
        if (addressee->id == id && addressee->reach == reach)
            tw_bitset_add(letters, addressee->letter);
        at = addressee->next;
    }
}

#endif
