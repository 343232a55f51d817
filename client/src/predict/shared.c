#include "predict/shared.h"

#include "base/memory.h"
#include "ecs/tick.h"

#include <stdlib.h>
#include <string.h>

static size_t input_size(const tw_message_codec *codec) {
    return codec->input_lane_count * sizeof(uint32_t);
}

static void free_players(tw_shared_state *shared, const tw_message_codec *codec) {
    const tw_allocator *allocator = &codec->layout->allocator;
    for (uint32_t i = 0; i < shared->player_count; i++)
        tw_free(allocator, shared->players[i].inputs, TW_MAX_RELAYED_TICKS, input_size(codec));
    tw_free(allocator, shared->players, shared->player_capacity, sizeof *shared->players);
}

void tw_shared_clear(tw_shared_state *shared, const tw_message_codec *codec) {
    if (!codec->layout) return;
    free_players(shared, codec);
    tw_free(&codec->layout->allocator, shared->entities, shared->capacity,
            sizeof *shared->entities);
    *shared = (tw_shared_state){0};
}

static int compare_indices(const void *a, const void *b) {
    uint32_t x = tw_entity_index(*(const tw_entity *)a), y = tw_entity_index(*(const tw_entity *)b);
    return (x > y) - (x < y);
}

const tw_shared_entity *tw_shared_find(const tw_shared_state *shared, tw_entity entity) {
    if (!shared->count) return NULL;
    const tw_shared_entity *found =
        bsearch(&entity, shared->entities, shared->count, sizeof *found, compare_indices);
    return found && found->entity == entity ? found : NULL;
}

static tw_remote_player *find_player(const tw_shared_state *shared, tw_player id) {
    if (!shared->player_count) return NULL;
    return bsearch(&id, shared->players, shared->player_count, sizeof *shared->players,
                   tw_compare_players);
}

/* ---- The set ---- */

/* Writes the set after the edits to `out`, unless that is NULL, and returns its size. */
static size_t merge_edits(const tw_shared_state *shared, tw_cursor *in, tw_shared_entity *out) {
    size_t count = 0;
    uint32_t next_index = 0, old = 0;
    for (bool more = true; more;) {
        tw_shared_entity edit;
        more = tw_shared_edit_read(in, &next_index, &edit);
        uint32_t index = more ? tw_entity_index(edit.entity) : UINT32_MAX;
        for (; old < shared->count && tw_entity_index(shared->entities[old].entity) <= index;
             old++) {
            if (tw_entity_index(shared->entities[old].entity) == index) continue;
            if (out) out[count] = shared->entities[old];
            count++;
        }
        if (!more || !tw_entity_generation(edit.entity)) continue;
        if (out) out[count] = edit;
        count++;
    }
    return count;
}

/* Those who stay keep their inputs. */
static bool list_players(tw_shared_state *shared, const tw_message_codec *codec, tw_player self) {
    const tw_allocator *allocator = &codec->layout->allocator;
    tw_player *ids = tw_alloc(allocator, shared->count, sizeof *ids);
    uint32_t count = ids ? tw_list_owners(shared->entities, shared->count, self, ids) : 0;
    tw_remote_player *players = ids ? tw_alloc(allocator, count, sizeof *players) : NULL;

    for (uint32_t i = 0; players && i < count; i++) {
        tw_remote_player *old = find_player(shared, ids[i]);
        players[i] = old ? *old : (tw_remote_player){.id = ids[i]};
        if (old) old->inputs = NULL;
    }
    tw_free(allocator, ids, shared->count, sizeof *ids);
    if (!players) return false;

    free_players(shared, codec);
    shared->players = players;
    shared->player_count = shared->player_capacity = count;
    return true;
}

tw_result tw_shared_read_edits(tw_shared_state *shared, const tw_message_codec *codec,
                               tw_player self, tw_cursor *in, tw_error *err) {
    tw_cursor ahead = *in;
    size_t count = merge_edits(shared, &ahead, NULL);
    if (ahead.failed || count > TW_MAX_SHARED_ENTITIES)
        return tw_fail(err, TW_ERR_FORMAT, "the server sent a malformed list of what to predict");

    const tw_allocator *allocator = &codec->layout->allocator;
    tw_shared_entity *entities = tw_alloc(allocator, count, sizeof *entities);
    if (!entities) return tw_no_memory(err);
    merge_edits(shared, in, entities);
    tw_free(allocator, shared->entities, shared->capacity, sizeof *entities);
    shared->entities = entities;
    shared->count = shared->capacity = (uint32_t)count;
    return list_players(shared, codec, self) ? TW_OK : tw_no_memory(err);
}

