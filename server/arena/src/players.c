/* Players come, talk and go. */
#include <arena/systems.h>

#include <arena/fighter.h>

#include <tickwire/rewind.h>

#define MOST_LAG_MS 1000.0f
#define SHOT_TOLERANCE_MS 10.0f /* a fighter runs a tenth of its width in this time */
#define IDLE_TOLERANCE_MS 80.0f

static void destroy_belongings(tw_world *world, tw_player player) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.owner = player});
    while (tw_query_next(&q)) tw_entity_destroy(world, q.entity);
}

void arena_greet_players(const tw_step *step) {
    const arena_game *game = step->game;

    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (player->left) {
            destroy_belongings(step->world, player->id);
        } else if (player->joined) {
            tw_entity body =
                arena_fighter_create(step->world, game->player, player->name, player->id);
            if (body) arena_fighter_protect(step, body);
        }
    }
}

arena_profile *arena_player_profile(const tw_world *world, tw_player player) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.none = {ARENA_ROCKET}, .owner = player});
    return player && tw_query_next(&q) ? arena_fighter_profile(world, q.entity) : NULL;
}

/* A line goes to every client, so one who speaks too often is rate-limited. */
void arena_relay_chat(const tw_step *step) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, ARENA_SAY, &cursor, &event);) {
        arena_profile *speaker = arena_player_profile(step->world, event.sender);
        if (!speaker || step->tick < speaker->chat_tick) continue;
        speaker->chat_tick = step->tick + arena_ticks(ARENA_CHAT_PAUSE_MS, step->dt);

        arena_chat chat = {.speaker = event.sender};
        tw_copy_text(chat.name, sizeof chat.name, speaker->name);
        tw_copy_text(chat.text, sizeof chat.text, arena_say_from(&event)->text);
        arena_chat_emit(step->world, chat, tw_to_everyone());
    }
}

static void publish_lag(const tw_step *step, tw_entity body, float tolerance_ms) {
    const tw_rewind seen = {.world = step->world, .player = tw_entity_owner(step->world, body)};
    tw_entity profile =
        tw_player_find(step->world, seen.player) ? tw_entity_first_child(step->world, body) : 0;
    if (!profile) return;

    float ms =
        fminf((float)((double)step->tick - tw_rewind_tick(&seen)) * step->dt * 1000, MOST_LAG_MS);
    const arena_lag *lag = arena_lag_get(step->world, profile);
    if (fabsf(ms - (lag ? (float)lag->ms : 0)) > tolerance_ms)
        arena_lag_set(step->world, profile, (arena_lag){(uint16_t)lroundf(ms)});
}

/* It wavers from tick to tick, and has to be close only for a shot. */
void arena_publish_lag(const tw_step *step) {
    tw_query q =
        tw_step_query(step, &(tw_query_desc){.all = {ARENA_HEALTH}, .none = {ARENA_BRAIN}});
    while (tw_query_next(&q)) publish_lag(step, q.entity, IDLE_TOLERANCE_MS);

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, ARENA_SHOT, &cursor, &event);)
        publish_lag(step, arena_shot_from(&event)->shooter, SHOT_TOLERANCE_MS);
}
