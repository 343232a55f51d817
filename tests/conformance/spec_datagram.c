/* wire-format.md. */
#include "spec.h"

enum { SEQUENCES = 1 << 14 };

/* Room for one more item, in an array whose capacity is always a power of two. */
static void *grown(void *items, size_t count, size_t size) {
    if (count & (count - 1)) return items;
    void *larger = realloc(items, (count ? 2 * count : 1) * size);
    assert_non_null(larger);
    return larger;
}

void spec_receive_codebook(spec_receiver *self, const uint8_t *bytes, size_t size) {
    spec_read_codebook(&self->codebooks[++self->codebooks_received % 2], self->layout, bytes, size);
}

static const spec_datagram *accepted(const spec_receiver *self, uint64_t tick, uint32_t number) {
    for (size_t i = self->accepted_count; i > 0; i--) {
        const spec_datagram *datagram = &self->accepted[i - 1];
        if (datagram->tick == tick && datagram->number == number) return datagram;
    }
    return NULL;
}

static bool has_all(const spec_receiver *self, uint64_t tick, bool partial_too) {
    for (uint32_t number = 0;; number++) {
        const spec_datagram *datagram = accepted(self, tick, number);
        if (!datagram || (datagram->partial && !partial_too)) return false;
        if (datagram->last) return true;
    }
}

bool spec_is_complete(const spec_receiver *self, uint64_t tick) {
    return tick == self->newest && has_all(self, tick, false);
}

static bool is_too_old(const spec_receiver *self, uint64_t tick) {
    return self->accepted_count && tick + self->window < self->newest;
}

static bool is_gone(const spec_receiver *self, uint64_t tick) {
    return is_too_old(self, tick) || tick < self->first_since_break;
}

static uint32_t sequence_of(const spec_receiver *self, uint64_t tick) {
    return (uint32_t)((self->newest_sequence + (tick - self->newest)) % SEQUENCES);
}

static uint64_t wide(spec_bits *in) {
    return spec_u(in, (uint32_t)spec_u(in, 6) + 1);
}

static spec_version *newest_version(const spec_receiver *self, uint32_t index, uint64_t until) {
    spec_version *found = NULL;
    for (size_t i = 0; i < self->version_count; i++) {
        spec_version *version = &self->versions[i];
        if (version->index != index || version->tick > until) continue;
        if (!found || version->tick > found->tick) found = version;
    }
    return found;
}

const spec_row *spec_version_at(const spec_receiver *self, uint32_t index, uint64_t tick) {
    const spec_version *found = newest_version(self, index, tick);
    return found && found->row.generation ? &found->row : NULL;
}

/* It counts once `version_count` does. */
static spec_version *next_version(spec_receiver *self, uint32_t index, uint64_t tick) {
    self->versions = grown(self->versions, self->version_count, sizeof *self->versions);
    spec_version *version = &self->versions[self->version_count];
    *version = (spec_version){.index = index, .tick = tick};
    return version;
}

static void read_spawn(spec_reader *reader, bool owned, spec_row *row) {
    row->owned = owned;
    row->team = owned && reader->layout->has_team_only && spec_u(&reader->in, 1);
    reader->coverage->team += row->team;
    spec_read_delta(reader, NULL, 0, row);
}

static void read_update(spec_reader *reader, const spec_row *baseline, uint32_t age,
                        spec_row *row) {
    row->owned = baseline->owned;
    row->team = baseline->team;
    spec_read_delta(reader, baseline, age, row);
}

/* False when the baseline is missing. */
static bool read_exact(const spec_receiver *self, spec_reader *reader, spec_version *version) {
    reader->coverage->exact++;
    version->key = spec_u(&reader->in, 1);
    if (spec_u(&reader->in, 1)) {
        read_spawn(reader, spec_u(&reader->in, 1), &version->row);
        return true;
    }

    uint64_t age = wide(&reader->in), tick = version->tick - age;
    assert_true(age <= version->tick);
    const spec_version *baseline = newest_version(self, version->index, tick);
    if (!baseline || baseline->tick != tick || !baseline->row.generation ||
        (!baseline->key && is_too_old(self, tick)))
        return false;
    read_update(reader, &baseline->row, (uint32_t)age, &version->row);
    return true;
}

