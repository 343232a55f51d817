/* Who keeps a seat: clients that load too long, tries to return that fail, and bans. */
#include "match.h"

#include "base/memory.h"

#include <tickwire/token.h>

static const tw_conditions clean = {0};
static const tw_conditions blackout = {.loss_percent = 100};
static const tw_server_desc impatient = {.max_clients = 1, .limits.loading_timeout_ms = 5000};

static void next_level(match *m) {
    assert_ok(tw_server_set_world(m->server, m->world, "next", 4, NULL));
}

static tw_client_desc as(const guest *g) {
    return (tw_client_desc){.ticket = tw_client_ticket(g->client)};
}

static tw_client_desc slowly(tw_client_desc desc) {
    desc.wait_for_ready = true;
    return desc;
}

static guest *connect_from(match *m, const char *address, tw_client_desc desc) {
    assert_ok(tw_network_connect(m->network, address, &desc.transport, NULL));
    return match_connect(m, desc);
}

static tw_reason reason_of(match *m, const guest *g) {
    return match_run_until_ended(m, g)->reason;
}

static void lose(match *m, const guest *g) {
    guest_set_link(g, blackout);
    while (stats_of(m, g).state != TW_PLAYER_AWAY) match_run(m, 1);
}

TEST(a_client_that_is_never_ready_loses_its_seat_at_the_join_and_at_a_later_level) {
    match *m = match_start(impatient, clean);
    guest *idler = match_connect(m, slowly((tw_client_desc){0}));
    match_run(m, 6 * SECOND);
    assert_int_equal(tw_client_ending(idler->client)->reason, TW_REASON_TIMEOUT);
    assert_contains(tw_client_ending(idler->client)->message, "too long to load");

    guest *g = match_connect(m, slowly((tw_client_desc){0}));
    match_run(m, 4 * SECOND);
    tw_client_ready(g->client);
    match_run(m, 20 * SECOND);
    assert_true(g->endings == 0 && m->joins == 1);

    next_level(m);
    match_run(m, 6 * SECOND);
    assert_int_equal(tw_client_ending(g->client)->reason, TW_REASON_TIMEOUT);
    assert_int_equal(tw_server_player_count(m->server), 0);
    match_end(m);
}

TEST(neither_new_levels_nor_new_tries_keep_a_seat_for_ever) {
    for (int returning = 0; returning < 2; returning++) {
        match *m = match_start(impatient, clean);
        guest *first = match_connect(m, slowly((tw_client_desc){0}));
        for (int i = 0; i < 4; i++) {
            match_run(m, 3 * SECOND);
            assert_int_equal(tw_server_player_at(m->server, 0), i < 3 ? player_of(first) : 0);
            if (returning)
                match_connect(m, slowly(as(first)));
            else
                next_level(m);
        }
        match_end(m);
    }
}

TEST(a_slow_loader_has_its_time_anew_for_each_level) {
    match *m = match_start(impatient, clean);
    guest *g = match_connect(m, slowly((tw_client_desc){0}));
    for (int i = 0; i < 3; i++) {
        match_run(m, 4 * SECOND);
        next_level(m);
        match_run(m, 4 * SECOND);
        tw_client_ready(g->client);
        match_run_until_playing(m, g);
        next_level(m);
    }
    match_end(m);
}

TEST(neither_the_download_nor_a_stall_of_the_server_counts_as_loading) {
    static const uint8_t level[200 << 10];
    tw_server_desc desc = impatient;
    desc.level = level;
    desc.level_size = sizeof level;
    desc.limits.reliable_bytes_per_second = 10 << 10;
    match *m = match_start(desc, clean);
    guest *g = match_connect(m, slowly((tw_client_desc){0}));
    match_run(m, 12 * SECOND);
    assert_int_equal(g->levels, 0);
    while (!g->levels && !g->endings) match_run(m, 1);

    m->now_ns += 60 * TW_SECOND;
    match_run(m, 3 * SECOND);
    tw_client_ready(g->client);
    match_run_until_playing(m, g);
    match_end(m);
}

