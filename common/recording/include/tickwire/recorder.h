/* Demo recording: writes a match to a recording, which <tickwire/replay.h> reads.
 *
 * A recorder gathers ticks into a chunk, and hands each full chunk to threads of its own that
 * encode and write it. So a tick never waits for the disk, and a crash loses only the chunks that
 * were not written yet. Only the sent part of the schema is recorded. */
#ifndef TICKWIRE_RECORDER_H
#define TICKWIRE_RECORDER_H

#include <tickwire/ecs.h>

TW_BEGIN_API

typedef struct tw_recorder tw_recorder;

/* A fact about a match, such as its map. */
typedef struct tw_metadata {
    const char *key, *value;
} tw_metadata;

/* Takes the bytes of a recording, in order, on a thread of the recorder. `write` returns how many
 * it took, and is called again with the rest; 0 is a failure. A call that blocks past the timeout
 * is the last, and may outlast the recorder. */
typedef struct tw_sink {
    size_t (*write)(void *user, const void *bytes, size_t size);
    void *user;
} tw_sink;

typedef struct tw_recorder_desc {
    const tw_schema *schema;
    uint32_t tick_rate; /* 0 selects 60 */
    /* Game time in a chunk; 0 selects 1500. Longer chunks are smaller, but slower to seek in. */
    uint32_t chunk_ms;

    const char *path; /* a file, as in <tickwire/file.h>, or a pipe; NULL selects `sink` */
    tw_sink sink;

    const tw_metadata *metadata; /* "date" is added, in UTC, unless it is given */
    uint32_t metadata_count;

    /* Otherwise a file that exists is TW_ERR_EXISTS. The old file waits beside the new one until
     * that is finished, and takes its name back if writing fails. */
    bool overwrite;
    /* When the disk falls 15 chunks behind, wait for it. Otherwise chunks are dropped and counted.
     * Set it wherever ticks do not come in real time. */
    bool wait_for_disk;

    tw_allocator allocator; /* called from the recorder's threads too */
    /* When the recorder waits for the disk, as it also does to close, a write that is blocked for
     * this long fails. 0 selects 5000; with `wait_for_disk` and no server or client, no limit. */
    uint32_t timeout_ms;
    uint32_t reserved[15];
} tw_recorder_desc;

typedef struct tw_recorder_stats {
    uint64_t ticks_written, ticks_dropped;
    uint64_t bytes_written;
    uint64_t reserved[5];
} tw_recorder_stats;

/* Writes the header before it returns, unless that takes over a second or the path is a pipe. A
 * failure then comes from a later call. */
tw_result tw_recorder_open(const tw_recorder_desc *desc, tw_recorder **out, tw_error *err);
/* Begins the work of tw_recorder_close, and never waits. Call it, say each tick, until it returns
 * true; closing then does not wait either. Recording anything more is TW_ERR_CLOSED. */
bool tw_recorder_finish(tw_recorder *recorder);
/* Writes what is left and the index, syncs, and frees the recorder whatever the result. It fails
 * when a write has failed that no earlier call reported, or with TW_ERR_LIMIT when ticks were
 * dropped. */
tw_result tw_recorder_close(tw_recorder *recorder, tw_error *err);

/* The ticks that follow belong to a new world, with this level data, which is copied. A recording
 * starts in a world with none. */
tw_result tw_recorder_begin_world(tw_recorder *recorder, const void *level, size_t size,
                                  tw_error *err);

/* Stores an event with the next tick that is written. It keeps its audience, and its own tick,
 * which on a client may be another. An event of a type that is not sent, or is `unrecorded`, is
 * left out. */
tw_result tw_recorder_add_event(tw_recorder *recorder, const tw_event *event, tw_error *err);

/* Records `world`, which has the recorder's schema, at its tick and with its owners. Ticks must
 * ascend, across worlds too, and may skip. `complete` is false for a mirror in which some entities
 * may be older.
 *
 * When the disk has failed, one call returns TW_ERR_IO. Later ones succeed and record nothing, and
 * all that was written still plays. */
tw_result tw_recorder_write(tw_recorder *recorder, const tw_world *world, bool complete,
                            tw_error *err);

/* Ends the chunk early, so that it reaches the disk though no more ticks come. */
void tw_recorder_flush(tw_recorder *recorder);

tw_recorder_stats tw_recorder_get_stats(const tw_recorder *recorder);

TW_END_API
#endif
