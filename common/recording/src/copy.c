/* Copies a replay's tick into a recorder, with all that is annotated. */
#include "frames.h"
#include "replay_state.h"

static void copy_whole_view(const tw_annotation_reader *from, const tw_roster_entry *entry,
                            uint32_t number, tw_annotations *out) {
    for (tw_frame_diff all = {.to = out->frame}; tw_frame_diff_next(&all);)
        if (tw_annotations_sees(from, entry, all.index))
            tw_annotate_view(out, number, &all.index, 1, true);
}

static void copy_view_changes(const tw_annotation_reader *from, const tw_roster_entry *entry,
                              uint32_t number, tw_annotations *out) {
    size_t rank = (size_t)(entry - from->entries);
    const uint64_t *toggles = (const uint64_t *)(const void *)from->toggles.data;
    for (size_t i = 0; i < tw_sparse_count(&from->toggled); i++) {
        if (!(toggles[i * from->viewers.width + rank / TW_MASK_BITS] >> rank % TW_MASK_BITS & 1))
            continue;
        const uint32_t *index = &tw_sparse_items(&from->toggled)[i].index;
        tw_annotate_view(out, number, index, 1, tw_annotations_sees(from, entry, *index));
    }
}

static void copy_player(const tw_replay *replay, tw_recorded_player player, tw_annotations *out) {
    const tw_annotation_reader *from = &replay->chunk.annotations;
    const tw_roster_entry *entry = tw_annotations_find(from, player.id, out->tick);
    if (!entry || (replay->player && player.id != replay->player)) return;

    player.is_recorder |= replay->player != 0;
    tw_roster_entry *copy = tw_annotate_player(out, &player, entry->first == out->tick);
    if (!copy) return;
    copy->round_trip_ms = player.round_trip_ms;
    if (!tw_entry_is_served(copy)) return;

    uint32_t number = (uint32_t)(copy - out->entries);
    (copy->first == out->tick ? copy_whole_view : copy_view_changes)(from, entry, number, out);
}

static void annotate(void *user, tw_annotations *out) {
    const tw_replay *replay = user;
    for (uint32_t i = 0; i < replay->current.player_count; i++)
        copy_player(replay, replay->current.players[i], out);

    const tw_entity_notes *notes = replay->mirror.notes;
    for (size_t i = 0; i < tw_sparse_count(&notes->stale); i++)
        tw_annotate_stale(out, tw_sparse_items(&notes->stale)[i].index,
                          tw_sparse_items(&notes->stale)[i].value);
    for (size_t i = 0; i < tw_sparse_count(&notes->left_view); i++)
        tw_annotate_left_view(out, tw_sparse_items(&notes->left_view)[i].index);
}

tw_result tw_recorder_copy(tw_recorder *recorder, const tw_replay *replay, tw_error *err) {
    const tw_replay_tick *tick = tw_replay_current(replay);
    if (!tick || replay->failure != TW_OK)
        return tw_fail(err, TW_ERR_ARGUMENT, "the replay is at no tick to copy");

    /* Views are changes from the tick before, and start afresh with each of the replay's chunks. */
    uint64_t *last_copied = tw_recorder_copy_mark(recorder);
    bool follows =
        *last_copied + 1 == replay->decoded_count && tick->tick > replay->decoded_from.ticks.first;
    bool has_views = !replay->player && tick->player_count > 0 && !tick->players[0].is_recorder;
    if (has_views && !follows) tw_recorder_flush(recorder);
    *last_copied = replay->decoded_count;

    tw_result result = TW_OK;
    for (uint32_t i = 0; i < tick->event_count && result == TW_OK; i++)
        result = tw_recorder_add_event_for(recorder, &tick->events[i], replay->events.recipients[i],
                                           err);
    if (result != TW_OK) return result;
    return tw_recorder_write_annotated(recorder, replay->mirror.world, NULL, tick->complete,
                                       (tw_annotator){annotate, (void *)replay}, err);
}
