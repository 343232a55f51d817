/* The delta cache: deltas that are encoded once and copied to many clients.
 *
 * A public update depends only on the entity, the baseline and the codebook. When the senders that
 * can use one baseline are about to write more updates than there are entities that move, it is
 * cheaper to encode them all ahead, in the order of memory. Otherwise each sender encodes its own,
 * so the cost of a client never follows the size of the world. */
#include "sender_state.h"

#include "rows.h"

#include "base/jobs.h"
#include "base/memory.h"

enum {
    PAGES_IN_A_JOB = 16,
    MAX_CACHED_RAW_BITS = 8 * 1500 /* a larger entity has baselines of its own (large.h) */
};

void tw_delta_cache_free(tw_delta_cache *cache, const tw_allocator *allocator) {
    tw_free(allocator, cache->pages, cache->page_capacity, sizeof *cache->pages);
    tw_free(allocator, cache->places, cache->places_capacity, sizeof *cache->places);
    tw_free(allocator, cache->words, cache->word_capacity, sizeof *cache->words);
}

const tw_delta_table *tw_delta_cache_find(const tw_delta_cache *cache,
                                          const tw_shared_codebook *book, uint32_t age) {
    for (uint32_t i = 0; i < cache->table_count; i++)
        if (cache->tables[i].book == book && cache->tables[i].age == age) return &cache->tables[i];
    return NULL;
}

/* Plans the tables of one codebook, each for the senders whose best baseline is within its slack.
 */
static void plan_tables(tw_replicator *replicator, const tw_shared_codebook *book) {
    uint64_t updates[TW_AGES] = {0};
    uint32_t senders[TW_AGES] = {0};
    for (uint32_t i = 0; i < replicator->sender_count; i++) {
        const tw_sender *sender = replicator->senders[i];
        bool expected = replicator->tick - sender->tick == sender->interval;
        if (sender->codebook.current != book || !expected) continue;
        uint32_t age = tw_baseline_age(replicator, sender->sent.fully_acked);
        updates[age] += sender->updates;
        senders[age]++;
    }

    tw_delta_cache *cache = &replicator->cache;
    for (uint32_t age = replicator->desc.window; age > 0; age--) {
        if (!senders[age] || cache->table_count == TW_MAX_DELTA_TABLES) continue;
        uint32_t youngest = age > TW_CACHE_SLACK ? age - TW_CACHE_SLACK : 1;
        uint64_t demand = 0;
        for (uint32_t near = youngest; near <= age; near++) demand += updates[near];

        /* An older baseline costs bytes, so a small saving of time is not worth it. */
        if (demand < 2 * (uint64_t)replicator->changes.moved + replicator->desc.cache_threshold)
            continue;
        cache->tables[cache->table_count++] = (tw_delta_table){.book = book, .age = age};
        age = youngest;
    }
}

static uint32_t rank_changed(const tw_change_page *page, uint64_t then, uint64_t now,
                             tw_page_places *places) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < TW_FANOUT; i++) {
        uint32_t changed = tw_stamped_after(page->stamps[i].changed, then, now);
        count += changed;
        places->ranks[i] = (uint8_t)(count * changed);
    }
    return count;
}

/* Numbers the pages that changed since the oldest shared baseline, and makes room for them. */
static bool lay_out_tables(tw_replicator *replicator) {
    tw_delta_cache *cache = &replicator->cache;
    const tw_allocator *allocator = &replicator->desc.allocator;
    uint64_t oldest = replicator->serial;
    for (uint32_t i = 0; i < cache->table_count; i++)
        oldest = TW_MIN(oldest, replicator->past[cache->tables[i].age].serial);

    const tw_changes *changes = &replicator->changes;
    if (!tw_reserve(allocator, &cache->pages, &cache->page_capacity, changes->page_capacity,
                    sizeof *cache->pages) ||
        !tw_reserve(allocator, &cache->places, &cache->places_capacity, changes->page_capacity + 1,
                    sizeof *cache->places))
        return false;
    cache->page_count = 0;
    cache->last_places = changes->page_capacity;
    size_t table_size = 1;
    for (uint32_t number = 0; number <= cache->last_places; number++) {
        const tw_change_page *page = tw_changes_page(changes, number * TW_FANOUT);
        tw_page_places *places = &cache->places[number];
        if (page && page->changed > oldest) {
            cache->pages[cache->page_count++] = number;
            places->first = (uint32_t)table_size;
            table_size += 1 + rank_changed(page, oldest, replicator->serial, places);
        } else if (places->first) {
            *places = (tw_page_places){0};
        }
    }

    if (!tw_reserve_ahead(allocator, &cache->words, &cache->word_capacity,
                          2 * table_size * cache->table_count, sizeof *cache->words))
        return false;
    for (uint32_t i = 0; i < cache->table_count; i++) {
        cache->tables[i].heads = cache->words + 2 * table_size * i;
        cache->tables[i].tails = cache->tables[i].heads + table_size;
        cache->tables[i].heads[0] = 0;
    }
    return true;
}

