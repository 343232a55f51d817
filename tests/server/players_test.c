/* Who gets in, and how each connection ends, as both ends see it. */
#include "rogue.h"

#include <tickwire/token.h>

static const tw_conditions clean = {0};
static const tw_conditions blackout = {.loss_percent = 100};

TEST(a_player_joins_once_and_leaves_once) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    guest *g = match_join(m, (tw_client_desc){.name = "Ada"});
    assert_int_equal(g->connections, 1);
    assert_int_equal(tw_client_tick_rate(g->client), 60);
    assert_int_equal(tw_server_player_at(m->server, 0), player_of(g));
    assert_int_equal(tw_server_player_at(m->server, 1), 0);
    assert_string_equal(tw_player_find(m->world, player_of(g))->name, "Ada");

    tw_client_leave(g->client);
    assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_LEFT);
    match_run(m, SECOND);
    assert_int_equal(m->joins, 1);
    assert_int_equal(m->leaves, 1);
    assert_int_equal(m->last_ending.reason, TW_REASON_LEFT);
    assert_int_equal(tw_server_player_count(m->server), 0);
    assert_int_equal(tw_player_count(m->world), 0);
    match_end(m);
}

TEST(a_full_server_says_so) {
    match *m = match_start((tw_server_desc){.max_clients = 1}, clean);
    match_join(m, (tw_client_desc){0});
    const tw_ending *ending = match_run_until_ended(m, match_connect(m, (tw_client_desc){0}));
    assert_int_equal(ending->reason, TW_REASON_FULL);
    assert_contains(ending->message, "full (1 of 1)");
    assert_int_equal(tw_server_count_endings(m->server, TW_REASON_FULL), 1);
    assert_int_equal(tw_server_count_endings(m->server, (tw_reason)1000), 0);
    match_end(m);
}

static const char *refuse_mallory(void *game, const tw_applicant *applicant) {
    (void)game;
    return strcmp(applicant->name, "Mallory") == 0 ? "not you again" : NULL;
}

TEST(the_game_refuses_with_its_own_words) {
    match *m = match_start((tw_server_desc){.admit = refuse_mallory}, clean);
    guest *refused = match_connect(m, (tw_client_desc){.name = "Mallory"});
    assert_int_equal(match_run_until_ended(m, refused)->reason, TW_REASON_REFUSED);
    assert_contains(tw_client_ending(refused->client)->message, "not you again");
    match_join(m, (tw_client_desc){.name = "Ada"});
    assert_int_equal(m->joins, 1);
    match_end(m);
}

TEST(a_kicked_player_hears_why_and_gets_no_grace) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.loss_percent = 20});
    guest *g = match_join(m, (tw_client_desc){0});
    assert_ok(tw_server_kick(m->server, player_of(g), "no camping", NULL));
    assert_int_equal(tw_server_kick(m->server, player_of(g), NULL, NULL), TW_ERR_NOT_FOUND);

    const tw_ending *ending = match_run_until_ended(m, g);
    assert_int_equal(ending->reason, TW_REASON_KICKED);
    assert_contains(ending->message, "no camping");
    assert_int_equal(m->last_ending.reason, TW_REASON_KICKED);
    assert_int_equal(m->leaves, 1);

    guest *again = match_join(m, (tw_client_desc){.ticket = tw_client_ticket(g->client)});
    assert_int_not_equal(player_of(again), player_of(g));
    match_end(m);
}

static guest *connect_from(match *m, const char *address) {
    tw_transport *transport;
    assert_ok(tw_network_connect(m->network, address, &transport, NULL));
    return match_connect(m, (tw_client_desc){.transport = transport});
}

TEST(a_ban_of_an_address_holds_until_it_is_lifted) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *banned = connect_from(m, "den"), *other = connect_from(m, "home");
    match_run_until_playing(m, banned);
    assert_string_equal(stats_of(m, banned).address, "den");

    assert_ok(tw_server_ban_address(m->server, "den", NULL));
    assert_int_equal(match_run_until_ended(m, banned)->reason, TW_REASON_BANNED);
    assert_int_equal(match_run_until_ended(m, connect_from(m, "den"))->reason, TW_REASON_BANNED);
    assert_int_equal(other->endings, 0);

    tw_server_unban_address(m->server, "den");
    match_run_until_playing(m, connect_from(m, "den"));
    match_end(m);
}

