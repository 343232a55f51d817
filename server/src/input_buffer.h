/* One player's inputs, between their arrival and their tick.
 *
 * A ring holds a slot for each tick near the present. The first input to arrive for a tick fills
 * its slot for good, and each tick takes one input, so no client can act twice in a tick. */
#ifndef TW_SERVER_INPUT_BUFFER_H
#define TW_SERVER_INPUT_BUFFER_H

#include "proto/messages.h"

enum { TW_INPUT_SLOTS = 128 };

typedef struct tw_input_buffer {
    uint32_t *lanes; /* an input for each slot, and then `held` */
    uint32_t *held;  /* the newest input whose tick has come, without its presses */
    uint32_t owed_count;

    tw_tick held_tick; /* 0 while nothing is held */
    tw_tick newest;    /* in the last reports; 0 before the first */
    bool newest_told;  /* so the next report replaces it, even with an older one */

    uint64_t missing, late;

    tw_tick ticks[TW_INPUT_SLOTS]; /* whose input each slot holds; tick 0 never has one */
    bool owed[TW_INPUT_SLOTS];     /* it came late, with presses that no tick has had yet */
} tw_input_buffer;

bool tw_input_buffer_init(tw_input_buffer *buffer, const tw_message_codec *codec);
void tw_input_buffer_free(tw_input_buffer *buffer, const tw_message_codec *codec);
/* Forgets every input, and keeps the counters. */
void tw_input_buffer_clear(tw_input_buffer *buffer);

/* A hint that the inputs from `tick` on are about to be used. */
void tw_input_buffer_prefetch(const tw_input_buffer *buffer, const tw_message_codec *codec,
                              tw_tick tick);

/* Stores the inputs that it lacks. `next_tick` is the first that has not taken its input. */
void tw_input_buffer_fill(tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_report_reader *report, tw_tick next_tick);

/* Writes the input of `tick`, or a stand-in for up to `patience` ticks. False for neither. */
bool tw_input_buffer_take(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                          uint32_t patience, uint32_t *input);

/* The byte that tells the lead with a snapshot. False while no input has come. */
bool tw_input_buffer_tell(tw_input_buffer *buffer, tw_tick snapshot_tick, uint8_t *lead);

#endif
