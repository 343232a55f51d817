/* Decodes a chunk. Its checksum has held, but it may have been made to deceive. */
#include "chunk.h"

#include "base/memory.h"

/* Reads an entry of the table: how many of the chunk's ticks were skipped before this one, and its
 * events and mark. */
static void take_entry(tw_chunk_reader *reader) {
    const tw_tick_span *ticks = &reader->block.ticks;
    reader->tick =
        ticks->first + (ticks->count - reader->remaining) + tw_take_varint(&reader->table);

    uint64_t marks = tw_take_varint(&reader->table);
    reader->complete = !(marks & 1);
    reader->event_count = marks >> 1;
}

/* Reads past the table. */
static bool table_matches_head(tw_chunk_reader *reader) {
    const tw_tick_span *ticks = &reader->block.ticks;
    if (ticks->count > TW_CHUNK_MAX_TICKS) return false;

    for (reader->remaining = ticks->count; reader->remaining > 0; reader->remaining--) {
        tw_tick previous = reader->tick;
        take_entry(reader);
        bool first = reader->remaining == ticks->count;
        if (first ? reader->tick != ticks->first : reader->tick <= previous) return false;
    }
    return reader->tick == ticks->last;
}

static tw_cursor take_section(tw_cursor *cursor) {
    tw_cursor section = {0};
    section.data = tw_take_blob(cursor, &section.size);
    return section;
}

void tw_chunk_reader_init(tw_chunk_reader *reader, const tw_layout *layout, uint32_t version,
                          const tw_allocator *allocator) {
    *reader =
        (tw_chunk_reader){.layout = layout, .version = version, .payload.allocator = allocator};
    tw_annotation_reader_init(&reader->annotations, allocator);
}

tw_result tw_chunk_begin(tw_chunk_reader *reader, tw_error *err) {
    tw_codebook_destroy(reader->codebook);
    reader->codebook = NULL;

    const tw_cursor whole = {.data = reader->payload.data, .size = reader->payload.size};
    reader->table = whole;
    bool valid = table_matches_head(reader);

    tw_cursor rest = reader->table;
    reader->events = take_section(&rest);
    reader->codebook_bytes = take_section(&rest);
    tw_cursor annotations = reader->version > 1 ? take_section(&rest) : (tw_cursor){0};
    reader->remaining = 0;
    if (!valid || rest.failed) return TW_ERR_FORMAT;

    const tw_tick_span *ticks = &reader->block.ticks;
    tw_result result =
        tw_annotations_begin(&reader->annotations, annotations, ticks->first, ticks->last);
    if (result != TW_OK) return result == TW_ERR_MEMORY ? tw_no_memory(err) : result;
    reader->deltas = (tw_bit_reader){.data = rest.data + rest.at, .size = rest.size - rest.at};

    reader->table = whole;
    reader->remaining = reader->block.ticks.count;
    take_entry(reader);
    return TW_OK;
}

void tw_chunk_next_tick(tw_chunk_reader *reader) {
    if (--reader->remaining > 0) take_entry(reader);
}

void tw_chunk_reader_free(tw_chunk_reader *reader) {
    tw_codebook_destroy(reader->codebook);
    tw_buffer_free(&reader->payload);
    tw_annotation_reader_free(&reader->annotations);
}

static tw_result take_change(tw_chunk_reader *reader, tw_history *history, tw_op op, uint32_t index,
                             uint32_t *row, tw_error *err) {
    const uint32_t *before = tw_history_row(history, index);
    if (op == TW_OP_DESTROY && before) return tw_history_remove(history, index, err);

    tw_delta delta = {.owned = true, .tick = (uint32_t)reader->tick};
    if (op == TW_OP_UPDATE && before) {
        delta.base = before;
        delta.age = 1;
    } else if (op == TW_OP_SPAWN_OWNED) {
        delta.spawn = true;
    } else {
        return TW_ERR_FORMAT;
    }

    uint32_t words = tw_delta_read(&reader->deltas, reader->codebook, &delta, row);
    if (tw_bits_failed(&reader->deltas)) return TW_ERR_FORMAT;
    return tw_history_put(history, index, row, words, err);
}

static tw_result take_changes(tw_chunk_reader *reader, tw_history *history, uint32_t *row,
                              tw_error *err) {
    uint32_t index = 0;
    for (uint32_t count = tw_take_gamma(&reader->deltas); count > 0; count--, index++) {
        tw_entry_header entry = tw_entry_header_read(&reader->deltas, reader->codebook);
        index += entry.skip;
        if (tw_bits_failed(&reader->deltas) || index >= TW_LOCAL_INDEX) return TW_ERR_FORMAT;

        tw_result result = take_change(reader, history, entry.op, index, row, err);
        if (result != TW_OK) return result;
    }

    bool last = reader->remaining == 1;
    bool valid = last ? tw_bits_ended(&reader->deltas) : !tw_bits_failed(&reader->deltas);
    return valid ? TW_OK : TW_ERR_FORMAT;
}

tw_result tw_chunk_take_frame(tw_chunk_reader *reader, tw_history *history,
                              const tw_frame *previous, uint32_t *row, tw_error *err) {
    tw_result result = TW_OK;
    if (!reader->codebook) {
        const tw_cursor *bytes = &reader->codebook_bytes;
        result = tw_codebook_load(reader->layout, bytes->data, bytes->size, &reader->codebook, err);
        if (result == TW_OK) result = tw_history_remove_all(history, err);
    }
    if (result == TW_OK) result = take_changes(reader, history, row, err);
    if (result == TW_OK) result = tw_history_commit(history, reader->tick, err);
    if (result != TW_OK) return result;

    result = tw_annotations_take_tick(&reader->annotations, previous, tw_history_newest(history),
                                      reader->complete);
    return result == TW_ERR_MEMORY ? tw_no_memory(err) : result;
}
