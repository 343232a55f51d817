/* Preparing a frame for the senders: its changes, its baselines and its codebooks. */
#include "sender_state.h"

#include "base/jobs.h"
#include "base/memory.h"

enum {
    DEFAULT_RELATIVE_LIMIT = 12288,
    MAX_SAMPLED_FRAMES = 8,        /* before the trainer leaves a sender that is not written for */
    DEFAULT_CACHE_THRESHOLD = 4096 /* about a third of a millisecond of encoding */
};

tw_shared_codebook *tw_shared_codebook_retain(tw_shared_codebook *book) {
    book->users++;
    return book;
}

void tw_shared_codebook_release(tw_shared_codebook *book, const tw_allocator *allocator) {
    if (!book || --book->users) return;
    tw_codebook_destroy(book->codebook);
    tw_free(allocator, book, 1, sizeof *book);
}

static void encode_headers(tw_shared_codebook *book, tw_op op) {
    enum { BYTES = sizeof(uint32_t) - TW_RUN_COUNT_BITS / 8 };
    for (uint32_t skip = 0; skip < TW_READY_HEADERS; skip++) {
        uint8_t data[BYTES + TW_BITS_SLACK];
        tw_bit_writer writer = {.data = data, .capacity = BYTES};
        tw_entry_header_write(&writer, book->codebook, (tw_entry_header){.op = op, .skip = skip});
        book->headers[op][skip] = (uint32_t)tw_finish_run(&writer, NULL);
    }
}

/* Takes over `codebook`, even when it fails. */
static tw_result adopt_codebook(tw_replicator *replicator, tw_codebook *codebook, tw_error *err) {
    tw_shared_codebook *book = tw_alloc(&replicator->desc.allocator, 1, sizeof *book);
    if (!book) {
        tw_codebook_destroy(codebook);
        return tw_no_memory(err);
    }
    book->codebook = codebook;
    book->number = replicator->newest_codebook ? replicator->newest_codebook->number + 1 : 1;
    for (int op = 0; op < TW_OP_COUNT; op++) encode_headers(book, (tw_op)op);
    tw_shared_codebook_release(replicator->newest_codebook, &replicator->desc.allocator);
    replicator->newest_codebook = tw_shared_codebook_retain(book);
    return TW_OK;
}

tw_result tw_replicator_create(const tw_replicator_desc *desc, tw_replicator **out, tw_error *err) {
    *out = NULL;
    if (desc->window > TW_MAX_WINDOW)
        return tw_fail(err, TW_ERR_LIMIT, "a window of %u ticks is above the most, %d",
                       desc->window, TW_MAX_WINDOW);
    tw_replicator *replicator = tw_alloc(&desc->allocator, 1, sizeof *replicator);
    if (!replicator) return tw_no_memory(err);

    const tw_layout *layout = tw_history_layout(desc->history);
    replicator->desc = *desc;
    if (!desc->window) replicator->desc.window = TW_DEFAULT_WINDOW;
    if (!desc->cache_threshold) replicator->desc.cache_threshold = DEFAULT_CACHE_THRESHOLD;
    if (!desc->relative_limit) replicator->desc.relative_limit = DEFAULT_RELATIVE_LIMIT;
    replicator->layout = layout;
    for (uint32_t i = 0; i < layout->component_count; i++)
        replicator->max_raw_bits += layout->parts[i].raw_bits;

    tw_codebook *codebook;
    tw_result result = tw_codebook_create(layout, &codebook, err);
    if (!result) result = adopt_codebook(replicator, codebook, err);
    if (!result)
        replicator->default_codebook = tw_shared_codebook_retain(replicator->newest_codebook);
    if (!result && !desc->fixed_codebook)
        result = tw_trainer_create(layout, &replicator->trainer, err);
    if (result)
        tw_replicator_destroy(replicator);
    else
        *out = replicator;
    return result;
}

