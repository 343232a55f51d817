/* Seeded matches with bad links, outages, returns, kicks, pauses, rounds and chat, each run again
 * from its journal. */
#include "support/support.h"

#include "base/os.h"

#include <arena/map.h>
#include <arena/match.h>
#include <inttypes.h>
#include <tickwire/client.h>
#include <tickwire/journal.h>

enum { GUESTS = 4, TICKS = 900, NEW_ROUND = 'r', CHANGED_FROM = 200 };

typedef struct host {
    arena_game game; /* first, for the systems */
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    uint32_t round;
    bool changed;
    uint64_t applicants, endings; /* a hash of what each callback was told */
} host;

typedef struct guest {
    tw_transport *link;
    tw_client *client;
    uint32_t outage_ticks;
} guest;

static const char *admit(void *game, const tw_applicant *applicant) {
    host *self = game;
    self->applicants = self->applicants * 31 + applicant->player * 2 + applicant->returning;
    return NULL;
}

static void ended(void *game, tw_player player, const tw_ending *ending) {
    host *self = game;
    self->endings = self->endings * 31 + player * 64 + ending->reason;
}

/* It uses the server as a game may: a kick from a system, and a rule that goes by a view. */
static void referee(const tw_step *step) {
    const host *self = step->game;
    tw_server *server = tw_world_server(step->world);
    const tw_player_info *first = tw_player_at(step->world, 0);
    if (first && step->tick % 397 == 0) tw_server_kick(server, first->id, "bad luck", NULL);

    tw_query q = tw_query_begin(step->world, &(tw_query_desc){.all = {ARENA_BRAIN}});
    while (tw_query_next(&q)) {
        if (first && tw_server_sees(server, first->id, q.entity)) arena_brain_of(&q)->random++;
        if (self->changed && step->tick >= CHANGED_FROM) arena_brain_of(&q)->distance ^= 1;
    }
}

static void start_round(host *self) {
    tw_world_clear(self->world);
    const arena_round_desc round = {
        .seed = 3, .number = ++self->round, .npcs = 5, .map_size = 1024};
    assert_ok(arena_start_round(self->world, &self->game, &round, NULL));
    if (self->server) assert_ok(tw_server_set_world(self->server, self->world, NULL, 0, NULL));
}

static void host_start(host *self, tw_jobs jobs, uint32_t send_rate, const char *recording) {
    *self = (host){0};
    assert_ok(arena_game_init(&self->game, NULL, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &self->world, NULL));
    assert_ok(tw_schedule_create(NULL, &self->schedule, NULL));
    assert_ok(arena_add_systems(self->schedule, NULL));
    assert_ok(tw_schedule_add(self->schedule, &(tw_system_desc){"referee", .run = referee}, NULL));
    start_round(self);

    const tw_server_desc desc = {.world = self->world,
                                 .schedule = self->schedule,
                                 .game = self,
                                 .admit = admit,
                                 .ended = ended,
                                 .interest.radius = 400,
                                 .send_rate = send_rate,
                                 .grace_ms = 2000,
                                 .limits.idle_timeout_ms = 700,
                                 .jobs = jobs};
    assert_ok(tw_server_create(&desc, &self->server, NULL));
    const tw_recorder_desc recorder = {.path = temp_path(recording),
                                       .overwrite = true,
                                       .wait_for_disk = true,
                                       .metadata = &(tw_metadata){"date", "the same"},
                                       .metadata_count = 1};
    assert_ok(tw_server_record(self->server, &recorder, NULL));
}

static void host_stop(host *self) {
    assert_ok(tw_server_stop_recording(self->server, NULL));
    tw_server_destroy(self->server);
    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->world);
    arena_game_free(&self->game);
}

static void leave(guest *self) {
    tw_client_destroy(self->client);
    tw_transport_destroy(self->link);
    *self = (guest){0};
}

static bool one_in(uint64_t *random, uint32_t count) {
    return tw_random_next(random) % count == 0;
}