/* False when it is passed over. */
static bool read_exact_entry(const spec_receiver *self, spec_reader *reader,
                             spec_version *version) {
    if (!spec_u(&reader->in, 1)) {
        assert_true(read_exact(self, reader, version));
        return true;
    }

    size_t end = spec_gamma(&reader->in);
    end += reader->in.at;
    bool read = read_exact(self, reader, version);
    assert_true(read ? reader->in.at == end : reader->in.at <= end);
    reader->in.at = end;
    reader->coverage->optional += read;
    reader->coverage->skipped += !read;
    return read;
}

/* The index that follows `skip` others, from `next` on, of those that are held at a tick. */
static uint32_t skip_held(const spec_receiver *self, uint32_t next, uint32_t skip, uint64_t tick) {
    for (;; next++) {
        uint32_t nearest = UINT32_MAX;
        for (size_t i = 0; i < self->version_count; i++) {
            uint32_t index = self->versions[i].index;
            if (index >= next && index < nearest) nearest = index;
        }
        assert_int_not_equal(nearest, UINT32_MAX);
        next = nearest;
        if (spec_version_at(self, next, tick) && skip-- == 0) return next;
    }
}

static const spec_row *last_row(const spec_receiver *self, uint32_t index, uint64_t tick) {
    const spec_version *version = newest_version(self, index, tick);
    while (version && !version->row.generation)
        version = newest_version(self, index, version->tick - 1);
    assert_non_null(version);
    return &version->row;
}

/* Appends the entries as versions. False when the datagram is to be dropped. */
static bool read_entries(spec_receiver *self, spec_reader *reader, spec_datagram *datagram,
                         uint32_t next, uint32_t usual_age, bool relative) {
    uint64_t tick = datagram->tick;
    if (relative && is_too_old(self, tick - usual_age)) return false;
    size_t previous_spawn = SIZE_MAX;
    for (uint32_t skip; reader->in.at < reader->in.end; next++) {
        spec_operation operation = spec_read_entry_header(reader, &skip);
        assert_true(relative || operation <= LEAVE);
        bool held = relative &&
                    (operation == UPDATE || operation == DESTROY_HELD || operation == LEAVE_HELD);
        next = held ? skip_held(self, next, skip, tick - usual_age) : next + skip;
        spec_version *version = next_version(self, next, tick);

        uint32_t age = operation == UPDATE_FROM ? spec_gamma(&reader->in) : usual_age;
        if (age == 0 && !read_exact_entry(self, reader, version)) {
            datagram->doubted |= !datagram->partial;
            continue;
        }
        if (age > 0 && (operation == UPDATE || operation == UPDATE_FROM)) {
            assert_true(age <= self->window && age <= tick);
            if (is_too_old(self, tick - age)) return false;

            const spec_row *baseline = spec_version_at(self, next, tick - age);
            assert_non_null(baseline);
            read_update(reader, baseline, age, &version->row);
        } else if (operation == SPAWN || operation == SPAWN_OWNED) {
            read_spawn(reader, operation == SPAWN_OWNED, &version->row);
        } else if (operation >= RESPAWN) {
            assert_true(operation == RESPAWN || previous_spawn != SIZE_MAX);
            const spec_row *last = operation == SPAWN_LIKE ? &self->versions[previous_spawn].row
                                                           : last_row(self, next, tick - usual_age);
            const spec_row *base =
                operation == RESPAWN ? last : &self->versions[previous_spawn].row;
            spec_read_based_spawn(reader, base, last->generation, &version->row);
        }
        if (operation == SPAWN || operation >= RESPAWN) previous_spawn = self->version_count;
        self->version_count++;
    }
    return true;
}

static spec_transfer *transfer_of(spec_receiver *self, uint32_t index) {
    for (size_t i = 0; i < self->transfer_count; i++)
        if (self->transfers[i].index == index) return &self->transfers[i];
    self->transfers = grown(self->transfers, self->transfer_count, sizeof *self->transfers);
    self->transfers[self->transfer_count] = (spec_transfer){.index = index};
    return &self->transfers[self->transfer_count++];
}

