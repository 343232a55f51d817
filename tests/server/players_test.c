/* Who gets in, and how each connection ends, as both ends see it. */
#include "raw_peer.h"

#include <tickwire/token.h>

static const tw_conditions clean = {0};
static const tw_conditions blackout = {.loss_percent = 100};

TEST(a_player_joins_once_and_leaves_once) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    test_client *c = fixture_join(f, (tw_client_desc){.name = "Ada"});
    assert_int_equal(c->connections, 1);
    assert_int_equal(tw_client_tick_rate(c->client), 60);
    assert_int_equal(tw_server_player_at(f->server, 0), player_of(c));
    assert_int_equal(tw_server_player_at(f->server, 1), 0);
    assert_string_equal(tw_player_find(f->world, player_of(c))->name, "Ada");

    tw_client_leave(c->client);
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_LEFT);
    fixture_run(f, SECOND);
    assert_int_equal(f->joins, 1);
    assert_int_equal(f->leaves, 1);
    assert_int_equal(f->last_ending.reason, TW_REASON_LEFT);
    assert_int_equal(tw_server_player_count(f->server), 0);
    assert_int_equal(tw_player_count(f->world), 0);
    fixture_destroy(f);
}

TEST(a_full_server_says_so) {
    server_fixture *f = fixture_start((tw_server_desc){.max_clients = 1}, clean);
    fixture_join(f, (tw_client_desc){0});
    const tw_ending *ending = fixture_run_until_ended(f, fixture_connect(f, (tw_client_desc){0}));
    assert_int_equal(ending->reason, TW_REASON_FULL);
    assert_contains(ending->message, "full (1 of 1)");
    assert_int_equal(tw_server_count_endings(f->server, TW_REASON_FULL), 1);
    assert_int_equal(tw_server_count_endings(f->server, (tw_reason)1000), 0);
    fixture_destroy(f);
}

static const char *refuse_mallory(void *game, const tw_applicant *applicant) {
    (void)game;
    return strcmp(applicant->name, "Mallory") == 0 ? "not you again" : NULL;
}

TEST(the_game_refuses_with_its_own_words) {
    server_fixture *f = fixture_start((tw_server_desc){.admit = refuse_mallory}, clean);
    test_client *refused = fixture_connect(f, (tw_client_desc){.name = "Mallory"});
    assert_int_equal(fixture_run_until_ended(f, refused)->reason, TW_REASON_REFUSED);
    assert_contains(tw_client_ending(refused->client)->message, "not you again");
    fixture_join(f, (tw_client_desc){.name = "Ada"});
    assert_int_equal(f->joins, 1);
    fixture_destroy(f);
}

TEST(a_kicked_player_learns_why_and_gets_no_grace) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.loss_percent = 20});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_server_kick(f->server, player_of(c), "no camping", NULL));
    assert_int_equal(tw_server_kick(f->server, player_of(c), NULL, NULL), TW_ERR_NOT_FOUND);

    const tw_ending *ending = fixture_run_until_ended(f, c);
    assert_int_equal(ending->reason, TW_REASON_KICKED);
    assert_contains(ending->message, "no camping");
    assert_int_equal(f->last_ending.reason, TW_REASON_KICKED);
    assert_int_equal(f->leaves, 1);

    test_client *again = fixture_join(f, (tw_client_desc){.ticket = tw_client_ticket(c->client)});
    assert_int_not_equal(player_of(again), player_of(c));
    fixture_destroy(f);
}

static test_client *connect_from(server_fixture *f, const char *address) {
    tw_transport *transport;
    assert_ok(tw_network_connect(f->network, address, &transport, NULL));
    return fixture_connect(f, (tw_client_desc){.transport = transport});
}

TEST(a_ban_of_an_address_holds_until_it_is_lifted) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *banned = connect_from(f, "den"), *other = connect_from(f, "home");
    fixture_run_until_playing(f, banned);
    assert_string_equal(stats_of(f, banned).address, "den");

    assert_ok(tw_server_ban_address(f->server, "den", NULL));
    assert_int_equal(fixture_run_until_ended(f, banned)->reason, TW_REASON_BANNED);
    assert_int_equal(fixture_run_until_ended(f, connect_from(f, "den"))->reason, TW_REASON_BANNED);
    assert_int_equal(other->endings, 0);

    tw_server_unban_address(f->server, "den");
    fixture_run_until_playing(f, connect_from(f, "den"));
    fixture_destroy(f);
}

static test_client *connect_with_token(server_fixture *f, const tw_key_pair *issuer,
                                       tw_player player, bool spectator) {
    char token[TW_TOKEN_TEXT_SIZE];
    tw_token_desc desc = {issuer->secret_key, tw_server_key(f->server), player,
                          .spectator = spectator};
    assert_ok(tw_token_sign(&desc, token, NULL));
    return fixture_connect(
        f, (tw_client_desc){.credentials = {.token = token, .spectator = spectator}});
}

