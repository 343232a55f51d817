/* Which lanes of a side become links, and in what order they are read. No two may need each
 * other's new values, so they compete: the one that gains most is accepted first. */
#ifndef TW_CODEC_LINKS_H
#define TW_CODEC_LINKS_H

#include "codec/train/learn.h"

enum { TW_MAX_LINK_CANDIDATES = 64 };

typedef struct tw_link_candidate {
    uint32_t lane;
    tw_rated_predictor alone, linked;
    uint64_t gain; /* of `linked`; 0 once it is accepted */
    bool accepted;
    uint64_t needs; /* a bit for each candidate that must be read before it, however indirectly */
} tw_link_candidate;

typedef struct tw_link_choice {
    tw_link_candidate candidates[TW_MAX_LINK_CANDIDATES];
    uint32_t count, accepted;
} tw_link_choice;

/* Finds the candidate's best link that closes no circle. `set` has its examples. */
void tw_link_search(const tw_link_choice *choice, tw_link_candidate *candidate,
                    tw_training_set *set);

/* Accepts links until no more gain, and returns NULL; or until it meets one that would close a
 * circle, which it returns to be searched for again. */
tw_link_candidate *tw_links_accept(tw_link_choice *choice);

/* Sorts the candidates so that each comes after those that it needs. This ends the choice. */
void tw_links_sort(tw_link_choice *choice);

#endif
