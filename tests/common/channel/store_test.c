/* Bans and used tokens across a restart, and the ban file as people write it. */
#include "fixture.h"

#include "base/os.h"

#include <tickwire/token.h>

#include <sys/stat.h>
#include <unistd.h>

static fixture *start(tw_admission admission) {
    return fixture_start((tw_listen_desc){.admission = admission}, (tw_network_desc){0});
}

static bool banned(const fixture *self, tw_player player, const char *address) {
    return tw_endpoint_is_banned(self->listener, player, address);
}

static void await_file(const char *path) {
    for (int i = 0; i < 6000 && !tw_file_exists(path); i++)
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
    assert_true(tw_file_exists(path));
}

TEST(bans_and_used_tokens_are_stored_while_the_server_runs) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    tw_admission admission = {.key_file = temp_path("a.key"), .token_issuer = issuer.public_key};
    fixture *first = start(admission);
    char token[TW_TOKEN_TEXT_SIZE];
    tw_token_desc desc = {.issuer_secret_key = issuer.secret_key,
                          .server_key = tw_endpoint_server_key(first->listener),
                          .player = 7};
    assert_ok(tw_token_sign(&desc, token, NULL));
    assert_ended(fixture_join(first, NULL, (tw_credentials){.token = token})->self, TW_REASON_NONE);
    assert_ok(
        tw_endpoint_ban(first->listener, &(tw_ban_desc){.player = 8, .address = "10.0.0.1"}, NULL));
    await_file(temp_path("a.key.tokens"));
    await_file(temp_path("a.key.bans"));

    /* The first has not stopped, so this one finds what a crash would leave. */
    fixture *second = start(admission);
    assert_ended(fixture_join(second, NULL, (tw_credentials){.token = token})->self,
                 TW_REASON_TOKEN_USED);
    assert_true(banned(second, 8, "") && banned(second, 0, "10.0.0.1"));

    assert_ok(tw_endpoint_ban(first->listener, &(tw_ban_desc){.player = 20}, NULL));
    assert_ok(tw_endpoint_ban(second->listener, &(tw_ban_desc){.player = 21}, NULL));
    tw_endpoint_unban(second->listener, 8, "");
    fixture_stop(first);
    fixture_stop(second);
    fixture *third = start(admission);
    assert_true(banned(third, 20, "") && banned(third, 21, ""));
    assert_false(banned(third, 8, "10.0.0.1"));
    fixture_stop(third);
}

TEST(bans_go_beside_the_save_and_stay_there_when_a_key_file_is_added) {
    tw_admission admission = {.save_file = temp_path("b.tws")};
    const char *const odd[] = {"a\nplayer 5", "x #y", "\\x41", "10.0.0.07",
                               "a/b",         "\xff", "reason"};
    fixture *self = start(admission);
    for (size_t i = 0; i < 7; i++)
        assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.address = odd[i]}, NULL));
    fixture_stop(self);

    admission.key_file = temp_path("b.key");
    self = start(admission);
    for (size_t i = 0; i < 7; i++) assert_true(banned(self, 0, odd[i]));
    assert_false(banned(self, 5, "a") || banned(self, 0, "x") || banned(self, 0, "A"));
    fixture_stop(self);
}

TEST(a_file_that_a_person_wrote_is_read_and_keeps_its_words) {
    const char *path = temp_text("c.bans", "\xEF\xBB\xBF# Ours\r\n\r\n"
                                           " Player\t4 REASON player 5 said so\r\n"
                                           "address\xC2\xA0"
                                           "10.1.0.0/16\xC2\xA0until 9999-12-31 # a campus\r"
                                           "address 10.2.0.1 until 2024-02-29T23:59:59Z\n"
                                           "player 6\nplayer 7");
    fixture *self = start((tw_admission){.save_file = temp_path("c")});
    assert_true(banned(self, 4, "") && banned(self, 7, ""));
    assert_false(banned(self, 5, "10.2.0.1") || banned(self, 0, "10.0.255.255"));
    assert_ended(fixture_join(self, "10.1.200.3", (tw_credentials){0})->self, TW_REASON_BANNED);

    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 4}, NULL));
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 9}, NULL));
    tw_endpoint_unban(self->listener, 9, "");
    tw_endpoint_unban(self->listener, 6, "");
    assert_ok(
        tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 8, .address = "10.3.0.1"}, NULL));
    fixture_stop(self);
    char *text = read_file(path, NULL);
    assert_contains(text, "# Ours\r\n\r\n Player\t4 REASON player 5 said so\r\n");
    assert_string_equal(strstr(text, "59Z"), "59Z\nplayer 7\nplayer 8 address 10.3.0.1\n");
    free(text);
}

