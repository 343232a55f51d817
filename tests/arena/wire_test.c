/* What of arena's data reaches a snapshot or a recording, and at what size. */
#include "fixture.h"

#include "proto/layout.h"
#include "replication/capture.h"
#include "replication/sender.h"

#include <tickwire/recorder.h>

enum { MOST_BYTES = 1 << 20, MOST_ENTITIES = 256 };

typedef struct bytes {
    uint8_t data[MOST_BYTES];
    size_t size;
} bytes;

static size_t append(void *user, const void *data, size_t size) {
    bytes *out = user;
    if (size > MOST_BYTES - out->size) return 0;
    memcpy(out->data + out->size, data, size);
    out->size += size;
    return size;
}

/* Keeps all that a client who owns everything would be sent, and a recording. */
typedef struct tap {
    tw_layout *layout;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_sender *sender;
    tw_snapshot_encoder *outbox;
    tw_recorder *recorder;
    bytes snapshots, recording;
} tap;

static tap *tap_open(void) {
    tap *t = calloc(1, sizeof *t);
    assert_non_null(t);
    assert_ok(tw_layout_create(&arena_schema, NULL, &t->layout, NULL));
    tw_history_desc history = {.layout = t->layout, .ticks = TW_DEFAULT_WINDOW};
    assert_ok(tw_history_create(&history, &t->history, NULL));
    assert_ok(tw_capture_create(t->history, NULL, NULL, &t->capture, NULL));
    assert_ok(
        tw_replicator_create(&(tw_replicator_desc){.history = t->history}, &t->replicator, NULL));
    tw_sender_desc sender = {.replicator = t->replicator, .datagram_size = 1100};
    assert_ok(tw_sender_create(&sender, &t->sender, NULL));
    assert_ok(tw_snapshot_encoder_create(NULL, &t->outbox, NULL));

    tw_recorder_desc recorder = {.schema = &arena_schema,
                                 .sink = {append, &t->recording},
                                 .metadata = &(tw_metadata){"date", "the same"},
                                 .metadata_count = 1,
                                 .wait_for_disk = true};
    assert_ok(tw_recorder_open(&recorder, &t->recorder, NULL));
    return t;
}

static void tap_tick(tap *t, const tw_world *world) {
    tw_view_entry view[MOST_ENTITIES];
    uint32_t count = 0;
    tw_query q = tw_query_begin(world, &(tw_query_desc){0});
    while (count < MOST_ENTITIES && tw_query_next(&q))
        view[count++] = (tw_view_entry){.entity = q.entity, .flags = TW_VIEW_OWNED};

    assert_ok(tw_capture_world(t->capture, world, NULL));
    assert_ok(tw_replicator_prepare(t->replicator, NULL));
    assert_ok(tw_sender_set_view(t->sender, view, count, NULL));
    assert_ok(tw_sender_write(t->sender, TW_NO_BYTE_LIMIT, t->outbox, NULL));
    for (uint32_t i = 0; i < tw_snapshot_encoder_count(t->outbox); i++) {
        size_t size;
        const uint8_t *datagram = tw_snapshot_encoder_datagram(t->outbox, i, &size);
        assert_true(append(&t->snapshots, datagram, size));
    }
    assert_ok(tw_recorder_write(t->recorder, world, true, NULL));
}

/* Leaves only the bytes, to be freed with the tap. */
static void tap_finish(tap *t) {
    for (uint32_t lane = 0; lane < t->layout->lane_count; lane++)
        assert_int_equal(tw_capture_clamps(t->capture)[lane], 0);

    assert_ok(tw_recorder_close(t->recorder, NULL));
    tw_snapshot_encoder_destroy(t->outbox);
    tw_sender_destroy(t->sender);
    tw_replicator_destroy(t->replicator);
    tw_capture_destroy(t->capture);
    tw_history_destroy(t->history);
    tw_layout_destroy(t->layout);
}

static bool same(const bytes *a, const bytes *b) {
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static void alter_secrets(tw_world *world) {
    arena_dice_get(world)->random++;

    tw_query q = tw_query_begin(world, &(tw_query_desc){0});
    while (tw_query_next(&q)) {
        if (arena_damage_has(world, q.entity)) arena_damage_of(&q)->amount += 1000;
        if (arena_health_has(world, q.entity)) arena_health_of(&q)->attacker = q.entity;
        if (arena_weapon_has(world, q.entity)) arena_weapon_of(&q)->damage++;
        if (arena_brain_has(world, q.entity)) assert_ok(arena_brain_unset(world, q.entity));
    }
}

static void alter_sources(tw_world *world) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {ARENA_DAMAGE}});
    while (tw_query_next(&q)) arena_damage_of(&q)->source = q.entity;
}

TEST(server_only_data_changes_no_byte_but_a_damages_source_does) {
    arena_fixture *s =
        fixture_open_round((arena_round_desc){.seed = 1, .npcs = 12, .map_size = 1024}, 1);
    arena_fixture *twin = fixture_open();
    tap *taps[] = {tap_open(), tap_open(), tap_open()};

    uint32_t damages = 0;
    for (int tick = 0; tick < 120; tick++) {
        fixture_play(s, 1);
        damages += fixture_count(s, ARENA_DAMAGE);
        tap_tick(taps[0], s->world);

        assert_ok(tw_world_copy(twin->world, s->world, NULL));
        alter_secrets(twin->world);
        tap_tick(taps[1], twin->world);
        alter_sources(twin->world);
        tap_tick(taps[2], twin->world);
    }
    for (int i = 0; i < 3; i++) tap_finish(taps[i]);

    assert_true(damages > 5);
    assert_true(same(&taps[0]->snapshots, &taps[1]->snapshots));
    assert_true(same(&taps[0]->recording, &taps[1]->recording));
    assert_false(same(&taps[0]->snapshots, &taps[2]->snapshots));
    assert_false(same(&taps[0]->recording, &taps[2]->recording));

    for (int i = 0; i < 3; i++) free(taps[i]);
    fixture_close(twin);
    fixture_close(s);
}

TEST(no_server_only_name_is_sent) {
    char text[8192];
    assert_true(tw_schema_print(&arena_schema, TW_SERVER_ONLY, text, sizeof text) < sizeof text);
    assert_contains(text, "victim");
    assert_lacks(text, "amount");
    assert_lacks(text, "Brain");
}

TEST(hp_takes_ten_bits) {
    tw_layout *layout;
    assert_ok(tw_layout_create(&arena_schema, NULL, &layout, NULL));
    const tw_lane *lane = &layout->lanes[tw_layout_part(layout, ARENA_HEALTH)->first_lane];
    assert_string_equal(lane->field->name, "hp");
    assert_int_equal(lane->bits, 10);
    tw_layout_destroy(layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(server_only_data_changes_no_byte_but_a_damages_source_does),
        cmocka_unit_test(no_server_only_name_is_sent),
        cmocka_unit_test(hp_takes_ten_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
