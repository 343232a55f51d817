/* Delta encoding: writes the pending updates into datagrams of at most the MTU. */
#include "encoder.h"

#include "rows.h"

#include "base/memory.h"

#include <assert.h>

enum { FETCH_AHEAD = 8 };

static bool has_delta(const tw_pending_update *pending) {
    return pending->op != TW_OP_DESTROY && pending->op != TW_OP_LEAVE;
}

static inline tw_delta delta_of(const tw_replicator *replicator, const tw_pending_update *pending) {
    bool spawn = pending->op == TW_OP_SPAWN || pending->op == TW_OP_SPAWN_OWNED;
    /* An update's baseline is within the window, and holds the entity. */
    assert(spawn || !has_delta(pending) ||
           (pending->age && pending->age <= replicator->desc.window &&
            tw_row_in(replicator->past[pending->age].frame, pending->index)));
    return (tw_delta){
        .row = tw_row_in(replicator->past[0].frame, pending->index),
        .base = spawn ? NULL : tw_row_in(replicator->past[pending->age].frame, pending->index),
        .age = pending->age,
        .spawn = spawn,
        .owned = pending->access != TW_ACCESS_PUBLIC,
        .tick = (uint32_t)replicator->tick};
}

static bool may_use_update_cache(const tw_snapshot_encoder *encoder,
                                 const tw_pending_update *pending) {
    return encoder->caches_updates && pending->op <= TW_OP_UPDATE_FROM &&
           pending->access == TW_ACCESS_PUBLIC;
}

static bool must_encode(const tw_snapshot_encoder *encoder, const tw_pending_update *pending) {
    return !pending->cached && !pending->exact && tw_pending_is_sent(pending, encoder) &&
           has_delta(pending);
}

static inline void fetch_rows(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                              const tw_pending_update *pending) {
    const tw_replicator *replicator = sender->replicator;
    const tw_shared_codebook *book = sender->codebook.current;
    if (!must_encode(encoder, pending)) return;
    if (pending->op == TW_OP_SPAWN &&
        tw_spawn_is_cached(tw_spawn_slot(&encoder->spawns, pending->index), replicator, book,
                           pending->index))
        return;
    if (may_use_update_cache(encoder, pending) &&
        tw_update_is_cached(&encoder->update_cache, replicator, book, pending->index, pending->age))
        return;

    tw_delta delta = delta_of(replicator, pending);
    tw_prefetch_row(delta.row);
    if (delta.base) tw_prefetch_row(delta.base);
}

/* With no table nearly all are encoded here, and the rows of later ones arrive meanwhile. */
static void fetch_ahead(const tw_sender *sender, const tw_snapshot_encoder *encoder, size_t at) {
    const tw_pending_update *pending = encoder->pending;
    if (at < encoder->pending_count)
        tw_prefetch_row_pointers(sender->replicator, pending[at].index, pending[at].age);
    if (at >= FETCH_AHEAD && at - FETCH_AHEAD < encoder->pending_count)
        fetch_rows(sender, encoder, &pending[at - FETCH_AHEAD]);
}

/* Starts what is to be encoded first on its way into the cache, so that the waits overlap. */
static void start_fetching(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    const bool few = encoder->table != NULL;
    const uint32_t count = few ? encoder->slow_count : encoder->pending_count;
    for (uint32_t i = 0; encoder->caches_updates && i < count; i++) {
        const tw_pending_update *pending = &encoder->pending[few ? encoder->slow[i] : i];
        if (must_encode(encoder, pending))
            tw_prefetch(tw_update_slot(&encoder->update_cache, pending->index, pending->age), 1);
    }

    for (uint32_t i = 0; few && i < count; i++)
        fetch_rows(sender, encoder, &encoder->pending[encoder->slow[i]]);
    for (size_t at = 0; !few && at < 2 * FETCH_AHEAD; at++) fetch_ahead(sender, encoder, at);
}