TEST(a_ban_ends_at_the_moment_that_it_names) {
    char soon[TW_DATE_SIZE], past[TW_DATE_SIZE], text[128];
    tw_format_date(tw_wall_clock_ms() + 600000, soon);
    tw_format_date(tw_wall_clock_ms() - 2000, past);
    snprintf(text, sizeof text, "player 1 until %.19sZ\nplayer 2 until %.19sZ\n", soon, past);
    temp_text("d.bans", text);
    fixture *self = start((tw_admission){.save_file = temp_path("d")});
    assert_true(banned(self, 1, "") && !banned(self, 2, ""));
    fixture_stop(self);
}

static void assert_refused(const char *save, const char *words) {
    tw_endpoint *endpoint;
    tw_error err;
    tw_listen_desc desc = {.admission.save_file = temp_path(save)};
    assert_int_equal(tw_endpoint_listen(&desc, &endpoint, &err), TW_ERR_FORMAT);
    assert_contains(err.message, words);
}

TEST(a_line_that_would_ban_nobody_stops_the_start_and_is_named) {
    const char *const mistakes[] = {"10.0.0.1",
                                    "player",
                                    "player Ann",
                                    "player 0",
                                    "player 1 player 2",
                                    "address 10.0.0",
                                    "address 10.0.0.07",
                                    "address 10.0.0.1:24680",
                                    "address 10.0.0.*",
                                    "address 10.0.0.0/33",
                                    "address a\\x0",
                                    "address a\\x00",
                                    "reason none",
                                    "player 1 until 2031-02-29",
                                    "player 1 until 01/02/2031",
                                    "player 1 until 2031-01-01T12:00",
                                    "address 2001:db8::/129",
                                    "address 2001:db8:",
                                    "address [2001:db8::1]",
                                    "address 10.0.0.l",
                                    "address \xEF\xBC\x91.2.3.4",
                                    "name Ann",
                                    "player 1 cheating"};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        char text[128];
        snprintf(text, sizeof text, "player 1\r\n%s\n", mistakes[i]);
        temp_text("e.bans", text);
        assert_refused("e", "e.bans:2: expected");
    }
    write_file(temp_path("e.bans"), "\xFF\xFEp\0", 4);
    assert_refused("e", "UTF-8");
    temp_text("f.tokens", "TWUT and more");
    assert_refused("f", "f.tokens is damaged");
}

TEST(ipv6_is_banned_by_its_prefix_however_it_is_spelled) {
    temp_text("six.bans",
              "address 2001:DB8:0:1::5\naddress 2001:db8:f000::/36\naddress ::1\n"
              "address 2001:db8:0:2::9/128\naddress ::ffff:10.1.0.0/112\naddress fe80::\n");
    fixture *self = start((tw_admission){.save_file = temp_path("six")});
    const char *const in[] = {"2001:db8:0:1:ffff::1", "2001:db8:ffff::", "2001:db8:0:2::9",
                              "10.1.2.3", "fe80::2%eth0"};
    const char *const out[] = {"2001:db8::5", "2001:db8:e000::", "2001:db8:0:2::8", "10.2.0.0",
                               "0.0.0.0"};
    for (size_t i = 0; i < sizeof in / sizeof *in; i++) {
        assert_true(banned(self, 0, in[i]));
        assert_false(banned(self, 0, out[i]));
    }
    tw_endpoint_unban(self->listener, 0, "2001:0db8:0:1::/64");
    assert_false(banned(self, 0, in[0]));
    fixture_stop(self);
    char *text = read_file(temp_path("six.bans"), NULL);
    assert_lacks(text, "DB8");
    free(text);
}

TEST(a_name_a_reason_and_an_end_come_back_from_the_file_as_text) {
    const tw_admission admission = {.save_file = temp_path("text")};
    const char *name = "Zo\xC3\xAB a\n; quit #\\";
    fixture *self = start(admission);
    assert_ok(
        tw_endpoint_ban(self->listener, &(tw_ban_desc){4, "10.0.0.1", .reason = "first"}, NULL));
    assert_ok(tw_endpoint_ban(self->listener,
                              &(tw_ban_desc){4, "10.0.0.1", 3600, "a # b\nplayer 5", .name = name},
                              NULL));
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){6, .seconds = UINT64_MAX}, NULL));
    fixture_stop(self);

    self = start(admission);
    tw_ban_desc ban;
    uint32_t cursor = 0;
    assert_true(tw_endpoint_next_ban(self->listener, &cursor, &ban));
    assert_string_equal(ban.name, name);
    assert_string_equal(ban.reason, "a # b\\x0aplayer 5");
    assert_in_range(ban.seconds, 3300, 3601);
    assert_contains(tw_endpoint_ban_message(self->listener, 0, "10.0.0.1"), "Z: a # b");
    assert_contains(tw_endpoint_ban_message(self->listener, 6, ""), "until 9999-12-31T23:59:59Z");
    assert_true(tw_endpoint_next_ban(self->listener, &cursor, &ban) && ban.player == 6);
    assert_false(tw_endpoint_next_ban(self->listener, &cursor, &ban));
    fixture_stop(self);
}

