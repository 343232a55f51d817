/* Systems, and the schedule that runs them in a fixed order.
 *
 * A system that declares no reads and no writes runs alone, on the caller's thread, and may do
 * anything to the world but step, replace or destroy it. One that declares them joins a *batch*
 * with those just before it that it does not conflict with. A batch may run side by side, so its
 * systems may only read and write the values that they declared, and read players and events. They
 * make every other change with tw_defer_*; a direct one fails with TW_ERR_ARGUMENT.
 *
 * Deferred changes are applied when the batch ends, in the order of the systems and then of the
 * calls. Batches never depend on the number of threads, so neither does the result. */
#ifndef TICKWIRE_SYSTEM_H
#define TICKWIRE_SYSTEM_H

#include <tickwire/event.h>
#include <tickwire/prefab.h>
#include <tickwire/query.h>

TW_BEGIN_API

typedef enum tw_mode {
    TW_MODE_AUTHORITY,  /* a server, or a game with no network: every system runs */
    TW_MODE_PREDICTION, /* a client's first run of a tick: only predicted systems */
    TW_MODE_REPLAY      /* the same tick again, after a correction */
} tw_mode;

/* What a system is handed. Valid during the call. */
typedef struct tw_step {
    tw_world *world;
    /* Where to read entities that the system does not simulate: the mirror while predicting, and
     * otherwise `world`. */
    const tw_world *context;
    tw_tick tick;
    float dt; /* seconds */
    tw_mode mode;
    void *game;           /* from the tw_run_desc */
    void *user;           /* from the tw_system_desc */
    struct tw_task *task; /* private */
    uint64_t reserved[4];
} tw_step;

enum { TW_SYSTEM_TERMS = 16 };

typedef struct tw_system_desc {
    const char *name;
    void (*run)(const tw_step *step);
    /* Optional. Each is called once a tick on the caller's thread, around the system's batch. */
    void (*before)(const tw_step *step);
    void (*after)(const tw_step *step);
    void *user;

    /* Each list ends at its first 0. What it writes it may read. Name among the writes what it adds
     * or removes, so that a later reader waits for that. */
    tw_type_id reads[TW_SYSTEM_TERMS];
    tw_type_id writes[TW_SYSTEM_TERMS];
    /* Shares out the entities that have this component among several calls of `run`. Each finds its
     * share with tw_step_query, and touches what the system writes for those entities alone. */
    tw_type_id split;
    bool predicted; /* clients run it too */
    bool pinned;    /* it stays on the caller's thread */
    bool barrier;   /* it starts a new batch, and so sees all that was deferred before it */
    uint64_t reserved[4];
} tw_system_desc;

/* It holds no state of a game, so it can run any world, one at a time. */
typedef struct tw_schedule tw_schedule;

/* `allocator` may be NULL. */
tw_result tw_schedule_create(const tw_allocator *allocator, tw_schedule **out, tw_error *err);
/* While the schedule runs, this logs an error to the world's logger and does nothing. */
void tw_schedule_destroy(tw_schedule *schedule);
/* Appends a system. TW_ERR_ARGUMENT with no name or no `run`, or while the schedule runs;
 * TW_ERR_EXISTS if the name is taken. */
tw_result tw_schedule_add(tw_schedule *schedule, const tw_system_desc *desc, tw_error *err);
/* Appends each of a list that ends with {0}, or on failure none. */
tw_result tw_schedule_add_all(tw_schedule *schedule, const tw_system_desc *systems, tw_error *err);

typedef struct tw_run_desc {
    float dt; /* seconds; 0 selects 1/60 */
    tw_mode mode;
    void *game;
    const tw_world *context; /* NULL selects the world itself */
    tw_jobs jobs;            /* a strict world ignores them, and runs one system at a time */
    uint64_t reserved[4];
} tw_run_desc;

/* Advances `world` by one tick. `schedule` may be NULL for no systems, and `desc` for the defaults.
 * The tick always runs to its end; TW_ERR_MEMORY or TW_ERR_LIMIT says that a deferred change was
 * lost, and names the system. */
tw_result tw_schedule_run(tw_schedule *schedule, tw_world *world, const tw_run_desc *desc,
                          tw_error *err);

typedef struct tw_system_stats {
    const char *name; /* lasts as long as the schedule */
    uint64_t runs;
    uint64_t last_ns, total_ns; /* summed over its threads */
    uint64_t reserved[4];
} tw_system_stats;

/* False when `system`, counted from 0, is past the last. */
bool tw_schedule_get_stats(const tw_schedule *schedule, uint32_t system, tw_system_stats *out);

/* As tw_query_begin on the step's world; in a split system, over this call's share. */
tw_query tw_step_query(const tw_step *step, const tw_query_desc *desc);
/* The same, as tw_query_create gives it. */
tw_result tw_step_query_create(const tw_step *step, const tw_query_desc *desc, tw_query **out,
                               tw_error *err);

/* Deferred changes. Values are copied. One whose entity has gone by then is skipped. */

/* `prefab` may be NULL. Returns a stand-in for the id, good only as the `entity` of
 * further tw_defer_* calls with this step. */
tw_entity tw_defer_spawn(const tw_step *step, const tw_prefab *prefab);
void tw_defer_destroy(const tw_step *step, tw_entity entity);
void tw_defer_set(const tw_step *step, tw_entity entity, tw_type_id component, const void *value);
void tw_defer_unset(const tw_step *step, tw_entity entity, tw_type_id component);
void tw_defer_emit(const tw_step *step, tw_type_id event, const void *value, tw_audience to);
/* Any other change: `call` is handed the world, the entity and a copy of `size` bytes of `data`. */
void tw_defer_call(const tw_step *step, tw_entity entity,
                   void (*call)(tw_world *world, tw_entity entity, const void *data),
                   const void *data, size_t size);

TW_END_API
#endif
