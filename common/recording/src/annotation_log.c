/* Gathers a chunk's annotations on the tick's thread. */
#include "annotation_codec.h"

#include "base/memory.h"

#include <math.h>

static void append(tw_annotations *annotations, tw_annotation annotation) {
    tw_put_bytes(&annotations->log, &annotation, sizeof annotation);
}

void tw_annotations_begin_tick(tw_annotations *annotations, const tw_frame *last_frame,
                               const tw_frame *frame) {
    annotations->tick = tw_frame_tick(frame);
    annotations->frame = frame;
    annotations->last_frame = last_frame;
    annotations->starts_chunk = annotations->log.size == 0;

    tw_swap_buffers(&annotations->present, &annotations->was_present);
    tw_buffer_clear(&annotations->present);
    annotations->present.allocator = annotations->log.allocator;
    annotations->searched = 0;
}

bool tw_annotations_end_tick(tw_annotations *annotations) {
    append(annotations, (tw_annotation){.kind = TW_ANNOTATION_TICK});
    return !annotations->log.failed && !annotations->present.failed;
}

void tw_annotations_clear(tw_annotations *annotations) {
    tw_buffer_clear(&annotations->log);
    tw_buffer_clear(&annotations->present);
    annotations->entry_count = 0;
}

void tw_annotations_free(tw_annotations *annotations) {
    tw_free(annotations->log.allocator, annotations->entries, annotations->entry_capacity,
            sizeof *annotations->entries);
    tw_buffer_free(&annotations->log);
    tw_buffer_free(&annotations->present);
    tw_buffer_free(&annotations->was_present);
}

/* The player's entry of the tick before, if it still describes the player. */
static tw_roster_entry *find_entry(tw_annotations *annotations, const tw_recorded_player *player) {
    const tw_buffer *numbers = &annotations->was_present;
    for (; annotations->searched < numbers->size; annotations->searched += sizeof(uint32_t)) {
        uint32_t number;
        memcpy(&number, numbers->data + annotations->searched, sizeof number);
        tw_roster_entry *entry = &annotations->entries[number];
        if (entry->id < player->id) continue;

        bool same = entry->id == player->id && entry->team == player->team &&
                    entry->away == player->away && entry->is_recorder == player->is_recorder &&
                    strcmp(entry->name, player->name) == 0;
        return same ? entry : NULL;
    }
    return NULL;
}

static tw_roster_entry *add_entry(tw_annotations *annotations, const tw_recorded_player *player) {
    if (!tw_reserve(annotations->log.allocator, &annotations->entries, &annotations->entry_capacity,
                    (size_t)annotations->entry_count + 1, sizeof *annotations->entries)) {
        annotations->log.failed = true;
        return NULL;
    }

    tw_roster_entry *entry = &annotations->entries[annotations->entry_count++];
    *entry = (tw_roster_entry){.id = player->id,
                               .first = annotations->tick,
                               .team = player->team,
                               .away = player->away,
                               .is_recorder = player->is_recorder};
    memcpy(entry->name, player->name, TW_MIN(strlen(player->name), sizeof entry->name - 1));
    return entry;
}

tw_roster_entry *tw_annotate_player(tw_annotations *annotations, const tw_recorded_player *player,
                                    bool restart) {
    tw_roster_entry *entry = restart ? NULL : find_entry(annotations, player);
    if (!entry) entry = add_entry(annotations, player);
    if (!entry) return NULL;

    entry->last = annotations->tick;
    uint32_t number = (uint32_t)(entry - annotations->entries);
    tw_put_bytes(&annotations->present, &number, sizeof number);
    if (!tw_entry_is_served(entry)) return entry;

    double delay =
        fmin(fmax((double)annotations->tick - player->shown_tick, 0), TW_MAX_SHOWN_DELAY);
    uint64_t steps = (uint64_t)(delay * TW_SHOWN_STEPS_PER_TICK + 0.5);
    append(annotations, (tw_annotation){TW_ANNOTATION_DELAY, number, steps});
    return entry;
}

void tw_annotate_view(tw_annotations *annotations, uint32_t entry, const uint32_t *indices,
                      uint32_t count, bool seen) {
    if (count == 0) return;
    append(annotations,
           (tw_annotation){seen ? TW_ANNOTATION_SEEN : TW_ANNOTATION_UNSEEN, entry, count});
    tw_put_bytes(&annotations->log, indices, count * sizeof *indices);
}

void tw_annotate_owner(tw_annotations *annotations, uint32_t index, tw_player owner) {
    append(annotations, (tw_annotation){TW_ANNOTATION_OWNER, index, owner});
}

void tw_annotate_stale(tw_annotations *annotations, uint32_t index, tw_tick known) {
    append(annotations, (tw_annotation){TW_ANNOTATION_STALE, index, known});
}

void tw_annotate_left_view(tw_annotations *annotations, uint32_t index) {
    append(annotations, (tw_annotation){TW_ANNOTATION_LEFT_VIEW, index, 0});
}
