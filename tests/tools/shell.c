#include "shell.h"

#include <tickwire/math.h>

#include "duel.h"

#include <tickwire/recorder.h>

child shell(int status, const char *line) {
    child process;
    int seen = run_command(&process, "cd '%s' && tw() { tickwire-replay \"$@\"; } && %s",
                           temp_path(""), line);
    if (seen != status)
        fail_msg("'%s' gave %d, not %d:\n%s%s", line, seen, status, process.out, process.err);
    return process;
}

void import_as(const char *name, const char *csv, const char *schema) {
    char line[256];
    snprintf(line, sizeof line, "tw import in.csv -o %s.twr --force%s", name,
             schema ? " --schema in.schema" : "");
    temp_text("in.csv", csv);
    if (schema) temp_text("in.schema", schema);
    shell(0, line);
}

static void pose_duel(tw_world *world, tw_tick tick, const char *player_name, bool as_client) {
    tw_entity victim = tw_entity_make(0, 1);
    tw_entity killer = tw_entity_make(1, 1);
    duel_name name = {{0}};
    snprintf(name.text, sizeof name.text, "%s", player_name);

    for (uint32_t index = 0; index < (as_client ? 2 : 3); index++)
        tw_entity_create_as(world, tw_entity_make(index, 1));
    tw_world_set_tick(world, tick);
    assert_ok(duel_name_set(world, victim, name));
    assert_ok(duel_weapon_set(world, killer, (duel_weapon){.ammo = as_client ? 0 : 17}));
    if (!as_client) assert_ok(duel_map_set(world, killer, (duel_map){.marks = 3}));

    if (as_client && tick % 2) return;
    if (tick < 25) assert_ok(duel_health_set(world, victim, (duel_health){25 - (int32_t)tick}));
    if (tick >= 25) duel_health_unset(world, victim);
    if (tick >= 25) assert_ok(duel_dead_set(world, victim));
}

void record_duel(const char *name, const char *player_name, bool as_client) {
    char file[64];
    snprintf(file, sizeof file, "%s.twr", name);
    const tw_recorder_desc desc = {.schema = &duel_schema,
                                   .tick_rate = 10,
                                   .path = temp_path(file),
                                   .overwrite = true,
                                   .metadata = &(tw_metadata){"host", player_name},
                                   .metadata_count = 1,
                                   .wait_for_disk = true};
    tw_world *world;
    tw_recorder *recorder;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &duel_schema}, &world, NULL));
    assert_ok(tw_recorder_open(&desc, &recorder, NULL));

    const duel_kill kill = {tw_entity_make(0, 1), tw_entity_make(1, 1)};
    duel_chat chat = {{0}};
    snprintf(chat.text, sizeof chat.text, "%s", player_name);
    for (tw_tick tick = 10; tick < 50; tick++) {
        tw_event event = {.type = DUEL_KILL, .value = &kill, .tick = tick};
        if (tick == 49) event = (tw_event){.type = DUEL_CHAT, .value = &chat, .tick = tick};
        if (tick == 10 || tick == 40)
            assert_ok(tw_recorder_begin_world(recorder, &tick, sizeof tick, NULL));
        if (tick == 25 || tick == 49) assert_ok(tw_recorder_add_event(recorder, &event, NULL));

        pose_duel(world, tick, player_name, as_client);
        assert_ok(tw_recorder_write(recorder, world, !as_client || tick % 2 == 0, NULL));
    }
    assert_ok(tw_recorder_close(recorder, NULL));
    tw_world_destroy(world);
}

void write_motion_csv(const char *name) {
    enum { TICKS = 900, ENTITIES = 12 };
    static char csv[TICKS * ENTITIES * 48];
    int x[ENTITIES] = {0}, y[ENTITIES] = {0}, speed[ENTITIES] = {0};
    uint64_t random = 7;
    int size = sprintf(csv, "tick,entity,Body.x,Body.y,Body.speed,Player.health,Player.ammo\n");
    for (int tick = 0; tick < TICKS; tick++) {
        for (int i = 0; i < ENTITIES; i++) {
            if (tw_random_next(&random) % 20 == 0)
                speed[i] = (int)(tw_random_next(&random) % 41) - 20;
            x[i] += speed[i];
            y[i] += i - 6;
            if (i > 0 && (tick / 50 + i) % 7 == 0) continue;
            size += sprintf(csv + size, "%d,%d,%d,%d,%d,%d,%d\n", tick, i, x[i], y[i], speed[i],
                            100 - tick / (10 + i), 30 - tick / 9 % 31);
        }
    }
    write_file(temp_path(name), csv, (size_t)size);
}

void serve_and_capture(const char *name, const char *flags) {
    child server = child_start("tickwire-replay serve '%s/%s.twr' --bind 127.0.0.1 --port 0 %s",
                               temp_path(""), name, flags);
    char line[128];
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o captured.twr --force",
             child_port(&server));
    shell(0, line);
    assert_int_equal(child_wait(&server), 0);
}
