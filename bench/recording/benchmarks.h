/* Each benchmark prints its figures. Times are the thread's own, and the best of some rounds in
 * which the things compared take turns. */
#ifndef BENCH_RECORDING_BENCHMARKS_H
#define BENCH_RECORDING_BENCHMARKS_H

#include "base/memory.h"
#include "base/os.h"
#include "tool.h"

enum { TICK_RATE = 60, ROUNDS = 7 };

/* `scratch` is a path that they may overwrite. */
void measure_traces(const char *folder, const char *scratch);
void measure_seeks(double hours, const char *scratch);
void measure_playback(const char *scratch);
/* Records half a minute in which players on uneven links run about and shoot. */
void record_players(uint32_t players, uint32_t npcs, float view_radius, const char *path);
void measure_growth(const char *label, const char *recording);
void measure_tick_cost(uint32_t clients, bool journal, const char *scratch);

/* Ends the program unless `result` is TW_OK. */
void require(tw_result result, const tw_error *err);

#endif
