#include "endpoint.h"

#include "base/jobs.h"
#include "base/prefetch.h"

#include <string.h>

/* More are opened at once, so that a flood needs no more memory. Fewer are not worth waking a job.
 */
enum { MAX_QUEUED_BYTES = 1 << 18, MIN_BYTES_FOR_JOB = 1 << 13 };
enum { PREFETCH_AHEAD = 3 };

static size_t stride_of(size_t size) {
    size_t align = _Alignof(tw_queued_datagram);
    return sizeof(tw_queued_datagram) + (size + align - 1) / align * align;
}

/* Lists the datagrams of one of `jobs`. */
static tw_queued_datagram *next_datagram(const tw_buffer *bytes, size_t *cursor, uint32_t job,
                                         uint32_t jobs) {
    while (*cursor < bytes->size) {
        tw_queued_datagram *datagram = (void *)(bytes->data + *cursor);
        *cursor += stride_of(datagram->size);
        if (datagram->peer % jobs == job) return datagram;
    }
    return NULL;
}

bool tw_open_queue_add(tw_open_queue *queue, tw_connection *connection, const uint8_t *sealed,
                       size_t size) {
    tw_queued_datagram *datagram = (void *)tw_buffer_extend(&queue->bytes, stride_of(size));
    if (!datagram) return false;
    *datagram = (tw_queued_datagram){connection, .size = (uint32_t)size, .peer = connection->peer};
    memcpy(datagram + 1, sealed, size);
    return queue->bytes.size < MAX_QUEUED_BYTES;
}

typedef struct opening {
    const tw_buffer *bytes;
    uint32_t jobs;
} opening;

static void prefetch_next(const opening *all, size_t *ahead, uint32_t job) {
    const tw_queued_datagram *next = next_datagram(all->bytes, ahead, job, all->jobs);
    if (!next) return;
    tw_prefetch(&next->connection->session.rx, sizeof(tw_rx_key));
    tw_prefetch(&next->connection->gcm_keys[1], sizeof(tw_gcm_key));
    tw_prefetch(&next->connection->info.user, 1);
}

static void open_share(void *context, uint32_t job) {
    const opening *all = context;
    size_t cursor = 0, ahead = 0;
    for (int i = 0; i < PREFETCH_AHEAD; i++) prefetch_next(all, &ahead, job);

    for (tw_queued_datagram *next; (next = next_datagram(all->bytes, &cursor, job, all->jobs));) {
        prefetch_next(all, &ahead, job);
        uint8_t *packet = (uint8_t *)(next + 1);
        next->is_genuine = tw_open_datagram(&next->connection->session.rx, packet, next->size,
                                            packet + TW_SEAL_HEAD, &next->tag, &next->counter);
        tw_prefetch(next->connection->info.user, 1);
    }
}

void tw_open_queue_open(tw_open_queue *queue, const tw_jobs *jobs) {
    uint32_t most = jobs->run ? TW_MAX(jobs->threads, 1) : 1;
    opening all = {&queue->bytes,
                   (uint32_t)TW_MIN(queue->bytes.size / MIN_BYTES_FOR_JOB + 1, most)};
    tw_jobs_run(jobs, open_share, &all, all.jobs);
    queue->is_opened = true;
}

const tw_queued_datagram *tw_open_queue_take(tw_open_queue *queue) {
    const tw_queued_datagram *next = next_datagram(&queue->bytes, &queue->taken, 0, 1);
    if (next) return next;
    tw_buffer_clear(&queue->bytes);
    queue->taken = 0;
    queue->is_opened = false;
    return NULL;
}