static guest *connect_with_token(match *m, const tw_key_pair *issuer, tw_player player,
                                 bool spectator) {
    char token[TW_TOKEN_TEXT_SIZE];
    tw_token_desc desc = {issuer->secret_key, tw_server_key(m->server), player,
                          .spectator = spectator};
    assert_ok(tw_token_sign(&desc, token, NULL));
    return match_connect(m,
                         (tw_client_desc){.credentials = {.token = token, .spectator = spectator}});
}

TEST(a_token_names_its_player_who_can_be_replaced_and_banned) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    tw_admission admission = {.token_issuer = issuer.public_key, .password = "sesame"};
    match *m = match_start((tw_server_desc){.admission = admission}, clean);
    guest *by_password = match_join(m, (tw_client_desc){.credentials.password = "sesame"});

    guest *first = connect_with_token(m, &issuer, 1, false);
    match_run_until_playing(m, first);
    guest *second = connect_with_token(m, &issuer, 1, false);
    assert_int_equal(match_run_until_ended(m, first)->reason, TW_REASON_REPLACED);
    match_run_until_playing(m, second);
    assert_int_equal(player_of(second), 1);
    assert_int_equal(by_password->endings, 0);
    assert_int_equal(m->joins, 2);
    assert_int_equal(m->leaves, 0);

    assert_ok(tw_server_ban_player(m->server, 1, NULL));
    assert_int_equal(match_run_until_ended(m, second)->reason, TW_REASON_BANNED);
    assert_int_equal(match_run_until_ended(m, connect_with_token(m, &issuer, 1, false))->reason,
                     TW_REASON_BANNED);
    tw_server_unban_player(m->server, 1);
    match_run_until_playing(m, connect_with_token(m, &issuer, 1, false));

    match_run_until_playing(m, connect_with_token(m, &issuer, 1, true));
    match_run(m, 2);
    assert_null(tw_player_find(m->world, 1));
    match_end(m);
}

TEST(a_player_who_reconnects_is_the_same_and_starts_afresh) {
    match *m = match_start((tw_server_desc){.max_clients = 2}, (tw_conditions){.latency_ms = 50});
    guest *g = match_join(m, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(m, g, 100, 100);
    tw_entity doomed = spawn_body(m->world, 1, 1), moved = spawn_body(m->world, 2, 2);
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    match_run(m, SECOND);

    guest_set_link(g, blackout);
    assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_TIMEOUT);
    match_run(m, SECOND);
    assert_int_equal(m->last_ending.reason, TW_REASON_TIMEOUT);
    assert_int_equal(stats_of(m, g).state, TW_PLAYER_AWAY);
    assert_int_equal(tw_server_get_stats(m->server).away, 1);
    assert_true(tw_player_find(m->world, player_of(g))->away);

    assert_ok(tw_entity_destroy(m->world, doomed));
    spawn_body(m->world, 3, 3);
    move_body(m->world, moved, 4, 4);
    float stopped_at = yard_body_get(m->world, avatar)->at.x;

    guest *newcomer = match_join(m, (tw_client_desc){0});
    tw_server_set_draining(m->server, true);
    guest *back = match_join(m, (tw_client_desc){.ticket = tw_client_ticket(g->client)});
    match_run(m, SECOND);
    assert_int_equal(player_of(back), player_of(g));
    assert_false(tw_player_find(m->world, player_of(g))->away);
    assert_int_equal(m->joins, 2);
    assert_int_equal(m->leaves, 0);
    assert_true(mirror_is_right(m, back) && mirror_is_right(m, newcomer));
    assert_int_equal(tw_entity_count(mirror_of(back)), 3);
    assert_int_equal(tw_entity_owner(mirror_of(back), avatar), player_of(back));
    assert_true(yard_body_get(m->world, avatar)->at.x == stopped_at);
    match_end(m);
}

