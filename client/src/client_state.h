/* The client object. Only the files that connect its parts see it: the clock, the inputs, the
 * predictor and the display each take their own state. */
#ifndef TW_CLIENT_CLIENT_STATE_H
#define TW_CLIENT_CLIENT_STATE_H

#include "base/memory.h"
#include "base/rate_limiter.h"
#include "channel/stream.h"
#include "clock.h"
#include "display/display.h"
#include "inputs.h"
#include "predict/predictor.h"
#include "predict/shared.h"
#include "proto/messages.h"
#include "recording/live.h"
#include "replication/receiver.h"

#include <math.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>

/* A notice that waits to be polled. An event's value is in the queue's `values`. */
typedef struct tw_queued_notice {
    tw_notice_kind kind;
    bool complete;
    tw_type_id type;
    tw_tick tick;
    tw_player recipient; /* of a private event */
    size_t value_offset;
} tw_queued_notice;

typedef struct tw_notice_queue {
    tw_queued_notice *items;
    uint32_t count, capacity, polled;
    tw_buffer values;
    bool ending_due; /* kept apart, so that it needs no memory */
} tw_notice_queue;

typedef struct tw_client_recording {
    bool wanted;
    tw_live_recording live; /* has no recorder until the client is connected */
    uint64_t flush_ns;
    bool flushed, has_events; /* since the last tick */
    bool stopping;            /* the connection may be freed already */
    uint32_t round_trip_ms;

    /* A descriptor that waits for the connection, and the memory of its text. */
    tw_recorder_desc waiting;
    void *memory;
    size_t memory_size;
} tw_client_recording;

struct tw_client {
    tw_client_desc desc; /* with the defaults filled in, and without what it does not outlive */
    char *game_version;
    char name[TW_HELLO_NAME_SIZE];
    /* All that a server can make the client hold comes from `allocator`, which has the limit. */
    tw_quota quota;
    tw_allocator allocator;
    uint64_t now_ns;

    tw_endpoint *endpoint;
    tw_connection *connection; /* NULL until it is admitted, and once it has ended */
    tw_client_state state;
    bool updating; /* so a call comes from an observer, a predicted system or a callback */
    bool schema_agreed;
    bool leaving; /* it may have been asked to before there was a connection to close */
    tw_ending ending;
    tw_buffer message; /* for one that is being written */
    tw_stream stream;  /* its reliable messages and events */
    tw_rate_limiter resend_rate;

    tw_schema *received_schema; /* of a client that has none of its own */
    tw_layout *layout;
    tw_message_codec codec;
    tw_world *mirror;

    tw_player player; /* these come with the welcome */
    uint32_t tick_rate, send_rate;
    uint8_t ticket[TW_TICKET_SIZE];
    tw_receiver *receiver;

    bool has_level;
    uint32_t epoch;
    tw_buffer level;

    tw_tick open_tick; /* the newest that was applied, */
    bool tick_is_open; /* while more of it may come */

    bool server_is_paused; /* it has repeated that tick */
    bool must_reconcile;   /* a datagram has come since the prediction was last compared */

    tw_clock clock;
    tw_instant shown;
    tw_input_history inputs;
    tw_shared_state shared;
    tw_predictor predictor;
    tw_display_state display;
    bool play_failed; /* so those two may be half made, and are left alone */
    uint64_t frames, frames_starved;

    uint32_t unacked_ticks; /* that began to arrive since the last input packet */
    bool input_packet_due;  /* there is a datagram to ack */
    uint64_t input_packet_ns;

    tw_notice_queue notices;
    tw_client_recording recording;
    tw_client_stats stats;
};

/* client.c */
/* Makes the layout, the codec, the mirror and the displayed world. */
tw_result tw_client_use_schema(tw_client *client, const tw_schema *schema, tw_error *err);
/* Closes the connection, with the reason that a failure of this kind calls for. */
void tw_client_fail(tw_client *client, tw_result failure, const tw_error *err);
void tw_client_close(tw_client *client, tw_reason reason, const char *message);

/* receive.c */
void tw_client_handle(tw_client *client, const tw_channel_event *event);

/* notices.c */
/* `value` is an event's, and is otherwise NULL. */
tw_result tw_client_notify(tw_client *client, tw_queued_notice notice, const void *value,
                           tw_error *err);
void tw_notices_clear(tw_notice_queue *queue);
void tw_notices_free(tw_notice_queue *queue);

/* update.c. Play starts when the welcome has come, and restarts for each world. */
tw_result tw_client_start_play(tw_client *client, uint32_t window, tw_error *err);
void tw_client_restart_play(tw_client *client);
void tw_client_advance(tw_client *client);

/* ticket.c */
tw_result tw_client_use_ticket(tw_client *client, const tw_ticket *ticket, tw_error *err);

/* send.c */
/* Takes the server's ack, and sends again some of the messages that it has missed. */
void tw_client_update_stream(tw_client *client);
/* Sends the snapshot ack and the unacknowledged inputs, if they are due. */
void tw_client_send_input_packet(tw_client *client, bool sends_inputs);

/* record.c. These do nothing while there is no recording. */
void tw_client_record_connected(tw_client *client);
void tw_client_record_level(tw_client *client);
void tw_client_record_event(tw_client *client, const tw_event *event);
void tw_client_record_tick(tw_client *client, bool complete);
void tw_client_record_idle(tw_client *client);

#endif