/* False when it is not one that the encoder's own caches can hold. */
static bool put_from_own_cache(tw_bit_writer *writer, const tw_sender *sender,
                               const tw_snapshot_encoder *encoder,
                               const tw_pending_update *pending) {
    const tw_shared_codebook *book = sender->codebook.current;
    if (pending->op == TW_OP_SPAWN)
        return tw_spawn_cache_write(&encoder->spawns, sender->replicator, book, pending->index,
                                    writer);
    return may_use_update_cache(encoder, pending) &&
           tw_update_cache_write(&encoder->update_cache, sender->replicator, book, pending->index,
                                 pending->age, writer);
}

static void put_exact(tw_bit_writer *writer, const tw_snapshot_encoder *encoder,
                      const tw_exact_entry *exact) {
    tw_put_bits(writer, exact->optional, 1);
    if (exact->optional) tw_put_gamma(writer, exact->bits);
    tw_put_stream(writer, encoder->exact_bytes.data + exact->offset, exact->bits);
}

static void put_entry_header(tw_bit_writer *writer, const tw_shared_codebook *book,
                             tw_entry_header header) {
    uint32_t ready = header.skip < TW_READY_HEADERS ? book->headers[header.op][header.skip] : 0;
    if (ready)
        tw_put_bits(writer, ready >> TW_RUN_COUNT_BITS, (uint8_t)ready);
    else
        tw_entry_header_write(writer, book->codebook, header);
}

static void put_any_entry(tw_bit_writer *writer, const tw_sender *sender,
                          const tw_snapshot_encoder *encoder, const tw_pending_update *pending,
                          tw_entry_header header) {
    const tw_shared_codebook *book = sender->codebook.current;
    put_entry_header(writer, book, header);
    if (pending->op == TW_OP_UPDATE_FROM) tw_put_gamma(writer, pending->age);
    const tw_layout *layout = sender->replicator->layout;
    if (pending->op == TW_OP_SPAWN_OWNED && layout->has_team_only)
        tw_put_bits(writer, pending->access == TW_ACCESS_TEAM, 1);

    if (encoder->table && pending->cached) {
        uint32_t place = tw_delta_cache_place(&sender->replicator->cache, pending->index);
        tw_put_run(writer, pending->cached, &encoder->table->tails[place]);
    } else if (pending->exact) {
        put_exact(writer, encoder, &encoder->exact[pending->exact - 1]);
    } else if (has_delta(pending) && !put_from_own_cache(writer, sender, encoder, pending)) {
        tw_delta delta = delta_of(sender->replicator, pending);
        if (pending->access == TW_ACCESS_TEAM)
            delta = tw_delta_as_seen(layout, encoder, delta, pending->access);
        if (delta.spawn || delta.owned ||
            !tw_update_cache_write_long(&encoder->update_cache, sender->replicator, book,
                                        pending->index, &delta, writer))
            tw_delta_write(writer, book->codebook, &delta);
    }
}

static void put_relative_entry(tw_bit_writer *writer, const tw_sender *sender,
                               const tw_snapshot_encoder *encoder, const tw_pending_update *pending,
                               tw_entry_cursor *cursor) {
    tw_delta spawn =
        pending->op == TW_OP_SPAWN ? delta_of(sender->replicator, pending) : (tw_delta){0};
    tw_entry_header header = tw_relative_entry(sender, encoder, cursor, pending, &spawn);
    if (spawn.base) {
        put_entry_header(writer, sender->codebook.current, header);
        tw_delta_write(writer, sender->codebook.current->codebook, &spawn);
    } else {
        put_any_entry(writer, sender, encoder, pending, header);
    }
}

/* Most entries are a ready header and a cached delta or none, which fit one word together. This
 * writes those from `pending` on, while there is room, and returns the first that is left. */