static void play(guest *self, tw_network *network, uint64_t *random, uint64_t now_ns) {
    if (self->outage_ticks && --self->outage_ticks) return;
    if (!self->client || tw_client_get_state(self->client) == TW_CLIENT_ENDED) {
        if (!one_in(random, 10)) return;
        tw_client_desc desc = {.schema = &arena_schema, .name = "guest", .idle_timeout_ms = 500};
        if (self->client) desc.ticket = tw_client_ticket(self->client);
        leave(self);
        assert_ok(tw_network_connect(network, NULL, &self->link, NULL));
        desc.transport = self->link;
        assert_ok(tw_client_create(&desc, &self->client, NULL));
        tw_client_displayed(self->client);
    }

    const arena_controls controls = {.intent = {.move_x = (int8_t)(tw_random_next(random) % 3 - 1),
                                                .move_y = 1,
                                                .aim = (float)(tw_random_next(random) % 628) / 100,
                                                .rifle = true},
                                     .rocket_clicked = one_in(random, 50)};
    tw_client_set_input(self->client, ARENA_CONTROLS, &controls);
    if (one_in(random, 20)) tw_client_send(self->client, ARENA_SAY, &(arena_say){"hello"}, NULL);
    tw_client_update(self->client, now_ns, NULL);
    if (one_in(random, 300)) self->outage_ticks = 20 + (uint32_t)(tw_random_next(random) % 200);
    if (one_in(random, 700)) leave(self);
}

static void play_match(host *live, uint64_t seed) {
    host_start(live, (tw_jobs){0}, seed % 2 ? 20 : 0, "live.twr");
    const tw_journal_desc journal = {.path = temp_path("match.twj"), .overwrite = true};
    assert_ok(tw_server_start_journal(live->server, &journal, NULL));

    tw_network *network;
    tw_transport *listener;
    const tw_network_desc bad = {
        .seed = seed, .conditions = {.latency_ms = 120, .jitter_ms = 30, .loss_percent = 5}};
    assert_ok(tw_network_create(&bad, &network, NULL));
    assert_ok(tw_network_listen(network, &listener, NULL));
    assert_ok(tw_server_listen(live->server, listener, NULL));

    guest guests[GUESTS] = {0};
    uint64_t random = seed;
    for (uint32_t step = 1, paused = 0; step <= TICKS; step++) {
        uint64_t now_ns = step * TW_SECOND / 60;
        for (int i = 0; i < GUESTS; i++) play(&guests[i], network, &random, now_ns);
        if (one_in(&random, 250)) paused = 40;
        if (paused && paused--)
            tw_server_pump(live->server, now_ns);
        else
            assert_ok(tw_server_tick(live->server, now_ns, NULL));

        if (one_in(&random, 400))
            tw_server_kick(live->server, tw_server_player_at(live->server, 1), NULL, NULL);
        if (!one_in(&random, 400)) continue;
        tw_server_journal_note(live->server, &(char){NEW_ROUND}, 1);
        start_round(live);
    }
    assert_true(tw_server_get_stats(live->server).messages_received > 10);
    host_stop(live);
    for (int i = 0; i < GUESTS; i++) leave(&guests[i]);
    tw_transport_destroy(listener);
    tw_network_destroy(network);
}

/* Returns the first failure, which at the journal's end is TW_ERR_CLOSED. */
static tw_result rerun(host *again, const char *path, tw_error *err) {
    tw_journal *journal;
    assert_ok(tw_journal_open(path, NULL, &journal, NULL));
    assert_ok(tw_server_rerun(again->server, journal, NULL));
    tw_result result = TW_OK;
    for (tw_journal_note note;
         !result && !(result = tw_server_rerun_next(again->server, &note, err));) {
        if (note.bytes) assert_int_equal(*(const char *)note.bytes, NEW_ROUND);
        if (note.bytes) start_round(again);
        if (!note.bytes) result = tw_server_tick(again->server, 0, err);
    }
    host_stop(again);
    tw_journal_close(journal);
    return result;
}

static bool recordings_are_equal(void) {
    size_t sizes[2];
    char *live = read_file(temp_path("live.twr"), &sizes[0]);
    char *again = read_file(temp_path("again.twr"), &sizes[1]);
    bool equal = sizes[0] == sizes[1] && memcmp(live, again, sizes[0]) == 0;
    free(live);
    free(again);
    return equal;
}

TEST(a_match_reruns_to_the_same_recording_on_one_thread_and_on_two) {
    tw_jobs two;
    assert_ok(tw_jobs_start(2, NULL, &two, NULL));
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 6); seed++) {
        host live, again;
        play_match(&live, seed);
        host_start(&again, seed % 3 ? (tw_jobs){0} : two, 0, "again.twr");
        tw_error err;
        if (rerun(&again, temp_path("match.twj"), &err) != TW_ERR_CLOSED)
            fail_msg("seed %" PRIu64 ": %s", seed, err.message);
        if (!recordings_are_equal()) fail_msg("seed %" PRIu64 ": the recordings differ", seed);
        assert_int_equal(again.applicants, live.applicants);
        assert_int_equal(again.endings, live.endings);
    }
    tw_jobs_stop(&two);
    assert_true(tw_file_is_private(temp_path("match.twj")));
}

