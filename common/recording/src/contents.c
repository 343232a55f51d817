#include "contents.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_id(const void *id, const void *player) {
    tw_player left = *(const tw_player *)id, right = ((const tw_player_summary *)player)->id;
    return (left > right) - (left < right);
}

tw_player_summary *tw_contents_find(const tw_contents *contents, tw_player player) {
    if (contents->player_count == 0) return NULL;
    return bsearch(&player, contents->players, contents->player_count, sizeof *contents->players,
                   compare_id);
}

tw_result tw_contents_identify(const tw_contents *contents, const char *text, const char *origin,
                               tw_player *out, tw_error *err) {
    static const tw_field id = {.kind = TW_KIND_UINT, .size = sizeof *out, .int_span = UINT64_MAX};
    if (tw_field_parse(&id, text, out, NULL) == TW_OK && tw_contents_find(contents, *out))
        return TW_OK;

    *out = 0;
    for (int exact = 1; exact >= 0 && !*out; exact--) {
        for (uint32_t i = 0; i < contents->player_count; i++) {
            const tw_player_summary *player = &contents->players[i];
            if (exact ? strcmp(player->name, text) != 0 : !tw_same_word(player->name, text))
                continue;
            if (*out)
                return tw_fail(err, TW_ERR_NOT_FOUND,
                               "players %" PRIu64 " and %" PRIu64
                               " are both called '%s'; give an id",
                               *out, player->id, text);
            *out = player->id;
        }
    }
    if (*out) return TW_OK;
    if (contents->player_count == 0)
        return tw_fail(err, TW_ERR_NOT_FOUND, "%s has no players", origin);
    return tw_fail(err, TW_ERR_NOT_FOUND, "%s has no player '%s'; tickwire-replay info lists them",
                   origin, text);
}

static bool add_to_world(tw_contents *contents, const tw_file_block *chunk) {
    uint32_t count = contents->world_count;
    if (count == 0 || contents->worlds[count - 1].world != chunk->world) {
        if (!tw_reserve(contents->allocator, &contents->worlds, &contents->world_capacity,
                        (size_t)count + 1, sizeof *contents->worlds))
            return false;
        contents->worlds[contents->world_count++] =
            (tw_world_summary){.world = chunk->world, .first_tick = chunk->ticks.first};
    }

    tw_world_summary *world = &contents->worlds[contents->world_count - 1];
    world->last_tick = chunk->ticks.last;
    world->ticks += chunk->ticks.count;
    return true;
}

static bool is_first_of_its_id(const tw_annotation_reader *roster, uint32_t number) {
    return number == 0 || roster->entries[number - 1].id != roster->entries[number].id;
}

/* Merges from the back, where most new ids belong. */
static bool add_new_players(tw_contents *contents, const tw_annotation_reader *roster) {
    uint32_t added = 0;
    for (uint32_t i = 0; i < roster->entry_count; i++)
        added +=
            is_first_of_its_id(roster, i) && !tw_contents_find(contents, roster->entries[i].id);
    if (!tw_reserve(contents->allocator, &contents->players, &contents->player_capacity,
                    (size_t)contents->player_count + added, sizeof *contents->players))
        return false;

    tw_player_summary *players = contents->players;
    uint32_t unmoved = contents->player_count;
    contents->player_count += added;
    for (uint32_t i = roster->entry_count; added > 0 && i-- > 0;) {
        const tw_roster_entry *entry = &roster->entries[i];
        for (; unmoved > 0 && players[unmoved - 1].id > entry->id; unmoved--)
            players[unmoved - 1 + added] = players[unmoved - 1];
        if (is_first_of_its_id(roster, i) && (unmoved == 0 || players[unmoved - 1].id != entry->id))
            players[unmoved + --added] =
                (tw_player_summary){.id = entry->id, .first_tick = entry->first};
    }
    return true;
}

bool tw_contents_add(tw_contents *contents, const tw_file_block *chunk,
                     const tw_annotation_reader *roster) {
    if (!add_to_world(contents, chunk) || (roster && !add_new_players(contents, roster)))
        return false;

    for (uint32_t i = 0; roster && i < roster->entry_count; i++) {
        const tw_roster_entry *entry = &roster->entries[i];
        tw_player_summary *player = tw_contents_find(contents, entry->id);
        if (!player) continue;
        memcpy(player->name, entry->name, sizeof player->name);
        player->team = entry->team;
        player->last_tick = entry->last;
        if (entry->away) continue;

        uint64_t ticks = entry->last - entry->first + 1;
        player->ticks += ticks;
        if (player->ticks > 0)
            player->round_trip_ms += (entry->round_trip_ms - player->round_trip_ms) *
                                     (double)ticks / (double)player->ticks;
    }
    return true;
}

tw_result tw_contents_scan(tw_contents *contents, tw_block_reader *blocks, tw_chunk_reader *chunk,
                           tw_error *err) {
    contents->world_count = contents->player_count = 0;
    for (;;) {
        tw_result result = tw_block_reader_next_head(blocks, &chunk->block, err);
        if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;

        bool has_roster = chunk->block.has_roster;
        if (has_roster) result = tw_block_reader_load(blocks, &chunk->block, &chunk->payload, err);
        if (has_roster && result == TW_OK) result = tw_chunk_begin(chunk, err);
        if (result == TW_ERR_FORMAT)
            tw_block_reader_report_damage(blocks, &chunk->block);
        else if (result != TW_OK)
            return result;
        else if (!tw_contents_add(contents, &chunk->block, has_roster ? &chunk->annotations : NULL))
            return tw_no_memory(err);
    }
}

void tw_contents_free(tw_contents *contents) {
    tw_free(contents->allocator, contents->worlds, contents->world_capacity,
            sizeof *contents->worlds);
    tw_free(contents->allocator, contents->players, contents->player_capacity,
            sizeof *contents->players);
}
