/* Shares out the bits of entry headers and deltas. */
#include "codec/codebook.h"

#include "proto/bit_counts.h"

typedef struct counting {
    tw_bit_counts *counts;
    const tw_plan *plan;
    const tw_lane *last; /* that was sent */
} counting;

static void count_bits(void *user, const tw_coded_symbol *symbol) {
    const counting *count = user;
    uint32_t lane;
    if (tw_slot_lane(count->plan, symbol->slot, &lane))
        count->counts->lanes[lane].bits += symbol->bits;
    else if (tw_slot_is_generation(count->plan, symbol->slot))
        count->counts->id_bits += symbol->bits;
    else
        count->counts->mask_bits += symbol->bits;
}

static void count_send(void *user, const tw_coded_symbol *symbol) {
    counting *count = user;
    uint32_t lane;
    if (!tw_slot_lane(count->plan, symbol->slot, &lane)) return;

    const tw_lane *about = &count->plan->layout->lanes[lane];
    if (!count->last || count->last->field != about->field) count->counts->lanes[lane].sends++;
    count->last = about;
}

void tw_bit_counts_note(tw_bit_counts *counts, const tw_codebook *codebook, tw_entry_header header,
                        const tw_delta *delta) {
    counts->id_bits += tw_entry_header_bits(codebook, header);
    if (!delta) {
        counts->despawns++;
        return;
    }

    *(delta->spawn ? &counts->spawns : &counts->updates) += 1;
    counting count = {.counts = counts, .plan = &codebook->plan};
    tw_symbol_visitor sends = {count_send, &count}, bits = {count_bits, &count};
    bool raw = tw_delta_visit(codebook, delta, TW_FORM_CODED, delta->spawn ? NULL : &sends);
    tw_delta_visit(codebook, delta, raw ? TW_FORM_RAW : TW_FORM_CODED, &bits);
}