static void read_fragment(spec_receiver *self, spec_bits *in, uint32_t index, uint64_t tick) {
    tick -= wide(in);
    uint32_t size = spec_gamma(in), at = spec_gamma(in);
    const spec_version *held = newest_version(self, index, UINT64_MAX);
    spec_version *same = newest_version(self, index, tick);
    if (same && same->tick == tick) same->key = true;
    spec_transfer *transfer = transfer_of(self, index);
    if ((held && held->tick >= tick) || transfer->tick > tick) return;
    if (transfer->tick < tick)
        *transfer = (spec_transfer){.index = index, .size = size, .tick = tick};

    assert_true(size == transfer->size && size <= sizeof transfer->bytes && in->at < in->end);
    for (; in->at < in->end; at++) {
        assert_true(at < size);
        transfer->bytes[at] = (uint8_t)spec_u(in, 8);
        transfer->arrived_count += !transfer->arrived[at];
        transfer->arrived[at] = true;
    }
    if (transfer->arrived_count < size) return;

    spec_reader reader = {
        {transfer->bytes, 0, size * 8}, self->layout, &(spec_codebook){0}, self->coverage, tick};
    spec_version *version = next_version(self, index, tick);
    assert_true(read_exact(self, &reader, version) && version->key);
    assert_true(reader.in.end - reader.in.at < 8);
    self->version_count++;
    self->coverage->transfers++;
}

static bool is_doubted(const spec_receiver *self, uint64_t tick) {
    for (size_t i = 0; i < self->accepted_count; i++)
        if (self->accepted[i].tick == tick && self->accepted[i].doubted) return true;
    return false;
}

typedef struct header {
    uint32_t sequence, codebook_slot, assumed, first_index, lap, usual_age;
    bool is_short, has_full_tick, fragment, relative;
} header;

static header read_short_header(spec_bits *in, spec_datagram *datagram) {
    header h = {.is_short = true, .relative = true, .codebook_slot = (uint32_t)spec_u(in, 1)};
    uint32_t baseline = 4 * spec_gamma(in);
    baseline += (uint32_t)spec_u(in, 2);
    h.usual_age = baseline + 1;
    h.sequence = (uint32_t)spec_u(in, spec_length(baseline));
    datagram->last = true;
    return h;
}

static header read_long_header(spec_bits *in, spec_datagram *datagram) {
    header h = {.sequence = (uint32_t)spec_u(in, 14)};
    h.codebook_slot = (uint32_t)spec_u(in, 1);
    datagram->last = spec_u(in, 1);
    bool details = spec_u(in, 1);
    datagram->partial = details && spec_u(in, 1);
    h.has_full_tick = details && spec_u(in, 1);
    bool extended = details && spec_u(in, 1);
    bool to_end = extended ? spec_u(in, 1) : datagram->last;
    h.fragment = extended && spec_u(in, 1);
    h.assumed = extended ? spec_gamma(in) : 0;
    datagram->number = details ? spec_gamma(in) : 0;
    h.first_index = datagram->number ? spec_gamma(in) : 0;
    assert_true(h.fragment ? datagram->number && datagram->partial && !to_end
                           : to_end || !datagram->last);

    if (h.has_full_tick) {
        h.lap = (uint32_t)spec_u(in, 10);
        assert_int_equal(spec_gamma(in), 0);
        datagram->tick = wide(in);
    }
    h.relative = spec_u(in, 1);
    h.usual_age = spec_gamma(in) + 1;
    return h;
}

/* False when the datagram is to be dropped. */
static bool find_tick(const spec_receiver *self, header *h, spec_datagram *datagram) {
    if (h->has_full_tick) return true;
    if (!h->is_short) {
        uint32_t ahead = (h->sequence - self->newest_sequence) % SEQUENCES;
        datagram->tick = self->newest + ahead - (ahead < 128 ? 0 : SEQUENCES);
        return self->accepted_count && (ahead < 128 || SEQUENCES - ahead <= self->newest);
    }

    const spec_datagram *before = NULL;
    for (size_t i = 0; i < self->accepted_count; i++) {
        const spec_datagram *each = &self->accepted[i];
        if (each->counter < datagram->counter && (!before || each->tick > before->tick))
            before = each;
    }
    if (!before || is_gone(self, before->tick)) return false;

    uint32_t low = h->sequence;
    datagram->tick = before->tick;
    do h->sequence = sequence_of(self, ++datagram->tick);
    while (h->sequence % (1u << spec_length(h->usual_age - 1)) != low);
    self->coverage->late_shorts += datagram->tick < self->newest;
    return true;
}

/* Of a repeated tick, the first version of an index stays. */
static void merge_versions(spec_receiver *self, size_t first) {
    for (const spec_version *each = self->versions + first;
         each < self->versions + self->version_count; each++)
        newest_version(self, each->index, each->tick)->key |= each->key;
}

