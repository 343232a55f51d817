/* Both kinds of id come from one rising serial. A counter's serial is its id. A timed serial is
 * milliseconds and a sequence, and is only ever pulled forward by the clock, so a clock that steps
 * back, or a burst that outruns it, just borrows from the future.
 *
 * The file holds a ceiling below which all serials so far lie. It is raised, durably, before any
 * serial under the new ceiling is handed out, and in place, so that every link to it sees that. */
#include "base/memory.h"
#include "base/os.h"

#include <string.h>
#include <tickwire/storage.h>

#define MAGIC "TWIDS\r\n"
#define EPOCH_MS UINT64_C(1577836800000) /* 2020; 41 bits last until 2089 */

enum { TIME_BITS = 41, NODE_BITS = 10, SEQUENCE_BITS = 12 };
enum { COUNTER_LEASE = 4096, TIMED_LEASE = 10000 << SEQUENCE_BITS };

/* The file: magic, version, kind, ceiling, and a checksum of those. */
enum {
    VERSION = 1,
    VERSION_AT = 8,
    KIND_AT = 10,
    CEILING_AT = 12,
    CHECKSUM_AT = 20,
    FILE_SIZE = 24
};
enum { MAX_FILE_SIZE = 4096 };

struct tw_ids {
    tw_ids_desc desc;
    char *path;
    uint64_t serial, ceiling;
};

static tw_result check_file(const tw_ids *ids, const tw_buffer *file, tw_error *err) {
    if (file->size < KIND_AT || memcmp(file->data, MAGIC, sizeof MAGIC) != 0) {
        return tw_fail(err, TW_ERR_FORMAT, "%s is not a Tickwire id file", ids->path);
    }
    uint32_t version = (uint32_t)tw_load_uint(file->data + VERSION_AT, 2);
    if (version != VERSION) {
        return tw_fail(err, TW_ERR_VERSION, "%s has format version %u; this build reads %d",
                       ids->path, version, VERSION);
    }
    if (file->size != FILE_SIZE ||
        tw_load_uint(file->data + CHECKSUM_AT, 4) != tw_crc32(0, file->data, CHECKSUM_AT)) {
        return tw_fail(err, TW_ERR_FORMAT, "%s is damaged", ids->path);
    }
    if (tw_load_uint(file->data + KIND_AT, 2) != ids->desc.timed) {
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is for the other kind of id", ids->path);
    }
    return TW_OK;
}

static tw_result skip_what_was_leased(tw_ids *ids, int lock, tw_error *err) {
    tw_buffer file = {.allocator = &ids->desc.allocator};
    tw_result result = tw_locked_file_read(lock, ids->path, MAX_FILE_SIZE, &file, err);
    if (result == TW_OK) result = check_file(ids, &file, err);
    if (result == TW_OK) ids->serial = TW_MAX(ids->serial, tw_load_uint(file.data + CEILING_AT, 8));
    tw_buffer_free(&file);
    return result;
}

static void pack_file(const tw_ids *ids, uint64_t ceiling, uint8_t file[FILE_SIZE]) {
    memcpy(file, MAGIC, sizeof MAGIC);
    tw_store_uint(file + VERSION_AT, VERSION, 2);
    tw_store_uint(file + KIND_AT, ids->desc.timed, 2);
    tw_store_uint(file + CEILING_AT, ceiling, 8);
    tw_store_uint(file + CHECKSUM_AT, tw_crc32(0, file, CHECKSUM_AT), 4);
}

static tw_result raise_ceiling(tw_ids *ids, int lock, tw_error *err) {
    uint64_t lease = ids->desc.timed ? TIMED_LEASE : COUNTER_LEASE;
    uint64_t ceiling = TW_MIN(ids->serial, UINT64_MAX - lease) + lease;

    uint8_t file[FILE_SIZE];
    pack_file(ids, ceiling, file);
    tw_result result = tw_locked_file_write(lock, ids->path, file, sizeof file, err);
    if (result == TW_OK) ids->ceiling = ceiling;
    return result;
}

static tw_result visit_file(tw_ids *ids, bool lease, tw_error *err) {
    int lock;
    tw_result result = tw_locked_file_open(ids->path, &lock, err);
    if (result != TW_OK) return result;

    result = skip_what_was_leased(ids, lock, err);
    if (result == TW_OK && lease) result = raise_ceiling(ids, lock, err);
    tw_file_unlock(lock);
    return result;
}

static tw_result lease_more(tw_ids *ids, tw_error *err) {
    if (!tw_file_exists(ids->path)) {
        uint8_t file[FILE_SIZE];
        pack_file(ids, ids->serial, file);
        tw_result result = tw_file_write(ids->path, file, sizeof file, 0, err);
        if (result != TW_OK && result != TW_ERR_EXISTS) return result; /* another may be first */
    }
    return visit_file(ids, true, err);
}

tw_result tw_ids_create(const tw_ids_desc *desc, tw_ids **out, tw_error *err) {
    *out = NULL;
    if (!desc->timed && !desc->path) return tw_fail(err, TW_ERR_ARGUMENT, "a counter needs a path");
    if (desc->node > TW_MAX_NODE) {
        return tw_fail(err, TW_ERR_ARGUMENT, "node %u is above %d", desc->node, TW_MAX_NODE);
    }

    tw_ids *ids = tw_alloc(&desc->allocator, 1, sizeof *ids);
    if (!ids) return tw_no_memory(err);
    *ids = (tw_ids){.desc = *desc, .serial = 1};

    tw_result result = TW_OK;
    if (desc->path) {
        ids->path = tw_text_copy(&desc->allocator, desc->path);
        if (!ids->path) result = tw_no_memory(err);
        if (ids->path && tw_file_exists(ids->path)) result = visit_file(ids, false, err);
    }
    if (result == TW_OK) *out = ids;
    if (result != TW_OK) tw_ids_destroy(ids);
    return result;
}

void tw_ids_destroy(tw_ids *ids) {
    if (!ids) return;
    tw_allocator allocator = ids->desc.allocator;
    tw_text_free(&allocator, ids->path);
    tw_free(&allocator, ids, 1, sizeof *ids);
}

static void follow_clock(tw_ids *ids) {
    uint64_t now_ms = ids->desc.clock_ms ? ids->desc.clock_ms(ids->desc.user) : tw_wall_clock_ms();
    if (now_ms < EPOCH_MS) return;
    uint64_t elapsed_ms = TW_MIN(now_ms - EPOCH_MS, UINT64_C(1) << TIME_BITS);
    ids->serial = TW_MAX(ids->serial, elapsed_ms << SEQUENCE_BITS);
}

static uint64_t timed_id(uint64_t serial, uint32_t node) {
    uint64_t time = serial >> SEQUENCE_BITS, sequence = serial & ((1u << SEQUENCE_BITS) - 1);
    return (time << NODE_BITS | node) << SEQUENCE_BITS | sequence;
}

tw_result tw_ids_next(tw_ids *ids, uint64_t *out, tw_error *err) {
    *out = 0;
    if (ids->desc.timed) follow_clock(ids);
    if (ids->path && ids->serial >= ids->ceiling) {
        tw_result result = lease_more(ids, err);
        if (result != TW_OK) return result;
    }

    if (ids->serial >> (ids->desc.timed ? TIME_BITS + SEQUENCE_BITS : 63)) {
        return tw_fail(err, TW_ERR_LIMIT, "the ids have run out");
    }
    *out = ids->desc.timed ? timed_id(ids->serial, ids->desc.node) : ids->serial;
    ids->serial++;
    return TW_OK;
}
