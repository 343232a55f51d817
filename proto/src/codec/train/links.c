#include "codec/train/links.h"

static uint64_t bit_of(const tw_link_choice *choice, const tw_link_candidate *candidate) {
    return UINT64_C(1) << (candidate - choice->candidates);
}

void tw_link_search(const tw_link_choice *choice, tw_link_candidate *candidate,
                    tw_training_set *set) {
    uint32_t unread[TW_MAX_LINK_CANDIDATES], count = 0;
    for (uint32_t i = 0; i < choice->count; i++)
        if (choice->candidates[i].needs & bit_of(choice, candidate))
            unread[count++] = choice->candidates[i].lane;

    candidate->linked = tw_learn_link(set, candidate->alone, unread, count);
    candidate->gain = (candidate->alone.cost - candidate->linked.cost) * set->uses;
}

static bool needs_lane(const tw_value_predictor *link, uint32_t lane) {
    for (const tw_term *term = link->terms; term < link->terms + link->term_count; term++)
        for (uint32_t i = 0; i < tw_term_needed_count(term->kind); i++)
            if (term->sources[i].lane == lane) return true;
    return false;
}

tw_link_candidate *tw_links_accept(tw_link_choice *choice) {
    tw_link_candidate *const first = choice->candidates, *const end = first + choice->count;
    for (; choice->accepted < TW_MAX_LINKS; choice->accepted++) {
        tw_link_candidate *best = NULL;
        for (tw_link_candidate *other = first; other < end; other++)
            if (other->gain > (best ? best->gain : 0)) best = other;
        if (!best) break;

        uint64_t needs = 0;
        for (const tw_link_candidate *other = first; other < end; other++)
            if (needs_lane(&best->linked.predictor, other->lane))
                needs |= bit_of(choice, other) | other->needs;
        if (needs & bit_of(choice, best)) return best;

        best->accepted = true;
        best->gain = 0;
        for (tw_link_candidate *other = first; other < end; other++)
            if (other == best || (other->needs & bit_of(choice, best))) other->needs |= needs;
    }
    return NULL;
}

/* A candidate needs all that those before it need, and them too, so its `needs` is the greater. */
void tw_links_sort(tw_link_choice *choice) {
    for (uint32_t i = 1; i < choice->count; i++) {
        tw_link_candidate moved = choice->candidates[i];
        uint32_t at = i;
        for (; at > 0 && choice->candidates[at - 1].needs > moved.needs; at--)
            choice->candidates[at] = choice->candidates[at - 1];
        choice->candidates[at] = moved;
    }
}
