/* Snapshots and codebooks into a receiver and its mirror, and acknowledgements into a sender. The
 * input is a run of messages, each a byte for its kind and then a blob. One kind delivers the
 * sender's own datagrams with damage, so that fragments and exact entries are reached in context.
 */
#include "snapshot.h"

#include "base/bytes.h"
#include "replication/capture.h"
#include "replication/receiver.h"
#include "replication/sender.h"

#include <stdlib.h>
#include <string.h>

enum { DATAGRAM, CODEBOOK, NEW_EPOCH, ACKNOWLEDGEMENT, DAMAGED_TICK, KINDS };
enum { WINDOW = 8, ENTITIES = 48, CELLS = 70, MAX_MESSAGES = 100 };

typedef struct both_ends {
    tw_layout *layout;
    tw_receiver *receiver;
    tw_world *mirror;
    uint32_t epoch;
    uint64_t received;

    tw_world *world;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_sender *sender;
    tw_snapshot_encoder *encoder;
    tw_view_entry view[ENTITIES];
} both_ends;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void must(tw_result result) {
    if (result != TW_OK) abort();
}

static void start(both_ends *ends) {
    must(tw_layout_create(&snapshot_schema, NULL, &ends->layout, NULL));
    tw_receiver_desc receiver = {.layout = ends->layout, .window = WINDOW, .memory_limit = 1 << 20};
    must(tw_receiver_create(&receiver, &ends->receiver, NULL));
    tw_world_desc mirror = {.schema = &snapshot_schema, .mirror = true, .capacity = 1000};
    must(tw_world_create(&mirror, &ends->mirror, NULL));

    must(tw_world_create(&(tw_world_desc){.schema = &snapshot_schema}, &ends->world, NULL));
    tw_history_desc history = {.layout = ends->layout, .ticks = WINDOW};
    must(tw_history_create(&history, &ends->history, NULL));
    must(tw_capture_create(ends->history, NULL, NULL, &ends->capture, NULL));
    tw_replicator_desc replicator = {.history = ends->history, .window = WINDOW};
    must(tw_replicator_create(&replicator, &ends->replicator, NULL));
    tw_sender_desc sender = {.replicator = ends->replicator, .datagram_size = 100};
    must(tw_sender_create(&sender, &ends->sender, NULL));
    must(tw_snapshot_encoder_create(NULL, &ends->encoder, NULL));

    for (int i = 0; i < ENTITIES; i++) ends->view[i].entity = tw_entity_create(ends->world);
    for (int i = 0; i < ENTITIES; i += 12) {
        ends->view[i].flags = i % 24 ? TW_VIEW_TEAM : TW_VIEW_OWNED | TW_VIEW_PREDICTED;
        must(tw_set(ends->world, ends->view[i].entity, SNAPSHOT_CHUNK, NULL));
    }
    must(tw_sender_set_view(ends->sender, ends->view, ENTITIES, NULL));
}

static void stop(both_ends *ends) {
    tw_snapshot_encoder_destroy(ends->encoder);
    tw_sender_destroy(ends->sender);
    tw_replicator_destroy(ends->replicator);
    tw_capture_destroy(ends->capture);
    tw_history_destroy(ends->history);
    tw_world_destroy(ends->world);
    tw_world_destroy(ends->mirror);
    tw_receiver_destroy(ends->receiver);
    tw_layout_destroy(ends->layout);
}

