/* Decodes a chunk's annotations, which may have been made to deceive. */
#include "annotation_codec.h"

#include "base/memory.h"

void tw_entity_notes_init(tw_entity_notes *notes, const tw_allocator *allocator) {
    notes->owners = notes->stale = notes->left_view = (tw_sparse_list){.allocator = allocator};
}

void tw_entity_notes_free(tw_entity_notes *notes) {
    tw_buffer_free(&notes->owners);
    tw_buffer_free(&notes->stale);
    tw_buffer_free(&notes->left_view);
}

void tw_annotation_reader_init(tw_annotation_reader *reader, const tw_allocator *allocator) {
    *reader = (tw_annotation_reader){.viewers.allocator = allocator};
    tw_entity_notes_init(&reader->notes, allocator);
    reader->toggled = reader->toggles = reader->delays = reader->served = reader->spare =
        (tw_buffer){.allocator = allocator};
}

void tw_annotation_reader_free(tw_annotation_reader *reader) {
    tw_free(reader->viewers.allocator, reader->entries, reader->entry_capacity,
            sizeof *reader->entries);
    tw_entity_notes_free(&reader->notes);
    tw_paged_free(&reader->viewers);
    tw_buffer_free(&reader->toggled);
    tw_buffer_free(&reader->toggles);
    tw_buffer_free(&reader->delays);
    tw_buffer_free(&reader->served);
    tw_buffer_free(&reader->spare);
}

/* ---- The roster ---- */

static bool take_entry(tw_cursor *bytes, const tw_roster_entry *previous, tw_tick first,
                       tw_tick last, tw_roster_entry *out) {
    *out = (tw_roster_entry){.id = previous->id + tw_take_varint(bytes)};
    out->first = first + tw_take_varint(bytes);
    out->last = out->first + tw_take_varint(bytes);
    uint64_t marks = tw_take_varint(bytes);
    out->team = (uint32_t)(marks >> 2);
    out->away = marks & TW_ROSTER_AWAY;
    out->is_recorder = marks & TW_ROSTER_RECORDER;
    out->round_trip_ms = (uint32_t)tw_take_varint(bytes);

    size_t size;
    const uint8_t *name = tw_take_blob(bytes, &size);
    if (bytes->failed || size >= sizeof out->name) return false;
    memcpy(out->name, name, size);

    bool ascends =
        out->id > previous->id || (out->id == previous->id && out->first > previous->last);
    return out->id != 0 && ascends && first <= out->first && out->first <= out->last &&
           out->last <= last;
}

tw_result tw_annotations_begin(tw_annotation_reader *reader, tw_cursor bytes, tw_tick first,
                               tw_tick last) {
    reader->entry_count = 0;
    reader->at_start = true;
    reader->bits = (tw_bit_reader){0};
    if (bytes.size == 0) return TW_OK;

    tw_roster_entry previous = {0}, entry;
    for (uint64_t left = tw_take_varint(&bytes); left > 0; left--) {
        if (!tw_reserve(reader->viewers.allocator, &reader->entries, &reader->entry_capacity,
                        (size_t)reader->entry_count + 1, sizeof *reader->entries))
            return TW_ERR_MEMORY;
        if (!take_entry(&bytes, &previous, first, last, &entry)) return TW_ERR_FORMAT;
        previous = reader->entries[reader->entry_count++] = entry;
    }
    if (bytes.failed) return TW_ERR_FORMAT;
    reader->bits = (tw_bit_reader){.data = bytes.data + bytes.at, .size = bytes.size - bytes.at};
    return TW_OK;
}

