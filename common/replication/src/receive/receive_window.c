#include "receive_window.h"

#include "base/memory.h"

#include <assert.h>

static const tw_arrived_tick *find_tick(const tw_receive_window *window, tw_tick tick) {
    static const tw_arrived_tick nothing = {0};
    const tw_arrived_tick *arrived = &window->ticks[tick % TW_AGES];
    return arrived->tick == tick ? arrived : &nothing;
}

/* How many of a tick's datagrams come before this one. They mostly arrive in order. */
static uint32_t count_before(const tw_arrived_tick *arrived, uint32_t number) {
    uint32_t count = arrived->count;
    while (count && arrived->datagrams[count - 1].number >= number) count--;
    return count;
}

static bool resolve_tick(const tw_receive_window *window, tw_snapshot_header *header) {
    uint32_t ahead = (header->sequence - window->newest_sequence) & TW_SEQUENCE_MASK;
    uint32_t behind = (window->newest_sequence - header->sequence) & TW_SEQUENCE_MASK;
    header->tick = ahead < TW_MAX_SEQUENCE_GAP ? window->newest + ahead : window->newest - behind;
    return window->any && (ahead < TW_MAX_SEQUENCE_GAP || behind <= window->newest);
}

/* The newest tick that was sent before a short datagram is no older than its baseline, however late
 * the datagram is. If that tick is below the horizon, so is the baseline. */
static bool resolve_short(const tw_receive_window *window, tw_snapshot_header *header) {
    tw_tick oldest = TW_MAX(tw_receive_window_horizon(window), window->first_tick);
    for (uint32_t back = 0; window->any && back <= window->newest - oldest; back++) {
        const tw_arrived_tick *before = find_tick(window, window->newest - back);
        if (!before->count || before->counter >= header->counter) continue;
        uint32_t next = window->newest_sequence - back + 1;
        next += (uint32_t)tw_low_bits(header->sequence - next, tw_short_sequence_bits(header));
        header->sequence = next & TW_SEQUENCE_MASK;
        return true;
    }
    return false;
}

static bool is_in_sequence(const tw_receive_window *window, const tw_snapshot_header *header) {
    uint64_t expected = window->newest_sequence + (header->tick - window->newest);
    return !window->any || header->sequence == (expected & TW_SEQUENCE_MASK);
}

bool tw_receive_window_repeats(const tw_receive_window *window, const tw_snapshot_header *header) {
    uint32_t ahead = (header->sequence - window->newest_sequence) & TW_SEQUENCE_MASK;
    return window->any && header->tick == window->newest && ahead > 0 &&
           ahead <= TW_SEQUENCE_MASK / 2;
}

bool tw_receive_window_admit(const tw_receive_window *window, tw_snapshot_header *header) {
    if (header->is_short && !resolve_short(window, header)) return false;
    if (!header->has_full_tick && !resolve_tick(window, header)) return false;
    if (header->tick < TW_MAX(tw_receive_window_horizon(window), window->first_tick)) return false;
    if (!is_in_sequence(window, header))
        return header->tick > window->newest || tw_receive_window_repeats(window, header);

    const tw_arrived_tick *arrived = &window->ticks[header->tick % TW_AGES];
    if (arrived->tick != header->tick) return true;
    uint32_t at = count_before(arrived, header->number);
    return at == arrived->count || arrived->datagrams[at].number != header->number;
}

bool tw_receive_window_reserve(tw_receive_window *window, tw_pool *pool, tw_tick tick) {
    tw_arrived_tick *slot = &window->ticks[tick % TW_AGES];
    return tw_pool_reserve(pool, &slot->datagrams, &slot->capacity,
                           find_tick(window, tick)->count + 1, sizeof *slot->datagrams);
}

void tw_receive_window_add(tw_receive_window *window, const tw_snapshot_header *header,
                           uint32_t end_index, bool doubted) {
    bool repeats = tw_receive_window_repeats(window, header);
    if (!is_in_sequence(window, header)) window->first_tick = window->newest + !repeats;
    if (!window->any || header->tick > window->newest || repeats) {
        window->any = true;
        window->newest = header->tick;
        window->newest_sequence = header->sequence;
        window->has_lap = header->has_full_tick;
        window->lap = header->lap;
    }

    tw_arrived_tick *arrived = &window->ticks[header->tick % TW_AGES];
    if (arrived->tick != header->tick || repeats) arrived->count = 0;
    arrived->tick = header->tick;
    arrived->counter = header->counter;
    arrived->doubted = doubted || (arrived->count && arrived->doubted);

    uint32_t at = count_before(arrived, header->number);
    tw_arrived_datagram *datagram = &arrived->datagrams[at];
    assert(header->tick >= tw_receive_window_horizon(window) && arrived->count < arrived->capacity);
    assert(at == arrived->count || datagram->number > header->number); /* each is accepted once */
    memmove(datagram + 1, datagram, (arrived->count++ - at) * sizeof *datagram);
    *datagram = (tw_arrived_datagram){
        .number = header->number,
        .first_index = header->fragment ? TW_LOCAL_INDEX : header->first_index,
        .end_index = header->fragment || header->to_end ? TW_LOCAL_INDEX : end_index,
        .last = header->last,
        .partial = header->partial || doubted};
}

