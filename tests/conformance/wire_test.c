/* The library's datagrams, read by the second decoder. */
#include "spec.h"

#include "common/replication/simulation/game.h"
#include "ecs/apply.h"
#include "replication/capture.h"
#include "replication/receiver.h"
#include "replication/sender.h"

enum { WINDOW = 16, TICKS = 160, PLAYER = 1, DELAY_SLOTS = 4 };

typedef struct packet {
    uint8_t bytes[4096];
    size_t size;
    uint64_t counter;
} packet;

typedef struct session {
    game *game;
    uint64_t random;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_sender *sender;
    tw_snapshot_encoder *encoder;
    tw_receiver *receiver; /* the library's, which makes the acknowledgements */
    spec_receiver spec;
    packet acks[DELAY_SLOTS], straggler;
    uint64_t hidden; /* a bit for each slot */
    uint64_t sent, steps, ticks_checked;
    bool was_complete; /* the newest tick, which a pause repeats */
} session;

static bool is_owned(const session *s, tw_entity entity) {
    return tw_entity_owner(s->game->world, entity) == PLAYER;
}

static bool is_teammates(const session *s, tw_entity entity) {
    return s->game->layout->has_team_only && tw_entity_owner(s->game->world, entity) == PLAYER + 1;
}

static tw_entity entity_in_view(const session *s, uint32_t slot) {
    tw_entity entity = tw_entity_at(s->game->world, s->game->indices[slot]);
    return s->hidden >> slot & 1 || !tw_entity_is_active(s->game->world, entity) ? 0 : entity;
}

static void assert_row_is(const session *s, const spec_row *row, tw_entity entity) {
    const tw_layout *layout = s->game->layout;
    const tw_world *world = s->game->world;
    assert_int_equal(row ? row->generation : 0, tw_entity_generation(entity));
    if (!row) return;

    assert_int_equal(row->team, is_teammates(s, entity));
    assert_int_equal(row->owned, is_owned(s, entity) || row->team);
    uint32_t hidden = row->team ? TW_OWNER_ONLY : row->owned ? 0 : TW_OWNER_ONLY | TW_TEAM_ONLY;
    assert_int_equal(row->lanes[0], tw_entity_teleports(world, entity) +
                                        256 * tw_entity_activations(world, entity));
    assert_int_equal(tw_entity_make(row->lanes[1], row->lanes[2]), tw_entity_parent(world, entity));
    for (uint32_t number = 1; number < layout->component_count; number++) {
        const tw_part *part = &layout->parts[number];
        bool held = tw_has(world, entity, part->id) && !(part->flags & hidden);
        assert_int_equal(spec_holds(row, number), held);
        if (!held) continue;

        uint32_t lanes[SPEC_MAX_LANES];
        tw_part_pack(layout, part, tw_get(world, entity, part->id), lanes, NULL);
        for (uint32_t i = 0, at = part->first_lane; i < part->lane_count; i++, at++) {
            bool secret = layout->lanes[at].flags & hidden;
            assert_int_equal(row->lanes[at], secret ? layout->defaults[at] : lanes[i]);
        }
    }
}

static void deliver(session *s, const uint8_t *bytes, size_t size, uint64_t counter) {
    tw_arrival arrival;
    assert_ok(tw_receiver_read(s->receiver, bytes, size, counter, &arrival, NULL));
    assert_int_equal(spec_receive(&s->spec, bytes, size, counter), arrival.accepted);
    if (!arrival.accepted) return;
    if (arrival.newest) s->was_complete = false;
    assert_int_equal(spec_is_complete(&s->spec, arrival.tick) && !s->was_complete,
                     arrival.complete);
    s->was_complete |= arrival.complete;
}

static void send_tick(session *s, uint32_t allowance) {
    tw_view_entry view[MAX_SLOTS];
    uint32_t count = 0;
    if (chance(&s->random, 10)) s->hidden = UINT64_C(1) << tw_random_below(&s->random, MAX_SLOTS);
    if (tw_world_tick(s->game->world) % 50 == 0) s->hidden = UINT64_MAX; /* so all enter at once */
    if (tw_world_tick(s->game->world) % 50 == 1) s->hidden = 0;
    for (uint32_t slot = 0; slot < s->game->slot_count; slot++) {
        tw_entity entity = entity_in_view(s, slot);
        uint16_t flags = is_owned(s, entity)       ? TW_VIEW_OWNED
                         : is_teammates(s, entity) ? TW_VIEW_TEAM
                                                   : 0;
        if (entity) view[count++] = (tw_view_entry){entity, 1, flags};
    }

    assert_ok(tw_capture_world(s->capture, s->game->world, NULL));
    assert_ok(tw_replicator_prepare(s->replicator, NULL));
    assert_ok(tw_sender_set_view(s->sender, view, count, NULL));
    assert_ok(tw_sender_write(s->sender, allowance, s->encoder, NULL));
}