static const tw_pending_update *put_ready_entries(tw_bit_writer *out, tw_snapshot_encoder *encoder,
                                                  const tw_shared_codebook *book,
                                                  const tw_pending_update *pending,
                                                  uint32_t *next_index) {
    const tw_pending_update *end = encoder->pending + encoder->pending_count;
    tw_bit_writer writer = *out; /* which stays in registers */
    uint32_t next = *next_index, entries = 0, updates = 0;
    for (; pending < end; pending++) {
        const uint32_t skip = pending->index - next;
        const tw_bit_run cached = pending->cached;
        const bool is_update = cached != 0;
        if (pending->urgency == TW_UP_TO_DATE) continue;
        if (skip >= TW_READY_HEADERS || pending->urgency != TW_CHOSEN) break;
        if (is_update == !has_delta(pending)) break;

        const uint32_t header = book->headers[pending->op][skip];
        const uint32_t bits = (uint32_t)(uint8_t)header + (uint8_t)cached;
        if (!header || bits > TW_BITS_AT_ONCE || (writer.at + bits) / 8 >= writer.capacity) break;
        tw_put_bits(&writer,
                    header >> TW_RUN_COUNT_BITS | cached >> TW_RUN_COUNT_BITS << (uint8_t)header,
                    bits);
        next = pending->index + 1;
        entries++;
        updates += is_update;
    }
    out->at = writer.at;
    out->pending = writer.pending;
    *next_index = next;
    encoder->entries += entries;
    encoder->updates += updates;
    return pending;
}

/* Writes entries from pending[*next] on until the datagram is full. What is deferred between two
 * datagrams is in the range of the later one. */
static void fill_datagram(const tw_sender *sender, tw_snapshot_encoder *encoder,
                          tw_bit_writer *writer, uint32_t *next, tw_encoded_datagram *datagram) {
    const tw_pending_update *pending = encoder->pending + *next;
    const tw_pending_update *end = encoder->pending + encoder->pending_count;
    const tw_pending_update *unwritten = pending;
    uint32_t next_index = datagram->end_index;
    tw_entry_cursor cursor = tw_entry_cursor_at(sender, next_index);
    const bool has_ready = encoder->table && !encoder->header.relative;

    for (; pending < end; pending++) {
        if (has_ready) {
            const uint32_t before = next_index;
            pending =
                put_ready_entries(writer, encoder, sender->codebook.current, pending, &next_index);
            if (next_index != before) unwritten = pending;
            if (pending == end) break;
        }
        if (!encoder->table)
            fetch_ahead(sender, encoder, (size_t)(pending - encoder->pending) + 2 * FETCH_AHEAD);
        if (!tw_pending_is_sent(pending, encoder)) continue;

        const size_t at = writer->at;
        const uint64_t last_bits = writer->pending;
        if (encoder->header.relative)
            put_relative_entry(writer, sender, encoder, pending, &cursor);
        else
            put_any_entry(writer, sender, encoder, pending,
                          (tw_entry_header){pending->op, pending->index - next_index});
        if (writer->at >= writer->capacity * 8) {
            writer->at = at;
            writer->pending = last_bits;
            break;
        }

        next_index = pending->index + 1;
        unwritten = pending + 1;
        encoder->entries++;
        encoder->updates += pending->op == TW_OP_UPDATE;
    }

    if (pending == end) unwritten = end;
    for (const tw_pending_update *in = encoder->pending + *next;
         encoder->header.partial && in < unwritten; in++)
        datagram->partial |= in->urgency == TW_DEFERRED;
    datagram->end_index = pending == end ? TW_LOCAL_INDEX : next_index;
    *next = (uint32_t)(unwritten - encoder->pending);
}

bool tw_datagram_begin(const tw_sender *sender, tw_snapshot_encoder *encoder,
                       const tw_snapshot_header *header, tw_bit_writer *out) {
    size_t capacity = sender->desc.datagram_size;
    uint8_t *data = tw_buffer_extend(&encoder->bytes, capacity + TW_BITS_SLACK);
    if (!data || !tw_reserve(&encoder->allocator, &encoder->datagrams, &encoder->datagram_capacity,
                             encoder->datagram_count + 1, sizeof *encoder->datagrams))
        return false;
    *out = (tw_bit_writer){.data = data, .capacity = capacity};
    tw_snapshot_begin(out, header);
    return true;
}

void tw_datagram_finish(const tw_sender *sender, tw_snapshot_encoder *encoder,
                        tw_bit_writer *writer, tw_encoded_datagram datagram, bool to_end) {
    datagram.offset = (size_t)(writer->data - encoder->bytes.data);
    datagram.size = tw_snapshot_finish(writer, &encoder->header, to_end, datagram.partial);
    encoder->bytes.size = datagram.offset + datagram.size;
    encoder->datagrams[encoder->datagram_count++] = datagram;
    encoder->cost += datagram.size + sender->desc.datagram_overhead;
}

