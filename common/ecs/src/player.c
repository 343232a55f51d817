/* The player list (roster). A player's record is a `member`, followed for each input type by its
 * value and a byte that says whether it is set. Records hold no pointers, so a roster is copied as
 * bytes. */
#include "state.h"

#include "base/memory.h"
#include "base/text.h"
#include "ecs/tick.h"

#include <tickwire/player.h>
#include <tickwire/query.h>

enum { ALIGN = TW_PLAIN_ALIGN };

typedef struct member {
    tw_player_info info;
    bool join_seen, leave_seen; /* a tick has ended since */
    bool served;                /* a server decides when it leaves, and not the game */
} member;

static uint32_t aligned(size_t size) {
    return (uint32_t)((size + ALIGN - 1) / ALIGN * ALIGN);
}

static member *member_at(const tw_roster *roster, uint32_t place) {
    return (member *)(roster->records + (size_t)place * roster->record_size);
}

/* Where the player is, or would go. There is no branch to mispredict. */
static uint32_t place_for(const tw_roster *roster, tw_player player) {
    uint32_t from = 0, count = roster->count;
    for (; count > 1; count -= count / 2)
        from += member_at(roster, from + count / 2)->info.id < player ? count / 2 : 0;
    return from + (count && member_at(roster, from)->info.id < player);
}

static member *find(const tw_roster *roster, tw_player player) {
    uint32_t place = place_for(roster, player);
    if (place == roster->count) return NULL;
    member *found = member_at(roster, place);
    return found->info.id == player ? found : NULL;
}

static const tw_component_store *input_store(const tw_world *world, tw_type_id id) {
    if (!tw_is_type(world, id)) return NULL;
    const tw_component_store *store = &world->stores[tw_store_of(id)];
    return store->type.role == TW_ROLE_INPUT ? store : NULL;
}

void tw_roster_init(tw_world *world) {
    uint32_t size = aligned(sizeof(member));
    for (tw_type_id id = 1; id <= world->type_count; id++) {
        if (!input_store(world, id)) continue;
        tw_component_store *store = &world->stores[tw_store_of(id)];
        store->input_at = size;
        size += aligned((size_t)store->type.size + 1);
    }
    world->roster.record_size = size;
}

bool tw_roster_reserve(tw_world *world, uint32_t count) {
    tw_roster *roster = &world->roster;
    return tw_reserve(&world->desc.allocator, &roster->records, &roster->capacity, count,
                      roster->record_size);
}

void tw_roster_begin_tick(tw_roster *roster) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < roster->count; i++) {
        member *player = member_at(roster, i);
        if (player->leave_seen) continue;
        if (player->join_seen) player->info.joined = false;
        if (kept != i) memcpy(member_at(roster, kept), player, roster->record_size);
        kept++;
    }
    roster->count = kept;
}

void tw_roster_end_tick(tw_roster *roster) {
    for (uint32_t i = 0; i < roster->count; i++) {
        member *player = member_at(roster, i);
        player->join_seen = true;
        player->leave_seen = player->info.left;
    }
}

uint32_t tw_player_count(const tw_world *world) {
    return world->roster.count;
}

const tw_player_info *tw_player_at(const tw_world *world, uint32_t place) {
    return place < world->roster.count ? &member_at(&world->roster, place)->info : NULL;
}

const tw_player_info *tw_player_find(const tw_world *world, tw_player player) {
    const member *found = find(&world->roster, player);
    return found ? &found->info : NULL;
}

const void *tw_player_input(const tw_world *world, tw_player player, tw_type_id input) {
    const tw_component_store *store = input_store(world, input);
    const member *found = find(&world->roster, player);
    if (!store || !found) return NULL;

    const unsigned char *value = (const unsigned char *)found + store->input_at;
    return value[store->type.size] ? value : NULL;
}

tw_entity tw_player_entity(const tw_world *world, tw_player player, tw_type_id component) {
    if (!player) return 0;
    tw_query owned = tw_query_begin(world, &(tw_query_desc){.all = {component}, .owner = player});
    return tw_query_next(&owned) ? owned.entity : 0;
}