static const char *refuse_mallory(void *game, const tw_applicant *applicant) {
    (void)game;
    return strcmp(applicant->name, "Mallory") == 0 ? "no" : NULL;
}

static void fail_to_return_in_every_way(match *m, const guest *g) {
    static const char text[] = "component Other { u8 x }";
    tw_schema *other;
    assert_ok(tw_schema_parse(text, strlen(text), "other", NULL, &other, NULL));
    tw_client_desc tries[] = {{.schema = &yard_schema, .game_version = "old"},
                              {.schema = other},
                              {.name = "Mallory"},
                              {.credentials.spectator = true}};
    const tw_reason reasons[] = {TW_REASON_VERSION, TW_REASON_SCHEMA, TW_REASON_REFUSED,
                                 TW_REASON_NO_SPECTATORS};

    tw_ticket ticket = tw_client_ticket(g->client);
    for (size_t i = 0; i < 4; i++) {
        tries[i].ticket = ticket;
        guest *refused = match_connect(m, tries[i]);
        assert_int_equal(reason_of(m, refused), reasons[i]);
        ticket = tw_client_ticket(refused->client);
        tw_client_destroy(refused->client);
        refused->client = NULL;
        refused->stalled = true;
    }
    assert_memory_equal(ticket.bytes, tw_client_ticket(g->client).bytes, sizeof ticket.bytes);
    tw_schema_destroy(other);
    match_run(m, SECOND);
}

TEST(a_refused_client_evicts_nobody_who_plays_is_away_or_is_returning) {
    match *m = match_start((tw_server_desc){.admit = refuse_mallory, .max_clients = 1}, clean);
    guest *g = match_join(m, (tw_client_desc){.name = "Ada"});
    fail_to_return_in_every_way(m, g);
    assert_true(g->endings == 0 && m->last_ending.reason == TW_REASON_NONE);
    assert_string_equal(stats_of(m, g).name, "Ada");

    lose(m, g);
    fail_to_return_in_every_way(m, g);
    guest *back = match_connect(m, slowly(as(g)));
    match_run(m, 20 * SECOND);
    assert_int_equal(stats_of(m, g).state, TW_PLAYER_LOADING);
    fail_to_return_in_every_way(m, g);

    tw_client_ready(back->client);
    match_run_until_playing(m, back);
    assert_true(player_of(back) == player_of(g) && m->joins == 1 && m->leaves == 0);
    match_end(m);
}

TEST(tries_that_the_network_or_the_player_cuts_short_cost_nothing) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 30});
    guest *g = match_join(m, (tw_client_desc){0});
    lose(m, g);

    guest *last = match_connect(m, as(g));
    guest_set_link(last, blackout);
    assert_int_equal(reason_of(m, last), TW_REASON_NO_SERVER);

    last = match_connect(m, slowly(as(last)));
    match_run(m, 20 * SECOND);
    tw_client_leave(last->client);
    assert_int_equal(reason_of(m, last), TW_REASON_LEFT);

    for (int i = 0; i < 5; i++) {
        last = match_connect(m, slowly(as(last)));
        match_run(m, SECOND);
        guest_set_link(last, blackout);
        assert_int_equal(reason_of(m, last), TW_REASON_TIMEOUT);
    }
    assert_int_equal(player_of(match_join(m, as(last))), player_of(g));
    assert_true(m->joins == 1 && m->leaves == 0);
    match_end(m);
}

