#include "fixture.h"

#include "simulation/game.h"

#include "base/memory.h"

enum { IDLE_BYTES = 8 };

static void count_spawns(void *user, const tw_observation *seen) {
    test_client *client = user;
    if (seen->what == TW_ON_SPAWN)
        client->spawns++;
    else if (seen->reason == TW_DESPAWN_LEFT_VIEW)
        client->departures++;
    else
        client->destructions++;
}

static tw_result try_join(fixture *self) {
    const fixture_options *options = &self->options;
    test_client *client = &self->clients[self->client_count++];
    *client = (test_client){.player = self->client_count, .allowance = TW_NO_BYTE_LIMIT};

    tw_sender_desc sending = {.replicator = self->replicator,
                              .datagram_size = options->datagram_size};
    tw_receiver_desc receiving = {.layout = self->layout,
                                  .memory_limit = options->memory_limit,
                                  .light = options->light,
                                  .allocator = options->allocator};
    tw_world_desc mirror = {
        .schema = &yard_schema, .mirror = true, .allocator = options->allocator};
    tw_observer_desc observer = {
        .on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = count_spawns, .user = client};

    tw_result result = tw_sender_create(&sending, &client->sender, NULL);
    if (!result) result = tw_receiver_create(&receiving, &client->receiver, NULL);
    if (!result) result = tw_world_create(&mirror, &client->mirror, NULL);
    return result ? result : tw_observer_add(client->mirror, &observer, NULL);
}

tw_result fixture_try_start(fixture *self, fixture_options options) {
    if (!options.datagram_size) options.datagram_size = FIXTURE_DATAGRAM_SIZE;
    *self = (fixture){.options = options};
    tw_world_desc world = {.schema = &yard_schema, .capacity = options.capacity};
    assert_ok(tw_world_create(&world, &self->world, NULL));

    const tw_allocator *allocator = &options.allocator;
    tw_result result = tw_layout_create(&yard_schema, allocator, &self->layout, NULL);
    tw_history_desc history = {
        .layout = self->layout, .ticks = TW_DEFAULT_WINDOW, .allocator = *allocator};
    if (!result) result = tw_history_create(&history, &self->history, NULL);
    if (!result)
        result = tw_capture_create(self->history, &options.jobs, allocator, &self->capture, NULL);

    tw_replicator_desc replicator = {.history = self->history,
                                     .fixed_codebook = options.fixed_codebook,
                                     .training_interval = options.training_interval,
                                     .cache_threshold = 1,
                                     .jobs = options.jobs,
                                     .allocator = *allocator};
    if (!result) result = tw_replicator_create(&replicator, &self->replicator, NULL);
    if (!result) result = tw_snapshot_encoder_create(allocator, &self->encoder, NULL);
    while (!result && self->client_count < TW_MAX(options.clients, 1)) result = try_join(self);
    return result;
}

test_client *fixture_start(fixture *self, fixture_options options) {
    assert_ok(fixture_try_start(self, options));
    return self->clients;
}

test_client *fixture_join(fixture *self) {
    assert_ok(try_join(self));
    return &self->clients[self->client_count - 1];
}

void fixture_stop(fixture *self) {
    for (test_client *client = self->clients; client < self->clients + self->client_count;
         client++) {
        tw_sender_destroy(client->sender);
        tw_receiver_destroy(client->receiver);
        tw_world_destroy(client->mirror);
        for (uint32_t i = 0; i < FIXTURE_KEPT_SNAPSHOTS; i++)
            tw_buffer_free(&client->snapshots[i].bytes);
    }
    tw_snapshot_encoder_destroy(self->encoder);
    tw_replicator_destroy(self->replicator);
    tw_capture_destroy(self->capture);
    tw_history_destroy(self->history);
    tw_layout_destroy(self->layout);
    tw_world_destroy(self->world);
}

static bool may_see(const test_client *client, tw_entity entity) {
    return !client->blind && entity != client->hidden;
}

static bool is_teammate(const fixture *self, const test_client *client, tw_entity entity) {
    tw_player owner = tw_entity_owner(self->world, entity);
    return owner && client->team && self->clients[owner - 1].team == client->team;
}

static tw_result set_view(const fixture *self, test_client *client) {
    tw_view_entry *view = calloc(tw_entity_count(self->world) + 1, sizeof *view);
    assert_non_null(view);
    uint32_t count = 0;
    for (tw_entity entity = 0; (entity = tw_entity_next(self->world, entity));) {
        if (!may_see(client, entity)) continue;
        const yard_weapon *weapon = yard_weapon_get(self->world, entity);
        bool owned = tw_entity_owner(self->world, entity) == client->player;
        view[count++] = (tw_view_entry){.entity = entity,
                                        .priority = weapon ? weapon->kind : 0,
                                        .flags = owned ? TW_VIEW_OWNED | TW_VIEW_PREDICTED : 0};
        if (is_teammate(self, client, entity)) view[count - 1].flags |= TW_VIEW_TEAM;
    }
    tw_result result = tw_sender_set_view(client->sender, view, count, NULL);
    free(view);
    return result;
}