static uint64_t load_run(const uint8_t *data, size_t bits) {
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return tw_low_bits(tw_little_endian(word), (uint32_t)TW_MIN(bits, TW_BITS_AT_ONCE));
}

tw_bit_run tw_finish_run(tw_bit_writer *writer, uint64_t *tail) {
    size_t bits = writer->at;
    if (bits > writer->capacity * 8) return 0;
    if (bits > TW_BITS_AT_ONCE)
        *tail = load_run(writer->data + TW_RUN_BYTES, bits - TW_BITS_AT_ONCE);
    return load_run(writer->data, bits) << TW_RUN_COUNT_BITS | bits;
}

tw_bit_run tw_encode_run(const tw_codebook *codebook, const tw_delta *delta, uint64_t *tail) {
    uint8_t data[2 * TW_RUN_BYTES + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = data, .capacity = 2 * TW_RUN_BYTES};
    tw_delta_write(&writer, codebook, delta);
    return tw_finish_run(&writer, tail);
}

/* One page of one table. */
typedef struct page_task {
    const tw_delta_table *table;
    const tw_page_places *places;
    const tw_leaf *rows, *bases;
    uint64_t wanted;
} page_task;

/* Fills in all heads but those that are to be encoded, and starts their rows on their way. */
static page_task begin_page(const tw_replicator *replicator, const tw_delta_table *table,
                            uint32_t number) {
    const tw_change_page *page = replicator->changes.pages[number];
    const tw_past_frame *baseline = &replicator->past[table->age];
    page_task task = {.table = table,
                      .places = &replicator->cache.places[number],
                      .rows = tw_frame_leaf(replicator->past[0].frame, number * TW_FANOUT),
                      .bases = tw_frame_leaf(baseline->frame, number * TW_FANOUT)};
    tw_bit_run *heads = table->heads + task.places->first;

    const uint64_t then = baseline->serial, now = replicator->serial;
    uint64_t plain = 0;
    for (uint32_t i = TW_FANOUT; i-- > 0;) {
        bool changed = tw_stamped_after(page->stamps[i].changed, then, now);
        bool reshaped = tw_stamped_after(page->stamps[i].reshaped, then, now);
        heads[task.places->ranks[i]] = changed ? TW_NOT_CACHED : 0;
        plain = plain * 2 + (changed > reshaped);
    }
    heads[0] = 0;

    while (plain) {
        uint32_t i = tw_pop_bit(&plain);
        if (!tw_leaf_row(task.rows, i) || (replicator->max_raw_bits > MAX_CACHED_RAW_BITS &&
                                           page->raw_bits[i] > MAX_CACHED_RAW_BITS))
            continue;
        task.wanted |= UINT64_C(1) << i;
        tw_prefetch_row(task.bases->rows[i]);
        if (table == replicator->cache.tables) tw_prefetch_row(task.rows->rows[i]);
    }
    return task;
}

static void finish_page(const tw_replicator *replicator, page_task task) {
    const tw_delta_table *table = task.table;
    while (task.wanted) {
        uint32_t i = tw_pop_bit(&task.wanted), place = task.places->first + task.places->ranks[i];
        tw_delta delta = {.row = task.rows->rows[i],
                          .base = task.bases->rows[i],
                          .age = table->age,
                          .tick = (uint32_t)replicator->tick};
        tw_bit_run head = tw_encode_run(table->book->codebook, &delta, &table->tails[place]);
        if (head) table->heads[place] = head;
    }
}

/* Each page's rows arrive while the one before is encoded. */
static void encode_pages(void *context, uint32_t job) {
    const tw_replicator *replicator = context;
    const tw_delta_cache *cache = &replicator->cache;
    uint32_t end = TW_MIN((job + 1) * PAGES_IN_A_JOB, cache->page_count);
    page_task last = {0};
    for (uint32_t page = job * PAGES_IN_A_JOB; page < end; page++) {
        for (uint32_t i = 0; i < cache->table_count; i++) {
            page_task next = begin_page(replicator, &cache->tables[i], cache->pages[page]);
            finish_page(replicator, last);
            last = next;
        }
    }
    finish_page(replicator, last);
}

void tw_delta_cache_fill(tw_replicator *replicator) {
    tw_delta_cache *cache = &replicator->cache;
    cache->table_count = 0;
    plan_tables(replicator, replicator->newest_codebook);

    /* While a new codebook is on its way, most senders still use one and the same older codebook.
     */
    for (uint32_t i = 0; i < replicator->sender_count; i++) {
        const tw_shared_codebook *book = replicator->senders[i]->codebook.current;
        if (book == replicator->newest_codebook || book->users < replicator->sender_count / 8)
            continue;
        plan_tables(replicator, book);
        break;
    }

    if (cache->table_count && !lay_out_tables(replicator)) cache->table_count = 0;
    if (cache->table_count)
        tw_jobs_run(&replicator->desc.jobs, encode_pages, replicator,
                    (cache->page_count + PAGES_IN_A_JOB - 1) / PAGES_IN_A_JOB);
}
