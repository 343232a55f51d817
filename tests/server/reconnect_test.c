/* Who keeps a slot: clients that load too long, tries to return that fail, and bans. */
#include "fixture.h"

#include "base/memory.h"

#include <tickwire/token.h>

static const tw_conditions clean = {0};
static const tw_conditions blackout = {.loss_percent = 100};
static const tw_server_desc impatient = {.max_clients = 1, .limits.loading_timeout_ms = 5000};

static void next_level(server_fixture *f) {
    assert_ok(tw_server_set_world(f->server, f->world, "next", 4, NULL));
}

static tw_client_desc as(const test_client *c) {
    return (tw_client_desc){.ticket = tw_client_ticket(c->client)};
}

static tw_client_desc slowly(tw_client_desc desc) {
    desc.wait_for_ready = true;
    return desc;
}

static test_client *connect_from(server_fixture *f, const char *address, tw_client_desc desc) {
    assert_ok(tw_network_connect(f->network, address, &desc.transport, NULL));
    return fixture_connect(f, desc);
}

static tw_reason reason_of(server_fixture *f, const test_client *c) {
    return fixture_run_until_ended(f, c)->reason;
}

static void lose(server_fixture *f, const test_client *c) {
    client_set_link(c, blackout);
    while (stats_of(f, c).state != TW_PLAYER_AWAY) fixture_run(f, 1);
}

TEST(a_client_that_is_never_ready_loses_its_slot_at_the_join_and_at_a_later_level) {
    server_fixture *f = fixture_start(impatient, clean);
    test_client *idler = fixture_connect(f, slowly((tw_client_desc){0}));
    fixture_run(f, 6 * SECOND);
    assert_int_equal(tw_client_ending(idler->client)->reason, TW_REASON_TIMEOUT);
    assert_contains(tw_client_ending(idler->client)->message, "too long to load");

    test_client *c = fixture_connect(f, slowly((tw_client_desc){0}));
    fixture_run(f, 4 * SECOND);
    tw_client_ready(c->client);
    fixture_run(f, 20 * SECOND);
    assert_true(c->endings == 0 && f->joins == 1);

    next_level(f);
    fixture_run(f, 6 * SECOND);
    assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_TIMEOUT);
    assert_int_equal(tw_server_player_count(f->server), 0);
    fixture_destroy(f);
}

TEST(neither_new_levels_nor_new_tries_keep_a_slot_for_ever) {
    for (int returning = 0; returning < 2; returning++) {
        server_fixture *f = fixture_start(impatient, clean);
        test_client *first = fixture_connect(f, slowly((tw_client_desc){0}));
        for (int i = 0; i < 4; i++) {
            fixture_run(f, 3 * SECOND);
            assert_int_equal(tw_server_player_at(f->server, 0), i < 3 ? player_of(first) : 0);
            if (returning)
                fixture_connect(f, slowly(as(first)));
            else
                next_level(f);
        }
        fixture_destroy(f);
    }
}

TEST(a_slow_loader_has_its_time_anew_for_each_level) {
    server_fixture *f = fixture_start(impatient, clean);
    test_client *c = fixture_connect(f, slowly((tw_client_desc){0}));
    for (int i = 0; i < 3; i++) {
        fixture_run(f, 4 * SECOND);
        next_level(f);
        fixture_run(f, 4 * SECOND);
        tw_client_ready(c->client);
        fixture_run_until_playing(f, c);
        next_level(f);
    }
    fixture_destroy(f);
}

TEST(neither_the_download_nor_a_stall_of_the_server_counts_as_loading) {
    static const uint8_t level[200 << 10];
    tw_server_desc desc = impatient;
    desc.level = level;
    desc.level_size = sizeof level;
    desc.limits.reliable_bytes_per_second = 10 << 10;
    server_fixture *f = fixture_start(desc, clean);
    test_client *c = fixture_connect(f, slowly((tw_client_desc){0}));
    fixture_run(f, 12 * SECOND);
    assert_int_equal(c->levels, 0);
    while (!c->levels && !c->endings) fixture_run(f, 1);

    f->now_ns += 60 * TW_SECOND;
    fixture_run(f, 3 * SECOND);
    tw_client_ready(c->client);
    fixture_run_until_playing(f, c);
    fixture_destroy(f);
}

