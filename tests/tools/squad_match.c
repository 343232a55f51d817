#include "squad_match.h"

squad_match squad_host(tw_server_desc desc, tw_network_desc network,
                       void (*step)(const tw_step *)) {
    squad_match match = {.now_ns = TW_SECOND};
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &squad_schema}, &match.world, NULL));
    assert_ok(tw_schedule_create(NULL, &match.schedule, NULL));
    if (step)
        assert_ok(
            tw_schedule_add(match.schedule, &(tw_system_desc){.name = "step", .run = step}, NULL));

    desc.world = match.world;
    desc.schedule = match.schedule;
    desc.tick_rate = SQUAD_RATE;
    desc.admission.allow_spectators = true;
    assert_ok(tw_server_create(&desc, &match.server, NULL));
    assert_ok(tw_network_create(&network, &match.network, NULL));
    assert_ok(tw_network_listen(match.network, &match.listener, NULL));
    assert_ok(tw_server_listen(match.server, match.listener, NULL));
    return match;
}

void squad_end(squad_match *match) {
    assert_ok(tw_server_stop_recording(match->server, NULL));
    tw_server_destroy(match->server);
    tw_transport_destroy(match->listener);
    tw_network_destroy(match->network);
    tw_schedule_destroy(match->schedule);
    tw_world_destroy(match->world);
}

void squad_tick(squad_match *match) {
    match->now_ns += SQUAD_TICK_NS;
    assert_ok(tw_server_tick(match->server, match->now_ns, NULL));
}

void squad_change_world(squad_match *match, const char *level) {
    tw_world *old = match->world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &squad_schema}, &match->world, NULL));
    assert_ok(tw_server_set_world(match->server, match->world, level, strlen(level), NULL));
    tw_world_destroy(old);
}

void squad_record(squad_match *match, const char *name) {
    const tw_recorder_desc desc = {
        .path = temp_path(name), .overwrite = true, .wait_for_disk = true, .timeout_ms = 60000};
    assert_ok(tw_server_record(match->server, &desc, NULL));
}

squad_client squad_join(tw_network *network, tw_client_desc desc) {
    squad_client joined;
    assert_ok(tw_network_connect(network, NULL, &joined.link, NULL));
    desc.transport = joined.link;
    desc.schema = &squad_schema;
    assert_ok(tw_client_create(&desc, &joined.client, NULL));
    return joined;
}

void squad_leave(squad_client *client) {
    tw_client_destroy(client->client);
    tw_transport_destroy(client->link);
    *client = (squad_client){0};
}

tw_replay *squad_open(const char *name, tw_replay_desc desc) {
    tw_replay *replay;
    tw_error err;
    desc.path = temp_path(name);
    desc.schema = &squad_schema;
    if (tw_replay_open(&desc, &replay, &err) != TW_OK) fail_msg("%s", err.message);
    return replay;
}