static void serve_tick(both_ends *ends) {
    tw_tick tick = tw_world_tick(ends->world) + 1;
    tw_world_set_tick(ends->world, tick);
    for (uint32_t i = 0; i < ENTITIES; i += 1 + (uint32_t)tick % 4 * 5)
        must(snapshot_place_set(ends->world, ends->view[i].entity,
                                (snapshot_place){.exact = 1.1f * (float)(tick + i)}));
    snapshot_chunk *chunk = snapshot_chunk_get(ends->world, ends->view[tick % 4 * 12].entity);
    for (uint32_t i = 0; i < (tick % 32 < 2 ? CELLS : 1); i++)
        chunk->cells[i] = (uint16_t)(tick * 40503 + i);
    /* In turn a few entities leave the view, and return with what they had or with more. */
    tw_view_entry edits[] = {ends->view[1 + tick / 12 % 3], ends->view[5], ends->view[7]};
    for (size_t i = 0; i < 3 && tick % 12 > 1; i++) edits[i].flags = TW_VIEW_REMOVED;
    must(tw_sender_edit_view(ends->sender, edits, 3, NULL));
    must(tw_capture_world(ends->capture, ends->world, NULL));
    must(tw_replicator_prepare(ends->replicator, NULL));
    must(tw_sender_write(ends->sender, tick % 32 < 28 ? TW_NO_BYTE_LIMIT : 150, ends->encoder,
                         NULL));
}

static void receive(both_ends *ends, const uint8_t *bytes, size_t size) {
    uint64_t counter = ends->received++ - (size % 8 == 7 ? 3 : 0); /* some are overtaken */
    tw_arrival arrival;
    if (tw_receiver_read(ends->receiver, bytes, size, counter, &arrival, NULL) || !arrival.accepted)
        return;
    tw_receiver_apply(ends->receiver, ends->mirror, 1, NULL);

    tw_entity_state seen;
    for (uint32_t index = 0; tw_receiver_next_index(ends->receiver, &index); index++) {
        if (!tw_receiver_at_or_before(ends->receiver, index, UINT64_MAX, &seen)) abort();
        tw_receiver_after(ends->receiver, index, arrival.tick - 3, &seen);
    }

    /* Whatever it has taken, what it writes is well formed. */
    uint8_t ack[TW_MIN_ACK_SIZE];
    size_t ack_size = tw_receiver_write_ack(ends->receiver, ack, sizeof ack);
    must(tw_sender_read_ack(ends->sender, ack, ack_size, NULL));
}

/* Two bytes for each datagram: 0 leaves it whole, 1 loses it, and any other flips that bit. */
static void receive_damaged(both_ends *ends, tw_cursor damage) {
    for (uint32_t i = 0; i < tw_snapshot_encoder_count(ends->encoder); i++) {
        size_t size;
        const uint8_t *datagram = tw_snapshot_encoder_datagram(ends->encoder, i, &size);
        uint8_t *copy = malloc(size);
        if (!copy) abort();
        memcpy(copy, datagram, size);
        uint64_t choice = tw_take_uint(&damage, 2);
        if (choice > 1) copy[choice / 8 % size] ^= (uint8_t)(1 << choice % 8);
        if (choice != 1) receive(ends, copy, size);
        free(copy);
    }
}

static void take_message(both_ends *ends, uint64_t kind, const uint8_t *bytes, size_t size) {
    switch (kind % KINDS) {
    case DATAGRAM: receive(ends, bytes, size); break;
    case CODEBOOK: tw_receiver_read_codebook(ends->receiver, bytes, size, NULL); break;
    case NEW_EPOCH:
        tw_receiver_restart(ends->receiver, ++ends->epoch);
        tw_world_clear(ends->mirror);
        break;
    case DAMAGED_TICK:
        serve_tick(ends);
        receive_damaged(ends, (tw_cursor){.data = bytes, .size = size});
        break;
    default: serve_tick(ends); tw_sender_read_ack(ends->sender, bytes, size, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    both_ends ends = {0};
    start(&ends);
    tw_cursor input = {.data = data, .size = size};
    for (int i = 0; i < MAX_MESSAGES; i++) {
        uint64_t kind = tw_take_uint(&input, 1);
        size_t message_size;
        const uint8_t *message = tw_take_blob(&input, &message_size);
        if (input.failed) break;

        /* A copy, so that a read past its end is seen. */
        uint8_t *copy = malloc(message_size + !message_size);
        if (!copy) abort();
        take_message(&ends, kind, memcpy(copy, message, message_size), message_size);
        free(copy);
    }
    stop(&ends);
    return 0;
}