TEST(a_token_names_its_player_who_can_be_replaced_and_banned) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    tw_admission admission = {.token_issuer = issuer.public_key, .password = "sesame"};
    server_fixture *f = fixture_start((tw_server_desc){.admission = admission}, clean);
    test_client *by_password = fixture_join(f, (tw_client_desc){.credentials.password = "sesame"});

    test_client *first = connect_with_token(f, &issuer, 1, false);
    fixture_run_until_playing(f, first);
    test_client *second = connect_with_token(f, &issuer, 1, false);
    assert_int_equal(fixture_run_until_ended(f, first)->reason, TW_REASON_REPLACED);
    fixture_run_until_playing(f, second);
    assert_int_equal(player_of(second), 1);
    assert_int_equal(by_password->endings, 0);
    assert_int_equal(f->joins, 2);
    assert_int_equal(f->leaves, 0);

    assert_ok(tw_server_ban_player(f->server, 1, NULL));
    assert_int_equal(fixture_run_until_ended(f, second)->reason, TW_REASON_BANNED);
    assert_int_equal(fixture_run_until_ended(f, connect_with_token(f, &issuer, 1, false))->reason,
                     TW_REASON_BANNED);
    tw_server_unban_player(f->server, 1);
    fixture_run_until_playing(f, connect_with_token(f, &issuer, 1, false));

    fixture_run_until_playing(f, connect_with_token(f, &issuer, 1, true));
    fixture_run(f, 2);
    assert_null(tw_player_find(f->world, 1));
    fixture_destroy(f);
}

static void chat(server_fixture *f, const test_client *c) {
    tw_type_id type = tw_schema_find(tw_world_schema(mirror_of(c)), "Chat");
    assert_ok(tw_client_send(c->client, type, &(yard_chat){"hello"}, NULL));
    fixture_run(f, SECOND);
}

TEST(a_mute_stays_with_a_tokens_player_who_leaves_and_comes_back) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    server_fixture *f =
        fixture_start((tw_server_desc){.admission.token_issuer = issuer.public_key}, clean);
    test_client *first = connect_with_token(f, &issuer, 9, false),
                *other = connect_with_token(f, &issuer, 8, false);
    fixture_run_until_playing(f, first);
    fixture_run_until_playing(f, other);
    assert_int_equal(tw_server_set_muted(f->server, 7, true, NULL), TW_ERR_NOT_FOUND);
    assert_ok(tw_server_set_muted(f->server, 9, true, NULL));
    assert_ok(tw_server_kick(f->server, 9, NULL, NULL));

    test_client *again = connect_with_token(f, &issuer, 9, false);
    fixture_run_until_playing(f, again);
    assert_true(stats_of(f, again).muted && !stats_of(f, other).muted);
    chat(f, again);
    assert_int_equal(f->chats, 0);
    chat(f, other);
    assert_ok(tw_server_set_muted(f->server, 9, false, NULL));
    chat(f, again);
    assert_int_equal(f->chats, 2);
    assert_int_equal(f->last_sender, 9);
    fixture_destroy(f);
}

TEST(a_ban_of_a_player_who_is_gone_can_be_changed_and_keeps_its_address) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = connect_from(f, "den");
    fixture_run_until_playing(f, c);
    tw_player player = player_of(c);
    assert_ok(tw_server_ban_player(f->server, player, NULL));
    assert_ok(
        tw_server_ban(f->server, &(tw_ban_desc){player, .seconds = 600, .reason = "appeal"}, NULL));

    tw_ban_desc ban;
    uint32_t cursor = 0;
    assert_true(tw_server_next_ban(f->server, &cursor, &ban));
    assert_string_equal(ban.address, "den");
    assert_in_range(ban.seconds, 300, 601);
    assert_false(tw_server_next_ban(f->server, &cursor, &ban));
    assert_contains(fixture_run_until_ended(f, connect_from(f, "den"))->message, ": appeal");
    fixture_destroy(f);
}

