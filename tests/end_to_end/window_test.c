/* The real window on a virtual display, worked by real key and mouse events. The test is the
 * server, so that it can see at once what the player does. */
#include "programs.h"

#include <arena/map.h>
#include <arena/match.h>

#include <tickwire/platform.h>
#include <tickwire/server.h>

#include <signal.h>

#define PATIENCE_NS (60 * TW_SECOND)
#define TICK_NS (TW_SECOND / 60)

typedef struct host {
    arena_game game;
    tw_world *world;
    tw_schedule *schedule;
    tw_transport *transport;
    tw_server *server;

    tw_entity body;
    arena_chat chat; /* the last line */
} host;

static child start_display(void) {
    need(HAS_WINDOW, "SDL2");
    need_program("Xvfb");
    need_program("xdotool");

    child display =
        child_start("Xvfb -displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset 2>/dev/null");
    child_await(&display, "\n");

    char name[16];
    snprintf(name, sizeof name, ":%ld", strtol(display.out, NULL, 10));
    setenv("DISPLAY", name, true);
    setenv("SDL_VIDEODRIVER", "x11", true);
    /* No graphics driver is loaded, so the sanitizers have only the game to judge. */
    setenv("SDL_RENDER_DRIVER", "software", true);
    setenv("SDL_FRAMEBUFFER_ACCELERATION", "0", true);
    setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:", true);
    return display;
}

static void xdotool(const char *command) {
    assert_int_equal(run_command(NULL, "timeout 60 xdotool %s", command), 0);
}

static void host_open(host *h) {
    *h = (host){0};
    assert_ok(arena_game_init(&h->game, NULL, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &h->world, NULL));
    assert_ok(tw_schedule_create(NULL, &h->schedule, NULL));
    assert_ok(arena_add_systems(h->schedule, NULL));
    assert_ok(arena_start_round(h->world, &h->game, &(arena_round_desc){.seed = 1}, NULL));

    arena_level level = arena_level_of(arena_map_get(h->world));
    tw_server_desc desc = {.world = h->world,
                           .schedule = h->schedule,
                           .game = &h->game,
                           .level = &level,
                           .level_size = sizeof level};
    assert_ok(tw_server_create(&desc, &h->server, NULL));
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &h->transport, NULL));
    assert_ok(tw_server_listen(h->server, h->transport, NULL));
}

static void host_close(host *h) {
    tw_server_destroy(h->server);
    tw_transport_destroy(h->transport);
    tw_schedule_destroy(h->schedule);
    tw_world_destroy(h->world);
    arena_game_free(&h->game);
}

static void run_until(host *h, bool (*done)(const host *)) {
    uint64_t start_ns = tw_now_ns();
    for (uint64_t due_ns = start_ns; !done(h); due_ns += TICK_NS) {
        assert_true(tw_now_ns() < start_ns + PATIENCE_NS);
        tw_sleep_until(due_ns);
        assert_ok(tw_server_tick(h->server, tw_now_ns(), NULL));

        tw_query q = tw_query_begin(h->world, &(tw_query_desc){.all = {ARENA_WEAPON}});
        h->body = tw_query_next(&q) ? q.entity : 0;
        tw_event event;
        if (tw_event_next(h->world, ARENA_CHAT, &(uint32_t){0}, &event))
            h->chat = *arena_chat_from(&event);
    }
}

static bool has_joined(const host *h) {
    return h->body != 0;
}

static bool has_left(const host *h) {
    return h->body == 0;
}

static bool has_run_east(const host *h) {
    return arena_transform_get(h->world, h->body)->at.x > 200;
}

static bool has_fired_south(const host *h) {
    float aim = arena_transform_get(h->world, h->body)->aim;
    return arena_weapon_get(h->world, h->body)->ammo < 60 && fabsf(aim - TW_PI / 2) < 0.05f;
}

static bool has_launched(const host *h) {
    return arena_weapon_get(h->world, h->body)->rockets < 3;
}

static bool has_spoken(const host *h) {
    return h->chat.text[0] != '\0';
}