void tw_replicator_destroy(tw_replicator *replicator) {
    if (!replicator) return;
    tw_allocator allocator = replicator->desc.allocator;
    for (uint32_t age = 0; age < TW_AGES; age++) tw_frame_release(replicator->past[age].frame);
    tw_changes_free(&replicator->changes, &allocator);
    tw_delta_cache_free(&replicator->cache, &allocator);
    tw_shared_codebook_release(replicator->default_codebook, &allocator);
    tw_shared_codebook_release(replicator->newest_codebook, &allocator);
    tw_trainer_destroy(replicator->trainer);
    tw_free(&allocator, replicator->senders, replicator->sender_capacity, sizeof(tw_sender *));
    tw_free(&allocator, replicator, 1, sizeof *replicator);
}

/* Ages the baselines, and puts `frame` ahead of them. A tick that goes back voids them all. */
static void push_frame(tw_replicator *replicator, const tw_frame *frame) {
    tw_tick tick = tw_frame_tick(frame);
    uint32_t ages = replicator->desc.window + 1;
    uint32_t shift =
        tick > replicator->tick ? (uint32_t)TW_MIN(tick - replicator->tick, ages) : ages;

    tw_past_frame *past = replicator->past;
    for (uint32_t age = ages - shift; age < ages; age++) tw_frame_release(past[age].frame);
    memmove(past + shift, past, (ages - shift) * sizeof *past);
    memset(past, 0, shift * sizeof *past);

    replicator->tick = tick;
    past[0] = (tw_past_frame){.frame = tw_frame_retain(frame), .serial = ++replicator->serial};

    memset(replicator->ages, 0, sizeof replicator->ages);
    for (uint32_t age = 1; age < ages; age++)
        if (past[age].frame) replicator->ages[replicator->serial - past[age].serial] = (uint8_t)age;
}

static tw_result train(tw_replicator *replicator, tw_error *err) {
    tw_codebook *codebook = NULL;
    tw_result result = TW_OK;
    uint32_t interval = replicator->desc.training_interval;
    if (!interval) {
        result = tw_trainer_tick(replicator->trainer, replicator->newest_codebook->codebook,
                                 &codebook, err);
    } else if (replicator->tick - replicator->trained_at >= interval) {
        replicator->trained_at = replicator->tick;
        result = tw_trainer_build(replicator->trainer, &codebook, err);
    }
    return codebook ? adopt_codebook(replicator, codebook, err) : result;
}

static void sample_next_sender(tw_replicator *replicator) {
    if (replicator->sampled_has_sent || ++replicator->sampled_for == MAX_SAMPLED_FRAMES) {
        replicator->sampled++;
        replicator->sampled_for = 0;
        replicator->sampled_has_sent = false;
    }
    if (replicator->sampled >= replicator->sender_count) replicator->sampled = 0;
}

typedef struct preparation {
    tw_replicator *replicator;
    const tw_frame *frame;
    bool has_changes; /* false when memory is short */
} preparation;

/* Finding the changes takes one thread, which leaves another free for a slice of training. */
static void prepare_share(void *context, uint32_t job) {
    preparation *shared = context;
    tw_replicator *replicator = shared->replicator;
    if (job > 0)
        tw_trainer_work(replicator->trainer);
    else
        shared->has_changes =
            tw_changes_update(&replicator->changes, replicator->layout, replicator->past[0].frame,
                              shared->frame, replicator->serial + 1, &replicator->desc.allocator);
}

tw_result tw_replicator_prepare(tw_replicator *replicator, tw_error *err) {
    const tw_frame *frame = tw_history_newest(replicator->desc.history);
    if (!frame) return tw_fail(err, TW_ERR_ARGUMENT, "there is no frame to send");

    if (replicator->trainer && replicator->sampled_has_sent) {
        tw_result result = train(replicator, err);
        if (result) return result;
    }
    sample_next_sender(replicator);

    preparation shared = {.replicator = replicator, .frame = frame};
    bool trains = replicator->trainer && tw_trainer_has_work(replicator->trainer);
    tw_jobs_run(&replicator->desc.jobs, prepare_share, &shared, trains ? 2 : 1);
    if (!shared.has_changes) return tw_no_memory(err);
    push_frame(replicator, frame);

    for (uint32_t i = 0; i < replicator->sender_count; i++)
        tw_sender_advance_codebook(replicator->senders[i]);
    tw_delta_cache_fill(replicator);
    return TW_OK;
}
