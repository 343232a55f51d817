/* Shares out the bits of steps and records. */
#include "codec/set.h"

#include "proto/bit_counts.h"

typedef struct counting {
    tw_bit_counts *tally;
    const tw_plan *plan;
    const tw_lane *last; /* that was sent */
} counting;

static void count_bits(void *user, const tw_utterance *utterance) {
    const counting *count = user;
    uint32_t lane;
    if (tw_slot_lane(count->plan, utterance->slot, &lane))
        count->tally->lanes[lane].bits += utterance->bits;
    else if (utterance->slot == TW_SLOT_GENERATION)
        count->tally->id_bits += utterance->bits;
    else
        count->tally->mask_bits += utterance->bits;
}

static void count_send(void *user, const tw_utterance *utterance) {
    counting *count = user;
    uint32_t lane;
    if (!tw_slot_lane(count->plan, utterance->slot, &lane)) return;

    const tw_lane *about = &count->plan->layout->lanes[lane];
    if (!count->last || count->last->field != about->field) count->tally->lanes[lane].sends++;
    count->last = about;
}

void tw_bit_counts_note(tw_bit_counts *tally, const tw_codebook *codebook, tw_entry_header step,
                        const tw_delta *record) {
    tally->id_bits += tw_entry_header_bits(codebook, step);
    if (!record) {
        tally->despawns++;
        return;
    }

    *(record->spawn ? &tally->spawns : &tally->updates) += 1;
    counting count = {.tally = tally, .plan = &codebook->plan};
    tw_listener sends = {count_send, &count}, bits = {count_bits, &count};
    bool raw = tw_delta_visit(codebook, record, TW_FORM_CODED, record->spawn ? NULL : &sends);
    tw_delta_visit(codebook, record, raw ? TW_FORM_RAW : TW_FORM_CODED, &bits);
}
