/* Brings the world's roster in line with the slots, and gives each player its input for a tick. */
#include "server_state.h"

#include "ecs/tick.h"
#include "replication/simulate.h"

enum { TICKS_BETWEEN_RTT_SAMPLES = 32 };

bool tw_server_reserve_rejoining(tw_server *server, const tw_world *world) {
    return tw_reserve(&server->desc.allocator, &server->rejoining, &server->rejoining_capacity,
                      (size_t)server->rejoining_count + tw_player_count(world),
                      sizeof *server->rejoining);
}

static bool has_player_slot(const tw_server *server, tw_player player) {
    const tw_player_slot *slot = tw_slot_find(&server->players, player);
    return slot && !slot->viewer.spectator;
}

void tw_server_restart_roster(tw_server *server, bool same_world) {
    tw_world *world = server->desc.world;
    if (!same_world) server->rejoining_count = 0;

    for (uint32_t i = tw_player_count(world); i-- > 0;) {
        tw_player_info player = *tw_player_at(world, i);
        tw_player_mark_served(world, player.id); /* so that one with no client leaves */
        if (!has_player_slot(server, player.id)) continue;
        server->rejoining[server->rejoining_count++] = player;
        tw_player_forget(world, player.id);
    }
    server->roster_stale = server->roster_settling = tw_player_count(world) > 0;
}

/* One who goes before it has joined again still leaves, so that the game can free what it owns. */
static tw_result check_rejoining(tw_server *server, tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t i = server->rejoining_count; i-- > 0;) {
        tw_player_info *player = &server->rejoining[i];
        if (has_player_slot(server, player->id)) {
            if (!tw_slot_find(&server->players, player->id)->in_roster) continue;
        } else if (!tw_player_add_leaving(server->desc.world, player)) {
            result = tw_no_memory(err);
            continue;
        }
        *player = server->rejoining[--server->rejoining_count];
    }
    return result;
}

static void remove_leavers(tw_server *server) {
    tw_world *world = server->desc.world;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        tw_player player = tw_player_at(world, i)->id;
        const tw_player_slot *slot = tw_slot_find(&server->players, player);
        if ((slot && slot->in_roster) || !tw_player_is_served(world, player)) continue;
        tw_player_remove(world, player);
        tw_give_input(world, player, &server->codec, NULL); /* or its last press would repeat */
    }
    server->roster_stale = false;
}

static bool take_live_input(tw_server *server, const tw_player_slot *slot, tw_tick tick,
                            uint32_t *input) {
    tw_session *session = slot->session;
    if (session->round_trip_ms == 0 || server->stats.ticks % TICKS_BETWEEN_RTT_SAMPLES == 0)
        session->round_trip_ms =
            tw_rounded_ms(tw_connection_get_stats(session->connection).round_trip_ns);
    return tw_input_buffer_take(&session->inputs, &server->codec, tick, server->now_ns, input);
}

static void give_input(tw_server *server, const tw_player_slot *slot, tw_tick tick) {
    tw_world *world = server->desc.world;
    tw_player player = slot->id;
    tw_message_codec *codec = &server->codec;
    uint32_t input[TW_MAX_INPUT_LANES];
    bool has_input = false;
    if (tw_playing_session(slot)) {
        has_input = server->rerun ? tw_rerun_take_input(server, slot, input)
                                  : take_live_input(server, slot, tick, input);
        if (server->journal) tw_journal_log_input(server, slot, has_input ? input : NULL);
    }
    tw_give_input(world, player, codec, has_input ? input : NULL);

    double drawn[TW_INPUT_DELAY_LANES];
    for (uint32_t i = 0; i < TW_INPUT_DELAY_LANES; i++) {
        double delay = has_input ? (double)input[i] / TW_DELAY_STEPS_PER_TICK : 0;
        drawn[i] = TW_MAX((double)tick - delay, 0);
    }
    tw_player_set_shown_tick(world, player, drawn[TW_INPUT_SHOWN_DELAY]);
    tw_player_set_predicted_tick(world, player, drawn[TW_INPUT_PREDICTED_DELAY]);
}

tw_result tw_server_fill_roster(tw_server *server, tw_tick tick, tw_error *err) {
    tw_world *world = server->desc.world;
    tw_result result = TW_OK;
    if (server->rerun) tw_rerun_begin_inputs(server, tick);
    tw_journal_log_inputs(server, tick);
    if (server->roster_stale) remove_leavers(server);

    for (uint32_t i = 0; i < server->players.count; i++) {
        const tw_session *later =
            tw_slots_prefetch(server->players.by_id + i, server->players.count - i);
        if (later) tw_input_buffer_prefetch(&later->inputs, &server->codec, tick);

        tw_player_slot *slot = server->players.by_id[i];
        tw_session *session = tw_playing_session(slot);
        if (session) session->messages_waiting = 0;

        if (session && !slot->in_roster && !slot->viewer.spectator && !server->roster_settling) {
            slot->in_roster = tw_player_add(world, slot->id, slot->name) != TW_ERR_MEMORY;
            if (!slot->in_roster) result = tw_no_memory(err);
            tw_player_mark_served(world, slot->id);
        }
        if (!slot->in_roster) continue;

        tw_player_set_away(world, slot->id, !session);
        give_input(server, slot, tick);
    }

    if (result == TW_OK) result = check_rejoining(server, err);
    server->roster_settling = false;
    server->input_tick = tick;
    tw_world_tick_watch(world)->inputs_used = false;
    return result;
}