TEST(keys_and_the_mouse_move_fire_and_chat_on_the_server) {
    child display = start_display();
    host h;
    host_open(&h);
    child client = child_start("arena-client %s --name Ada", h.transport->name);
    run_until(&h, has_joined);
    arena_transform_get(h.world, h.body)->at = (tw_vec2){100, 32};

    xdotool("search --sync --name ^Arena$ windowfocus --sync mousemove 640 600 keydown d");
    run_until(&h, has_run_east);
    assert_true(arena_transform_get(h.world, h.body)->at.y == 32);

    xdotool("keyup d mousedown 1");
    run_until(&h, has_fired_south);
    xdotool("mousedown 3");
    run_until(&h, has_launched);

    xdotool("mouseup 1 mouseup 3 key g Tab n Return h i x BackSpace Return");
    run_until(&h, has_spoken);
    assert_string_equal(h.chat.name, "Ada");
    assert_string_equal(h.chat.text, "hi");

    xdotool("key Escape");
    run_until(&h, has_left);
    host_close(&h);
    expect_exit(&client, 0);
    child_stop(&display, SIGTERM);
}

/* The window's title tells where the viewer is, whenever it stands still. */
static void expect_title(const char *pattern) {
    assert_int_equal(run_command(NULL, "timeout 60 xdotool search --sync --name '%s'", pattern), 0);
}

TEST(the_viewer_seeks_by_a_click_and_steps_both_ways) {
    child display = start_display();
    const char *recording = temp_path("watched.twr");
    server s = server_start("--unpaced --ticks 601 --round-seconds 4 --record %s", recording);
    expect_exit(&s.process, 0);

    child viewer = child_start("arena-client --replay %s", recording);
    xdotool("search --sync --name ^Arena windowfocus --sync key End period");
    expect_title("paused at tick 601$");
    xdotool("mousemove 640 690 click 1");
    expect_title("paused at tick 301$");
    xdotool("key comma comma period f Tab");
    expect_title("paused at tick 300$");
    xdotool("key Up Up Up Up space");
    expect_title("paused at tick 601$");

    xdotool("key Escape");
    expect_exit(&viewer, 0);
    child_stop(&display, SIGTERM);
}

TEST(a_spectator_and_the_viewer_follow_a_player_and_take_its_view) {
    child display = start_display();
    const char *recording = temp_path("players.twr");
    server s = server_start("--npcs 0 --spectators --record %s", recording);
    child bot =
        child_start("arena-client 127.0.0.1:%d --headless --name Ada --latency 200", s.port);
    child_await(&s.process, "(Ada) connected");

    child spectator = child_start("arena-client 127.0.0.1:%d --spectate", s.port);
    xdotool("search --sync --name ^Arena windowfocus --sync");
    assert_int_equal(run_command(NULL, "timeout 60 sh -c 'until xdotool search --name following; "
                                       "do xdotool key f; sleep 0.1; done'"),
                     0);
    expect_title("following Ada$");
    xdotool("key v");
    expect_title("as Ada$");
    xdotool("keydown w");
    expect_title("free camera$");
    xdotool("keyup w key Escape");
    expect_exit(&spectator, 0);
    assert_int_equal(child_stop(&s.process, SIGTERM), 0);
    expect_exit(&bot, 0);

    child viewer = child_start("arena-client --replay %s --as ada", recording);
    xdotool("search --sync --name ^Arena windowfocus --sync key End");
    expect_title("as player 1, paused");
    xdotool("key v");
    expect_title("replay, paused");
    xdotool("key v");
    expect_title("as player 1, paused");
    xdotool("key Escape");
    expect_exit(&viewer, 0);
    expect_failure(2, "no player 'Bob'", "arena-client --replay %s --as Bob", recording);
    child_stop(&display, SIGTERM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_the_mouse_move_fire_and_chat_on_the_server),
        cmocka_unit_test(the_viewer_seeks_by_a_click_and_steps_both_ways),
        cmocka_unit_test(a_spectator_and_the_viewer_follow_a_player_and_take_its_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
