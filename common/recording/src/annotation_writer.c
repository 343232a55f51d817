/* Encodes a chunk's annotations from their log, on the encode thread. */
#include "annotation_codec.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct ranked_entry {
    const tw_roster_entry *entry;
    uint32_t delay, last_delay;
} ranked_entry;

typedef struct annotation_writer {
    const tw_annotations *annotations;
    tw_cursor log;
    tw_buffer bytes;
    tw_bit_writer bits; /* into `bytes` */
    bool failed;

    uint32_t count, words; /* of entries, and of a mask of them */
    ranked_entry *ranked;  /* by id, as in the file */
    uint32_t *rank_of;     /* by the log's numbers */
    uint64_t *masks;       /* three: the served entries, the toggles, and the ones before */
    tw_paged_table
        viewers; /* a mask as it is now, one as it was written, and whether it is dirty */

    /* Of one tick: */
    tw_sparse_list dirty, owners, left_view, stale, stale_before;
} annotation_writer;

/* Call it before each few writes. */
static tw_bit_writer *room(annotation_writer *writer) {
    enum { MOST_BYTES = 64 };
    tw_bit_writer *bits = &writer->bits;
    if (bits->at / 8 + MOST_BYTES > bits->capacity &&
        tw_buffer_extend(&writer->bytes, writer->bytes.size + MOST_BYTES)) {
        bits->data = writer->bytes.data;
        bits->capacity = writer->bytes.size - TW_BITS_SLACK;
    }
    return bits;
}

static void put_gamma(annotation_writer *writer, uint64_t value) {
    tw_put_gamma(room(writer), (uint32_t)value);
}

/* ---- The log ---- */

static void edit_view(annotation_writer *writer, const tw_annotation *edit) {
    uint32_t rank = writer->rank_of[edit->subject];
    uint64_t bit = UINT64_C(1) << rank % TW_MASK_BITS;
    for (uint64_t i = 0; i < edit->value; i++) {
        uint32_t index;
        memcpy(&index, tw_take_bytes(&writer->log, sizeof index), sizeof index);
        uint64_t *mask = tw_paged_words(&writer->viewers, index);
        writer->failed |= !mask;
        if (!mask) continue;

        uint64_t *word = &mask[rank / TW_MASK_BITS];
        *word = edit->kind == TW_ANNOTATION_SEEN ? *word | bit : *word & ~bit;
        uint64_t *is_dirty = &mask[(size_t)2 * writer->words];
        if (!*is_dirty) tw_sparse_add(&writer->dirty, index, 0);
        *is_dirty = true;
    }
}

static void read_tick(annotation_writer *writer) {
    tw_swap_buffers(&writer->stale, &writer->stale_before);
    writer->stale.size = writer->dirty.size = writer->owners.size = writer->left_view.size = 0;

    for (tw_annotation next;;) {
        memcpy(&next, tw_take_bytes(&writer->log, sizeof next), sizeof next);
        switch (next.kind) {
        case TW_ANNOTATION_TICK: return;
        case TW_ANNOTATION_DELAY:
            writer->ranked[writer->rank_of[next.subject]].delay = (uint32_t)next.value;
            break;
        case TW_ANNOTATION_SEEN:
        case TW_ANNOTATION_UNSEEN: edit_view(writer, &next); break;
        case TW_ANNOTATION_OWNER: tw_sparse_add(&writer->owners, next.subject, next.value); break;
        case TW_ANNOTATION_STALE: tw_sparse_add(&writer->stale, next.subject, next.value); break;
        case TW_ANNOTATION_LEFT_VIEW: tw_sparse_add(&writer->left_view, next.subject, 0); break;
        }
    }
}

/* ---- A tick's bits ---- */

static void put_skip(annotation_writer *writer, const tw_sparse_item *items, size_t i) {
    put_gamma(writer, items[i].index - (i > 0 ? items[i - 1].index + 1 : 0));
}

static void put_delays(annotation_writer *writer, tw_tick tick) {
    uint64_t *served = writer->masks;
    memset(served, 0, writer->words * sizeof *served);
    for (uint32_t i = 0; i < writer->count; i++) {
        ranked_entry *player = &writer->ranked[i];
        if (!tw_entry_is_at(player->entry, tick) || !tw_entry_is_served(player->entry)) continue;

        served[i / TW_MASK_BITS] |= UINT64_C(1) << i % TW_MASK_BITS;
        uint32_t now = player->delay, before = player->last_delay;
        put_gamma(writer, now >= before ? 2 * (now - before) : 2 * (before - now) - 1);
        player->last_delay = now;
    }
}

static int compare_id(const void *id, const void *ranked) {
    tw_player left = *(const tw_player *)id, right = ((const ranked_entry *)ranked)->entry->id;
    return (left > right) - (left < right);
}