static bool encode_datagrams(const tw_sender *sender, tw_snapshot_encoder *encoder, bool is_short,
                             size_t limit) {
    tw_snapshot_header header = encoder->header;
    header.is_short = is_short;
    tw_buffer_clear(&encoder->bytes);
    encoder->datagram_count = encoder->entries = encoder->updates = 0;
    encoder->cost = 0;

    for (uint32_t next = 0; header.first_index < TW_LOCAL_INDEX && encoder->cost <= limit;) {
        tw_bit_writer writer;
        if (!tw_datagram_begin(sender, encoder, &header, &writer)) return false;
        tw_encoded_datagram datagram = {.end_index = header.first_index,
                                        .partial = encoder->waiting > 0};
        fill_datagram(sender, encoder, &writer, &next, &datagram);
        tw_datagram_finish(sender, encoder, &writer, datagram,
                           datagram.end_index == TW_LOCAL_INDEX);
        header.number++;
        header.first_index = datagram.end_index;
    }
    return true;
}

bool tw_encode_snapshot(const tw_sender *sender, tw_snapshot_encoder *encoder, size_t limit) {
    const tw_snapshot_header *header = &encoder->header;
    tw_spawn_cache_fit(&encoder->spawns, sender->replicator, &encoder->allocator);
    tw_update_cache_fit_long(&encoder->update_cache, sender->replicator, &encoder->allocator);
    encoder->caches_updates =
        header->partial &&
        tw_update_cache_fit(&encoder->update_cache, sender->replicator, &encoder->allocator);
    start_fetching(sender, encoder);

    /* A short header is for a snapshot of one datagram, which is likely if the last was. */
    if (header->relative && !header->partial && !header->has_full_tick && !header->extended &&
        !sender->was_split) {
        if (!encode_datagrams(sender, encoder, true, 0)) return false;
        if (encoder->datagrams[0].end_index == TW_LOCAL_INDEX) return true;
    }
    return encode_datagrams(sender, encoder, false, limit);
}

bool tw_sender_is_sampled(const tw_sender *sender) {
    const tw_replicator *replicator = sender->replicator;
    return replicator->sampled < replicator->sender_count &&
           replicator->senders[replicator->sampled] == sender;
}

/* The codebook goes to everyone, so it learns nothing from a delta that a secret may have caused.
 */
static bool may_train(const tw_layout *layout, const tw_delta *delta) {
    if (!delta || !delta->owned) return true;
    return !delta->spawn && tw_rows_differ(layout, delta->row, delta->base, TW_PRIVATE_FLAGS);
}

static tw_entry_header next_header(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                                   tw_entry_cursor *cursor, const tw_pending_update *pending,
                                   tw_delta *delta) {
    if (encoder->header.relative) return tw_relative_entry(sender, encoder, cursor, pending, delta);
    tw_entry_header header = {pending->op, pending->index - cursor->index};
    cursor->index = pending->index + 1;
    return header;
}

void tw_sample_snapshot(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    const tw_replicator *replicator = sender->replicator;
    tw_entry_cursor counted = {0}, trained = {0};
    for (const tw_pending_update *pending = encoder->pending;
         pending && pending < encoder->pending + encoder->pending_count; pending++) {
        if (!tw_pending_is_sent(pending, encoder)) continue;
        tw_delta delta = pending->exact ? encoder->exact[pending->exact - 1].delta
                                        : delta_of(replicator, pending);
        if (has_delta(pending))
            delta = tw_delta_as_seen(replicator->layout, encoder, delta, pending->access);
        const tw_delta *shown = has_delta(pending) ? &delta : NULL;

        if (replicator->desc.bit_counts) {
            tw_entry_header entry_header = next_header(sender, encoder, &counted, pending, &delta);
            tw_bit_counts_note(replicator->desc.bit_counts, sender->codebook.current->codebook,
                               entry_header, shown);
        }
        if (replicator->trainer && may_train(replicator->layout, shown)) {
            tw_entry_header entry_header = next_header(sender, encoder, &trained, pending, &delta);
            tw_trainer_note(replicator->trainer, entry_header, shown);
        }
    }
}
