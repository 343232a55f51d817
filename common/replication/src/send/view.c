/* Merging a new view into a sender's entries. */
#include "sender_state.h"

#include "proto/memory.h"

enum { VIEW_FLAGS = TW_VIEW_OWNED | TW_VIEW_PREDICTED };

uint32_t tw_sender_seek(const tw_sender *sender, uint32_t index) {
    uint32_t from = 0;
    uint32_t end = sender->entry_count;
    while (from < end) {
        uint32_t middle = from + (end - from) / 2;
        if (sender->entries[middle].index < index)
            from = middle + 1;
        else
            end = middle;
    }
    return from;
}

bool tw_sender_sees(const tw_sender *sender, tw_entity entity) {
    uint32_t at = tw_sender_seek(sender, tw_entity_index(entity));
    if (at == sender->entry_count) return false;
    const tw_entry *entry = &sender->entries[at];
    return entry->flags & TW_ENTRY_IN_VIEW &&
           tw_entity_make(entry->index, entry->generation) == entity;
}

static void show(tw_entry *entry, const tw_view_entry *seen) {
    uint32_t generation = tw_entity_generation(seen->entity);
    uint32_t flags = (entry->flags & ~(uint32_t)VIEW_FLAGS) | (seen->flags & VIEW_FLAGS);
    if ((entry->flags ^ flags) & TW_VIEW_OWNED) flags |= TW_ENTRY_RENEWED;
    if (entry->generation != generation) flags |= TW_ENTRY_RENEWED | TW_ENTRY_REPLACED;

    entry->generation = generation;
    entry->flags = (uint16_t)(flags | TW_ENTRY_IN_VIEW);
    entry->priority = TW_MAX(seen->priority, 1);
}

/* Returns whether the entry is still needed, for the client to be told. */
static bool hide(tw_entry *entry, const tw_send_log *log) {
    entry->flags &= (uint16_t) ~(TW_ENTRY_IN_VIEW | TW_VIEW_PREDICTED);
    if (!(entry->flags & TW_ENTRY_SENT)) return false;
    return entry->flags & TW_ENTRY_PRESENT || tw_entry_confirmed(entry, log) < entry->changed;
}

/* Updates the entries that there are, drops the finished, and counts the view's new indices. */
static uint32_t update_entries(tw_sender *sender, const tw_view_entry *view, uint32_t count) {
    uint32_t kept = 0;
    uint32_t matched = 0;
    uint32_t at = 0;
    for (uint32_t i = 0; i < sender->entry_count; i++) {
        tw_entry *entry = &sender->entries[i];
        while (at < count && tw_entity_index(view[at].entity) < entry->index) at++;
        if (at < count && tw_entity_index(view[at].entity) == entry->index) {
            show(entry, &view[at++]);
            matched++;
        } else if (!hide(entry, &sender->log)) {
            continue;
        }
        if (kept != i) sender->entries[kept] = *entry;
        kept++;
    }
    sender->entry_count = kept;
    return count - matched;
}

/* Merges from the back, so that nothing moves twice. */
static void insert_entries(tw_sender *sender, const tw_view_entry *view, uint32_t count,
                           uint32_t fresh) {
    tw_entry *entries = sender->entries;
    uint32_t old = sender->entry_count;
    sender->entry_count += fresh;
    while (fresh) {
        uint32_t index = tw_entity_index(view[count - 1].entity);
        tw_entry *to = &entries[old + fresh - 1];
        if (old && entries[old - 1].index >= index) {
            *to = entries[--old];
            count -= to->index == index;
        } else {
            *to = (tw_entry){.index = index};
            show(to, &view[--count]);
            fresh--;
        }
    }
}

tw_result tw_sender_set_view(tw_sender *sender, const tw_view_entry *view, uint32_t count,
                             tw_error *err) {
    uint32_t fresh = update_entries(sender, view, count);
    if (!tw_reserve(&sender->replicator->desc.allocator, &sender->entries, &sender->entry_capacity,
                    (size_t)sender->entry_count + fresh, sizeof *sender->entries))
        return tw_no_memory(err);
    insert_entries(sender, view, count, fresh);
    return TW_OK;
}
