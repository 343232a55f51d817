/* A server and a client in one loop: world, frame, datagrams, mirror, frame again, and compare.
 *
 * Counting bits takes longer than writing them, so there are two senders that are told the same and
 * write the same. One is timed, and the other counted. */
#include "replication/capture.h"
#include "replication/change_stats.h"
#include "replication/receiver.h"
#include "replication/sender.h"

#include "base/memory.h"
#include "base/os.h"
#include <inttypes.h>
#include <tickwire/math.h>

enum { DEFAULT_DATAGRAM_SIZE = 1152 }; /* what a server has left of 1,200 bytes of UDP */
enum { TIMED, COUNTED, SOURCES };
static const tw_player CLIENT = 1;

/* Makes frames of a world. */
typedef struct frame_maker {
    tw_history *history;
    tw_capture *capture;
} frame_maker;

typedef struct sending {
    tw_replicator *replicator;
    tw_sender *sender;
    tw_snapshot_encoder *encoder;
} sending;

typedef struct delayed_ack {
    tw_tick due;
    size_t size;
    uint8_t bytes[TW_MAX_ACK_SIZE];
} delayed_ack;

struct tw_profiler {
    tw_profiler_desc desc;
    tw_layout *layout;
    tw_profile_builder builder;
    tw_change_stats changes;
    uint64_t random;
    bool failed;

    frame_maker server;
    sending sources[SOURCES];
    const tw_frame *frame; /* the last one sent */
    uint32_t epoch;
    tw_view_entry *view;
    uint32_t view_count, view_capacity;

    tw_receiver *receiver;
    tw_world *mirror;
    frame_maker client;
    delayed_ack *acks;  /* a ring of desc.ack_delay */
    uint64_t delivered; /* datagrams */
    uint64_t acks_written, acks_read;
};

static tw_result open_maker(tw_profiler *profiler, frame_maker *maker, uint32_t ticks,
                            tw_error *err) {
    const tw_allocator *allocator = &profiler->desc.allocator;
    tw_history_desc desc = {.layout = profiler->layout, .ticks = ticks, .allocator = *allocator};
    tw_result result = tw_history_create(&desc, &maker->history, err);
    if (result != TW_OK) return result;
    return tw_capture_create(maker->history, NULL, allocator, &maker->capture, err);
}

static void close_maker(frame_maker *maker) {
    tw_capture_destroy(maker->capture);
    tw_history_destroy(maker->history);
}

static tw_result open_source(tw_profiler *profiler, sending *source, tw_bit_counts *counts,
                             tw_error *err) {
    const tw_profiler_desc *desc = &profiler->desc;
    tw_replicator_desc shared = {
        .history = profiler->server.history, .bit_counts = counts, .allocator = desc->allocator};
    tw_result result = tw_replicator_create(&shared, &source->replicator, err);
    if (result != TW_OK) return result;

    tw_sender_desc own = {.replicator = source->replicator, .datagram_size = desc->datagram_size};
    result = tw_sender_create(&own, &source->sender, err);
    return result == TW_OK ? tw_snapshot_encoder_create(&desc->allocator, &source->encoder, err)
                           : result;
}

static tw_result open_server(tw_profiler *profiler, tw_error *err) {
    const tw_profiler_desc *desc = &profiler->desc;
    sending *sources = profiler->sources;
    tw_result result = tw_layout_create(desc->schema, &desc->allocator, &profiler->layout, err);
    if (result == TW_OK)
        result = tw_profile_builder_init(&profiler->builder, profiler->layout, err);
    if (result == TW_OK &&
        !tw_change_stats_init(&profiler->changes, &profiler->builder, desc->owner))
        result = tw_no_memory(err);
    if (result == TW_OK) result = open_maker(profiler, &profiler->server, TW_DEFAULT_WINDOW, err);
    if (result == TW_OK) result = open_source(profiler, &sources[TIMED], NULL, err);
    if (result != TW_OK) return result;
    return open_source(profiler, &sources[COUNTED], &profiler->builder.bit_counts, err);
}

static tw_result open_client(tw_profiler *profiler, tw_error *err) {
    const tw_profiler_desc *desc = &profiler->desc;
    profiler->acks = tw_alloc(&desc->allocator, desc->ack_delay, sizeof *profiler->acks);
    if (!profiler->acks) return tw_no_memory(err);

    tw_receiver_desc receiver = {.layout = profiler->layout, .allocator = desc->allocator};
    tw_world_desc mirror = {.schema = desc->schema, .mirror = true, .allocator = desc->allocator};
    tw_result result = tw_receiver_create(&receiver, &profiler->receiver, err);
    if (result == TW_OK) result = tw_world_create(&mirror, &profiler->mirror, err);
    return result == TW_OK ? open_maker(profiler, &profiler->client, 0, err) : result;
}