static const char *refuse_mallory(void *game, const tw_applicant *applicant) {
    (void)game;
    return strcmp(applicant->name, "Mallory") == 0 ? "no" : NULL;
}

static void fail_to_return_in_every_way(server_fixture *f, const test_client *c) {
    static const char text[] = "component Other { u8 x }";
    tw_schema *other;
    assert_ok(tw_schema_parse(text, strlen(text), "other", NULL, &other, NULL));
    tw_client_desc tries[] = {{.schema = &yard_schema, .game_version = "old"},
                              {.schema = other},
                              {.name = "Mallory"},
                              {.credentials.spectator = true}};
    const tw_reason reasons[] = {TW_REASON_VERSION, TW_REASON_SCHEMA, TW_REASON_REFUSED,
                                 TW_REASON_NO_SPECTATORS};

    tw_ticket ticket = tw_client_ticket(c->client);
    for (size_t i = 0; i < 4; i++) {
        tries[i].ticket = ticket;
        test_client *refused = fixture_connect(f, tries[i]);
        assert_int_equal(reason_of(f, refused), reasons[i]);
        ticket = tw_client_ticket(refused->client);
        tw_client_destroy(refused->client);
        refused->client = NULL;
        refused->stalled = true;
    }
    assert_memory_equal(ticket.bytes, tw_client_ticket(c->client).bytes, sizeof ticket.bytes);
    tw_schema_destroy(other);
    fixture_run(f, SECOND);
}

TEST(a_refused_client_evicts_nobody_who_plays_is_away_or_is_returning) {
    server_fixture *f =
        fixture_start((tw_server_desc){.admit = refuse_mallory, .max_clients = 1}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){.name = "Ada"});
    fail_to_return_in_every_way(f, c);
    assert_true(c->endings == 0 && f->last_ending.reason == TW_REASON_NONE);
    assert_string_equal(stats_of(f, c).name, "Ada");

    lose(f, c);
    fail_to_return_in_every_way(f, c);
    test_client *back = fixture_connect(f, slowly(as(c)));
    fixture_run(f, 20 * SECOND);
    assert_int_equal(stats_of(f, c).state, TW_PLAYER_LOADING);
    fail_to_return_in_every_way(f, c);

    tw_client_ready(back->client);
    fixture_run_until_playing(f, back);
    assert_true(player_of(back) == player_of(c) && f->joins == 1 && f->leaves == 0);
    fixture_destroy(f);
}

TEST(tries_that_the_network_or_the_player_cuts_short_cost_nothing) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 30});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    lose(f, c);

    test_client *last = fixture_connect(f, as(c));
    client_set_link(last, blackout);
    assert_int_equal(reason_of(f, last), TW_REASON_NO_SERVER);

    last = fixture_connect(f, slowly(as(last)));
    fixture_run(f, 20 * SECOND);
    tw_client_leave(last->client);
    assert_int_equal(reason_of(f, last), TW_REASON_LEFT);

    for (int i = 0; i < 5; i++) {
        last = fixture_connect(f, slowly(as(last)));
        fixture_run(f, SECOND);
        client_set_link(last, blackout);
        assert_int_equal(reason_of(f, last), TW_REASON_TIMEOUT);
    }
    assert_int_equal(player_of(fixture_join(f, as(last))), player_of(c));
    assert_true(f->joins == 1 && f->leaves == 0);
    fixture_destroy(f);
}