TEST(a_return_outlives_the_old_client_and_a_new_level_but_not_a_kick) {
    match *m = match_start((tw_server_desc){.grace_ms = TW_NO_GRACE}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    guest *back = match_connect(m, slowly(as(g)));
    match_run(m, SECOND);
    tw_client_leave(g->client);
    next_level(m);
    match_run(m, SECOND);
    assert_int_equal(back->levels, 2);
    tw_client_ready(back->client);
    match_run_until_playing(m, back);
    assert_int_equal(player_of(back), player_of(g));

    guest *again = match_connect(m, slowly(as(g)));
    match_run(m, SECOND);
    assert_ok(tw_server_kick(m->server, player_of(g), NULL, NULL));
    assert_int_equal(reason_of(m, again), TW_REASON_KICKED);
    match_end(m);
}

TEST(a_ban_by_id_holds_for_a_player_without_a_token) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    const tw_admission servers[] = {
        {0}, {.password = "p"}, {.password = "p", .token_issuer = issuer.public_key}};
    for (size_t i = 0; i < 6; i++) {
        match *m = match_start((tw_server_desc){.admission = servers[i / 2]}, clean);
        tw_client_desc desc = {.credentials.password = "p"};
        guest *g = connect_from(m, "den", desc);
        match_run_until_playing(m, g);
        if (i % 2) lose(m, g);

        assert_ok(tw_server_ban_player(m->server, player_of(g), NULL));
        assert_ok(tw_server_ban_player(m->server, player_of(g), NULL));
        assert_int_equal(tw_server_ban_player(m->server, player_of(g) + 1, NULL), TW_ERR_NOT_FOUND);
        assert_int_equal(tw_server_player_count(m->server), 0);
        assert_int_equal(reason_of(m, connect_from(m, "den", desc)), TW_REASON_BANNED);
        match_run_until_playing(m, connect_from(m, "home", desc));
        desc.ticket = tw_client_ticket(g->client);
        assert_int_equal(reason_of(m, connect_from(m, "cafe", desc)), TW_REASON_BANNED);

        tw_server_unban_player(m->server, player_of(g));
        match_run_until_playing(m, connect_from(m, "den", desc));
        match_end(m);
    }
}

/* Whatever its clients do, a player keeps one seat, and a server that is left alone empties. */
TEST(random_returns_levels_and_failures_leave_no_seat_behind) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 10); seed++) {
        match *m = match_start(impatient, (tw_conditions){.latency_ms = 40, .loss_percent = 5});
        match_join(m, (tw_client_desc){0});
        for (uint64_t random = seed; m->guest_count < MAX_GUESTS / 2;) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            guest *g = &m->guests[m->guest_count - 1 - (random >> 40) % TW_MIN(m->guest_count, 4)];
            uint64_t action = (random >> 32) % 8;
            if (action < 3) match_connect(m, slowly(as(g)));
            if (action == 3 || action == 4) tw_client_ready(g->client);
            if (action == 5) guest_set_link(g, blackout);
            if (action == 6) tw_client_leave(g->client);
            if (action == 7) next_level(m);
            match_run(m, (uint32_t)(random >> 58));
            assert_in_range(tw_server_player_count(m->server), 0, 1);
        }
        for (uint32_t i = 0; i < m->guest_count; i++) m->guests[i].stalled = true;
        match_run(m, 60 * SECOND);
        assert_int_equal(tw_server_player_count(m->server), 0);
        assert_int_equal(tw_player_count(m->world), 0);
        match_end(m);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_client_that_is_never_ready_loses_its_seat_at_the_join_and_at_a_later_level),
        cmocka_unit_test(neither_new_levels_nor_new_tries_keep_a_seat_for_ever),
        cmocka_unit_test(a_slow_loader_has_its_time_anew_for_each_level),
        cmocka_unit_test(neither_the_download_nor_a_stall_of_the_server_counts_as_loading),
        cmocka_unit_test(a_refused_client_evicts_nobody_who_plays_is_away_or_is_returning),
        cmocka_unit_test(tries_that_the_network_or_the_player_cuts_short_cost_nothing),
        cmocka_unit_test(a_return_outlives_the_old_client_and_a_new_level_but_not_a_kick),
        cmocka_unit_test(a_ban_by_id_holds_for_a_player_without_a_token),
        cmocka_unit_test(random_returns_levels_and_failures_leave_no_seat_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