static void await_reload(fixture *self, const char *logged) {
    for (int i = 0; i < 6000 && !strstr(self->log.text, logged); i++) {
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
        tw_endpoint_reload_bans(self->listener);
    }
    assert_contains(self->log.text, logged);
    *self->log.text = '\0';
}

TEST(an_edit_takes_effect_while_the_server_runs_and_a_mistake_changes_nothing) {
    fixture *self = start((tw_admission){.save_file = temp_path("live")});
    temp_text("live.bans", "player 1\nplayer 2\n");
    await_reload(self, "read 2 bans");
    assert_true(banned(self, 1, "") && banned(self, 2, ""));

    temp_text("live.bans", "player 3\nplayr 2\n");
    await_reload(self, "live.bans:2: expected");
    assert_true(banned(self, 1, "") && !banned(self, 3, ""));

    temp_text("live.bans", "player 3\n");
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 4}, NULL));
    await_reload(self, "read 2 bans");
    assert_true(!banned(self, 1, "") && banned(self, 3, "") && banned(self, 4, ""));
    fixture_stop(self);
}

TEST(a_write_that_fails_is_logged_and_made_up) {
    fixture *self = start((tw_admission){.save_file = temp_path("later/g")});
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 3}, NULL));
    for (int i = 0; i < 6000 && !*self->log.text; i++) {
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
        fixture_run(self, FIXTURE_STEP_MS);
    }
    assert_contains(self->log.text, "a restart would forget");
    assert_true(banned(self, 3, ""));
    assert_int_equal(mkdir(temp_path("later"), 0700), 0);
    await_file(temp_path("later/g.bans"));
    fixture_stop(self);
    unlink(temp_path("later/g.bans"));
    unlink(temp_path("later/g.bans.lock"));
    rmdir(temp_path("later"));
}

TEST(neither_rounds_nor_the_end_wait_for_a_file_that_cannot_be_had) {
    fixture *self = start((tw_admission){.save_file = temp_path("h")});
    int lock;
    assert_ok(tw_file_lock(temp_path("h.bans"), &lock, NULL));
    for (tw_player player = 1; player <= 3; player++) {
        assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = player}, NULL));
        assert_ended(fixture_join(self, NULL, (tw_credentials){0})->self, TW_REASON_NONE);
    }
    tw_endpoint_destroy(self->listener);
    self->listener = NULL;
    assert_contains(self->log.text, "gave up waiting");
    assert_false(tw_file_exists(temp_path("h.bans")));
    tw_file_unlock(lock);
    await_file(temp_path("h.bans"));
    fixture_stop(self);
}

static tw_result open_and_ban(tw_allocator allocator, void *context) {
    tw_listen_desc desc = {.admission = *(const tw_admission *)context, .allocator = allocator};
    tw_endpoint *endpoint;
    tw_result result = tw_endpoint_listen(&desc, &endpoint, NULL);
    if (result == TW_OK) result = tw_endpoint_ban(endpoint, &(tw_ban_desc){.player = 2}, NULL);
    tw_endpoint_destroy(endpoint);
    return result;
}

TEST(any_allocation_may_fail) {
    temp_text("i.bans", "player 1\n");
    fail_each_allocation(
        open_and_ban, &(tw_admission){.key_file = temp_path("i.key"), .save_file = temp_path("i")});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bans_and_used_tokens_are_stored_while_the_server_runs),
        cmocka_unit_test(bans_go_beside_the_save_and_stay_there_when_a_key_file_is_added),
        cmocka_unit_test(a_file_that_a_person_wrote_is_read_and_keeps_its_words),
        cmocka_unit_test(a_ban_ends_at_the_moment_that_it_names),
        cmocka_unit_test(a_line_that_would_ban_nobody_stops_the_start_and_is_named),
        cmocka_unit_test(ipv6_is_banned_by_its_prefix_however_it_is_spelled),
        cmocka_unit_test(a_name_a_reason_and_an_end_come_back_from_the_file_as_text),
        cmocka_unit_test(an_edit_takes_effect_while_the_server_runs_and_a_mistake_changes_nothing),
        cmocka_unit_test(a_write_that_fails_is_logged_and_made_up),
        cmocka_unit_test(neither_rounds_nor_the_end_wait_for_a_file_that_cannot_be_had),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