/* Some datagrams are lost, and now and then one is held back, or comes again much later. */
static void receive_tick(session *s) {
    size_t size;
    const uint8_t *bytes = tw_snapshot_encoder_codebook(s->encoder, &size);
    if (bytes) {
        assert_ok(tw_receiver_read_codebook(s->receiver, bytes, size, NULL));
        spec_receive_codebook(&s->spec, bytes, size);
    }

    for (uint32_t i = 0; i < tw_snapshot_encoder_count(s->encoder); i++) {
        bytes = tw_snapshot_encoder_datagram(s->encoder, i, &size);
        bool lost = chance(&s->random, 10);
        s->sent++;
        if (!lost) deliver(s, bytes, size, s->sent);
        if (!chance(&s->random, lost ? 50 : 10)) continue;
        if (s->straggler.size)
            deliver(s, s->straggler.bytes, s->straggler.size, s->straggler.counter);
        s->straggler.counter = s->sent;
        memcpy(s->straggler.bytes, bytes, s->straggler.size = size);
    }

    tw_tick tick = tw_world_tick(s->game->world);
    for (uint32_t slot = 0; slot < s->game->slot_count && spec_is_complete(&s->spec, tick);
         slot++) {
        const spec_row *row = spec_version_at(&s->spec, s->game->indices[slot], tick);
        assert_row_is(s, row, entity_in_view(s, slot));
        s->ticks_checked += slot == 0;
    }

    packet *ack = &s->acks[s->steps++ % DELAY_SLOTS];
    if (ack->size) assert_ok(tw_sender_read_ack(s->sender, ack->bytes, ack->size, NULL));
    ack->size = tw_receiver_write_ack(s->receiver, ack->bytes, TW_MAX_ACK_SIZE);
    if (ack->size) spec_check_ack(&s->spec, ack->bytes, ack->size);
}

static uint32_t least_datagram_size(const tw_layout *layout) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < layout->component_count; i++) bits += layout->parts[i].raw_bits;
    return bits / 8 + 96;
}

/* Returns the number of ticks that were compared. */
static uint64_t play(game *played, void (*change)(game *), uint32_t allowance,
                     uint32_t datagram_size, spec_coverage *coverage) {
    static spec_layout layout;
    spec_lay_out(&layout, played->schema, played->layout->defaults);
    session s = {played, played->random, .spec = {&layout, coverage, .window = WINDOW}};

    tw_history_desc history = {.layout = played->layout, .ticks = WINDOW};
    assert_ok(tw_history_create(&history, &s.history, NULL));
    assert_ok(tw_capture_create(s.history, NULL, NULL, &s.capture, NULL));
    tw_replicator_desc shared = {.history = s.history, .window = WINDOW, .training_interval = 40};
    assert_ok(tw_replicator_create(&shared, &s.replicator, NULL));
    tw_sender_desc sender = {s.replicator, .datagram_size = datagram_size};
    assert_ok(tw_sender_create(&sender, &s.sender, NULL));
    assert_ok(tw_snapshot_encoder_create(NULL, &s.encoder, NULL));
    tw_receiver_desc receiver = {.layout = played->layout, .window = WINDOW};
    assert_ok(tw_receiver_create(&receiver, &s.receiver, NULL));

    for (tw_tick tick = 1; tick <= TICKS; tick++) {
        tw_world_set_tick(played->world, tick);
        change(played);
        send_tick(&s, allowance);
        receive_tick(&s);
        for (bool paused = chance(&s.random, 2); paused; paused = chance(&s.random, 70)) {
            tw_sender_repeat(s.sender);
            assert_ok(tw_sender_write(s.sender, allowance, s.encoder, NULL));
            receive_tick(&s);
        }
    }

    spec_free(&s.spec);
    tw_receiver_destroy(s.receiver);
    tw_snapshot_encoder_destroy(s.encoder);
    tw_sender_destroy(s.sender);
    tw_replicator_destroy(s.replicator);
    tw_capture_destroy(s.capture);
    tw_history_destroy(s.history);
    game_stop(played);
    return s.ticks_checked;
}

TEST(random_games_read_as_the_pages_say) {
    spec_coverage coverage = {0};
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 0), checked = 0;
    if (seeds < 60) seeds = 60; /* fewer do not reach every kind of entry */
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        game random_game;
        game_start(&random_game, seed);
        uint32_t size = seed % 3 ? least_datagram_size(random_game.layout) : 80;
        checked +=
            play(&random_game, game_change, seed % 4 ? TW_NO_BYTE_LIMIT : 40, size, &coverage);
    }

    assert_true(checked > seeds * TICKS / 3);
    for (int operation = UPDATE; operation <= SPAWN_LIKE; operation++) {
        assert_true(coverage.operations[operation] > 0);
    }
    assert_true(coverage.keys && coverage.raw && coverage.reshaped);
    assert_true(coverage.partial && coverage.split && coverage.ack_runs);
    assert_true(coverage.team && coverage.exact && coverage.optional && coverage.skipped);
    assert_true(coverage.transfers && coverage.assumed && coverage.doubts);
    assert_true(coverage.repeats && coverage.late_shorts);
}

