/* What the server and the client's predictor must do alike, for prediction to be exact. */
#ifndef TW_REPLICATION_SIMULATE_H
#define TW_REPLICATION_SIMULATE_H

#include "proto/messages.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* Sets each of a player's input types from the lanes of one input, or to its defaults for NULL. */
void tw_give_input(tw_world *world, tw_player player, tw_message_codec *codec,
                   const uint32_t *input);

/* Visits the active entities that some client may predict: those with an owner, and those with
 * something `predicted_by_all`. An entity may come twice. */
void tw_visit_predictable(tw_world *world, const tw_layout *layout,
                          void (*visit)(void *user, tw_entity entity), void *user);

/* Keeps their `predicted` fields in range, after each tick. `clamps` is as for tw_part_pack. */
void tw_clamp_predicted(tw_world *world, const tw_layout *layout, uint64_t *clamps);

/* ---- Remainders ----
 *
 * The simulation is never rounded to the wire's steps, so a row is not enough to go on from. Its
 * *remainders* are the rest: for each word of each `predicted` field that the wire rounds, the
 * world's bits less the row's, in the row's order, and without zeros at the end. */

enum { TW_REMAINDERS_PER_WORD = 2 }; /* of a row, at most */

/* `row` is the entity as the world has it. Fields that have one of the flags `hidden` give zeros,
 * and components none. Returns how many there are. `out_hash`, unless it is NULL, gets a hash of
 * those fields, exactly as the world has them; 0 when there are none. */
uint32_t tw_remainders_take(const tw_layout *layout, const tw_world *world, tw_entity entity,
                            const uint32_t *row, uint32_t hidden, uint32_t *out,
                            uint64_t *out_hash);
/* For an entity to which `row` has just been applied. Any remainders give values in range. */
void tw_remainders_apply(const tw_layout *layout, tw_world *world, tw_entity entity,
                         const uint32_t *row, uint32_t hidden, const uint32_t *remainders,
                         uint32_t count);
/* Whether two rows have the same values in the fields that have remainders. */
bool tw_rows_round_alike(const tw_layout *layout, const uint32_t *a, const uint32_t *b);

/* ---- Spawn keys ----
 *
 * What tells a predicted spawn from others, under any id: the tick in which a predicted system made
 * it, and how many it made before it in that tick for the same owner, and of the same *kind*. */

typedef struct tw_spawn_key {
    tw_tick tick; /* 0 when it is not known, or it was made otherwise */
    uint32_t ordinal;
} tw_spawn_key;

/* A hash of which `predicted` components a row has. */
uint64_t tw_spawn_kind(const tw_layout *layout, const uint32_t *row);

typedef struct tw_logged_spawn {
    tw_player owner;
    uint64_t kind;
    uint32_t order; /* any number that rises with the order of creation */
    tw_spawn_key *key;
} tw_logged_spawn;

/* Writes the keys of one tick's spawns, and reorders them. */
void tw_number_spawns(tw_logged_spawn *spawns, uint32_t count, tw_tick tick);

TW_END_API
#endif
