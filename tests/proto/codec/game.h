/* A layout from schema text, rows for it, and the checks that every record must pass. */
#ifndef TESTS_CODEC_GAME_H
#define TESTS_CODEC_GAME_H

#include "support/support.h"

#include "base/memory.h"
#include "proto/bit_counts.h"
#include "proto/trainer.h"
#include <proto/row.h>
#include <tickwire/math.h>

enum { ROW_WORDS = 1024 };

typedef struct test_game {
    tw_schema *schema;
    tw_layout *layout;
    tw_codebook *codebook; /* set 0, until a trainer replaces it */
    tw_trainer *trainer;
    uint32_t sets;     /* that the trainer has offered */
    uint64_t set_bits; /* and their size */
    uint32_t tick;
    uint64_t random;
} test_game;

/* A schema with every kind of lane, owner-only data, a long list and two presence words. */
const char *sprawling_schema(void);

test_game game_open(const char *schema);
void game_close(test_game *game);

/* A row of generation 1 that has every component, at its defaults. */
void default_row(const test_game *game, uint32_t *row);
/* Any row at all. */
void random_row(test_game *game, uint32_t *row);
/* Nudges or replaces one lane in `odds`. */
void disturb_row(test_game *game, uint32_t *row, uint32_t odds);
/* The lane of a field, counted among all of the layout's. */
uint32_t lane_of(const test_game *game, const char *component, const char *field);
/* Where that lane is in a row. */
uint32_t *lane_in(const test_game *game, uint32_t *row, const char *component, const char *field);

/* Writes a record, and checks that it is within its bound, that the tally agrees, and that it reads
 * back as its reader should see it. Returns its bits. */
size_t round_trip(const test_game *game, const tw_delta *record);
/* As round_trip, and notes it to the trainer. Returns its bits with its step's. */
size_t send_record(test_game *game, const tw_delta *record);
/* Takes up the trainer's new set, if it has one. */
void end_tick(test_game *game);
/* Takes up the set that is best for what was sent. */
void build_codes(test_game *game);

#endif
