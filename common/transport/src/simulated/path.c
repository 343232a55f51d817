#include "simulated/path.h"

#include "base/memory.h"

#include <tickwire/math.h>
#include <tickwire/platform.h>

#include <string.h>

enum {
    MAX_QUEUED = 4096, /* like a socket's buffer, for a receiver that has stalled */
    MAX_DELAY_MS = 60000,
    MAX_BURST = 1000000,
    DEFAULT_QUEUE_MS = 250,
    REORDER_MS = 50,
    RETRY_MARGIN_MS = 30
};

static void free_packet(tw_packet_pool *pool, tw_sim_packet *packet) {
    tw_free(&pool->allocator, packet, 1, sizeof *packet + packet->capacity);
}

static tw_sim_packet *take_packet(tw_packet_pool *pool, size_t size) {
    tw_sim_packet *packet = pool->spare;
    if (packet) pool->spare = packet->next;
    if (packet && packet->capacity >= size) return packet;
    if (packet) free_packet(pool, packet);

    uint32_t capacity = TW_MAX(pool->packet_capacity, (uint32_t)size);
    packet = tw_alloc_aligned(&pool->allocator, sizeof *packet + capacity, _Alignof(tw_sim_packet));
    if (packet) packet->capacity = capacity;
    return packet;
}

void tw_packet_release(tw_packet_pool *pool, tw_sim_packet *packet) {
    if (!packet) return;
    packet->next = pool->spare;
    pool->spare = packet;
}

void tw_packet_pool_free(tw_packet_pool *pool) {
    while (pool->spare) {
        tw_sim_packet *packet = pool->spare;
        pool->spare = packet->next;
        free_packet(pool, packet);
    }
}

static void append(tw_packet_queue *queue, tw_sim_packet *packet) {
    packet->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = packet;
    queue->last = packet;
    queue->count++;
}

static void insert_by_arrival(tw_packet_queue *queue, tw_sim_packet *packet) {
    if (!queue->last || queue->last->due_ns <= packet->due_ns) {
        append(queue, packet);
        return;
    }
    tw_sim_packet **place = &queue->first;
    while ((*place)->due_ns <= packet->due_ns) place = &(*place)->next;
    packet->next = *place;
    *place = packet;
    queue->count++;
}

static tw_sim_packet *pop(tw_packet_queue *queue) {
    tw_sim_packet *packet = queue->first;
    queue->first = packet->next;
    if (--queue->count == 0) queue->last = NULL;
    return packet;
}

tw_result tw_conditions_check(const tw_conditions *conditions, tw_error *err) {
    const struct {
        const char *name;
        double value, max;
    } members[] = {
        {"latency_ms", conditions->latency_ms, MAX_DELAY_MS},
        {"jitter_ms", conditions->jitter_ms, MAX_DELAY_MS},
        {"queue_ms", conditions->queue_ms, MAX_DELAY_MS},
        {"loss_percent", conditions->loss_percent, 100},
        {"burst_length", conditions->burst_length, MAX_BURST},
        {"reorder_percent", conditions->reorder_percent, 100},
        {"duplicate_percent", conditions->duplicate_percent, 100},
    };
    for (size_t i = 0; i < TW_COUNT(members); i++) {
        if (members[i].value >= 0 && members[i].value <= members[i].max) continue;
        return tw_fail(err, TW_ERR_ARGUMENT, "a link's %s must be from 0 to %g, not %g",
                       members[i].name, members[i].max, members[i].value);
    }
    return TW_OK;
}

static bool happens(tw_path *path, double percent) {
    return percent > 0 && 100 * (double)tw_random_unit(&path->random) < percent;
}

static uint64_t nanoseconds(double milliseconds) {
    return (uint64_t)(milliseconds * (double)TW_MILLISECOND);
}

static uint64_t random_delay_ns(tw_path *path, double max_ms) {
    return max_ms > 0 ? nanoseconds(max_ms * (double)tw_random_unit(&path->random)) : 0;
}

/* Bursts are a chain of two states, entered as often as gives the loss that was asked for. */
static bool draw_loss(tw_path *path) {
    double loss = path->conditions.loss_percent, length = path->conditions.burst_length;
    if (length <= 1 || loss <= 0 || loss >= 100) return happens(path, loss);

    double leave = 100 / length, enter = leave * loss / (100 - loss);
    path->in_burst = path->in_burst ? !happens(path, leave) : happens(path, enter);
    return path->in_burst;
}