TEST(a_player_who_reconnects_is_the_same_and_starts_afresh) {
    server_fixture *f =
        fixture_start((tw_server_desc){.max_clients = 2}, (tw_conditions){.latency_ms = 50});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(f, c, 100, 100);
    tw_entity doomed = spawn_body(f->world, 1, 1), moved = spawn_body(f->world, 2, 2);
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    fixture_run(f, SECOND);

    client_set_link(c, blackout);
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_TIMEOUT);
    fixture_run(f, SECOND);
    assert_int_equal(f->last_ending.reason, TW_REASON_TIMEOUT);
    assert_int_equal(stats_of(f, c).state, TW_PLAYER_AWAY);
    assert_int_equal(tw_server_get_stats(f->server).away, 1);
    assert_true(tw_player_find(f->world, player_of(c))->away);

    assert_ok(tw_entity_destroy(f->world, doomed));
    spawn_body(f->world, 3, 3);
    move_body(f->world, moved, 4, 4);
    float stopped_at = yard_body_get(f->world, avatar)->at.x;

    test_client *newcomer = fixture_join(f, (tw_client_desc){0});
    tw_server_set_draining(f->server, true);
    test_client *back = fixture_join(f, (tw_client_desc){.ticket = tw_client_ticket(c->client)});
    fixture_run(f, SECOND);
    assert_int_equal(player_of(back), player_of(c));
    assert_false(tw_player_find(f->world, player_of(c))->away);
    assert_int_equal(f->joins, 2);
    assert_int_equal(f->leaves, 0);
    assert_true(mirror_is_right(f, back) && mirror_is_right(f, newcomer));
    assert_int_equal(tw_entity_count(mirror_of(back)), 3);
    assert_int_equal(tw_entity_owner(mirror_of(back), avatar), player_of(back));
    assert_true(yard_body_get(f->world, avatar)->at.x == stopped_at);
    fixture_destroy(f);
}

TEST(a_guessed_ticket_takes_nobodys_slot) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *victim = fixture_join(f, (tw_client_desc){0});
    tw_ticket guess = tw_client_ticket(victim->client);
    guess.bytes[sizeof guess.bytes - 1] ^= 1;

    test_client *thief = fixture_join(f, (tw_client_desc){.ticket = guess});
    assert_int_not_equal(player_of(thief), player_of(victim));
    assert_int_equal(victim->endings, 0);
    fixture_destroy(f);
}

TEST(a_player_leaves_when_its_grace_is_over) {
    const uint32_t graces[] = {TW_NO_GRACE, 3000};
    for (size_t i = 0; i < 2; i++) {
        tw_server_desc desc = {.grace_ms = graces[i], .limits.idle_timeout_ms = 2000};
        server_fixture *f = fixture_start(desc, clean);
        client_set_link(fixture_join(f, (tw_client_desc){0}), blackout);
        fixture_run(f, 4 * SECOND);
        assert_int_equal(f->leaves, graces[i] == TW_NO_GRACE);
        fixture_run(f, 2 * SECOND);
        assert_int_equal(f->leaves, 1);
        fixture_destroy(f);
    }
}

TEST(a_draining_server_refuses_newcomers_and_a_closed_one_says_why) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_server_set_draining(f->server, true);
    const tw_ending *ending = fixture_run_until_ended(f, fixture_connect(f, (tw_client_desc){0}));
    assert_int_equal(ending->reason, TW_REASON_SHUTDOWN);
    assert_int_equal(c->endings, 0);

    client_set_link(c, (tw_conditions){.latency_ms = 100, .loss_percent = 30});
    assert_ok(yard_kill_emit(f->world, (yard_kill){.number = 7}, tw_to_everyone()));
    fixture_run(f, 1);
    tw_server_close(f->server, NULL);
    assert_false(tw_server_closed(f->server));
    for (int i = 0; i < 10 * SECOND; i++) {
        tw_server_pump(f->server, f->now_ns += TICK_NS);
        client_update(c, f->now_ns);
    }

    tw_error err;
    assert_true(tw_server_closed(f->server));
    assert_int_equal(tw_client_update(c->client, f->now_ns, &err), TW_ERR_CLOSED);
    assert_contains(err.message, "the match ended");
    assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_SHUTDOWN);
    assert_int_equal(c->event_count, 1);
    fixture_destroy(f);
}

TEST(a_spectator_sees_everything_and_does_nothing) {
    tw_server_desc desc = {.admission.allow_spectators = true, .interest.radius = 10};
    server_fixture *f = fixture_start(desc, clean);
    test_client *c = fixture_join(f, (tw_client_desc){.credentials.spectator = true});
    tw_entity far = spawn_avatar(f, c, 5000, 5000);
    assert_ok(yard_purse_set(f->world, far, (yard_purse){17}));
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    assert_ok(tw_client_send(c->client, YARD_CHAT, NULL, NULL));
    fixture_run(f, SECOND);

    assert_int_equal(yard_purse_get(mirror_of(c), far)->coins, 17);
    assert_int_equal(tw_entity_owner(mirror_of(c), far), 0);
    assert_true(yard_body_get(mirror_of(c), far)->at.x == 5000);
    assert_int_equal(f->joins + f->chats, 0);
    assert_int_equal(tw_server_get_stats(f->server).spectators, 1);
    fixture_destroy(f);
}

