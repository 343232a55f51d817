/* A player whose address changes. */
#include "fixture.h"

#include "support/udp.h"

#include <unistd.h>

static void assert_never_left(const server_fixture *f, const test_client *c) {
    assert_int_equal(c->connections, 1);
    assert_int_equal(c->levels, 1);
    assert_int_equal(c->endings + f->leaves, 0);
}

TEST(the_server_knows_a_player_by_its_new_address) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity avatar = spawn_avatar(f, c, 0, 0);
    assert_ok(tw_transport_set_address(c->transport, "2001:db8:1:2::3", NULL));
    move_body(f->world, avatar, 5, 5);
    fixture_run(f, SECOND);

    assert_never_left(f, c);
    assert_true(mirror_is_right(f, c));
    assert_string_equal(stats_of(f, c).address, "2001:db8:1:2::3");
    assert_contains(f->log.text, "moved to 2001:db8:1:2::3");

    assert_ok(tw_server_ban_address(f->server, "2001:db8:1:2::99", NULL));
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_BANNED);
    fixture_destroy(f);
}

static void run_until_ticks(server_fixture *f, const test_client *c, udp_relay *relay,
                            uint32_t ticks) {
    for (int i = 0; i < 60 * SECOND && c->ticks < ticks && !c->endings; i++) {
        fixture_run(f, 1);
        udp_relay_pump(relay);
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
    assert_true(c->ticks >= ticks);
}

TEST(over_udp_a_router_changes_its_port_and_then_its_address) {
    need_source_addresses();
    server_fixture *f = fixture_create((tw_server_desc){0});
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &f->listener, NULL));
    assert_ok(tw_server_listen(f->server, f->listener, NULL));
    udp_relay router = udp_relay_open(2, f->listener->name);
    tw_client_desc desc = {.schema = &yard_schema};
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = router.address}, &desc.transport, NULL));
    test_client *c = fixture_connect(f, desc);
    run_until_ticks(f, c, &router, 30);

    for (uint8_t host = 2; host <= 3; host++) {
        int forgotten = router.back;
        router.back = udp_open(host);
        run_until_ticks(f, c, &router, c->ticks + 30);
        close(forgotten);
    }
    assert_never_left(f, c);
    assert_string_equal(stats_of(f, c).address, "127.0.0.3");
    fixture_destroy(f);
    udp_relay_close(&router);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_server_knows_a_player_by_its_new_address),
        cmocka_unit_test(over_udp_a_router_changes_its_port_and_then_its_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