TEST(a_changed_rule_is_reported_at_its_first_tick_even_in_server_only_data) {
    host live, again;
    play_match(&live, 1);
    host_start(&again, (tw_jobs){0}, 0, "again.twr");
    again.changed = true;
    tw_error err;
    assert_int_equal(rerun(&again, temp_path("match.twj"), &err), TW_ERR_VERSION);
    assert_string_equal(err.message, "the rerun departs from the journal at tick 200");
}

TEST(a_journal_that_is_cut_short_reruns_and_a_damaged_one_says_so) {
    host live, again;
    play_match(&live, 2);
    size_t size;
    char *bytes = read_file(temp_path("match.twj"), &size);
    tw_error err;

    write_file(temp_path("cut.twj"), bytes, size - size / 5);
    host_start(&again, (tw_jobs){0}, 0, "again.twr");
    assert_int_equal(rerun(&again, temp_path("cut.twj"), &err), TW_ERR_CLOSED);
    assert_contains(err.message, "was cut short");

    bytes[size - size / 5] ^= 1;
    write_file(temp_path("bad.twj"), bytes, size);
    host_start(&again, (tw_jobs){0}, 0, "again.twr");
    assert_int_equal(rerun(&again, temp_path("bad.twj"), &err), TW_ERR_FORMAT);
    assert_contains(err.message, "is damaged");

    tw_journal *journal;
    bytes[8] = 99;
    write_file(temp_path("later.twj"), bytes, size);
    assert_int_equal(tw_journal_open(temp_path("later.twj"), NULL, &journal, NULL), TW_ERR_VERSION);
    assert_int_equal(tw_journal_open(temp_path("live.twr"), NULL, &journal, NULL), TW_ERR_FORMAT);
    free(bytes);
}

/* With no systems it departs at once, but is still given everything. */
TEST(the_kept_journal_of_version_1_gives_its_world_players_and_inputs) {
    tw_schema *schema;
    tw_world *world;
    tw_server *server;
    tw_journal *journal;
    assert_ok(tw_schema_load(SOURCE_DIR "/tests/formats/journal-1.schema", NULL, &schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL));
    assert_ok(tw_server_create(&(tw_server_desc){.world = world}, &server, NULL));
    assert_ok(tw_journal_open(SOURCE_DIR "/tests/formats/journal-1.twj", NULL, &journal, NULL));
    assert_false(tw_journal_get_info(journal)->truncated);
    assert_ok(tw_server_rerun(server, journal, NULL));
    assert_int_equal(
        tw_query_count(world, &(tw_query_desc){.all = {tw_schema_find(schema, "Brain")}}), 3);

    uint32_t inputs = 0;
    tw_result result;
    for (tw_journal_note note; (result = tw_server_rerun_next(server, &note, NULL)) == TW_OK;) {
        tw_world_set_tick(world, tw_world_tick(world) + 1);
        tw_server_tick(server, 0, NULL);
        inputs += tw_player_input(world, 2, tw_schema_find(schema, "Controls")) != NULL;
    }
    assert_int_equal(result, TW_ERR_CLOSED);
    assert_int_equal(tw_world_tick(world), 200);
    assert_in_range(inputs, 50, 200);
    tw_server_destroy(server);
    tw_journal_close(journal);
    tw_world_destroy(world);
    tw_schema_destroy(schema);
}

TEST(a_journal_starts_before_the_first_tick) {
    host late;
    host_start(&late, (tw_jobs){0}, 0, "late.twr");
    assert_ok(tw_server_tick(late.server, 1, NULL));
    const tw_journal_desc desc = {.path = temp_path("late.twj")};
    assert_int_equal(tw_server_start_journal(late.server, &desc, NULL), TW_ERR_ARGUMENT);
    assert_false(tw_file_exists(desc.path));
    host_stop(&late);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_reruns_to_the_same_recording_on_one_thread_and_on_two),
        cmocka_unit_test(a_changed_rule_is_reported_at_its_first_tick_even_in_server_only_data),
        cmocka_unit_test(a_journal_that_is_cut_short_reruns_and_a_damaged_one_says_so),
        cmocka_unit_test(the_kept_journal_of_version_1_gives_its_world_players_and_inputs),
        cmocka_unit_test(a_journal_starts_before_the_first_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
