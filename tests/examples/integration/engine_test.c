/* What docs/integration.md describes: a host whose engine keeps its own objects at both ends, on
 * a made-up clock. */
#include "game.h"
#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

#define FRAME_NS (7 * TW_MILLISECOND)

typedef struct host {
    tw_world *world;
    tw_server *server;
    tw_client *client;
    tw_transport *door, *link;
    tw_pacer pacer;
    uint64_t now_ns;

    /* The engine's own: one simulated unit, and the nodes that show such units. */
    tw_entity unit;
    tw_vec2 position;
    tw_type_id node_id;
    int nodes_made, nodes_freed;
} host;

static void free_node(void *user, void *value) {
    host *self = user;
    self->nodes_freed++;
    free(*(tw_vec2 **)value);
}

static void make_node(void *user, const tw_observation *seen) {
    host *self = user;
    tw_vec2 *node = calloc(1, sizeof *node);
    self->nodes_made++;
    assert_ok(tw_set(seen->world, seen->entity, self->node_id, &node));
}

static void host_open(host *self) {
    tw_network *network;
    assert_ok(tw_network_create(&(tw_network_desc){0}, &network, NULL));
    assert_ok(tw_network_listen(network, &self->door, NULL));
    assert_ok(tw_network_connect(network, NULL, &self->link, NULL));
    tw_network_destroy(network);

    assert_ok(tw_world_create(&(tw_world_desc){.schema = &game_schema}, &self->world, NULL));
    assert_ok(tw_server_create(&(tw_server_desc){.world = self->world}, &self->server, NULL));
    assert_ok(tw_server_listen(self->server, self->door, NULL));
    tw_client_desc client = {.transport = self->link, .schema = &game_schema};
    assert_ok(tw_client_create(&client, &self->client, NULL));

    tw_world *shown = tw_client_displayed(self->client);
    tw_component_desc node = {"Node", sizeof(tw_vec2 *), .destroy = free_node, .user = self};
    assert_ok(tw_component_register(shown, &node, &self->node_id, NULL));
    tw_observer_desc observer = {TW_ON_ADD, GAME_PLACE, .call = make_node, .user = self};
    assert_ok(tw_observer_add(shown, &observer, NULL));
}

static void host_close(host *self) {
    tw_client_destroy(self->client);
    tw_server_destroy(self->server);
    tw_transport_destroy(self->link);
    tw_transport_destroy(self->door);
    tw_world_destroy(self->world);
}

static void tick(host *self) {
    assert_ok(tw_server_begin_tick(self->server, self->now_ns, NULL));
    assert_ok(tw_schedule_run(NULL, self->world, NULL, NULL));

    const game_controls *controls = game_controls_of(self->world, tw_client_player(self->client));
    if (controls && controls->walk) self->position.x++;
    game_place_set(self->world, self->unit, (game_place){self->position});
    assert_ok(tw_server_end_tick(self->server, NULL));
}

static void play_a_second(host *self, game_controls controls) {
    for (uint64_t end_ns = self->now_ns + TW_SECOND; self->now_ns < end_ns;) {
        self->now_ns += FRAME_NS;
        while (tw_pacer_next(&self->pacer, self->now_ns)) tick(self);
        tw_server_pump(self->server, self->now_ns);
        assert_ok(tw_client_set_input(self->client, GAME_CONTROLS, &controls));
        assert_ok(tw_client_update(self->client, self->now_ns, NULL));
    }
}

TEST(an_engine_keeps_its_own_objects_at_both_ends) {
    host self = {0};
    host_open(&self);
    self.unit = tw_entity_create(self.world);

    play_a_second(&self, (game_controls){.walk = false});
    play_a_second(&self, (game_controls){.walk = true});
    play_a_second(&self, (game_controls){.walk = false});
    assert_in_range(self.position.x, 58, 62);
    const game_place *shown = game_place_get(tw_client_displayed(self.client), self.unit);
    assert_non_null(shown);
    assert_true(shown->at.x == self.position.x);
    assert_int_equal(self.nodes_made, 1);
    assert_int_equal(self.nodes_freed, 0);

    tw_entity_destroy(self.world, self.unit);
    play_a_second(&self, (game_controls){.walk = false});
    assert_int_equal(self.nodes_freed, 1);
    host_close(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_engine_keeps_its_own_objects_at_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