tw_result tw_profiler_create(const tw_profiler_desc *desc, tw_profiler **out, tw_error *err) {
    *out = NULL;
    if (!desc->schema) return tw_fail(err, TW_ERR_ARGUMENT, "a profiler needs a schema");
    if (desc->ack_delay > TW_MAX_ACK_DELAY)
        return tw_fail(err, TW_ERR_ARGUMENT, "ack_delay is %" PRIu32 " ticks, and the most is %d",
                       desc->ack_delay, TW_MAX_ACK_DELAY);
    if (!(desc->loss_percent >= 0 && desc->loss_percent < 100))
        return tw_fail(err, TW_ERR_ARGUMENT, "the loss must be at least 0%% and below 100%%");

    tw_profiler *profiler = tw_alloc(&desc->allocator, 1, sizeof *profiler);
    if (!profiler) return tw_no_memory(err);
    profiler->desc = *desc;
    profiler->random = desc->seed;
    if (!desc->ack_delay) profiler->desc.ack_delay = 1;
    if (!desc->datagram_size) profiler->desc.datagram_size = DEFAULT_DATAGRAM_SIZE;

    tw_result result = open_server(profiler, err);
    if (result == TW_OK) result = open_client(profiler, err);
    if (result == TW_OK)
        *out = profiler;
    else
        tw_profiler_destroy(profiler);
    return result;
}

void tw_profiler_destroy(tw_profiler *profiler) {
    if (!profiler) return;

    tw_allocator allocator = profiler->desc.allocator;
    close_maker(&profiler->client);
    tw_world_destroy(profiler->mirror);
    tw_receiver_destroy(profiler->receiver);
    tw_free(&allocator, profiler->acks, profiler->desc.ack_delay, sizeof *profiler->acks);

    for (sending *source = profiler->sources; source && source < profiler->sources + SOURCES;
         source++) {
        tw_snapshot_encoder_destroy(source->encoder);
        tw_sender_destroy(source->sender);
        tw_replicator_destroy(source->replicator);
    }
    tw_free(&allocator, profiler->view, profiler->view_capacity, sizeof *profiler->view);
    tw_frame_release(profiler->frame);
    close_maker(&profiler->server);

    tw_change_stats_free(&profiler->changes);
    tw_profile_builder_free(&profiler->builder);
    tw_layout_destroy(profiler->layout);
    tw_free(&allocator, profiler, 1, sizeof *profiler);
}

static void start_new_world(tw_profiler *profiler) {
    profiler->epoch++;
    for (sending *source = profiler->sources; source && source < profiler->sources + SOURCES;
         source++)
        tw_sender_restart(source->sender, profiler->epoch);
    tw_receiver_restart(profiler->receiver, profiler->epoch);
    tw_world_clear(profiler->mirror);
    profiler->acks_read = profiler->acks_written;
    tw_frame_release(profiler->frame);
    profiler->frame = NULL;
}

static tw_result view_everything(tw_profiler *profiler, tw_error *err) {
    if (!tw_reserve(&profiler->desc.allocator, &profiler->view, &profiler->view_capacity,
                    tw_frame_entity_count(profiler->frame), sizeof *profiler->view))
        return tw_no_memory(err);

    profiler->view_count = 0;
    for (tw_frame_diff all = {.to = profiler->frame}; tw_frame_diff_next(&all);)
        profiler->view[profiler->view_count++] =
            (tw_view_entry){.entity = tw_entity_make(all.index, all.after[TW_ROW_GENERATION]),
                            .flags = profiler->desc.owner ? TW_VIEW_OWNED : 0};
    return TW_OK;
}

static delayed_ack *ack_at(const tw_profiler *profiler, uint64_t number) {
    return &profiler->acks[number % profiler->desc.ack_delay];
}

/* Hands a sender the acknowledgements up to `acks_due`, and has it write the frame. */
static tw_result run_source(const tw_profiler *profiler, sending *source, uint64_t acks_due,
                            bool new_view, tw_error *err) {
    tw_result result = TW_OK;
    for (uint64_t number = profiler->acks_read; number < acks_due && result == TW_OK; number++) {
        const delayed_ack *ack = ack_at(profiler, number);
        result = tw_sender_read_ack(source->sender, ack->bytes, ack->size, err);
    }
    if (result == TW_OK) result = tw_replicator_prepare(source->replicator, err);
    if (result == TW_OK && new_view)
        result = tw_sender_set_view(source->sender, profiler->view, profiler->view_count, err);
    if (result != TW_OK) return result;
    return tw_sender_write(source->sender, TW_NO_BYTE_LIMIT, source->encoder, err);
}