/* ---- Inputs ---- */

/* Outside the ticks that were relayed, the nearest input holds, without its presses. */
static bool input_at(const tw_remote_player *player, const tw_message_codec *codec, tw_tick tick,
                     uint32_t *out) {
    if (!player->count) return false;
    tw_tick number = tick > player->tick ? TW_MIN(tick - player->tick, player->count) - 1 : 0;
    memcpy(out, player->inputs + number * codec->input_lane_count, input_size(codec));
    if (tick != player->tick + 1 + number) tw_input_clear_presses(codec, out);
    return true;
}

static void replace_inputs(tw_shared_state *shared, const tw_message_codec *codec,
                           tw_remote_player *player, tw_tick tick,
                           const tw_relayed_inputs *relayed) {
    uint32_t kept[TW_MAX_RELAYED_TICKS * TW_MAX_INPUT_LANES];
    for (size_t i = 0; i < relayed->count; i++)
        memcpy(kept + i * codec->input_lane_count, relayed->inputs[i], input_size(codec));
    const tw_remote_player newer = {player->id, tick, relayed->count, kept};

    for (tw_tick ahead = 1; ahead <= TW_MAX_RELAYED_TICKS + 1 && !shared->inputs_changed; ahead++) {
        uint32_t assumed[TW_MAX_INPUT_LANES], real[TW_MAX_INPUT_LANES];
        bool had = input_at(player, codec, tick + ahead, assumed);
        bool has = input_at(&newer, codec, tick + ahead, real);
        shared->inputs_changed =
            had != has || (has && memcmp(assumed, real, input_size(codec)) != 0);
    }
    memcpy(player->inputs, kept, relayed->count * input_size(codec));
    player->tick = tick;
    player->count = relayed->count;
}

tw_result tw_shared_read_inputs(tw_shared_state *shared, const tw_message_codec *codec,
                                tw_tick tick, tw_cursor *in, tw_error *err) {
    for (tw_relayed_inputs relayed; tw_relayed_read(in, codec, &relayed);) {
        /* One that has overtaken the list comes again with the next snapshot. */
        tw_remote_player *player = find_player(shared, relayed.player);
        if (!player || tick < player->tick) continue;

        if (!player->inputs)
            player->inputs =
                tw_alloc(&codec->layout->allocator, TW_MAX_RELAYED_TICKS, input_size(codec));
        if (!player->inputs) return tw_no_memory(err);
        replace_inputs(shared, codec, player, tick, &relayed);
    }
    if (!in->failed) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT,
                   "the server relayed an input that is malformed or out of range");
}

bool tw_shared_fill_roster(const tw_shared_state *shared, tw_world *world, tw_player self) {
    for (uint32_t i = tw_player_count(world); i-- > 0;) {
        tw_player id = tw_player_at(world, i)->id;
        if (id != self && !find_player(shared, id)) tw_player_forget(world, id);
    }
    for (uint32_t i = 0; i < shared->player_count; i++)
        if (!tw_player_add_unseen(world, shared->players[i].id)) return false;
    return true;
}

void tw_shared_give_inputs(const tw_shared_state *shared, tw_message_codec *codec,
                           tw_world *world) {
    for (uint32_t i = 0; i < shared->player_count; i++) {
        const tw_remote_player *player = &shared->players[i];
        uint32_t input[TW_MAX_INPUT_LANES];
        bool has_input = input_at(player, codec, tw_world_tick(world) + 1, input);

        for (uint32_t j = 0; j < codec->input_part_count; j++) {
            const tw_input_part *at = &codec->input_parts[j];
            if (!(at->part->any_flags & TW_RELAYED)) continue;
            tw_player_set_input(
                world, player->id, at->part->id,
                has_input ? tw_message_unpack(codec, at->part, input + at->first_lane) : NULL);
        }
    }
}
