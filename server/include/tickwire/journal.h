/* Deterministic replay of a server. A journal holds all that its simulation was given: the first
 * world, joins and leaves, inputs, shown ticks and messages, and a checksum of the world for each
 * tick. A rerun gives the same to another server, with no network:
 *
 *     tw_journal_open(path, NULL, &journal, &err);
 *     tw_server_rerun(server, journal, &err);
 *     while (tw_server_rerun_next(server, &note, &err) == TW_OK)
 *         if (note.bytes) redo(note); else tw_server_tick(server, 0, &err);
 *
 * It holds server-only data and players' addresses, so only its owner may read the file. */
#ifndef TICKWIRE_JOURNAL_H
#define TICKWIRE_JOURNAL_H

#include <tickwire/server.h>

TW_BEGIN_API

/* ---- Writing ---- */

typedef struct tw_journal_desc {
    const char *path;
    bool overwrite;
    const tw_metadata *metadata; /* such as the settings, for whoever reruns it */
    uint32_t metadata_count;
    uint64_t reserved[4];
} tw_journal_desc;

/* TW_ERR_ARGUMENT unless it comes before the first tick and the first client. A thread writes the
 * file ten times a second. If the disk fails, or falls 64 MiB behind, the journal ends there, with
 * an error in the log. */
tw_result tw_server_start_journal(tw_server *server, const tw_journal_desc *desc, tw_error *err);
/* Finishes the file, as tw_server_destroy does. Fails if its end was lost. */
tw_result tw_server_stop_journal(tw_server *server, tw_error *err);

/* Keeps something that the game is about to do between two ticks for a reason from outside, such as
 * an operator's command. Does nothing without a journal. */
void tw_server_journal_note(tw_server *server, const void *bytes, size_t size);

/* ---- Rerunning ---- */

typedef struct tw_journal tw_journal;

typedef struct tw_journal_info {
    uint32_t tick_rate;
    const tw_metadata *metadata;
    uint32_t metadata_count;
    bool truncated; /* its server crashed, or is still running */
    uint64_t reserved[4];
} tw_journal_info;

/* What is no journal is TW_ERR_FORMAT, and an unknown version TW_ERR_VERSION. `allocator` may be
 * NULL. */
tw_result tw_journal_open(const char *path, const tw_allocator *allocator, tw_journal **out,
                          tw_error *err);
void tw_journal_close(tw_journal *journal);
const tw_journal_info *tw_journal_get_info(const tw_journal *journal);
/* Loads the first world, as tw_world_load does, unless `world` is the same already. */
tw_result tw_journal_load_world(const tw_journal *journal, tw_world *world, tw_error *err);

/* Gives a server that has never ticked or listened the journal's first world, and its players from
 * now on. The journal is borrowed, and good for one rerun. TW_ERR_VERSION for another schema or
 * tick rate. The first tick whose world differs from the journal's fails with TW_ERR_VERSION, and
 * the server can go on. */
tw_result tw_server_rerun(tw_server *server, tw_journal *journal, tw_error *err);

typedef struct tw_journal_note {
    const void *bytes; /* valid until the next call or tick; NULL when a tick is next */
    size_t size;
} tw_journal_note;

/* Call it before each tick, until it gives no note. TW_ERR_CLOSED at the journal's end, and
 * TW_ERR_FORMAT where it is damaged. */
tw_result tw_server_rerun_next(tw_server *server, tw_journal_note *out, tw_error *err);

TW_END_API
#endif