/* Random values give the predictors nothing to find, so here is a game in which they all pay. */
static const char moving_schema[] =
    "component Body { i32 x  i32 speed  i32 hook  f32 y  u32 clock  "
    "u32 noise  u32 due  i32 damped  i32 twin  i32 sum  "
    "u32 timer  i32 pace  i32 far }";

typedef struct body {
    int32_t x, speed, hook;
    float y;
    uint32_t clock, noise, due;
    int32_t damped, twin, sum;
    uint32_t timer;
    int32_t pace, far;
} body;

static void move_bodies(game *self) {
    for (uint32_t slot = 0; slot < self->slot_count; slot++) {
        body *b = tw_get(self->world, tw_entity_at(self->world, slot), 1);
        if (!b->clock) b->speed = 500 * ((int32_t)slot - 10);
        b->speed += (int32_t)tw_random_below(&self->random, 41) - 20;
        b->x += b->speed;
        b->y += (float)tw_random_below(&self->random, 2000) - 1000;
        b->hook = (int32_t)b->y + 1000 * (int32_t)slot;
        b->clock += b->clock ? 50 : 1 + tw_random_below(&self->random, 1 << 20);
        b->noise = 70000 + tw_random_below(&self->random, 300);
        if (tw_random_below(&self->random, 8) == 0)
            b->due = 900 * (uint32_t)tw_world_tick(self->world) + tw_random_below(&self->random, 4);
        b->damped -= b->damped / 16;
        if (b->damped < 1000) b->damped = 100000 + (int32_t)tw_random_below(&self->random, 900000);
        b->twin = 3 * (int32_t)b->noise + (int32_t)tw_random_below(&self->random, 2);
        b->sum = 50 * b->speed + 64 * (int32_t)b->noise;

        uint32_t elapsed = 400 + tw_random_below(&self->random, 200);
        b->timer += elapsed;
        b->pace = 370 * (int32_t)slot - 3000;
        b->far += b->pace * (int32_t)elapsed;
    }
}

TEST(every_predictor_reads_as_the_page_says) {
    game moving = {.random = 1, .slot_count = 20};
    assert_ok(
        tw_schema_parse(moving_schema, strlen(moving_schema), "", NULL, &moving.schema, NULL));
    assert_ok(tw_layout_create(moving.schema, NULL, &moving.layout, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = moving.schema}, &moving.world, NULL));
    for (uint32_t slot = 0; slot < moving.slot_count; slot++) {
        moving.indices[slot] = slot;
        assert_ok(tw_set(moving.world, tw_entity_create(moving.world), 1, NULL));
    }

    spec_coverage coverage = {0};
    assert_true(play(&moving, move_bodies, TW_NO_BYTE_LIMIT, 200, &coverage) > TICKS / 3);
    for (int kind = AGE; kind <= TRAVEL; kind++) assert_true(coverage.kinds[kind] > 0);
    assert_true(coverage.whole_floats && coverage.centred && coverage.two_terms);
}

TEST(the_pages_examples_read_as_they_say) {
    const char text[] = "component Body { u16 x [max = 1000]  i8 speed [min = -7, max = 7] }";
    tw_schema *schema;
    static spec_layout layout;
    assert_ok(tw_schema_parse(text, strlen(text), "", NULL, &schema, NULL));
    spec_lay_out(&layout, schema, (const uint32_t[]){0, 0, 0, 0, 7});
    assert_int_equal(layout.slot_count, 29);

    spec_coverage coverage = {0};
    spec_receiver receiver = {&layout, &coverage, .window = WINDOW};
    spec_receive_codebook(
        &receiver, (const uint8_t *)"\x02\x47\x48\x30\x26\x52\x05\x00\x00\xe9\x21\x91\x00", 13);
    spec_reader reader = {
        {(const uint8_t *)"\xcf\x05", 0, 11}, &layout, &receiver.codebooks[1], &coverage, 0};
    spec_row baseline = {1, {2}, .lanes = {0, 0, 0, 100, 10}}, row = {0};
    spec_read_delta(&reader, &baseline, 3, &row);
    assert_true(reader.in.at == 11 && row.lanes[3] == 115 && row.lanes[4] == 12);

    spec_free(&receiver);
    tw_schema_destroy(schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_games_read_as_the_pages_say),
        cmocka_unit_test(every_predictor_reads_as_the_page_says),
        cmocka_unit_test(the_pages_examples_read_as_they_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