TEST(nobody_inherits_the_entities_of_a_loaded_world) {
    tw_world *world = new_world();
    assert_ok(tw_entity_set_owner(world, spawn_body(world, 0, 0), 7));
    assert_ok(tw_player_add(world, 7, "from the save"));
    server_fixture *f = fixture_start((tw_server_desc){.world = world}, clean);
    assert_int_equal(player_of(fixture_join(f, (tw_client_desc){0})), 8);
    assert_null(tw_player_find(world, 7));
    fixture_destroy(f);
}

TEST(a_bot_keeps_its_id_and_outlasts_a_client_but_not_the_world) {
    enum { BOT = 1 };
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    assert_ok(tw_player_add(f->world, BOT, "bot"));
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_int_equal(player_of(c), BOT + 1);

    tw_client_leave(c->client);
    fixture_run(f, SECOND);
    assert_int_equal(tw_player_count(f->world), 1);
    assert_non_null(tw_player_find(f->world, BOT));

    assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
    fixture_run(f, SECOND);
    assert_int_equal(tw_player_count(f->world), 0);
    fixture_destroy(f);
}

TEST(a_server_listens_on_two_transports) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    tw_network *second;
    tw_transport *listener, *transport;
    assert_ok(tw_network_create(&(tw_network_desc){.max_payload = 600}, &second, NULL));
    assert_ok(tw_network_listen(second, &listener, NULL));
    assert_ok(tw_network_connect(second, NULL, &transport, NULL));
    assert_ok(tw_server_listen(f->server, listener, NULL));

    uint64_t random = 1;
    spawn_noise(f->world, 200);
    randomize_noise(f->world, &random);
    test_client *one = fixture_join(f, (tw_client_desc){0});
    test_client *other = fixture_join(f, (tw_client_desc){.transport = transport});
    assert_true(mirror_is_right(f, one) && mirror_is_right(f, other));
    fixture_destroy(f);
    tw_transport_destroy(listener);
    tw_network_destroy(second);
}

static tw_ending ending_of_hello(const void *hello, size_t size) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    raw_peer *r = raw_peer_connect(f->network, hello, size);
    raw_peer_run(r, f, SECOND);
    tw_ending ending = r->ending;
    raw_peer_destroy(r);
    fixture_destroy(f);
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
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){.name = "a\xff\x1b[2J\nb"});
    assert_string_equal(stats_of(f, c).name, "a?\x1b[2J\nb");
    assert_contains(f->log.text, "a?\\x1");
    assert_lacks(f->log.text, "\x1b");
    fixture_destroy(f);
}

TEST(a_client_that_keeps_coming_and_going_does_not_flood_the_log) {
    server_fixture *f = fixture_start((tw_server_desc){.max_clients = 2}, clean);
    for (int i = 0; i < 30; i++) {
        raw_peer_destroy(raw_peer_join(f));
        fixture_run(f, 1);
    }
    uint32_t lines = 0;
    for (const char *at = f->log.text; (at = strstr(at, "(rogue)")); at++) lines++;
    assert_in_range(lines, 4, 16);
    assert_contains(f->log.text, "were not logged");
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_player_joins_once_and_leaves_once),
        cmocka_unit_test(a_full_server_says_so),
        cmocka_unit_test(the_game_refuses_with_its_own_words),
        cmocka_unit_test(a_kicked_player_learns_why_and_gets_no_grace),
        cmocka_unit_test(a_ban_of_an_address_holds_until_it_is_lifted),
        cmocka_unit_test(a_token_names_its_player_who_can_be_replaced_and_banned),
        cmocka_unit_test(a_mute_stays_with_a_tokens_player_who_leaves_and_comes_back),
        cmocka_unit_test(a_ban_of_a_player_who_is_gone_can_be_changed_and_keeps_its_address),
        cmocka_unit_test(a_player_who_reconnects_is_the_same_and_starts_afresh),
        cmocka_unit_test(a_guessed_ticket_takes_nobodys_slot),
        cmocka_unit_test(a_player_leaves_when_its_grace_is_over),
        cmocka_unit_test(a_draining_server_refuses_newcomers_and_a_closed_one_says_why),
        cmocka_unit_test(a_spectator_sees_everything_and_does_nothing),
        cmocka_unit_test(nobody_inherits_the_entities_of_a_loaded_world),
        cmocka_unit_test(a_bot_keeps_its_id_and_outlasts_a_client_but_not_the_world),
        cmocka_unit_test(a_server_listens_on_two_transports),
        cmocka_unit_test(another_protocol_and_a_malformed_hello_are_refused),
        cmocka_unit_test(a_name_is_valid_text_in_the_roster_and_harmless_in_the_log),
        cmocka_unit_test(a_client_that_keeps_coming_and_going_does_not_flood_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
