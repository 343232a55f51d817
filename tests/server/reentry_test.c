/* What a game may call on a server, a client or a replay from the calls that they make to it. */
#include "fixture.h"

#include <tickwire/playback.h>

static void observe(tw_world *world, void (*call)(void *, const tw_observation *), void *user) {
    tw_observer_desc desc = {.on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = call, .user = user};
    assert_ok(tw_observer_add(world, &desc, NULL));
}

static void misuse_server(server_fixture *f) {
    tw_world *other = new_world();
    assert_int_equal(tw_server_tick(f->server, f->now_ns, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_begin_tick(f->server, f->now_ns, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_end_tick(f->server, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_set_world(f->server, other, NULL, 0, NULL), TW_ERR_ARGUMENT);
    tw_server_pump(f->server, f->now_ns);
    tw_server_destroy(f->server);
    tw_world_destroy(other);
}

static void misuse_slots(server_fixture *f) {
    tw_player player = tw_server_player_at(f->server, 0);
    assert_int_equal(tw_server_kick(f->server, player, NULL, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_ban_player(f->server, player, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_ban_address(f->server, "somewhere", NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_server_stop_recording(f->server, NULL), TW_ERR_ARGUMENT);
    tw_server_close(f->server, NULL);
}

static void misuse_alone(const tw_step *step) {
    misuse_server(step->game);
}

static void misuse_in_batch(const tw_step *step) {
    misuse_slots(step->game);
}

static void misuse_on_spawn(void *f, const tw_observation *seen) {
    (void)seen;
    misuse_server(f);
}

TEST(systems_and_observers_cannot_pull_the_server_from_under_a_tick) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    const tw_system_desc systems[] = {
        {.name = "alone", .run = misuse_alone},
        {.name = "batched", .run = misuse_in_batch, .reads = {YARD_BODY}},
        {0},
    };
    assert_ok(tw_schedule_add_all(f->schedule, systems, NULL));
    observe(f->world, misuse_on_spawn, f);

    tw_tick tick = tw_world_tick(f->world);
    spawn_avatar(f, c, 1, 1);
    fixture_run(f, 5);
    assert_true(tw_world_tick(f->world) == tick + 5 && mirror_is_right(f, c) && !c->endings);
    assert_contains(f->log.text, "cannot destroy a server from an observer");
    assert_contains(f->log.text, "cannot pump a server during its tick");
    assert_contains(f->log.text, "cannot close a server: a system that declares");
    fixture_destroy(f);
}

static const char *misuse_on_admit(void *f, const tw_applicant *applicant) {
    (void)applicant;
    misuse_server(f);
    misuse_slots(f);
    return NULL;
}

TEST(a_callback_cannot_change_the_slots_that_it_is_called_about) {
    server_fixture *f =
        fixture_start((tw_server_desc){.admit = misuse_on_admit}, (tw_conditions){0});
    fixture_join(f, (tw_client_desc){0});
    fixture_join(f, (tw_client_desc){0});
    assert_int_equal(tw_server_player_count(f->server), 2);
    assert_contains(f->log.text, "cannot close a server from `admit` or `ended`");
    fixture_destroy(f);
}

static void misuse_on_ending(void *game, tw_player player, const tw_ending *ending) {
    (void)player;
    ((server_fixture *)game)->last_ending = *ending;
    misuse_server(game);
    misuse_slots(game);
}

TEST(a_player_cannot_be_dropped_again_while_it_is_being_dropped) {
    server_fixture *f =
        fixture_start((tw_server_desc){.ended = misuse_on_ending}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_server_kick(f->server, player_of(c), NULL, NULL));
    assert_int_equal(f->last_ending.reason, TW_REASON_KICKED);
    assert_contains(f->log.text, "cannot destroy a server from `admit` or `ended`");
    fixture_destroy(f);
}

typedef struct viewer {
    tw_client *client;
    tw_replay *replay;
    tw_playback *playback;
    uint32_t calls;
} viewer;

static void misuse_client(void *user, const tw_observation *seen) {
    viewer *self = user;
    tw_notice notice;
    self->calls++;
    assert_int_equal(tw_client_update(self->client, 0, NULL), TW_ERR_ARGUMENT);
    if (tw_entity_index(seen->entity) < TW_LOCAL_INDEX)
        assert_false(tw_client_poll(self->client, &notice));
    tw_client_destroy(self->client);
}

TEST(an_observer_cannot_update_or_destroy_its_client) {
    test_log log = {0};
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){.logger = log_collector(&log)});
    viewer self = {.client = c->client};
    observe(mirror_of(c), misuse_client, &self);
    observe(tw_client_displayed(c->client), misuse_client, &self);

    spawn_body(f->world, 1, 1);
    fixture_run(f, SECOND);
    assert_true(self.calls == 2 && mirror_is_right(f, c));
    assert_contains(log.text, "cannot destroy a client during its update");

    tw_entity_create(mirror_of(c));
    assert_contains(log.text, "cannot destroy a client from an observer");
    fixture_destroy(f);
}

static void misuse_replay(void *user, const tw_observation *seen) {
    viewer *self = user;
    self->calls++;
    assert_int_equal(tw_playback_show(self->playback, 1, NULL), TW_ERR_ARGUMENT);
    tw_playback_destroy(self->playback);
    if (seen->world != tw_replay_mirror(self->replay)) return;

    assert_int_equal(tw_replay_step(self->replay, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_replay_seek(self->replay, 1, NULL), TW_ERR_ARGUMENT);
    tw_replay_close(self->replay);
}

TEST(an_observer_cannot_move_or_close_its_replay) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    const char *path = temp_path("reentry.twr");
    assert_ok(tw_server_record(f->server, &(tw_recorder_desc){.path = path, .wait_for_disk = true},
                               NULL));
    for (int i = 0; i < 10; i++) {
        spawn_body(f->world, 1, 1);
        fixture_run(f, 1);
    }
    fixture_destroy(f);

    test_log log = {0};
    viewer self = {0};
    assert_ok(
        tw_replay_open(&(tw_replay_desc){path, .logger = log_collector(&log)}, &self.replay, NULL));
    assert_ok(tw_playback_create(self.replay, NULL, &self.playback, NULL));
    observe(tw_replay_mirror(self.replay), misuse_replay, &self);
    observe(tw_playback_displayed(self.playback), misuse_replay, &self);

    assert_ok(tw_playback_show(self.playback, 1, NULL));
    assert_int_equal(tw_playback_show(self.playback, 10, NULL), TW_ERR_CLOSED);
    assert_int_equal(self.calls, 20);
    assert_contains(log.text, "cannot close a replay from an observer");
    assert_contains(log.text, "cannot destroy a playback");
    tw_playback_destroy(self.playback);
    tw_replay_close(self.replay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systems_and_observers_cannot_pull_the_server_from_under_a_tick),
        cmocka_unit_test(a_callback_cannot_change_the_slots_that_it_is_called_about),
        cmocka_unit_test(a_player_cannot_be_dropped_again_while_it_is_being_dropped),
        cmocka_unit_test(an_observer_cannot_update_or_destroy_its_client),
        cmocka_unit_test(an_observer_cannot_move_or_close_its_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