static void copy_name(char to[TW_NAME_SIZE], const char *name) {
    size_t length = 0;
    while (name && name[length]) {
        uint32_t code_point;
        size_t step = tw_utf8_next(name + length, &code_point);
        step = step ? step : 1;
        if (length + step >= TW_NAME_SIZE) break;
        length += step;
    }
    if (length) memcpy(to, name, length);
    memset(to + length, 0, TW_NAME_SIZE - length);
}

static member *insert(tw_world *world, tw_player player) {
    tw_roster *roster = &world->roster;
    if (!tw_roster_reserve(world, roster->count + 1)) return NULL;

    uint32_t place = place_for(roster, player);
    memmove(member_at(roster, place + 1), member_at(roster, place),
            (size_t)(roster->count - place) * roster->record_size);
    roster->count++;
    return member_at(roster, place);
}

tw_result tw_player_add(tw_world *world, tw_player player, const char *name) {
    if (!player) return TW_ERR_ARGUMENT;
    if (world->lock) return tw_refuse_locked(world, "add a player");

    tw_player_info info = {.id = player, .joined = true};
    copy_name(info.name, name); /* first, as the name may be in the roster */

    member *found = find(&world->roster, player);
    if (found && !found->info.left) return TW_ERR_EXISTS;
    if (found && !found->leave_seen) {
        info.joined = found->info.joined;
        info.team = found->info.team;
        found->info = info;
        found->served = false;
        return TW_OK;
    }

    if (!found) found = insert(world, player);
    if (!found) return TW_ERR_MEMORY;
    memset(found, 0, world->roster.record_size);
    found->info = info;
    return TW_OK;
}

static tw_result find_to_change(tw_world *world, tw_player player, member **out) {
    *out = find(&world->roster, player);
    if (!*out) return TW_ERR_NOT_FOUND;
    return world->lock ? tw_refuse_locked(world, "change a player") : TW_OK;
}

tw_result tw_player_remove(tw_world *world, tw_player player) {
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result == TW_OK) found->info.left = true;
    return result;
}

void tw_player_forget(tw_world *world, tw_player player) {
    tw_roster *roster = &world->roster;
    if (!find(roster, player)) return;

    uint32_t place = place_for(roster, player);
    memmove(member_at(roster, place), member_at(roster, place + 1),
            (size_t)(--roster->count - place) * roster->record_size);
}

bool tw_player_add_unseen(tw_world *world, tw_player player) {
    tw_result result = tw_player_add(world, player, NULL);
    if (result == TW_OK) find(&world->roster, player)->info.joined = false;
    return result != TW_ERR_MEMORY;
}

bool tw_player_add_leaving(tw_world *world, const tw_player_info *player) {
    if (tw_player_add(world, player->id, player->name) == TW_ERR_MEMORY) return false;
    member *found = find(&world->roster, player->id);
    found->info.joined = false;
    found->info.left = true;
    found->info.team = player->team;
    return true;
}

void tw_player_mark_served(tw_world *world, tw_player player) {
    member *found = find(&world->roster, player);
    if (found) found->served = true;
}

bool tw_player_is_served(const tw_world *world, tw_player player) {
    const member *found = find(&world->roster, player);
    return found && found->served;
}

tw_result tw_player_set_team(tw_world *world, tw_player player, uint32_t team) {
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result == TW_OK) found->info.team = team;
    return result;
}

tw_result tw_player_set_away(tw_world *world, tw_player player, bool away) {
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result == TW_OK) found->info.away = away;
    return result;
}

tw_result tw_player_set_shown_tick(tw_world *world, tw_player player, double shown_tick) {
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result == TW_OK) found->info.shown_tick = shown_tick;
    return result;
}

tw_result tw_player_set_predicted_tick(tw_world *world, tw_player player, double predicted_tick) {
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result == TW_OK) found->info.predicted_tick = predicted_tick;
    return result;
}

tw_result tw_player_set_input(tw_world *world, tw_player player, tw_type_id input,
                              const void *value) {
    const tw_component_store *store = input_store(world, input);
    if (!store) return TW_ERR_ARGUMENT;
    member *found;
    tw_result result = find_to_change(world, player, &found);
    if (result != TW_OK) return result;

    unsigned char *stored = (unsigned char *)found + store->input_at;
    if (value) memmove(stored, value, store->type.size);
    stored[store->type.size] = value != NULL;
    return TW_OK;
}