TEST(a_return_outlives_the_old_client_and_a_new_level_but_not_a_kick) {
    server_fixture *f = fixture_start((tw_server_desc){.grace_ms = TW_NO_GRACE}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    test_client *back = fixture_connect(f, slowly(as(c)));
    fixture_run(f, SECOND);
    tw_client_leave(c->client);
    next_level(f);
    fixture_run(f, SECOND);
    assert_int_equal(back->levels, 2);
    tw_client_ready(back->client);
    fixture_run_until_playing(f, back);
    assert_int_equal(player_of(back), player_of(c));

    test_client *again = fixture_connect(f, slowly(as(c)));
    fixture_run(f, SECOND);
    assert_ok(tw_server_kick(f->server, player_of(c), NULL, NULL));
    assert_int_equal(reason_of(f, again), TW_REASON_KICKED);
    fixture_destroy(f);
}

TEST(a_ban_by_id_holds_for_a_player_without_a_token) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    const tw_admission servers[] = {
        {0}, {.password = "p"}, {.password = "p", .token_issuer = issuer.public_key}};
    for (size_t i = 0; i < 6; i++) {
        server_fixture *f = fixture_start((tw_server_desc){.admission = servers[i / 2]}, clean);
        tw_client_desc desc = {.credentials.password = servers[i / 2].password};
        test_client *c = connect_from(f, "den", desc);
        fixture_run_until_playing(f, c);
        if (i % 2) lose(f, c);

        assert_ok(tw_server_ban_player(f->server, player_of(c), NULL));
        assert_ok(tw_server_ban_player(f->server, player_of(c), NULL));
        assert_int_equal(tw_server_ban_player(f->server, player_of(c) + 1, NULL), TW_ERR_NOT_FOUND);
        assert_int_equal(tw_server_player_count(f->server), 0);
        assert_int_equal(reason_of(f, connect_from(f, "den", desc)), TW_REASON_BANNED);
        fixture_run_until_playing(f, connect_from(f, "home", desc));
        desc.ticket = tw_client_ticket(c->client);
        assert_int_equal(reason_of(f, connect_from(f, "cafe", desc)), TW_REASON_BANNED);

        tw_server_unban_player(f->server, player_of(c));
        fixture_run_until_playing(f, connect_from(f, "den", desc));
        fixture_destroy(f);
    }
}

/* Whatever its clients do, a player keeps one slot, and a server that is left alone empties. */
TEST(random_returns_levels_and_failures_leave_no_slot_behind) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 10); seed++) {
        server_fixture *f =
            fixture_start(impatient, (tw_conditions){.latency_ms = 40, .loss_percent = 5});
        fixture_join(f, (tw_client_desc){0});
        for (uint64_t random = seed; f->client_count < MAX_CLIENTS / 2;) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            test_client *c =
                &f->clients[f->client_count - 1 - (random >> 40) % TW_MIN(f->client_count, 4)];
            uint64_t action = (random >> 32) % 8;
            if (action < 3) fixture_connect(f, slowly(as(c)));
            if (action == 3 || action == 4) tw_client_ready(c->client);
            if (action == 5) client_set_link(c, blackout);
            if (action == 6) tw_client_leave(c->client);
            if (action == 7) next_level(f);
            fixture_run(f, (uint32_t)(random >> 58));
            assert_in_range(tw_server_player_count(f->server), 0, 1);
        }
        for (uint32_t i = 0; i < f->client_count; i++) f->clients[i].stalled = true;
        fixture_run(f, 60 * SECOND);
        assert_int_equal(tw_server_player_count(f->server), 0);
        assert_int_equal(tw_player_count(f->world), 0);
        fixture_destroy(f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_client_that_is_never_ready_loses_its_slot_at_the_join_and_at_a_later_level),
        cmocka_unit_test(neither_new_levels_nor_new_tries_keep_a_slot_for_ever),
        cmocka_unit_test(a_slow_loader_has_its_time_anew_for_each_level),
        cmocka_unit_test(neither_the_download_nor_a_stall_of_the_server_counts_as_loading),
        cmocka_unit_test(a_refused_client_evicts_nobody_who_plays_is_away_or_is_returning),
        cmocka_unit_test(tries_that_the_network_or_the_player_cuts_short_cost_nothing),
        cmocka_unit_test(a_return_outlives_the_old_client_and_a_new_level_but_not_a_kick),
        cmocka_unit_test(a_ban_by_id_holds_for_a_player_without_a_token),
        cmocka_unit_test(random_returns_levels_and_failures_leave_no_slot_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