static tw_result write_snapshot(fixture *self, test_client *client) {
    tw_result result = set_view(self, client);
    bool limited = client->allowance != TW_NO_BYTE_LIMIT;
    client->tokens =
        limited ? TW_MIN(client->tokens, FIXTURE_DATAGRAM_SIZE) + client->allowance : 0;
    uint32_t allowance = limited ? (uint32_t)TW_MAX(client->tokens, 0) : TW_NO_BYTE_LIMIT;
    uint64_t bytes = tw_sender_get_stats(client->sender)->bytes;
    if (!result) result = tw_sender_write(client->sender, allowance, self->encoder, NULL);
    if (limited) client->tokens -= (int64_t)(tw_sender_get_stats(client->sender)->bytes - bytes);
    if (result) return result;

    snapshot *sent = &client->snapshots[tw_world_tick(self->world) % FIXTURE_KEPT_SNAPSHOTS];
    tw_buffer_clear(&sent->bytes);
    sent->count = tw_snapshot_encoder_count(self->encoder);
    sent->first_counter = tw_sender_get_stats(client->sender)->datagrams - sent->count;
    sent->size = 0;
    client->sent = sent;

    size_t size;
    for (uint32_t i = 0; i < sent->count; i++) {
        const uint8_t *bytes = tw_snapshot_encoder_datagram(self->encoder, i, &size);
        assert_true(size <= self->options.datagram_size);
        tw_put_blob(&sent->bytes, bytes, size);
        sent->size += size;
    }
    const uint8_t *codebook = tw_snapshot_encoder_codebook(self->encoder, &size);
    return codebook ? tw_receiver_read_codebook(client->receiver, codebook, size, NULL) : TW_OK;
}

tw_result fixture_try_tick(fixture *self) {
    tw_world_set_tick(self->world, tw_world_tick(self->world) + 1);
    tw_result result = tw_capture_world(self->capture, self->world, NULL);
    if (!result) result = tw_replicator_prepare(self->replicator, NULL);
    for (uint32_t i = 0; !result && i < self->client_count; i++)
        result = write_snapshot(self, &self->clients[i]);
    return result;
}

const snapshot *fixture_tick(fixture *self) {
    assert_ok(fixture_try_tick(self));
    return self->clients[0].sent;
}

void fixture_run(fixture *self, uint32_t ticks) {
    while (ticks--) {
        fixture_tick(self);
        for (uint32_t i = 0; i < self->client_count; i++) {
            deliver(&self->clients[i], self->clients[i].sent);
            acknowledge(&self->clients[i]);
        }
    }
}

const uint8_t *datagram_of(const snapshot *sent, uint32_t number, size_t *out_size) {
    assert_true(number < sent->count);
    tw_cursor cursor = {.data = sent->bytes.data, .size = sent->bytes.size};
    while (number--) tw_take_blob(&cursor, out_size);
    return tw_take_blob(&cursor, out_size);
}

tw_result try_deliver(test_client *client, const snapshot *sent, uint32_t number, tw_arrival *out) {
    size_t size;
    const uint8_t *bytes = datagram_of(sent, number, &size);
    tw_result result =
        tw_receiver_read(client->receiver, bytes, size, sent->first_counter + number, out, NULL);
    return result ? result
                  : tw_receiver_apply(client->receiver, client->mirror, client->player, NULL);
}

tw_arrival deliver_one(test_client *client, const snapshot *sent, uint32_t number) {
    tw_arrival arrival;
    assert_ok(try_deliver(client, sent, number, &arrival));
    return arrival;
}

uint32_t deliver(test_client *client, const snapshot *sent) {
    uint32_t entries = 0;
    for (uint32_t i = 0; i < sent->count; i++) entries += deliver_one(client, sent, i).entries;
    return entries;
}

void acknowledge(test_client *client) {
    uint8_t ack[TW_MAX_ACK_SIZE];
    size_t size = tw_receiver_write_ack(client->receiver, ack, sizeof ack);
    if (size) assert_ok(tw_sender_read_ack(client->sender, ack, size, NULL));
}

tw_entity spawn_at(fixture *self, float x) {
    tw_entity entity = tw_entity_create(self->world);
    assert_ok(yard_place_set(self->world, entity, (yard_place){.x = x}));
    return entity;
}

bool mirror_is_right(const fixture *self, const test_client *client) {
    uint32_t visible = 0;
    for (tw_entity entity = 0; (entity = tw_entity_next(self->world, entity));) {
        if (!may_see(client, entity) || !tw_entity_is_active(self->world, entity)) continue;
        bool owned = tw_entity_owner(self->world, entity) == client->player;
        uint32_t hidden = owned ? TW_SERVER_ONLY : TW_SERVER_ONLY | TW_OWNER_ONLY;
        if (!owned && !is_teammate(self, client, entity)) hidden |= TW_TEAM_ONLY;
        uint32_t index = tw_entity_index(entity);
        if (digest_entity(self->world, index, hidden) != digest_entity(client->mirror, index, 0))
            return false;
        visible++;
    }
    return visible == tw_entity_count(client->mirror);
}

void assert_converged(fixture *self, test_client *client) {
    assert_true(mirror_is_right(self, client));
    fixture_tick(self);
    assert_true(client->sent->size <= IDLE_BYTES);
    assert_int_equal(deliver(client, client->sent), 0);
}