static bool has_all(const tw_arrived_tick *arrived) {
    if (!arrived->count) return false;
    const tw_arrived_datagram *final = &arrived->datagrams[arrived->count - 1];
    return final->last && final->number == arrived->count - 1;
}

bool tw_receive_window_bears_out(const tw_receive_window *window,
                                 const tw_snapshot_header *header) {
    if (!header->assumed_age) return true;
    if (header->assumed_age > header->tick || !is_in_sequence(window, header)) return false;
    tw_tick tick = header->tick - header->assumed_age;
    const tw_arrived_tick *assumed = find_tick(window, tick);
    return tick >= TW_MAX(tw_receive_window_horizon(window), window->first_tick) &&
           has_all(assumed) && !assumed->doubted;
}

bool tw_receive_window_complete(const tw_receive_window *window, tw_tick tick) {
    const tw_arrived_tick *arrived = find_tick(window, tick);
    bool complete = has_all(arrived);
    for (uint32_t i = 0; complete && i < arrived->count; i++)
        complete = !arrived->datagrams[i].partial;
    return complete;
}

bool tw_receive_window_cover(const tw_receive_window *window, tw_tick tick, uint32_t index) {
    const tw_arrived_tick *arrived = find_tick(window, tick);
    for (uint32_t i = 0; i < arrived->count; i++) {
        const tw_arrived_datagram *datagram = &arrived->datagrams[i];
        if (index < datagram->end_index)
            return index >= datagram->first_index && !datagram->partial;
    }
    return false;
}

/* The end of the range that has this index, in the tick's datagrams; 0 if that one is missing. */
static uint32_t end_of_range(const tw_arrived_tick *arrived, uint32_t index) {
    for (uint32_t i = 0; i < arrived->count; i++)
        if (index < arrived->datagrams[i].end_index)
            return index >= arrived->datagrams[i].first_index ? arrived->datagrams[i].end_index : 0;
    return 0;
}

bool tw_receive_window_reached(const tw_receive_window *window, tw_tick tick, tw_tick *out) {
    if (!window->any || tick > window->newest) return false;
    tw_tick first = window->newest - TW_MIN(window->newest - tick, TW_AGES - 1);
    *out = first;
    for (uint32_t index = 0; index < TW_LOCAL_INDEX;) {
        tw_tick at = first;
        uint32_t end = end_of_range(find_tick(window, at), index);
        while (!end && at < window->newest) end = end_of_range(find_tick(window, ++at), index);
        if (!end) return false;
        *out = TW_MAX(*out, at);
        index = end;
    }
    return true;
}

/* Writes the tick's runs for as long as they fit. */
static void write_runs(tw_bit_writer *writer, const tw_arrived_tick *arrived, uint32_t age) {
    for (uint32_t i = 0; i < arrived->count;) {
        tw_ack_run run = {.age = age, .first = arrived->datagrams[i].number};
        for (; i < arrived->count && arrived->datagrams[i].number == run.first + run.count; i++)
            run.count++;

        tw_bit_writer before = *writer;
        tw_ack_write_run(writer, run);
        if (writer->at <= writer->capacity * 8) continue;
        *writer = before;
        return;
    }
}

size_t tw_receive_window_write_ack(const tw_receive_window *window, uint32_t codebook_slot,
                                   uint8_t *out, size_t capacity) {
    if (!window->any) return 0;
    uint32_t oldest =
        (uint32_t)(window->newest - TW_MAX(tw_receive_window_horizon(window), window->first_tick));
    tw_ack ack = {.sequence = window->newest_sequence,
                  .codebook_slot = codebook_slot,
                  .has_lap = window->has_lap,
                  .lap = window->lap};
    for (uint32_t age = 0; age <= oldest; age++) {
        const tw_arrived_tick *arrived = find_tick(window, window->newest - age);
        ack.arrived |= (uint64_t)has_all(arrived) << age;
        ack.doubt |= arrived->doubted;
    }

    uint8_t bytes[TW_MAX_ACK_SIZE + TW_BITS_SLACK];
    tw_bit_writer writer = {.data = bytes, .capacity = TW_MIN(capacity, TW_MAX_ACK_SIZE)};
    tw_ack_write(&writer, window->size, &ack);
    for (uint32_t age = 0; age <= oldest; age++)
        if (!(ack.arrived >> age & 1))
            write_runs(&writer, find_tick(window, window->newest - age), age);

    size_t size = tw_bits_finish(&writer);
    memcpy(out, bytes, size);
    return size;
}
