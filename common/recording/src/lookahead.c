#include "lookahead.h"

#include "base/memory.h"

static bool copy_players(tw_held_tick *held, const tw_replay_tick *info) {
    tw_buffer_clear(&held->players);
    tw_buffer_clear(&held->names);
    if (info->player_count == 0) return true;

    tw_recorded_player *players =
        (void *)tw_buffer_extend(&held->players, info->player_count * sizeof *players);
    char *names = (char *)tw_buffer_extend(&held->names, (size_t)info->player_count * TW_NAME_SIZE);
    if (!players || !names) return false;

    for (size_t i = 0; i < info->player_count; i++) {
        players[i] = info->players[i];
        players[i].name =
            memcpy(names + i * TW_NAME_SIZE, players[i].name, strlen(players[i].name) + 1);
    }
    held->info.players = players;
    return true;
}

bool tw_lookahead_push(tw_lookahead *lookahead, const tw_frame *frame, const tw_replay_tick *info,
                       const tw_entity_notes *notes) {
    const tw_allocator *allocator = lookahead->left.allocator;
    if (!tw_reserve(allocator, &lookahead->ticks, &lookahead->capacity,
                    (size_t)lookahead->count + 1, sizeof *lookahead->ticks))
        return false;

    tw_held_tick *held = &lookahead->ticks[lookahead->count];
    if (!held->players.allocator) {
        held->players.allocator = held->names.allocator = allocator;
        tw_entity_notes_init(&held->notes, allocator);
    }
    held->info = (tw_replay_tick){.tick = info->tick,
                                  .complete = info->complete,
                                  .world = info->world,
                                  .player_count = info->player_count};
    if (!copy_players(held, info) || !tw_sparse_copy(&held->notes.owners, &notes->owners) ||
        !tw_sparse_copy(&held->notes.stale, &notes->stale) ||
        !tw_sparse_copy(&held->notes.left_view, &notes->left_view))
        return false;

    held->oldest_known = info->tick;
    for (size_t i = 0; i < tw_sparse_count(&notes->stale); i++)
        held->oldest_known = TW_MIN(held->oldest_known, tw_sparse_items(&notes->stale)[i].value);
    held->frame = tw_frame_retain(frame);
    lookahead->count++;
    return true;
}

/* The first tick's buffers go to the back, to be used again. */
bool tw_lookahead_pop(tw_lookahead *lookahead) {
    tw_held_tick first = lookahead->ticks[0];
    tw_frame_release(first.frame);
    lookahead->count--;
    memmove(lookahead->ticks, lookahead->ticks + 1, lookahead->count * sizeof first);
    lookahead->ticks[lookahead->count] = first;

    const tw_sparse_list *left = &lookahead->ticks[0].notes.left_view;
    lookahead->left.width = 1;
    for (size_t i = 0; i < tw_sparse_count(left); i++) {
        uint64_t *drawing = tw_paged_words(&lookahead->left, tw_sparse_items(left)[i].index);
        if (!drawing) return false;
        *drawing = lookahead->drawing + 1;
    }
    return true;
}

void tw_lookahead_clear(tw_lookahead *lookahead) {
    while (lookahead->count > 0) tw_frame_release(lookahead->ticks[--lookahead->count].frame);
}

void tw_lookahead_free(tw_lookahead *lookahead) {
    tw_lookahead_clear(lookahead);
    for (uint32_t i = 0; i < lookahead->capacity; i++) {
        tw_entity_notes_free(&lookahead->ticks[i].notes);
        tw_buffer_free(&lookahead->ticks[i].players);
        tw_buffer_free(&lookahead->ticks[i].names);
    }
    tw_free(lookahead->left.allocator, lookahead->ticks, lookahead->capacity,
            sizeof *lookahead->ticks);
    tw_paged_free(&lookahead->left);
}

bool tw_lookahead_wants_more(const tw_lookahead *lookahead, tw_tick tick, uint32_t most_ticks) {
    const tw_held_tick *last = &lookahead->ticks[lookahead->count - 1];
    if (last->info.world != lookahead->ticks[0].info.world) return false;
    if (lookahead->count == 1) return true;
    return last->oldest_known <= tick && last->info.tick > tick &&
           last->info.tick - tick < most_ticks;
}

/* ---- As a scene's source ---- */

static tw_tick known_at(const tw_held_tick *held, uint32_t index) {
    return tw_sparse_get(&held->notes.stale, index, held->info.tick);
}

static tw_keyframe keyframe_of(const tw_held_tick *held, uint32_t index) {
    return (tw_keyframe){.tick = known_at(held, index),
                         .row = tw_frame_row(held->frame, index),
                         .owner = tw_sparse_get(&held->notes.owners, index, 0)};
}

/* The first held tick that knows the index at a tick after `tick`, or else how many there are in
 * the world on display. */
static uint32_t first_after(const tw_lookahead *lookahead, uint32_t index, tw_tick tick,
                            bool *out_found) {
    const tw_held_tick *ticks = lookahead->ticks;
    uint32_t count =
        lookahead->count - (ticks[lookahead->count - 1].info.world != ticks[0].info.world);
    uint32_t low = 1;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (known_at(&ticks[middle], index) <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    *out_found = low < count;
    return low;
}

static bool at_or_before(void *user, uint32_t index, tw_tick tick, tw_keyframe *out) {
    const tw_lookahead *lookahead = user;
    bool found;
    *out = keyframe_of(&lookahead->ticks[first_after(lookahead, index, tick, &found) - 1], index);
    const uint64_t *drawing = out->row ? NULL : tw_paged_find(&lookahead->left, index);
    out->left_view = drawing && *drawing == lookahead->drawing;
    return true;
}

static bool after(void *user, uint32_t index, tw_tick tick, tw_keyframe *out) {
    const tw_lookahead *lookahead = user;
    bool found;
    uint32_t number = first_after(lookahead, index, tick, &found);
    if (found) *out = keyframe_of(&lookahead->ticks[number], index);
    return found;
}

static bool next_index(void *user, uint32_t *index) {
    tw_lookahead *lookahead = user;
    while (lookahead->walk_has_row && lookahead->walk.index < *index)
        lookahead->walk_has_row = tw_frame_diff_next(&lookahead->walk);
    if (lookahead->walk_has_row) *index = lookahead->walk.index;
    return lookahead->walk_has_row;
}

tw_scene_source tw_lookahead_source(tw_lookahead *lookahead) {
    lookahead->drawing++;
    lookahead->walk = (tw_frame_diff){.to = lookahead->ticks[0].frame};
    lookahead->walk_has_row = tw_frame_diff_next(&lookahead->walk);
    return (tw_scene_source){lookahead, next_index, at_or_before, after};
}
