/* Records that are encoded once and copied to many clients.
 *
 * A public update depends only on the entity, the baseline and the code set. When the senders that
 * can use one baseline are about to write more updates than there are entities that move, it is
 * cheaper to encode them all ahead, in the order of memory. Otherwise each sender encodes its own,
 * so the cost of a client never follows the size of the world. */
#include "sender_state.h"

#include "rows.h"

#include "proto/jobs.h"
#include "proto/memory.h"

enum { PAGES_IN_A_JOB = 16 };

void tw_sharing_free(tw_sharing *sharing, const tw_allocator *allocator) {
    tw_free(allocator, sharing->pages, sharing->page_capacity, sizeof *sharing->pages);
    tw_free(allocator, sharing->records, sharing->record_capacity, sizeof *sharing->records);
}

const tw_shared_table *tw_sharing_find(const tw_sharing *sharing, const tw_code_set *set,
                                       uint32_t age) {
    for (uint32_t i = 0; i < sharing->table_count; i++)
        if (sharing->tables[i].set == set && sharing->tables[i].age == age)
            return &sharing->tables[i];
    return NULL;
}

/* Plans the tables of one code set, each for the senders whose best baseline is within its slack.
 */
static void plan_tables(tw_replicator *replicator, const tw_code_set *set) {
    uint64_t updates[TW_AGES] = {0};
    uint32_t senders[TW_AGES] = {0};
    for (uint32_t i = 0; i < replicator->sender_count; i++) {
        const tw_sender *sender = replicator->senders[i];
        bool expected = replicator->tick - sender->tick == sender->interval;
        if (sender->codes.current != set || !expected) continue;
        uint32_t age = tw_sender_baseline_age(sender, sender->log.newest_whole);
        updates[age] += sender->updates;
        senders[age]++;
    }

    tw_sharing *sharing = &replicator->sharing;
    for (uint32_t age = replicator->desc.window; age > 0; age--) {
        if (!senders[age] || sharing->table_count == TW_MAX_SHARED_TABLES) continue;
        uint32_t youngest = age > TW_SHARING_SLACK ? age - TW_SHARING_SLACK : 1;
        uint64_t demand = 0;
        for (uint32_t near = youngest; near <= age; near++) demand += updates[near];

        /* An older baseline costs bytes, so a small saving of time is not worth it. */
        if (demand < 2 * (uint64_t)replicator->changes.moved + TW_MIN_SHARED_UPDATES) continue;
        sharing->tables[sharing->table_count++] = (tw_shared_table){.set = set, .age = age};
        age = youngest;
    }
}

/* Numbers the pages that changed since the oldest shared baseline, and makes room for them. */
static bool lay_out_tables(tw_replicator *replicator) {
    tw_sharing *sharing = &replicator->sharing;
    const tw_allocator *allocator = &replicator->desc.allocator;
    uint64_t oldest = replicator->serial;
    for (uint32_t i = 0; i < sharing->table_count; i++)
        oldest = TW_MIN(oldest, replicator->past[sharing->tables[i].age].serial);

    const tw_changes *changes = &replicator->changes;
    if (!tw_reserve(allocator, &sharing->pages, &sharing->page_capacity, changes->page_capacity,
                    sizeof *sharing->pages))
        return false;
    sharing->page_count = 0;
    for (uint32_t number = 0; number < changes->page_capacity; number++) {
        tw_change_page *page = changes->pages[number];
        if (!page) continue;
        page->shared_page = page->changed > oldest ? sharing->page_count : TW_NOT_SHARED;
        if (page->changed > oldest) sharing->pages[sharing->page_count++] = number;
    }

    /* One more record is the slack that tw_put_stream reads into. */
    size_t table_size = (size_t)sharing->page_count * TW_FANOUT;
    if (!tw_reserve(allocator, &sharing->records, &sharing->record_capacity,
                    table_size * sharing->table_count + 1, sizeof *sharing->records))
        return false;
    for (uint32_t i = 0; i < sharing->table_count; i++)
        sharing->tables[i].records = sharing->records + i * table_size;
    return true;
}

static tw_shared_record encode(const tw_codes *codes, const tw_record *record) {
    tw_shared_record shared = {0};
    uint8_t data[sizeof shared.data + TW_BITS_SLACK] = {0};
    tw_bit_writer writer = {.data = data, .capacity = sizeof shared.data};
    tw_record_write(&writer, codes, record);

    size_t bits = writer.at;
    if (tw_bits_finish(&writer) > sizeof shared.data) return shared;
    memcpy(shared.data, data, sizeof shared.data);
    shared.bits = (uint8_t)bits;
    return shared;
}

static void encode_page(const tw_replicator *replicator, const tw_shared_table *table,
                        uint32_t shared_page) {
    uint32_t number = replicator->sharing.pages[shared_page];
    const tw_change_page *page = replicator->changes.pages[number];
    const tw_past_frame *baseline = &replicator->past[table->age];
    const tw_leaf *rows = tw_frame_leaf(replicator->past[0].frame, number * TW_FANOUT);
    const tw_leaf *bases = tw_frame_leaf(baseline->frame, number * TW_FANOUT);
    for (uint32_t i = 0; i < TW_FANOUT; i++) tw_prefetch(tw_leaf_row(bases, i));

    tw_shared_record *records = table->records + (size_t)shared_page * TW_FANOUT;
    for (uint32_t i = 0; i < TW_FANOUT; i++) {
        tw_record record = {
            .row = tw_leaf_row(rows, i), .base = tw_leaf_row(bases, i), .age = table->age};
        bool wanted = tw_changed_within(page->entities[i].changed, replicator->serial,
                                        replicator->serial - baseline->serial) &&
                      record.row && record.base &&
                      record.row[TW_ROW_GENERATION] == record.base[TW_ROW_GENERATION];
        records[i] = wanted ? encode(table->set->codes, &record) : (tw_shared_record){0};
    }
}

static void encode_pages(void *context, uint32_t job) {
    const tw_replicator *replicator = context;
    const tw_sharing *sharing = &replicator->sharing;
    uint32_t end = TW_MIN((job + 1) * PAGES_IN_A_JOB, sharing->page_count);
    for (uint32_t page = job * PAGES_IN_A_JOB; page < end; page++)
        for (uint32_t i = 0; i < sharing->table_count; i++)
            encode_page(replicator, &sharing->tables[i], page);
}

void tw_share_records(tw_replicator *replicator) {
    tw_sharing *sharing = &replicator->sharing;
    sharing->table_count = 0;
    plan_tables(replicator, replicator->newest_set);

    /* While a new set is on its way, most senders still use one and the same older set. */
    for (uint32_t i = 0; i < replicator->sender_count; i++) {
        const tw_code_set *set = replicator->senders[i]->codes.current;
        if (set == replicator->newest_set || set->users < replicator->sender_count / 8) continue;
        plan_tables(replicator, set);
        break;
    }

    if (sharing->table_count && !lay_out_tables(replicator)) sharing->table_count = 0;
    if (sharing->table_count)
        tw_jobs_run(&replicator->desc.jobs, encode_pages, replicator,
                    (sharing->page_count + PAGES_IN_A_JOB - 1) / PAGES_IN_A_JOB);
}
