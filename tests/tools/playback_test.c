/* A playback gives what the live client showed. */
#include "squad_match.h"

#include <math.h>

enum { FRAMES_PER_TICK = 4, WALKERS = 300 };

static struct { uint32_t spawns, destroyed, left_view; } seen;

static void count_lives(void *user, const tw_observation *what) {
    (void)user;
    seen.spawns += what->what == TW_ON_SPAWN;
    if (what->what == TW_ON_DESPAWN)
        ++*(what->reason == TW_DESPAWN_LEFT_VIEW ? &seen.left_view : &seen.destroyed);
}

typedef struct viewing {
    tw_replay *replay;
    tw_playback *playback;
    tw_world *world;
    double tick;
} viewing;

static viewing start_viewing(const char *name, tw_player player) {
    viewing self = {.replay = squad_open(name, (tw_replay_desc){.player = player})};
    assert_ok(tw_playback_create(self.replay, NULL, &self.playback, NULL));
    self.world = tw_playback_displayed(self.playback);
    self.tick = (double)tw_replay_get_info(self.replay)->first_tick - 1.0 / FRAMES_PER_TICK;
    assert_ok(tw_observer_add(
        self.world, &(tw_observer_desc){.on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = count_lives},
        NULL));
    memset(&seen, 0, sizeof seen);
    return self;
}

static bool next_frame(viewing *self) {
    return tw_playback_show(self->playback, self->tick += 1.0 / FRAMES_PER_TICK, NULL) == TW_OK;
}

static void end_viewing(viewing *self) {
    tw_playback_destroy(self->playback);
    tw_replay_close(self->replay);
}

static void run(squad_match *match, squad_client *guest, int ticks) {
    for (int i = 0; i < ticks; i++) {
        squad_tick(match);
        assert_ok(tw_client_set_input(guest->client, SQUAD_CONTROLS, &(squad_controls){1}));
        assert_ok(tw_client_update(guest->client, match->now_ns, NULL));
    }
}

static void record_client(const squad_client *guest) {
    const tw_recorder_desc desc = {
        .path = temp_path("client.twr"), .overwrite = true, .wait_for_disk = true};
    assert_ok(tw_client_record(guest->client, &desc, NULL));
}

static void walk(const tw_step *step) {
    static uint64_t random;
    tw_world *world = step->world;
    while (tw_entity_count(world) < WALKERS) tw_entity_create(world);
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        /* It swings, so that extrapolation would not do. */
        float x = 1000 + 200 * sinf((float)tw_world_tick(world) / 40);
        assert_ok(squad_place_set(world, entity, (squad_place){{x, (float)tw_world_tick(world)}}));
        uint64_t noise = tw_random_next(&random);
        assert_ok(squad_noise_set(world, entity,
                                  (squad_noise){(uint32_t)noise, (uint32_t)(noise >> 32)}));
    }
}

TEST(a_clients_recording_glides_through_loss_reordering_and_a_budget) {
    const struct {
        tw_conditions link;
        uint32_t budget;
    } links[] = {{{.latency_ms = 60, .loss_percent = 10}, 0},
                 {{.latency_ms = 60, .jitter_ms = 70, .reorder_percent = 20}, 0},
                 {{.latency_ms = 60}, 25000}};
    for (size_t i = 0; i < sizeof links / sizeof *links; i++) {
        squad_match match =
            squad_host((tw_server_desc){.budget = links[i].budget},
                       (tw_network_desc){.seed = 2, .conditions = links[i].link}, walk);
        squad_client guest = squad_join(match.network, (tw_client_desc){0});
        run(&match, &guest, 90);
        record_client(&guest);
        run(&match, &guest, 150);
        tw_client_stats stats = tw_client_get_stats(guest.client);
        assert_true(stats.ticks_applied > stats.ticks_complete + 20);
        squad_leave(&guest);
        squad_end(&match);

        viewing view = start_viewing("client.twr", 0);
        uint32_t checked = 0;
        while (next_frame(&view) && view.tick < 210) {
            for (tw_entity entity = 0; (entity = tw_entity_next(view.world, entity)); checked++) {
                const tw_vec2 at = squad_place_get(view.world, entity)->at;
                assert_true(fabs(at.y - view.tick) < 0.1);
                assert_true(fabs(at.x - 1000 - 200 * sin(view.tick / 40)) < 2);
            }
        }
        assert_true(checked > 100 * FRAMES_PER_TICK * WALKERS);
        end_viewing(&view);
    }
}

/* The player stands still. One entity walks out of its sight, and one is destroyed. */
static void stage(const tw_step *step) {
    tw_world *world = step->world;
    const tw_player_info *player = tw_player_at(world, 0);
    static tw_entity own, walker, victim;
    static tw_tick start;
    tw_tick tick = tw_world_tick(world);
    if (player && player->joined) {
        start = tick;
        tw_entity *const all[] = {&own, &walker, &victim};
        for (int i = 0; i < 3; i++)
            assert_ok(
                squad_place_set(world, *all[i] = tw_entity_create(world), (squad_place){{0, 0}}));
        assert_ok(tw_entity_set_owner(world, own, player->id));
    }
    if (!player) return;

    squad_place_get(world, walker)->at = (tw_vec2){(float)(tick - start) * 4, (float)tick / 16};
    if (tick == start + 30) assert_ok(tw_entity_destroy(world, victim));
    if (tick - start < 20 || tick - start > 40) return;
    assert_ok(squad_note_emit(world, (squad_note){(uint32_t)tick, walker}, tw_to_everyone()));
    assert_ok(squad_note_emit(world, (squad_note){(uint32_t)tick, own}, tw_to_everyone()));
}