/* Puts a packet on the wire. Returns whether it will arrive, and when. */
static bool transmit(tw_path *path, uint64_t now_ns, size_t size, uint64_t *out_due_ns) {
    const tw_conditions *conditions = &path->conditions;
    if (conditions->drop_above_bytes && size > conditions->drop_above_bytes) return false;

    uint64_t leaves_ns = now_ns;
    if (conditions->bytes_per_second) {
        double queue_ms = conditions->queue_ms > 0 ? conditions->queue_ms : DEFAULT_QUEUE_MS;
        if (path->busy_until_ns > now_ns + nanoseconds(queue_ms)) return false;
        leaves_ns = TW_MAX(path->busy_until_ns, now_ns);
        leaves_ns += size * TW_SECOND / conditions->bytes_per_second;
        path->busy_until_ns = leaves_ns;
    }
    if (draw_loss(path)) return false;

    *out_due_ns = leaves_ns + nanoseconds(conditions->latency_ms / 2) +
                  random_delay_ns(path, conditions->jitter_ms);
    return true;
}

static void transmit_reliably(tw_path *path, uint64_t now_ns, tw_sim_packet *packet) {
    const tw_conditions *conditions = &path->conditions;
    packet->lost = path->is_stale || !transmit(path, now_ns, packet->size, &packet->due_ns);
    if (!packet->lost) return;

    double wait_ms = conditions->latency_ms + 2 * conditions->jitter_ms + RETRY_MARGIN_MS;
    packet->due_ns = now_ns + nanoseconds(wait_ms);
}

static tw_sim_packet *copy_packet(tw_path *path, const tw_transport_event *event) {
    tw_sim_packet *packet = take_packet(path->pool, event->size);
    if (!packet) return NULL;

    packet->serial = path->next_serial++;
    packet->kind = event->kind;
    packet->delivery = event->delivery;
    packet->lost = false;
    packet->has_path = event->path != NULL;
    if (event->path) packet->path = *event->path;
    packet->size = (uint32_t)event->size;
    if (event->size) memcpy(packet->data, event->data, event->size);
    return packet;
}

static tw_result send_datagram(tw_path *path, uint64_t now_ns, const tw_transport_event *event) {
    uint64_t due_ns = 0;
    if (path->datagrams.count >= MAX_QUEUED || (path->is_stale && !event->path) ||
        !transmit(path, now_ns, event->size, &due_ns)) {
        ++*path->dropped;
        return TW_OK;
    }
    if (happens(path, path->conditions.reorder_percent))
        due_ns += random_delay_ns(path, REORDER_MS);

    uint32_t copies = happens(path, path->conditions.duplicate_percent) ? 2 : 1;
    for (uint32_t copy = 0; copy < copies; copy++) {
        tw_sim_packet *packet = copy_packet(path, event);
        if (!packet) return TW_ERR_MEMORY;
        packet->due_ns = due_ns + (copy ? random_delay_ns(path, REORDER_MS) : 0);
        insert_by_arrival(&path->datagrams, packet);
    }
    return TW_OK;
}

tw_result tw_path_send(tw_path *path, uint64_t now_ns, const tw_transport_event *event) {
    bool data = event->kind == TW_TRANSPORT_RECEIVED;
    if (data && event->delivery == TW_DELIVERY_DATAGRAM) return send_datagram(path, now_ns, event);
    if (data && path->reliable.count >= MAX_QUEUED) return TW_ERR_LIMIT;

    tw_sim_packet *packet = copy_packet(path, event);
    if (!packet) return TW_ERR_MEMORY;
    transmit_reliably(path, now_ns, packet);
    append(&path->reliable, packet);
    return TW_OK;
}

static bool has_arrived(const tw_sim_packet *packet, uint64_t now_ns) {
    return packet && !packet->lost && packet->due_ns <= now_ns;
}

static bool comes_before(const tw_sim_packet *a, const tw_sim_packet *b) {
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->serial < b->serial;
}

tw_sim_packet *tw_path_receive(tw_path *path, uint64_t now_ns, bool datagrams_only) {
    tw_sim_packet *datagram = path->datagrams.first, *reliable = path->reliable.first;
    for (tw_sim_packet *packet = reliable; packet; packet = packet->next) {
        if (packet->lost && packet->due_ns <= now_ns) transmit_reliably(path, now_ns, packet);
    }

    bool datagram_ready = has_arrived(datagram, now_ns);
    bool reliable_ready = !datagrams_only && has_arrived(reliable, now_ns);
    if (reliable_ready && (!datagram_ready || comes_before(reliable, datagram))) {
        return pop(&path->reliable);
    }
    return datagram_ready ? pop(&path->datagrams) : NULL;
}

void tw_path_clear(tw_path *path) {
    while (path->datagrams.first) tw_packet_release(path->pool, pop(&path->datagrams));
    while (path->reliable.first) tw_packet_release(path->pool, pop(&path->reliable));
}