static tw_result run_server(tw_profiler *profiler, const tw_world *world, tw_error *err) {
    tw_result result = tw_capture_world(profiler->server.capture, world, err);
    if (result != TW_OK) return result;

    const tw_frame *frame = tw_frame_retain(tw_history_newest(profiler->server.history));
    bool new_view = tw_change_stats_take(&profiler->changes, profiler->frame, frame);
    tw_frame_release(profiler->frame);
    profiler->frame = frame;
    if (new_view && (result = view_everything(profiler, err)) != TW_OK) return result;

    uint64_t due = profiler->acks_read;
    while (due < profiler->acks_written && ack_at(profiler, due)->due <= tw_frame_tick(frame))
        due++;

    uint64_t start_ns = tw_thread_cpu_ns();
    result = run_source(profiler, &profiler->sources[TIMED], due, new_view, err);
    profiler->builder.profile.encode_ns += tw_thread_cpu_ns() - start_ns;
    if (result == TW_OK)
        result = run_source(profiler, &profiler->sources[COUNTED], due, new_view, err);
    profiler->acks_read = due;

    const tw_sender_stats *stats = tw_sender_get_stats(profiler->sources[TIMED].sender);
    if (result != TW_OK || !stats->withheld) return result;
    return tw_fail(err, TW_ERR_LIMIT,
                   "entity %" PRIu32 " is above the %d bytes that a client can be sent of one",
                   tw_entity_index(stats->last_withheld), TW_MAX_ENTITY_BYTES);
}

static bool is_lost(tw_profiler *profiler) {
    return tw_random_unit(&profiler->random) * 100 < profiler->desc.loss_percent;
}

/* Gives the receiver what is not lost, and starts its acknowledgement on the way back. */
static tw_result deliver(tw_profiler *profiler, bool *out_complete, tw_error *err) {
    const tw_snapshot_encoder *encoder = profiler->sources[TIMED].encoder;
    size_t size;
    const uint8_t *bytes = tw_snapshot_encoder_codebook(encoder, &size);
    tw_result result = TW_OK;
    if (bytes) {
        profiler->builder.profile.table_bits += 8 * size;
        result = tw_receiver_read_codebook(profiler->receiver, bytes, size, err);
    }

    for (uint32_t i = 0; i < tw_snapshot_encoder_count(encoder) && result == TW_OK; i++) {
        if (is_lost(profiler)) continue;
        tw_arrival arrival = {0};
        bytes = tw_snapshot_encoder_datagram(encoder, i, &size);
        result =
            tw_receiver_read(profiler->receiver, bytes, size, profiler->delivered++, &arrival, err);
        *out_complete |= arrival.complete;
    }

    delayed_ack *ack = ack_at(profiler, profiler->acks_written);
    ack->due = tw_frame_tick(profiler->frame) + profiler->desc.ack_delay;
    ack->size = tw_receiver_write_ack(profiler->receiver, ack->bytes, sizeof ack->bytes);
    if (ack->size && !is_lost(profiler)) profiler->acks_written++;
    return result;
}

static tw_result run_client(tw_profiler *profiler, tw_error *err) {
    bool complete = false;
    uint64_t start_ns = tw_thread_cpu_ns();
    tw_result result = deliver(profiler, &complete, err);
    profiler->builder.profile.decode_ns += tw_thread_cpu_ns() - start_ns;
    if (result == TW_OK)
        result = tw_receiver_apply(profiler->receiver, profiler->mirror, CLIENT, err);
    if (result != TW_OK || !complete) return result;

    result = tw_capture_world(profiler->client.capture, profiler->mirror, err);
    if (result != TW_OK) return result;

    const tw_frame *mirrored = tw_history_newest(profiler->client.history);
    result = tw_change_stats_check(&profiler->changes, profiler->frame, mirrored, err);
    profiler->builder.profile.ticks_checked += result == TW_OK;
    return result;
}

tw_result tw_profiler_send(tw_profiler *profiler, const tw_world *world, tw_error *err) {
    if (profiler->failed) return tw_fail(err, TW_ERR_CLOSED, "the profiler has failed before");
    if (tw_world_schema(world) != profiler->desc.schema)
        return tw_fail(err, TW_ERR_ARGUMENT, "the world's schema is not the profiler's");
    if (profiler->frame && tw_world_tick(world) <= tw_frame_tick(profiler->frame))
        start_new_world(profiler);

    profiler->builder.profile.ticks++;
    tw_result result = run_server(profiler, world, err);
    if (result == TW_OK) result = run_client(profiler, err);
    profiler->failed = result != TW_OK;
    return result;
}

const tw_profile *tw_profiler_read(tw_profiler *profiler) {
    const tw_sender_stats *stats = tw_sender_get_stats(profiler->sources[COUNTED].sender);
    tw_profile *profile = &profiler->builder.profile;
    tw_profile_builder_read(&profiler->builder);
    profile->datagrams = stats->datagrams;
    profile->bytes = stats->bytes;

    uint64_t named =
        profile->id_bits + profile->mask_bits + profile->field_bits + profile->table_bits;
    profile->header_bits = 8 * profile->bytes - TW_MIN(named, 8 * profile->bytes);
    return profile;
}
