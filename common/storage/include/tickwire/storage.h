/* What a world keeps in files: prefabs that designers write, saves, and durable ids. */
#ifndef TICKWIRE_STORAGE_H
#define TICKWIRE_STORAGE_H

#include <tickwire/ecs.h>

TW_BEGIN_API

/* Prefab files */

/* Makes a collection from text such as
 *
 *     [fighter]
 *     Health.hp = 100
 *
 *     [boss : fighter]
 *     Invincible = yes
 *
 * `origin` names it in messages; `allocator` may be NULL. A mistake is TW_ERR_FORMAT, with the line
 * and the nearest name. */
tw_result tw_prefabs_parse(const tw_schema *schema, const char *text, size_t size,
                           const char *origin, const tw_allocator *allocator, tw_prefabs **out,
                           tw_error *err);
/* As tw_prefabs_parse, from a file. */
tw_result tw_prefabs_load(const tw_schema *schema, const char *path, const tw_allocator *allocator,
                          tw_prefabs **out, tw_error *err);

/* Saves */

/* Saves the tick, the entities and the schema's components, server-only ones too. A crash leaves
 * the earlier file or the new one. Without `overwrite`, a file that exists is TW_ERR_EXISTS. */
tw_result tw_world_save(const tw_world *world, const char *path, bool overwrite, tw_error *err);
/* Hands the same bytes to `take`, once, and returns what it returns. */
tw_result tw_world_save_bytes(const tw_world *world,
                              tw_result (*take)(void *user, const void *bytes, size_t size,
                                                tw_error *err),
                              void *user, tw_error *err);

/* Replaces all that is in `world`. Components, fields and enum values are matched by name or by
 * `was`: what the save lacks takes its default, and what cannot be migrated is a warning in the
 * world's log, or on standard error if it has none. A damaged file is TW_ERR_FORMAT, and one from a
 * later release TW_ERR_VERSION. */
tw_result tw_world_load(tw_world *world, const char *path, tw_error *err);
tw_result tw_world_load_bytes(tw_world *world, const void *bytes, size_t size, tw_error *err);

/* The schema that a save was written with, server-only parts too, for a tool that has none of its
 * own. The caller destroys it. TW_ERR_ARGUMENT for a file that is no save, or a pipe. */
tw_result tw_save_load_schema(const char *path, const tw_allocator *allocator, tw_schema **out,
                              tw_error *err);

/* Durable ids: numbers that name a thing for good, in databases and across servers. Keep one in a
 * u64 field, and find its entity through a tw_index on that field. */

typedef struct tw_ids tw_ids;

enum { TW_MAX_NODE = 1023 };

typedef struct tw_ids_desc {
    /* Otherwise they count 1, 2, 3, ... with gaps after a restart, and need a `path`. */
    bool timed;
    uint32_t node; /* of timed ids: a number that no other running generator has */
    /* A file that remembers how far the ids have come, so that none repeats after a crash or, for
     * timed ones, after a restart with the clock set back. Processes may share it. */
    const char *path;
    uint64_t (*clock_ms)(void *user); /* since 1970; NULL selects the system's */
    void *user;
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_ids_desc;

/* A damaged file is TW_ERR_FORMAT, never a fresh start. */
tw_result tw_ids_create(const tw_ids_desc *desc, tw_ids **out, tw_error *err);
void tw_ids_destroy(tw_ids *ids);
/* Each is above the last, and below 2^63. With a file it now and then waits for the disk, and can
 * fail with TW_ERR_IO. */
tw_result tw_ids_next(tw_ids *ids, uint64_t *out, tw_error *err);

TW_END_API
#endif
