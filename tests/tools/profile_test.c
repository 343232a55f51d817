/* tickwire-replay profile, and the figures that it measures. */
#include "shell.h"

#include "support/udp.h"

#include <tickwire/math.h>
#include <tickwire/platform.h>

#include <sys/wait.h>
#include <unistd.h>

static double number_in(const char *json, const char *key) {
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\":", key);
    const char *found = strstr(json, quoted);
    assert_non_null(found);
    return strtod(found + strlen(quoted), NULL);
}

static const char *profile_json(const char *name, unsigned delay, unsigned loss) {
    char line[128];
    snprintf(line, sizeof line, "tw profile %s.twr --ack-delay %u --loss %u --json", name, delay,
             loss);
    return shell(0, line).out;
}

static double bytes_per_tick(const char *name, unsigned delay, unsigned loss) {
    return number_in(profile_json(name, delay, loss), "bytes_per_tick");
}

TEST(the_table_has_each_cost_and_range) {
    import_as("walk", "tick,entity,Body.x,Body.mood\n1,0,5,1\n2,0,6,1\n3,0,7,1\n4,0,9,1\n",
              "component Body { i16 x [min = -50, max = 50]  f32 mood }");
    const char *table = shell(0, "tw profile walk.twr --ack-delay 1 | tr -s ' '").out;
    const char *expected[] = {
        "bytes a tick",      "\nheaders ", "\nids ",    "\nmasks ",
        "\ntables 0.0 0.0%", "\nBody ",    "\n x 7.0 ", "75.0% 5 to 9 -50 to 50\n",
        "0.0% 1 to 1 -\n"};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_contains(table, expected[i]);

    const char *json = profile_json("walk", 1, 0);
    assert_contains(json, "\"field\":\"x\",\"bits\":28,");
    assert_contains(json, "\"seen\":[5,9],\"declared\":[-50,50]}");
    assert_true(number_in(json, "bytes_per_tick") * 4 == number_in(json, "bytes"));
    assert_contains(json, "\"encode_ns_per_tick\":");
    assert_contains(json, "\"decode_ns_per_tick\":");
}

TEST(the_table_has_whole_integers_and_no_unused_slots) {
    import_as("bag", "tick,entity,Bag.serial,Bag.lots.count,Bag.lots[0]\n1,0,123456789,1,5\n",
              "component Bag { u32 serial  u8 lots[..4] }");
    const char *table = shell(0, "tw profile bag.twr | tr -s ' '").out;
    assert_contains(table, " 123456789 to 123456789 0 to 4294967295\n");
    assert_contains(table, "lots[0]");
    assert_lacks(table, "lots[1]");
}

TEST(long_arrays_are_folded_for_people_but_not_in_json) {
    import_as("cave", "tick,entity,Cave.cells[99],Cave.depth\n1,0,5,1\n2,0,9,1\n",
              "component Cave { u8 cells[100]  u8 depth  u8 tail[18] }");
    const char *table = shell(0, "tw profile cave.twr | tr -s ' '").out;
    const char *info = shell(0, "tw info cave.twr").out;
    const char *const summaries[] = {table, info};
    for (size_t i = 0; i < 2; i++) {
        assert_contains(summaries[i], "cells[15]");
        assert_lacks(summaries[i], "cells[16]");
        assert_contains(summaries[i], " and 84 more");
        assert_contains(summaries[i], " depth");
        assert_contains(summaries[i], " and 2 more");
    }
    assert_lacks(table, "and 84 more 0.0 ");
    assert_contains(shell(0, "tw profile cave.twr --json").out, "cells[99]");
    assert_contains(shell(0, "tw info cave.twr --json").out, "cells[99]");
}

TEST(a_clients_recording_with_two_worlds_is_profiled) {
    record_duel("duel", "Ada", true);
    assert_contains(profile_json("duel", 2, 0), "\"ticks\":40,\"ticks_checked\":40,");
    shell(2, "tw profile duel.twr --ack-delay 0");
    shell(2, "tw profile duel.twr --loss 100");
}

enum { NOISE_TICKS = 600, NOISE_ENTITIES = 10, NOISE_BITS = 20 + 20 + 32 + 10 + 12 + 1 };

/* Writes noise.twr, in which every value is drawn afresh in every tick. */
static void record_noise(void) {
    static char csv[NOISE_TICKS * NOISE_ENTITIES * 64];
    uint64_t random = 1;
    int size = sprintf(csv, "tick,entity,A.x,A.y,A.word,B.hp,B.aim,B.on\n");
    for (int tick = 0; tick < NOISE_TICKS; tick++) {
        for (int entity = 0; entity < NOISE_ENTITIES; entity++) {
            const uint64_t limits[] = {1000000, 1 << 20, UINT64_C(1) << 32, 1001, 4096, 2};
            size += sprintf(csv + size, "%d,%d", tick, entity);
            for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
                size += sprintf(csv + size, ",%u", (unsigned)(tw_random_next(&random) % limits[i]));
            size += sprintf(csv + size, "\n");
        }
    }
    import_as("noise", csv,
              "component A { u32 x [max = 999999]  u32 y [max = 1048575]  u32 word }"
              "component B { u16 hp [max = 1000]  u16 aim [max = 4095]  bool on }");
}