const tw_roster_entry *tw_annotations_find(const tw_annotation_reader *reader, tw_player player,
                                           tw_tick tick) {
    for (uint32_t low = 0, high = reader->entry_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        const tw_roster_entry *entry = &reader->entries[middle];
        if (entry->id == player && tw_entry_is_at(entry, tick)) return entry;
        if (entry->id < player || (entry->id == player && entry->last < tick))
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static uint32_t *delays_of(const tw_annotation_reader *reader) {
    return (uint32_t *)(void *)reader->delays.data;
}

tw_recorded_player tw_annotations_player(const tw_annotation_reader *reader,
                                         const tw_roster_entry *entry, tw_tick tick) {
    double delay = (double)delays_of(reader)[entry - reader->entries] / TW_SHOWN_STEPS_PER_TICK;
    return (tw_recorded_player){.id = entry->id,
                                .name = entry->name,
                                .team = entry->team,
                                .round_trip_ms = entry->round_trip_ms,
                                .away = entry->away,
                                .is_recorder = entry->is_recorder,
                                .shown_tick = TW_MAX((double)tick - delay, 0)};
}

bool tw_annotations_sees(const tw_annotation_reader *reader, const tw_roster_entry *entry,
                         uint32_t index) {
    if (!tw_entry_is_served(entry)) return entry->is_recorder;
    const uint64_t *mask = tw_paged_find(&reader->viewers, index);
    size_t rank = (size_t)(entry - reader->entries);
    return mask && mask[rank / TW_MASK_BITS] >> rank % TW_MASK_BITS & 1;
}

/* ---- A tick's bits ---- */

/* NULL when memory is short. */
static void *extend_zeroed(tw_buffer *buffer, size_t size) {
    uint8_t *bytes = tw_buffer_extend(buffer, size);
    if (bytes) memset(bytes, 0, size);
    return bytes;
}

static bool start_chunk(tw_annotation_reader *reader) {
    reader->at_start = false;
    tw_paged_free(&reader->viewers);
    reader->viewers.width = reader->entry_count / TW_MASK_BITS + 1;
    tw_buffer_clear(&reader->notes.owners);
    tw_buffer_clear(&reader->delays);
    return extend_zeroed(&reader->delays, ((size_t)reader->entry_count + 1) * sizeof(uint32_t));
}

/* Moves `*next` past the index that it returns. */
static uint32_t take_index(tw_bit_reader *bits, uint32_t *next) {
    uint64_t index = (uint64_t)*next + tw_take_gamma(bits);
    if (index >= TW_LOCAL_INDEX) {
        bits->invalid = true;
        return 0;
    }
    *next = (uint32_t)index + 1;
    return (uint32_t)index;
}

static bool take_delays(tw_annotation_reader *reader, tw_tick tick) {
    tw_buffer_clear(&reader->served);
    uint64_t *served = extend_zeroed(&reader->served, reader->viewers.width * sizeof *served);
    for (uint32_t i = 0; served && i < reader->entry_count; i++) {
        const tw_roster_entry *entry = &reader->entries[i];
        if (!tw_entry_is_at(entry, tick) || !tw_entry_is_served(entry)) continue;

        served[i / TW_MASK_BITS] |= UINT64_C(1) << i % TW_MASK_BITS;
        uint32_t code = tw_take_gamma(&reader->bits);
        uint32_t *delay = &delays_of(reader)[i];
        *delay = code % 2 ? *delay - code / 2 - 1 : *delay + code / 2;
        reader->bits.invalid |= *delay > TW_MAX_SHOWN_DELAY * TW_SHOWN_STEPS_PER_TICK;
    }
    return served != NULL;
}

static tw_player take_owner(tw_annotation_reader *reader) {
    uint32_t code = tw_take_gamma(&reader->bits);
    if (code == 0) return 0;
    if (code == TW_OWNER_UNLISTED) {
        tw_player high = tw_take_gamma(&reader->bits);
        return high << 32 | tw_take_gamma(&reader->bits);
    }
    uint32_t rank = code - TW_OWNER_FIRST_ENTRY;
    reader->bits.invalid |= rank >= reader->entry_count;
    return rank < reader->entry_count ? reader->entries[rank].id : 0;
}

static bool take_owners(tw_annotation_reader *reader) {
    uint32_t changes = tw_take_gamma(&reader->bits);
    if (changes == 0) return true;

    tw_sparse_list *owners = &reader->notes.owners;
    tw_swap_buffers(owners, &reader->spare);
    tw_buffer_clear(owners);
    const tw_sparse_item *old = tw_sparse_items(&reader->spare);
    size_t kept = 0, old_count = tw_sparse_count(&reader->spare);
    for (uint32_t next = 0; changes > 0 && !tw_bits_failed(&reader->bits); changes--) {
        uint32_t index = take_index(&reader->bits, &next);
        for (; kept < old_count && old[kept].index <= index; kept++)
            if (old[kept].index < index) tw_sparse_add(owners, old[kept].index, old[kept].value);
        tw_player owner = take_owner(reader);
        if (owner) tw_sparse_add(owners, index, owner);
    }
    for (; kept < old_count; kept++) tw_sparse_add(owners, old[kept].index, old[kept].value);
    return !owners->failed;
}

static void take_list(tw_bit_reader *bits, uint32_t entries, uint32_t listed, uint64_t *toggles) {
    uint32_t low_bits = listed > 1 ? tw_gap_bits(entries, listed) : tw_bit_length(entries - 1);
    uint64_t rank = 0;
    for (uint32_t i = 0; i < listed; i++, rank++) {
        while (listed > 1 && rank < entries && !tw_take_bits(bits, 1))
            rank += UINT64_C(1) << low_bits;
        rank += tw_take_bits(bits, low_bits);
        bits->invalid |= rank >= entries;
        if (bits->invalid) return;
        toggles[rank / TW_MASK_BITS] |= UINT64_C(1) << rank % TW_MASK_BITS;
    }
}

/* `toggles` is zeroed, and unless it `is_first` follows those of the entity before. */
static void take_toggles(tw_annotation_reader *reader, const uint64_t *viewers, uint64_t *toggles,
                         bool is_first) {
    tw_bit_reader *bits = &reader->bits;
    uint32_t change = tw_take_gamma(bits);
    uint32_t listed =
        change >= TW_VIEWERS_LIST ? change - TW_VIEWERS_LIST + 2 : change == TW_VIEWERS_ONE;
    bits->invalid |= listed > reader->entry_count || (change == TW_VIEWERS_AS_BEFORE && is_first);
    if (bits->invalid) return;
    if (listed > 0) take_list(bits, reader->entry_count, listed, toggles);

    const uint64_t *served = (const uint64_t *)(const void *)reader->served.data;
    for (uint32_t i = 0, words = reader->viewers.width; i < words; i++) {
        if (change == TW_VIEWERS_AS_BEFORE) toggles[i] = (toggles - words)[i];
        if (change == TW_VIEWERS_NONE) toggles[i] = viewers[i];
        if (change == TW_VIEWERS_ALL) toggles[i] = ~viewers[i];
        toggles[i] &= served[i];
    }
}

static bool take_viewers(tw_annotation_reader *reader) {
    uint32_t words = reader->viewers.width, changes = tw_take_gamma(&reader->bits);
    for (uint32_t next = 0, i = 0; i < changes && !tw_bits_failed(&reader->bits); i++) {
        uint32_t index = take_index(&reader->bits, &next);
        uint64_t *viewers = tw_paged_words(&reader->viewers, index);
        uint64_t *toggles = extend_zeroed(&reader->toggles, words * sizeof *toggles);
        if (!viewers || !toggles) return false;

        take_toggles(reader, viewers, toggles, i == 0);
        for (uint32_t word = 0; word < words; word++) viewers[word] ^= toggles[word];
        tw_sparse_add(&reader->toggled, index, 0);
    }
    return !reader->toggled.failed;
}

static bool take_left_view(tw_annotation_reader *reader) {
    uint32_t count = tw_take_gamma(&reader->bits);
    for (uint32_t next = 0; count > 0 && !tw_bits_failed(&reader->bits); count--)
        tw_sparse_add(&reader->notes.left_view, take_index(&reader->bits, &next), 0);
    return !reader->notes.left_view.failed;
}

static bool is_unchanged(const tw_frame *previous, uint32_t index, const uint32_t *row) {
    const uint32_t *before = tw_frame_row(previous, index);
    return before && tw_stored_row_words(before) == tw_stored_row_words(row) &&
           memcmp(before, row, tw_stored_row_words(row) * sizeof *row) == 0;
}

/* A chunk with no annotations does not say which rows are stale: any that has not changed may be.
 */
static bool take_ages(tw_annotation_reader *reader, const tw_frame *previous,
                      const tw_frame *frame) {
    tw_bit_reader *bits = &reader->bits;
    tw_sparse_list *stale = &reader->notes.stale;
    tw_swap_buffers(stale, &reader->spare);
    tw_buffer_clear(stale);

    tw_tick tick = tw_frame_tick(frame);
    uint32_t code = 0;
    uint64_t left = 0;
    for (tw_frame_diff all = {.to = frame}; tw_frame_diff_next(&all);) {
        if (!bits->data) {
            code = is_unchanged(previous, all.index, all.after) ? TW_ROW_NO_NEWS : TW_ROW_FRESH;
        } else if (left-- == 0) {
            code = tw_take_gamma(bits);
            left = tw_take_gamma(bits);
            bits->invalid |= code == TW_ROW_NO_NEWS ? !previous : code > 0 && code - 1 > tick;
            if (bits->invalid) break;
        }
        if (code == TW_ROW_NO_NEWS)
            tw_sparse_add(stale, all.index,
                          tw_sparse_get(&reader->spare, all.index, tw_frame_tick(previous)));
        else if (code != TW_ROW_FRESH)
            tw_sparse_add(stale, all.index, tick - (code - 1));
    }
    bits->invalid |= left > 0;
    return !stale->failed;
}

tw_result tw_annotations_take_tick(tw_annotation_reader *reader, const tw_frame *previous,
                                   const tw_frame *frame, bool complete) {
    tw_buffer_clear(&reader->notes.left_view);
    tw_buffer_clear(&reader->toggled);
    tw_buffer_clear(&reader->toggles);
    if (complete) tw_buffer_clear(&reader->notes.stale);

    bool had_memory = !reader->at_start || start_chunk(reader);
    if (had_memory && reader->bits.data)
        had_memory = take_delays(reader, tw_frame_tick(frame)) && take_owners(reader) &&
                     take_viewers(reader) && take_left_view(reader);
    if (had_memory && !complete) had_memory = take_ages(reader, previous, frame);

    if (!had_memory) return TW_ERR_MEMORY;
    return tw_bits_failed(&reader->bits) ? TW_ERR_FORMAT : TW_OK;
}
