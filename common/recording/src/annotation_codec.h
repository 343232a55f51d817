/* A chunk's annotations as bytes: the roster, and then bits for each tick.
 *
 * Views are stored by entity, as the set of roster entries that see each index, because a spawn or
 * a despawn changes many views at once. docs/recording-format.md has the bits. */
#ifndef TW_RECORDING_ANNOTATION_CODEC_H
#define TW_RECORDING_ANNOTATION_CODEC_H

#include "base/bits.h"
#include "recording/annotations.h"
#include "sparse.h"

enum {
    TW_SHOWN_STEPS_PER_TICK = 16,
    TW_MAX_SHOWN_DELAY = 256, /* in ticks */
    TW_ROSTER_AWAY = 1,
    TW_ROSTER_RECORDER = 2,
    TW_MASK_BITS = 64
};

/* How the set of an entity's viewers changes. */
typedef enum tw_viewers_change {
    TW_VIEWERS_AS_BEFORE, /* the same entries toggle as for the tick's previous entity */
    TW_VIEWERS_ONE,       /* one entry toggles */
    TW_VIEWERS_NONE,
    TW_VIEWERS_ALL,
    TW_VIEWERS_LIST /* of two entries that toggle; each higher number is of one more */
} tw_viewers_change;

/* The low bits of each gap in the Rice code of a list. */
static inline uint32_t tw_gap_bits(uint32_t entries, uint32_t listed) {
    return tw_bit_length((entries - listed) / listed >> 1);
}

/* Of a row in an incomplete tick. Any higher number is 1 more than its age. */
enum { TW_ROW_FRESH, TW_ROW_NO_NEWS };

/* Owners are written as 0 for none, one of these, or this plus the number of a roster entry. */
enum { TW_OWNER_UNLISTED = 1, TW_OWNER_FIRST_ENTRY };

static inline bool tw_entry_is_at(const tw_roster_entry *entry, tw_tick tick) {
    return entry->first <= tick && tick <= entry->last;
}

/* Only then does it have a view and a shown tick. */
static inline bool tw_entry_is_served(const tw_roster_entry *entry) {
    return !entry->away && !entry->is_recorder;
}

/* ---- annotation_log.c ---- */

/* The log is a run of these. Those of a view are followed by `value` indices. */
typedef struct tw_annotation {
    enum tw_annotation_kind {
        TW_ANNOTATION_TICK, /* ends a tick's */
        TW_ANNOTATION_DELAY,
        TW_ANNOTATION_SEEN,
        TW_ANNOTATION_UNSEEN,
        TW_ANNOTATION_OWNER,
        TW_ANNOTATION_STALE,
        TW_ANNOTATION_LEFT_VIEW
    } kind;
    uint32_t subject; /* a roster entry, or an index */
    uint64_t value;
} tw_annotation;

void tw_annotations_begin_tick(tw_annotations *annotations, const tw_frame *last_frame,
                               const tw_frame *frame);
/* False when memory has been short. */
bool tw_annotations_end_tick(tw_annotations *annotations);
void tw_annotations_clear(tw_annotations *annotations);
void tw_annotations_free(tw_annotations *annotations);

/* ---- annotation_writer.c ---- */

/* A tick on its way into a chunk. */
typedef struct tw_pending_tick {
    const tw_frame *frame;
    uint32_t event_count;
    bool complete;
} tw_pending_tick;

/* Appends them as a blob, which is empty when there is nothing to say. Sets `out->failed` when
 * memory is short. */
void tw_annotations_encode(const tw_annotations *annotations, const tw_pending_tick *ticks,
                           uint32_t count, tw_buffer *out);

/* ---- annotation_reader.c ---- */

/* What is known of a frame's entities besides their rows. */
typedef struct tw_entity_notes {
    tw_sparse_list owners;
    tw_sparse_list stale;     /* with the tick that each row is from */
    tw_sparse_list left_view; /* since the tick before */
} tw_entity_notes;

void tw_entity_notes_init(tw_entity_notes *notes, const tw_allocator *allocator);
void tw_entity_notes_free(tw_entity_notes *notes);

/* Start it with tw_annotation_reader_init. Its functions give TW_ERR_FORMAT for what is malformed,
 * and TW_ERR_MEMORY, with no message. */
typedef struct tw_annotation_reader {
    tw_roster_entry *entries;
    uint32_t entry_count, entry_capacity;
    tw_bit_reader bits; /* has no data if the chunk has no annotations */
    bool at_start;

    /* As of the last tick that was taken: */
    tw_entity_notes notes;
    tw_paged_table viewers; /* a bit for each entry */
    tw_sparse_list toggled; /* the indices whose viewers it changed, and for each in `toggles` */
    tw_buffer toggles;      /* as many words, of the bits that changed */
    tw_buffer delays;       /* a uint32_t for each entry */

    tw_buffer served; /* the bits of the entries that have views */
    tw_sparse_list spare;
} tw_annotation_reader;

void tw_annotation_reader_init(tw_annotation_reader *reader, const tw_allocator *allocator);
void tw_annotation_reader_free(tw_annotation_reader *reader);
/* Reads the roster of a chunk whose ticks go from `first` to `last`. */
tw_result tw_annotations_begin(tw_annotation_reader *reader, tw_cursor bytes, tw_tick first,
                               tw_tick last);
/* `previous` is the frame that was taken just before `frame`, in its world, or NULL. */
tw_result tw_annotations_take_tick(tw_annotation_reader *reader, const tw_frame *previous,
                                   const tw_frame *frame, bool complete);

/* NULL when the player is not there at that tick. */
const tw_roster_entry *tw_annotations_find(const tw_annotation_reader *reader, tw_player player,
                                           tw_tick tick);
bool tw_annotations_sees(const tw_annotation_reader *reader, const tw_roster_entry *entry,
                         uint32_t index);
/* Its name points into the entry. */
tw_recorded_player tw_annotations_player(const tw_annotation_reader *reader,
                                         const tw_roster_entry *entry, tw_tick tick);

#endif
