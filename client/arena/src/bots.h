/* Headless clients, any number in one thread. */
#ifndef ARENA_BOTS_H
#define ARENA_BOTS_H

#include "session.h"

#include <stdio.h>

/* Under --light, this many bots still keep mirrors. */
enum { FULL_BOTS = 16 };

/* Plays until every bot has ended. When any failed, `err` tells of the first. */
tw_result bots_play(const client_options *options, arena_game *game, report *totals, tw_error *err);

/* Where the bot of this number, from 1, records. */
void bots_record_path(const client_options *options, uint32_t number, char out[FILENAME_MAX]);

#endif