bool spec_receive(spec_receiver *self, const uint8_t *bytes, size_t size, uint64_t counter) {
    assert_int_not_equal(bytes[size - 1], 0);
    size_t stop_bit = (size - 1) * 8 + spec_length(bytes[size - 1]) - 1;
    spec_reader reader = {{bytes, 0, stop_bit}, self->layout, .coverage = self->coverage};
    spec_bits *in = &reader.in;

    spec_datagram datagram = {.counter = counter};
    header h = spec_u(in, 1) ? read_short_header(in, &datagram) : read_long_header(in, &datagram);
    reader.codebook = &self->codebooks[h.codebook_slot];
    if (!find_tick(self, &h, &datagram) || is_gone(self, datagram.tick)) return false;

    bool breaks = self->accepted_count && h.sequence != sequence_of(self, datagram.tick);
    bool repeats = breaks && datagram.tick == self->newest &&
                   (h.sequence - self->newest_sequence) % SEQUENCES < SEQUENCES / 2;
    if (breaks ? datagram.tick <= self->newest && !repeats
               : accepted(self, datagram.tick, datagram.number) != NULL)
        return false;

    uint64_t assumed_tick = datagram.tick - h.assumed;
    datagram.doubted =
        h.assumed && (breaks || is_gone(self, assumed_tick) || !has_all(self, assumed_tick, true) ||
                      is_doubted(self, assumed_tick));
    size_t versions_before = self->version_count;
    reader.tick = datagram.tick;
    if (h.fragment) {
        read_fragment(self, in, h.first_index, datagram.tick);
    } else if (!read_entries(self, &reader, &datagram, h.first_index, h.usual_age, h.relative)) {
        self->version_count = versions_before;
        return false;
    }
    if (self->version_count) merge_versions(self, versions_before);
    datagram.partial |= datagram.doubted;
    self->coverage->assumed += h.assumed && !datagram.doubted;
    self->coverage->repeats += repeats;

    if (breaks) {
        self->first_since_break = self->newest + !repeats;
        self->accepted_count = 0;
    }
    if (!self->accepted_count || datagram.tick > self->newest) {
        self->has_lap = h.has_full_tick;
        self->lap = h.lap;
        self->newest = datagram.tick;
        self->newest_sequence = h.sequence;
    }
    self->accepted = grown(self->accepted, self->accepted_count, sizeof *self->accepted);
    self->accepted[self->accepted_count++] = datagram;
    self->coverage->partial += datagram.partial;
    self->coverage->split += datagram.number > 0;
    return true;
}

void spec_check_ack(const spec_receiver *self, const uint8_t *bytes, size_t size) {
    spec_bits in = {bytes, 0, size * 8};
    assert_int_equal(spec_u(&in, 14), self->newest_sequence);
    assert_int_equal(spec_u(&in, 1), self->codebooks_received % 2);
    bool doubt = false;
    for (uint32_t age = 0; age <= self->window; age++) {
        assert_int_equal(spec_u(&in, 1), has_all(self, self->newest - age, true));
        doubt |= is_doubted(self, self->newest - age);
    }
    if (doubt || self->has_lap) {
        assert_int_equal(spec_u(&in, 2), 3);
        assert_int_equal(spec_u(&in, 1), doubt);
        assert_int_equal(spec_u(&in, 1), self->has_lap);
        if (self->has_lap) assert_int_equal(spec_u(&in, 10), self->lap);
    }
    self->coverage->doubts += doubt;

    while (in.at < in.end && spec_u(&in, 1)) {
        assert_int_equal(spec_u(&in, 1), 0);
        uint64_t tick = self->newest - spec_u(&in, 6);
        uint32_t first = spec_gamma(&in), more = spec_gamma(&in);
        for (uint32_t i = 0; i <= more; i++) assert_non_null(accepted(self, tick, first + i));
        self->coverage->ack_runs++;
    }
    assert_true(in.end - in.at < 8);
    assert_int_equal(spec_u(&in, (uint32_t)(in.end - in.at)), 0);
}

void spec_free(spec_receiver *self) {
    free(self->codebooks[0].tables);
    free(self->codebooks[1].tables);
    free(self->versions);
    free(self->accepted);
    free(self->transfers);
}
