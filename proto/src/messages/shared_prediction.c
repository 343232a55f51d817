/* The edits of a prediction set, and relayed inputs. */
#include "proto/shared_prediction.h"

#include "messages/lanes.h"

#include <stdlib.h>

enum { EPOCH_BYTES = 1, TICK_BYTES = 2 };

void tw_shared_edit_write(tw_buffer *out, uint32_t *next_index, tw_shared_entity edit) {
    tw_put_varint(out, tw_entity_index(edit.entity) - *next_index);
    tw_put_varint(out, (uint64_t)tw_entity_generation(edit.entity) << 1 | edit.is_passenger);
    if (tw_entity_generation(edit.entity) && !edit.is_passenger) tw_put_varint(out, edit.owner);
    *next_index = tw_entity_index(edit.entity) + 1;
}

bool tw_shared_edit_read(tw_cursor *in, uint32_t *next_index, tw_shared_entity *edit) {
    if (in->failed || in->at == in->size) return false;

    uint64_t skip = tw_take_varint(in), kind = tw_take_varint(in), generation = kind >> 1;
    edit->is_passenger = kind & 1;
    edit->owner = generation && !edit->is_passenger ? tw_take_varint(in) : 0;
    in->failed |= skip >= TW_LOCAL_INDEX - *next_index || generation > UINT32_MAX;
    if (in->failed) return false;

    edit->entity = tw_entity_make(*next_index + (uint32_t)skip, (uint32_t)generation);
    *next_index = tw_entity_index(edit->entity) + 1;
    return true;
}

int tw_compare_players(const void *a, const void *b) {
    tw_player x = *(const tw_player *)a, y = *(const tw_player *)b;
    return (x > y) - (x < y);
}

uint32_t tw_list_owners(const tw_shared_entity *entities, uint32_t count, tw_player self,
                        tw_player *out) {
    uint32_t found = 0, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (entities[i].owner && entities[i].owner != self) out[found++] = entities[i].owner;
    if (found > 1) qsort(out, found, sizeof *out, tw_compare_players);
    for (uint32_t i = 0; i < found; i++)
        if (!kept || out[i] != out[kept - 1]) out[kept++] = out[i];
    return kept;
}

void tw_relayed_head_write(tw_buffer *out, uint32_t epoch, tw_tick tick) {
    tw_put_uint(out, epoch, EPOCH_BYTES);
    tw_put_uint(out, tick, TICK_BYTES);
}

bool tw_relayed_head_read(tw_cursor *in, uint32_t epoch, tw_tick now, tw_tick *out_tick) {
    const tw_tick half = UINT64_C(1) << (8 * TICK_BYTES - 1);
    bool same_epoch = tw_take_uint(in, EPOCH_BYTES) == tw_low_bits(epoch, 8 * EPOCH_BYTES);
    tw_tick earliest = now > half ? now - half : 0;
    *out_tick = earliest + tw_low_bits(tw_take_uint(in, TICK_BYTES) - earliest, 8 * TICK_BYTES);
    return same_epoch && !in->failed;
}

/* Whether `input` is what a reader makes of `before` when it is held on. */
static bool repeats(const tw_message_codec *codec, const uint32_t *input, const uint32_t *before) {
    for (uint32_t i = 0; i < codec->input_lane_count; i++) {
        const tw_input_lane *lane = &codec->input_lanes[i];
        if (lane->relayed && input[i] != (lane->momentary ? codec->input_defaults[i] : before[i]))
            return false;
    }
    return true;
}

void tw_relayed_write(tw_buffer *out, const tw_message_codec *codec,
                      const tw_relayed_inputs *relayed) {
    uint32_t count = relayed->count;
    while (count > 1 && repeats(codec, relayed->inputs[count - 1], relayed->inputs[count - 2]))
        count--;

    uint8_t bytes[TW_RELAYED_MAX_BYTES + TW_BITS_SLACK];
    tw_bit_writer kept = {.data = bytes, .capacity = TW_RELAYED_MAX_BYTES};
    for (uint32_t number = 0; number < count; number++) {
        const uint32_t *base = number ? relayed->inputs[number - 1] : codec->input_defaults;
        tw_bit_writer bits = kept;
        tw_put_bits(&bits, 1, 1);
        for (uint32_t i = 0; i < codec->input_lane_count; i++)
            if (codec->input_lanes[i].relayed)
                tw_input_lane_write(&bits, &codec->input_lanes[i], relayed->inputs[number][i],
                                    base[i]);
        if (bits.at > bits.capacity * 8) break;
        kept = bits;
    }
    tw_put_varint(out, relayed->player);
    tw_put_blob(out, bytes, tw_bits_finish(&kept));
}

bool tw_relayed_read(tw_cursor *in, const tw_message_codec *codec, tw_relayed_inputs *out) {
    if (in->failed || in->at == in->size) return false;

    tw_bit_reader bits = {0};
    out->player = tw_take_varint(in);
    bits.data = tw_take_blob(in, &bits.size);
    if (in->failed) return false;

    /* The padding, like the end, reads as "no more". */
    for (out->count = 0; out->count < TW_MAX_RELAYED_TICKS && tw_peek_bits(&bits) & 1;) {
        const uint32_t *base = out->count ? out->inputs[out->count - 1] : codec->input_defaults;
        uint32_t *input = out->inputs[out->count++];
        bits.at++;
        for (uint32_t i = 0; i < codec->input_lane_count; i++) {
            const tw_input_lane *lane = &codec->input_lanes[i];
            input[i] = lane->relayed ? tw_input_lane_read(&bits, lane, base[i]) : base[i];
        }
    }
    in->failed = tw_bits_failed(&bits) || tw_peek_bits(&bits) & 1;
    return !in->failed;
}