static void put_owners(annotation_writer *writer) {
    const tw_sparse_item *items = tw_sparse_items(&writer->owners);
    put_gamma(writer, tw_sparse_count(&writer->owners));
    for (size_t i = 0; i < tw_sparse_count(&writer->owners); i++) {
        put_skip(writer, items, i);
        tw_player owner = items[i].value;
        const ranked_entry *listed =
            bsearch(&owner, writer->ranked, writer->count, sizeof *listed, compare_id);
        /* Which of several equals it finds is up to the C library. */
        while (listed && listed > writer->ranked && listed[-1].entry->id == owner) listed--;

        if (listed) {
            put_gamma(writer, TW_OWNER_FIRST_ENTRY + (uint64_t)(listed - writer->ranked));
        } else {
            put_gamma(writer, owner ? TW_OWNER_UNLISTED : 0);
            if (owner) put_gamma(writer, owner >> 32);
            if (owner) put_gamma(writer, owner & UINT32_MAX);
        }
    }
}

static void put_gap(annotation_writer *writer, uint32_t gap, uint32_t low_bits) {
    for (uint32_t high = gap >> low_bits; high > 0; high--) tw_put_bits(room(writer), 0, 1);
    tw_put_bits(room(writer), tw_low_bits(gap, low_bits) << 1 | 1, low_bits + 1);
}

/* There is at least one. */
static void put_toggles(annotation_writer *writer, const uint64_t *toggles) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < writer->words; i++)
        for (uint64_t word = toggles[i]; word; word &= word - 1) count++;
    put_gamma(writer, count == 1 ? TW_VIEWERS_ONE : TW_VIEWERS_LIST + count - 2);

    uint32_t next = 0;
    for (uint32_t i = 0; i < writer->words; i++) {
        for (uint32_t bit = 0; bit < TW_MASK_BITS && toggles[i] >> bit; bit++) {
            if (!(toggles[i] >> bit & 1)) continue;
            uint32_t rank = i * TW_MASK_BITS + bit;
            if (count < 2)
                tw_put_bits(room(writer), rank, tw_bit_length(writer->count - 1));
            else
                put_gap(writer, rank - next, tw_gap_bits(writer->count, count));
            next = rank + 1;
        }
    }
}

static void put_viewers_of(annotation_writer *writer, uint64_t *now, bool is_first) {
    size_t words = writer->words;
    const uint64_t *served = writer->masks;
    uint64_t *toggles = writer->masks + words, *last_toggles = toggles + words;
    uint64_t *written = now + words;

    bool as_before = !is_first, none = true, all = true;
    for (size_t i = 0; i < words; i++) {
        toggles[i] = (now[i] ^ written[i]) & served[i];
        as_before = as_before && toggles[i] == last_toggles[i];
        none = none && (now[i] & served[i]) == 0;
        all = all && (now[i] & served[i]) == served[i];
        last_toggles[i] = toggles[i];
        written[i] = now[i];
    }
    if (as_before || none || all)
        put_gamma(writer, as_before ? TW_VIEWERS_AS_BEFORE
                          : none    ? TW_VIEWERS_NONE
                                    : TW_VIEWERS_ALL);
    else
        put_toggles(writer, toggles);
}

static int compare_indices(const void *a, const void *b) {
    uint32_t left = ((const tw_sparse_item *)a)->index, right = ((const tw_sparse_item *)b)->index;
    return (left > right) - (left < right);
}

static void put_viewers(annotation_writer *writer) {
    size_t words = writer->words, count = 0;
    tw_sparse_item *items = (tw_sparse_item *)(void *)writer->dirty.data;
    for (size_t i = 0; i < tw_sparse_count(&writer->dirty); i++) {
        uint64_t *now = tw_paged_words(&writer->viewers, items[i].index);
        now[2 * words] = false;
        uint64_t changed = 0;
        for (size_t word = 0; word < words; word++)
            changed |= (now[word] ^ now[words + word]) & writer->masks[word];
        if (changed) items[count++] = items[i];
    }
    if (count > 1) qsort(items, count, sizeof *items, compare_indices);

    put_gamma(writer, count);
    for (size_t i = 0; i < count; i++) {
        put_skip(writer, items, i);
        put_viewers_of(writer, tw_paged_words(&writer->viewers, items[i].index), i == 0);
    }
}

static void put_left_view(annotation_writer *writer) {
    put_gamma(writer, tw_sparse_count(&writer->left_view));
    for (size_t i = 0; i < tw_sparse_count(&writer->left_view); i++)
        put_skip(writer, tw_sparse_items(&writer->left_view), i);
}

static uint32_t age_code(const annotation_writer *writer, const tw_frame *previous, tw_tick tick,
                         uint32_t index) {
    tw_tick known = tw_sparse_get(&writer->stale, index, tick);
    if (known >= tick) return TW_ROW_FRESH;
    if (previous && known == tw_sparse_get(&writer->stale_before, index, tw_frame_tick(previous)))
        return TW_ROW_NO_NEWS;
    return (uint32_t)TW_MIN(tick - known, INT32_MAX) + 1;
}

