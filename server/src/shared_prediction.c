#include "shared_prediction.h"

#include "player_table.h"

#include <stdlib.h>

/* ---- Relayed inputs ---- */

/* The input that the world has for a player, without its presses. False for none. */
static bool pack_present_input(const tw_message_codec *codec, const tw_world *world,
                               tw_player player, uint32_t *input) {
    bool has_input = false;
    memcpy(input, codec->input_defaults, codec->input_lane_count * sizeof *input);
    for (uint32_t i = 0; i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        const void *value = tw_player_input(world, player, at->part->id);
        if (!value || !(at->part->any_flags & TW_RELAYED)) continue;
        tw_part_pack(codec->layout, at->part, value, input + at->first_lane, NULL);
        has_input = true;
    }
    tw_input_clear_presses(codec, input);
    return has_input;
}

/* Inputs arrive a tick or two early, and those are the ticks that a client has to guess. */
static void gather_inputs(const tw_message_codec *codec, const tw_world *world,
                          const tw_session *session, tw_relayed_inputs *out) {
    size_t size = codec->input_lane_count * sizeof(uint32_t);
    uint32_t held[TW_MAX_INPUT_LANES];
    out->count = pack_present_input(codec, world, out->player, held);

    for (uint32_t i = 0; i < TW_MAX_RELAYED_TICKS; i++) {
        tw_tick tick = tw_world_tick(world) + 1 + i;
        if (session && tw_input_buffer_peek(&session->inputs, codec, tick, out->inputs[i])) {
            memcpy(held, out->inputs[i], size);
            tw_input_clear_presses(codec, held);
            out->count = i + 1;
        } else {
            memcpy(out->inputs[i], held, size);
        }
    }
}

void tw_input_relay_update(tw_input_relay *relay, const tw_message_codec *codec,
                           const tw_world *world, uint32_t epoch, const tw_player_table *players) {
    relay->count = 0;
    tw_buffer_clear(&relay->bytes);
    if (!codec->relays_inputs ||
        !tw_reserve(relay->bytes.allocator, &relay->players, &relay->capacity,
                    tw_player_count(world), sizeof *relay->players))
        return;

    tw_relayed_head_write(&relay->bytes, epoch, tw_world_tick(world));
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        tw_relayed_inputs relayed;
        relayed.player = tw_player_at(world, i)->id;
        const tw_player_slot *slot = tw_slot_find(players, relayed.player);
        gather_inputs(codec, world, slot ? tw_playing_session(slot) : NULL, &relayed);

        size_t at = relay->bytes.size;
        tw_relayed_write(&relay->bytes, codec, &relayed);
        relay->players[relay->count++] =
            (tw_relayed_player){relayed.player, at, relay->bytes.size - at};
    }
    if (relay->bytes.failed) relay->count = 0;
}

void tw_input_relay_free(tw_input_relay *relay) {
    tw_free(relay->bytes.allocator, relay->players, relay->capacity, sizeof *relay->players);
    tw_buffer_free(&relay->bytes);
}

/* A player who has left, but whose entities have stayed, has no input. */
static void put_player(const tw_input_relay *relay, tw_player player, tw_buffer *out) {
    const tw_relayed_player *found =
        bsearch(&player, relay->players, relay->count, sizeof *found, tw_compare_players);
    if (found) {
        tw_put_bytes(out, relay->bytes.data + found->at, found->size);
    } else {
        tw_put_varint(out, player);
        tw_put_varint(out, 0);
    }
}

void tw_input_relay_write(const tw_input_relay *relay, const tw_prediction_set *set, size_t room,
                          tw_buffer *out) {
    for (uint32_t next = 0; relay->count && next < set->owner_count;) {
        size_t start = out->size + TW_RELAYED_SIZE_BYTES;
        tw_put_uint(out, 0, TW_RELAYED_SIZE_BYTES);
        tw_put_bytes(out, relay->bytes.data, TW_RELAYED_HEAD_BYTES);
        put_player(relay, set->owners[next++], out);
        for (; next < set->owner_count; next++) {
            size_t size = out->size;
            put_player(relay, set->owners[next], out);
            if (out->size <= start + room) continue;
            out->size = size;
            break;
        }
        if (out->failed) return;
        tw_store_uint(out->data + start - TW_RELAYED_SIZE_BYTES, out->size - start,
                      TW_RELAYED_SIZE_BYTES);
    }
}

/* ---- The prediction set ---- */

static void put_edit(tw_buffer *message, uint32_t *next_index, uint32_t epoch,
                     tw_shared_entity edit) {
    if (message->size == 0) {
        tw_put_uint(message, TW_MESSAGE_PREDICTED, 1);
        tw_put_varint(message, epoch);
    }
    tw_shared_edit_write(message, next_index, edit);
}

static bool is_listed(const tw_view_extra *extra) {
    return extra->predicted || extra->passenger;
}

static tw_shared_entity listing_of(const tw_view_extra *extra) {
    return (tw_shared_entity){extra->entity, extra->owner, extra->passenger};
}

static void write_edits(const tw_prediction_set *set, const tw_view *view, uint32_t epoch,
                        tw_buffer *message) {
    uint32_t next_index = 0, was = 0;
    for (uint32_t i = 0; i <= view->extra_count; i++) {
        const tw_view_extra *is = i < view->extra_count ? &view->extras[i] : NULL;
        if (is && !is_listed(is)) continue;

        uint32_t index = is ? tw_entity_index(is->entity) : UINT32_MAX;
        bool same = false;
        for (; was < set->count && tw_entity_index(set->entities[was].entity) <= index; was++) {
            tw_shared_entity old = set->entities[was];
            if (is && tw_entity_index(old.entity) == index)
                same = old.entity == is->entity && old.owner == is->owner &&
                       old.is_passenger == is->passenger;
            else
                put_edit(message, &next_index, epoch,
                         (tw_shared_entity){.entity = tw_entity_index(old.entity)});
        }
        if (is && !same) put_edit(message, &next_index, epoch, listing_of(is));
    }
}

bool tw_prediction_set_update(tw_prediction_set *set, const tw_view *view, tw_player player,
                              uint32_t epoch, tw_buffer *message) {
    tw_buffer_clear(message);
    write_edits(set, view, epoch, message);
    if (message->size == 0 || message->failed) return !message->failed;

    if (!tw_reserve(message->allocator, &set->entities, &set->capacity, view->extra_count,
                    sizeof *set->entities) ||
        !tw_reserve(message->allocator, &set->owners, &set->owner_capacity, view->extra_count,
                    sizeof *set->owners))
        return false;

    set->count = 0;
    for (uint32_t i = 0; i < view->extra_count; i++)
        if (is_listed(&view->extras[i])) set->entities[set->count++] = listing_of(&view->extras[i]);
    set->owner_count = tw_list_owners(set->entities, set->count, player, set->owners);
    return true;
}

void tw_prediction_set_free(tw_prediction_set *set, const tw_allocator *allocator) {
    tw_free(allocator, set->entities, set->capacity, sizeof *set->entities);
    tw_free(allocator, set->owners, set->owner_capacity, sizeof *set->owners);
}
