/* The jitter buffer: one player's inputs, between their arrival and their tick.
 *
 * A ring holds a slot for each tick near the present. The first input to arrive for a tick fills
 * its slot for good, and each tick takes one input, so no client can act twice in a tick. Presses
 * wait in a queue instead, since one whose tick has passed, or was skipped, goes to a later tick.
 */
#ifndef TW_SERVER_INPUT_BUFFER_H
#define TW_SERVER_INPUT_BUFFER_H

#include "proto/messages.h"

enum { TW_INPUT_SLOTS = 128 };

typedef struct tw_input_buffer {
    uint32_t *lanes;   /* an input for each slot, without its presses, and then these: */
    uint32_t *held;    /* the newest input whose tick has come, likewise */
    uint32_t *presses; /* the inputs with presses that no tick has had yet, oldest first */
    uint32_t press_count;
    uint32_t tick_rate;

    tw_tick taken_tick;   /* the last to take an input; 0 before the first */
    uint32_t recent_skip; /* counts down the ticks that are run after a skip */

    tw_tick held_tick;  /* 0 while nothing is held */
    bool held_is_fresh; /* no tick has taken it; or else when the first did: */
    tw_tick held_since;
    uint64_t held_since_ns;

    tw_tick newest;    /* in the last input packets; 0 before the first */
    bool newest_acked; /* so unless it is held, even an older input packet replaces it */

    uint64_t missing, late;

    tw_tick ticks[TW_INPUT_SLOTS]; /* whose input each slot holds; tick 0 never has one */
    tw_tick press_ticks[TW_INPUT_SLOTS];
    uint8_t press_waits[TW_INPUT_SLOTS]; /* how many ticks have had no room for it */
} tw_input_buffer;

bool tw_input_buffer_init(tw_input_buffer *buffer, const tw_message_codec *codec,
                          uint32_t tick_rate);
void tw_input_buffer_free(tw_input_buffer *buffer, const tw_message_codec *codec);
/* Forgets every input, and keeps the counters. */
void tw_input_buffer_clear(tw_input_buffer *buffer);

/* A hint that the inputs from `tick` on are about to be used. */
void tw_input_buffer_prefetch(const tw_input_buffer *buffer, const tw_message_codec *codec,
                              tw_tick tick);

/* Stores the inputs that it lacks. `next_tick` is the first that has not taken its input. */
void tw_input_buffer_fill(tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_input_packet_reader *packet, tw_tick next_tick);

/* Writes the input of `tick`, or else the newest before it, which is repeated for up to a second.
 * False for neither. */
bool tw_input_buffer_take(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                          uint64_t now_ns, uint32_t *input);

/* Writes the input of a tick that is yet to come, with its presses. False unless it has arrived. */
bool tw_input_buffer_peek(const tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_tick tick, uint32_t *input);

/* The input ack that goes with a snapshot. False while no input has come. */
bool tw_input_buffer_write_ack(tw_input_buffer *buffer, tw_tick snapshot_tick, uint8_t *input_ack);

#endif