static void record_stage(void) {
    squad_match match = squad_host((tw_server_desc){.interest.radius = 200},
                                   (tw_network_desc){.conditions.latency_ms = 200}, stage);
    squad_client guest = squad_join(match.network, (tw_client_desc){0});
    squad_record(&match, "server.twr");
    record_client(&guest);
    run(&match, &guest, 130);
    squad_change_world(&match, "second");
    run(&match, &guest, 25);
    squad_leave(&guest);
    squad_end(&match);
}

TEST(lives_owners_and_levels_are_the_clients) {
    record_stage();
    for (tw_player as = 0; as < 2; as++) {
        viewing view = start_viewing(as ? "server.twr" : "client.twr", as);
        tw_entity local = 0;
        uint32_t jumps = 0;
        while (next_frame(&view)) {
            const tw_replay_tick *current = tw_playback_current(view.playback);
            assert_true((double)current->tick <= view.tick);
            assert_int_equal(current->world, current->tick > 130);
            assert_int_equal(current->level_size, current->tick > 130 ? strlen("second") : 0);
            jumps += current->jumped;
            if (current->tick != 130 || local) continue;

            assert_int_equal(seen.spawns, 3);
            assert_int_equal(seen.destroyed, 1);
            assert_int_equal(seen.left_view, 1);
            assert_true(tw_player_entity(view.world, 1, SQUAD_PLACE) != 0);
            local = tw_entity_create(view.world);
        }
        assert_int_equal(jumps, 2);
        assert_true(local && !tw_entity_exists(view.world, local));
        assert_int_equal(seen.spawns, 3 + 1 + 3); /* the second world has the ids of the first */
        end_viewing(&view);
    }
}

TEST(a_player_has_its_own_events_at_once_and_the_others_with_their_state) {
    record_stage();
    viewing view = start_viewing("server.twr", 1);
    uint32_t own = 0, others = 0;
    while (next_frame(&view)) {
        tw_event event;
        for (uint32_t cursor = 0; tw_event_next(view.world, SQUAD_NOTE, &cursor, &event);) {
            const squad_note *note = squad_note_from(&event);
            if (tw_entity_owner(view.world, note->about)) {
                assert_true(view.tick == note->serial);
                own++;
            } else {
                double shown = squad_place_get(view.world, note->about)->at.y * 16;
                assert_true(view.tick > note->serial + 6 && fabs(shown - note->serial) <= 1);
                others++;
            }
        }
    }
    assert_int_equal(own, 21);
    assert_int_equal(others, 21);
    end_viewing(&view);
}

TEST(a_clients_recording_reaches_the_disk_when_ticks_stop_and_keeps_later_events) {
    squad_match match = squad_host((tw_server_desc){0}, (tw_network_desc){0}, NULL);
    squad_client guest = squad_join(match.network, (tw_client_desc){0});
    record_client(&guest);
    run(&match, &guest, 20);

    uint64_t deadline_ns = tw_now_ns() + 60 * TW_SECOND;
    for (tw_tick last = 0; last < 20;) {
        assert_true(tw_now_ns() < deadline_ns);
        tw_server_pump(match.server, match.now_ns += SQUAD_TICK_NS);
        assert_ok(tw_client_update(guest.client, match.now_ns, NULL));
        tw_replay *replay;
        if (tw_replay_open(&(tw_replay_desc){.path = temp_path("client.twr")}, &replay, NULL) !=
            TW_OK)
            continue;
        last = tw_replay_get_info(replay)->last_tick;
        tw_replay_close(replay);
    }

    assert_ok(squad_note_emit(match.world, (squad_note){77, 0}, tw_to_everyone()));
    tw_server_close(match.server, NULL);
    while (tw_client_update(guest.client, match.now_ns, NULL) == TW_OK)
        tw_server_pump(match.server, match.now_ns += SQUAD_TICK_NS);
    squad_leave(&guest);
    squad_end(&match);

    viewing view = start_viewing("client.twr", 0);
    while (next_frame(&view)) continue;
    tw_event event;
    assert_true(tw_event_next(view.world, SQUAD_NOTE, &(uint32_t){0}, &event));
    assert_int_equal(squad_note_from(&event)->serial, 77);
    end_viewing(&view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clients_recording_glides_through_loss_reordering_and_a_budget),
        cmocka_unit_test(lives_owners_and_levels_are_the_clients),
        cmocka_unit_test(a_player_has_its_own_events_at_once_and_the_others_with_their_state),
        cmocka_unit_test(
            a_clients_recording_reaches_the_disk_when_ticks_stop_and_keeps_later_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
