/* A small match whose state is a function of its tick, so any tick of a replay can be checked. */
#ifndef TESTS_RECORDING_SAMPLE_MATCH_H
#define TESTS_RECORDING_SAMPLE_MATCH_H

#include "base/bytes.h"
#include "sample.h"
#include "support/support.h"

#include <tickwire/replay.h>

enum { TICK_RATE = 10, CHUNK_TICKS = 15, FIRST_TICK = 5 };

typedef struct sample_match {
    tw_tick ticks;       /* it spans this many, from FIRST_TICK */
    tw_tick world_ticks; /* the length of each world; 0 is one world */
    bool lossy;          /* as a client's: some ticks are missing and some incomplete */
    uint32_t secret;
} sample_match;

/* Makes `world` what the match has at `tick`. */
tw_result set_state_at(tw_world *world, tw_tick tick, uint32_t secret);
bool is_recorded(const sample_match *match, tw_tick tick);

/* Fills in the schema, the tick rate and the metadata. */
tw_recorder_desc describe(tw_recorder_desc desc);
tw_sink buffer_sink(tw_buffer *buffer);
/* Writes one tick with its events, and its level if it starts a world. */
tw_result record_tick(tw_recorder *recorder, tw_world *world, const sample_match *match,
                      tw_tick tick);
tw_result record_into(const tw_recorder_desc *desc, const sample_match *match);
/* The caller frees it. */
tw_buffer record(const sample_match *match);

/* `log` may be NULL. Both give the mirror the sample's schema. */
tw_result try_open(const tw_buffer *bytes, test_log *log, tw_replay **out, tw_error *err);
tw_replay *open_bytes(const tw_buffer *bytes);
/* Reads `cursor` a few bytes at a time, and never back. */
tw_source stream_source(tw_cursor *cursor);

/* Fails unless the replay shows what the match had at its tick, which it returns. */
tw_tick check_current(const tw_replay *replay, const sample_match *match);
/* Steps to the end, checking each tick and its events. Returns how many there were. */
uint64_t check_playback(tw_replay *replay, const sample_match *match);

#endif