TEST(a_guessed_ticket_takes_nobodys_seat) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *victim = match_join(m, (tw_client_desc){0});
    tw_ticket guess = tw_client_ticket(victim->client);
    guess.bytes[sizeof guess.bytes - 1] ^= 1;

    guest *thief = match_join(m, (tw_client_desc){.ticket = guess});
    assert_int_not_equal(player_of(thief), player_of(victim));
    assert_int_equal(victim->endings, 0);
    match_end(m);
}

TEST(a_player_leaves_when_its_grace_is_over) {
    const uint32_t graces[] = {TW_NO_GRACE, 3000};
    for (size_t i = 0; i < 2; i++) {
        tw_server_desc desc = {.grace_ms = graces[i], .limits.idle_timeout_ms = 2000};
        match *m = match_start(desc, clean);
        guest_set_link(match_join(m, (tw_client_desc){0}), blackout);
        match_run(m, 4 * SECOND);
        assert_int_equal(m->leaves, graces[i] == TW_NO_GRACE);
        match_run(m, 2 * SECOND);
        assert_int_equal(m->leaves, 1);
        match_end(m);
    }
}

TEST(a_draining_server_refuses_newcomers_and_a_closed_one_says_why) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    guest *g = match_join(m, (tw_client_desc){0});
    tw_server_set_draining(m->server, true);
    const tw_ending *ending = match_run_until_ended(m, match_connect(m, (tw_client_desc){0}));
    assert_int_equal(ending->reason, TW_REASON_SHUTDOWN);
    assert_int_equal(g->endings, 0);

    guest_set_link(g, (tw_conditions){.latency_ms = 100, .loss_percent = 30});
    assert_ok(yard_kill_emit(m->world, (yard_kill){.number = 7}, tw_to_everyone()));
    match_run(m, 1);
    tw_server_close(m->server, NULL);
    assert_false(tw_server_closed(m->server));
    for (int i = 0; i < 10 * SECOND; i++) {
        tw_server_pump(m->server, m->now_ns += TICK_NS);
        guest_update(g, m->now_ns);
    }

    tw_error err;
    assert_true(tw_server_closed(m->server));
    assert_int_equal(tw_client_update(g->client, m->now_ns, &err), TW_ERR_CLOSED);
    assert_contains(err.message, "the match ended");
    assert_int_equal(tw_client_ending(g->client)->reason, TW_REASON_SHUTDOWN);
    assert_int_equal(g->heard_count, 1);
    match_end(m);
}

TEST(a_spectator_sees_everything_and_does_nothing) {
    tw_server_desc desc = {.admission.allow_spectators = true, .interest.radius = 10};
    match *m = match_start(desc, clean);
    guest *g = match_join(m, (tw_client_desc){.credentials.spectator = true});
    tw_entity far = spawn_avatar(m, g, 5000, 5000);
    assert_ok(yard_purse_set(m->world, far, (yard_purse){17}));
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    assert_ok(tw_client_send(g->client, YARD_CHAT, NULL, NULL));
    match_run(m, SECOND);

    assert_int_equal(yard_purse_get(mirror_of(g), far)->coins, 17);
    assert_int_equal(tw_entity_owner(mirror_of(g), far), 0);
    assert_true(yard_body_get(mirror_of(g), far)->at.x == 5000);
    assert_int_equal(m->joins + m->chats, 0);
    assert_int_equal(tw_server_get_stats(m->server).spectators, 1);
    match_end(m);
}

TEST(nobody_inherits_the_entities_of_a_loaded_world) {
    tw_world *world = new_world();
    assert_ok(tw_entity_set_owner(world, spawn_body(world, 0, 0), 7));
    assert_ok(tw_player_add(world, 7, "from the save"));
    match *m = match_start((tw_server_desc){.world = world}, clean);
    assert_int_equal(player_of(match_join(m, (tw_client_desc){0})), 8);
    assert_null(tw_player_find(world, 7));
    match_end(m);
}