TEST(noise_takes_little_more_than_its_plain_bits) {
    record_noise();
    double ratio = 8 * bytes_per_tick("noise", 3, 0) / (NOISE_ENTITIES * NOISE_BITS);
    print_message("%.3f times the bits of the fields alone\n", ratio);
    assert_true(ratio <= 1.1);
}

static bool count_downstream(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    (void)data;
    if (!to_server) *(size_t *)relay->user += size;
    return true;
}

static bool has_ended(const child *process) {
    siginfo_t info = {0};
    waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid != 0;
}

/* The UDP payload that `capture` is sent by `serve`. */
static size_t bytes_at_the_socket(const char *file, unsigned speed) {
    child server = child_start("tickwire-replay serve '%s' --bind 127.0.0.1 --port 0 --speed %u",
                               temp_path(file), speed);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", child_port(&server));

    size_t bytes = 0;
    udp_relay relay = udp_relay_open(1, address);
    relay.inspect = count_downstream;
    relay.user = &bytes;
    child client = child_start("tickwire-replay capture %s -o '%s' --force", relay.address,
                               temp_path("captured.twr"));
    for (uint64_t deadline_ns = tw_now_ns() + 120 * TW_SECOND;
         !(has_ended(&client) && has_ended(&server)) && tw_now_ns() < deadline_ns;) {
        udp_relay_pump(&relay);
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND / 4);
    }

    assert_int_equal(child_wait(&client), 0);
    assert_int_equal(child_wait(&server), 0);
    udp_relay_close(&relay);
    return bytes;
}

/* Noise costs the same at any delay, so a busy machine does not sway this. */
TEST(a_socket_carries_what_the_profile_says) {
    enum {
        DATAGRAM_OVERHEAD = 29, /* sealing and ENet */
        JOIN_BYTES = 3000       /* mostly two datagrams that try the path at full size */
    };
    record_noise();
    const char *json = profile_json("noise", 1, 0);
    double expected =
        JOIN_BYTES + number_in(json, "bytes") + DATAGRAM_OVERHEAD * number_in(json, "datagrams");

    double ratio = (double)bytes_at_the_socket("noise.twr", 10) / expected;
    print_message("the socket carried %.3f times the profile's bytes\n", ratio);
    assert_true(ratio > 0.98 && ratio < 1.03);
}

TEST(arena_takes_under_a_quarter_of_its_structs_and_little_more_under_loss) {
    need_program("arena-server");
    shell(0, "arena-server --bind 127.0.0.1 --port 0 --unpaced --ticks 1200 --npcs 64 --seed 1 "
             "--record arena.twr --force");

    const char *json = profile_json("arena", 6, 0);
    double clean = number_in(json, "bytes_per_tick"), lossy = bytes_per_tick("arena", 6, 5);
    double structs = number_in(json, "struct_bytes_per_tick");
    print_message("%.3f of the structs, and %.3f times that at 5%% loss\n", clean / structs,
                  lossy / clean);
    assert_true(clean <= structs / 4);
    assert_true(lossy > clean && lossy <= 1.15 * clean);
}

TEST(renaming_every_column_changes_nothing) {
    write_motion_csv("motion.csv");
    shell(0, "tw import motion.csv -o named.twr");
    shell(0,
          "sed '1s/.*/tick,entity,Z.e,Z.d,Z.c,Y.b,Y.a/' motion.csv | tw import - -o renamed.twr");

    const char *json = profile_json("renamed", 3, 0);
    assert_contains(json, "\"component\":\"Y\",\"field\":\"a\"");
    assert_true(number_in(json, "bytes_per_tick") == bytes_per_tick("named", 3, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_each_cost_and_range),
        cmocka_unit_test(the_table_has_whole_integers_and_no_unused_slots),
        cmocka_unit_test(long_arrays_are_folded_for_people_but_not_in_json),
        cmocka_unit_test(a_clients_recording_with_two_worlds_is_profiled),
        cmocka_unit_test(noise_takes_little_more_than_its_plain_bits),
        cmocka_unit_test(a_socket_carries_what_the_profile_says),
        cmocka_unit_test(arena_takes_under_a_quarter_of_its_structs_and_little_more_under_loss),
        cmocka_unit_test(renaming_every_column_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