/* In runs, since a lost datagram takes neighbours with it. */
static void put_ages(annotation_writer *writer, const tw_frame *previous, const tw_frame *frame) {
    uint32_t code = 0, length = 0;
    for (tw_frame_diff all = {.to = frame};; length++) {
        bool more = tw_frame_diff_next(&all);
        uint32_t next = more ? age_code(writer, previous, tw_frame_tick(frame), all.index) : 0;
        if (length > 0 && (!more || next != code)) {
            put_gamma(writer, code);
            put_gamma(writer, length - 1);
            length = 0;
        }
        if (!more) return;
        code = next;
    }
}

/* ---- The chunk ---- */

static int compare_entries(const void *a, const void *b) {
    const tw_roster_entry *left = ((const ranked_entry *)a)->entry;
    const tw_roster_entry *right = ((const ranked_entry *)b)->entry;
    if (left->id != right->id) return left->id < right->id ? -1 : 1;
    return (left->first > right->first) - (left->first < right->first);
}

static void put_roster(annotation_writer *writer, tw_tick first_tick, tw_buffer *out) {
    const tw_roster_entry *entries = writer->annotations->entries;
    for (uint32_t i = 0; i < writer->count; i++) writer->ranked[i].entry = &entries[i];
    qsort(writer->ranked, writer->count, sizeof *writer->ranked, compare_entries);

    tw_put_varint(out, writer->count);
    for (uint32_t i = 0; i < writer->count; i++) {
        const tw_roster_entry *entry = writer->ranked[i].entry;
        writer->rank_of[entry - entries] = i;
        tw_put_varint(out, entry->id - (i > 0 ? writer->ranked[i - 1].entry->id : 0));
        tw_put_varint(out, entry->first - first_tick);
        tw_put_varint(out, entry->last - entry->first);
        tw_put_varint(out, (uint64_t)entry->team << 2 | (entry->away ? TW_ROSTER_AWAY : 0) |
                               (entry->is_recorder ? TW_ROSTER_RECORDER : 0));
        tw_put_varint(out, entry->round_trip_ms);
        tw_put_blob(out, entry->name, strlen(entry->name));
    }
}

static void put_ticks(annotation_writer *writer, const tw_pending_tick *ticks, uint32_t count,
                      tw_buffer *out) {
    for (uint32_t i = 0; i < count; i++) {
        read_tick(writer);
        put_delays(writer, tw_frame_tick(ticks[i].frame));
        put_owners(writer);
        put_viewers(writer);
        put_left_view(writer);
        if (!ticks[i].complete) put_ages(writer, i > 0 ? ticks[i - 1].frame : NULL, ticks[i].frame);
    }
    size_t size = tw_bits_finish(room(writer));
    if (!writer->bytes.failed) tw_put_bytes(out, writer->bytes.data, size);
}

void tw_annotations_encode(const tw_annotations *annotations, const tw_pending_tick *ticks,
                           uint32_t count, tw_buffer *out) {
    if (annotations->entry_count == 0 && annotations->log.size == count * sizeof(tw_annotation)) {
        tw_put_varint(out, 0);
        return;
    }

    const tw_allocator *allocator = out->allocator;
    uint32_t entries = annotations->entry_count, words = entries / TW_MASK_BITS + 1;
    uint8_t overflow[TW_BITS_SLACK]; /* takes the bits if there is no memory for them at all */
    annotation_writer writer = {
        .annotations = annotations,
        .log = {.data = annotations->log.data, .size = annotations->log.size},
        .bits.data = overflow,
        .count = entries,
        .words = words,
        .ranked = tw_alloc(allocator, entries, sizeof *writer.ranked),
        .rank_of = tw_alloc(allocator, entries, sizeof *writer.rank_of),
        .masks = tw_alloc(allocator, words, 3 * sizeof *writer.masks),
        .viewers = {.allocator = allocator, .width = 2 * words + 1},
    };
    tw_buffer section;
    tw_buffer *const buffers[] = {
        &section,          &writer.bytes, &writer.dirty,       &writer.owners,
        &writer.left_view, &writer.stale, &writer.stale_before};
    for (size_t i = 0; i < TW_COUNT(buffers); i++)
        *buffers[i] = (tw_buffer){.allocator = allocator};

    writer.failed = !writer.ranked || !writer.rank_of || !writer.masks;
    if (!writer.failed) {
        put_roster(&writer, tw_frame_tick(ticks[0].frame), &section);
        put_ticks(&writer, ticks, count, &section);
        tw_put_blob(out, section.data, section.size);
    }

    out->failed |= writer.failed;
    for (size_t i = 0; i < TW_COUNT(buffers); i++) {
        out->failed |= buffers[i]->failed;
        tw_buffer_free(buffers[i]);
    }
    tw_paged_free(&writer.viewers);
    tw_free(allocator, writer.ranked, entries, sizeof *writer.ranked);
    tw_free(allocator, writer.rank_of, entries, sizeof *writer.rank_of);
    tw_free(allocator, writer.masks, words, 3 * sizeof *writer.masks);
}