TEST(a_server_listens_on_two_transports) {
    match *m = match_start((tw_server_desc){0}, clean);
    tw_network *second;
    tw_transport *listener, *transport;
    assert_ok(tw_network_create(&(tw_network_desc){.max_payload = 600}, &second, NULL));
    assert_ok(tw_network_listen(second, &listener, NULL));
    assert_ok(tw_network_connect(second, NULL, &transport, NULL));
    assert_ok(tw_server_listen(m->server, listener, NULL));

    uint64_t random = 1;
    spawn_noise(m->world, 200);
    stir_noise(m->world, &random);
    guest *one = match_join(m, (tw_client_desc){0});
    guest *other = match_join(m, (tw_client_desc){.transport = transport});
    assert_true(mirror_is_right(m, one) && mirror_is_right(m, other));
    match_end(m);
    tw_transport_destroy(listener);
    tw_network_destroy(second);
}

static tw_ending ending_of_hello(const void *hello, size_t size) {
    match *m = match_start((tw_server_desc){0}, clean);
    rogue *r = rogue_dial(m->network, hello, size);
    rogue_run(r, m, SECOND);
    tw_ending ending = r->ending;
    rogue_destroy(r);
    match_end(m);
    return ending;
}

TEST(another_protocol_and_a_malformed_hello_are_refused) {
    tw_ending ending = ending_of_hello((uint8_t[]){9}, 1);
    assert_int_equal(ending.reason, TW_REASON_VERSION);
    assert_contains(ending.message, "protocol 9");
    assert_int_equal(ending_of_hello((uint8_t[]){TW_PROTOCOL_VERSION, 0}, 2).reason,
                     TW_REASON_PROTOCOL);
}

TEST(a_name_is_valid_text_in_the_roster_and_harmless_in_the_log) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_join(m, (tw_client_desc){.name = "a\xff\x1b[2J\nb"});
    assert_string_equal(stats_of(m, g).name, "a?\x1b[2J\nb");
    assert_contains(m->log.text, "a?\\x1");
    assert_lacks(m->log.text, "\x1b");
    match_end(m);
}

TEST(a_client_that_keeps_coming_and_going_does_not_flood_the_log) {
    match *m = match_start((tw_server_desc){.max_clients = 2}, clean);
    for (int i = 0; i < 30; i++) {
        rogue_destroy(rogue_join(m));
        match_run(m, 1);
    }
    uint32_t lines = 0;
    for (const char *at = m->log.text; (at = strstr(at, "(rogue)")); at++) lines++;
    assert_in_range(lines, 4, 16);
    assert_contains(m->log.text, "were not logged");
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_player_joins_once_and_leaves_once),
        cmocka_unit_test(a_full_server_says_so),
        cmocka_unit_test(the_game_refuses_with_its_own_words),
        cmocka_unit_test(a_kicked_player_hears_why_and_gets_no_grace),
        cmocka_unit_test(a_ban_of_an_address_holds_until_it_is_lifted),
        cmocka_unit_test(a_token_names_its_player_who_can_be_replaced_and_banned),
        cmocka_unit_test(a_player_who_reconnects_is_the_same_and_starts_afresh),
        cmocka_unit_test(a_guessed_ticket_takes_nobodys_seat),
        cmocka_unit_test(a_player_leaves_when_its_grace_is_over),
        cmocka_unit_test(a_draining_server_refuses_newcomers_and_a_closed_one_says_why),
        cmocka_unit_test(a_spectator_sees_everything_and_does_nothing),
        cmocka_unit_test(nobody_inherits_the_entities_of_a_loaded_world),
        cmocka_unit_test(a_server_listens_on_two_transports),
        cmocka_unit_test(another_protocol_and_a_malformed_hello_are_refused),
        cmocka_unit_test(a_name_is_valid_text_in_the_roster_and_harmless_in_the_log),
        cmocka_unit_test(a_client_that_keeps_coming_and_going_does_not_flood_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
