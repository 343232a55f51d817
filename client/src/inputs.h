/* The input history. The game's latest input is stored for each tick that the input clock makes
 * due. Prediction replays these, and every input packet repeats those that the server has not
 * acked. */
#ifndef TW_CLIENT_INPUTS_H
#define TW_CLIENT_INPUTS_H

#include "clock.h"
#include "proto/messages.h"

/* The times at which a rendered frame drew the interpolated and the predicted entities. */
typedef struct tw_drawn_times {
    tw_instant shown, predicted;
} tw_drawn_times;

/* Starts zeroed. Memory comes from the allocator of the codec's layout. */
typedef struct tw_input_history {
    const tw_message_codec *codec; /* NULL until the schema is known */

    /* Rings, of the ticks from `oldest` to `newest`. */
    uint32_t ring_ticks;
    uint32_t *lanes;
    double *sent_at;        /* in the clock's local time */
    tw_tick oldest, newest; /* 0 while there are none */
    tw_tick acknowledged;
    tw_tick acked_at; /* the snapshot that brought the last input ack */
    bool has_unsent;

    bool is_set; /* a client that never sets an input sends none */
    uint32_t next[TW_MAX_INPUT_LANES];

    /* A press fixes the whole input of its tick, so that a shot keeps the aim of its click. */
    bool has_click;
    uint32_t click[TW_MAX_INPUT_LANES];
    tw_drawn_times click_drawn;
} tw_input_history;

void tw_inputs_init(tw_input_history *inputs, const tw_message_codec *codec);
/* Makes the rings. False when memory is short. */
bool tw_inputs_reserve(tw_input_history *inputs, uint32_t ring_ticks);
void tw_inputs_free(tw_input_history *inputs);
void tw_inputs_restart(tw_input_history *inputs);

/* As tw_client_set_input. False unless `type` is an input. */
bool tw_inputs_set(tw_input_history *inputs, tw_type_id type, const void *value);
/* Stores the latest input for each tick up to `due`, as made while `drawn` was on screen.
 * Returns how many ticks that was. */
uint32_t tw_inputs_advance(tw_input_history *inputs, const tw_clock *clock, tw_tick due,
                           tw_drawn_times drawn);
/* NULL for a tick that has none. */
const uint32_t *tw_inputs_at(const tw_input_history *inputs, tw_tick tick);

/* The first tick from `from` to `until` whose input has a press; 0 for none. */
tw_tick tw_inputs_next_press(const tw_input_history *inputs, tw_tick from, tw_tick until);

/* Adds the unacknowledged inputs to a packet, newest first. */
void tw_inputs_write(tw_input_history *inputs, uint32_t epoch, tw_input_packet_writer *packet);
/* The input ack: at `tick`, the server's newest input was `lead` ticks ahead. */
void tw_inputs_handle_ack(tw_input_history *inputs, tw_clock *clock, tw_tick tick, int32_t lead);

#endif
