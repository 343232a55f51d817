/* What a server and a client say to each other over a sealed connection. docs/protocol.md has the
 * bytes. Every reader here takes them from a peer that is not trusted. */
#ifndef TW_PROTO_MESSAGES_H
#define TW_PROTO_MESSAGES_H

#include "base/bits.h"
#include "base/bytes.h"
#include "proto/layout.h"

TW_BEGIN_API

enum { TW_PROTOCOL_VERSION = 2, TW_MAX_TICK_RATE = 1000 };

/* The first byte of a reliable message. */
typedef enum tw_message_kind {
    TW_MESSAGE_EVENTS,     /* either way */
    TW_MESSAGE_SCHEMA,     /* the text of its sent part */
    TW_MESSAGE_WELCOME,    /* a tw_welcome */
    TW_MESSAGE_LEVEL,      /* a varint epoch, then the level data */
    TW_MESSAGE_CODEBOOK,   /* a codebook */
    TW_MESSAGE_READY,      /* from the client: a varint epoch, and its stream's `lost` */
    TW_MESSAGE_SEQUENCE,   /* either way: the number of the next EVENTS message */
    TW_MESSAGE_PREDICTED,  /* a varint epoch, then edits of the prediction set */
    TW_MESSAGE_LONG_SCHEMA /* as TW_MESSAGE_SCHEMA, in a Zstandard frame */
} tw_message_kind;

/* A datagram's kind travels as the tag of its seal. */
typedef enum tw_datagram_kind {
    TW_DATAGRAM_EVENTS, /* either way */
    TW_DATAGRAM_SNAPSHOT,
    /* One byte ahead of the snapshot is TW_LEAD_ZERO plus the *lead*: the tick of the newest input
     * that has arrived, less the snapshot's. That acknowledges inputs, and tells the client how
     * early they come. TW_MAX_INPUT_LEAD either way means that much or more. */
    TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK,
    TW_DATAGRAM_INPUT, /* from the client: an acknowledgement, and inputs */
    /* From the server, to save a seal: the input ack or 0, a blob of events, a blob of exact state,
     * a blob of relayed inputs if the schema has any, and a snapshot or nothing. */
    TW_DATAGRAM_BUNDLE = TW_DATAGRAM_INPUT
} tw_datagram_kind;

enum { TW_INPUT_ACK_BYTES = 1, TW_LEAD_ZERO = 128, TW_MAX_INPUT_LEAD = 127 };

/* ---- Joining ---- */

enum { TW_HELLO_NAME_SIZE = 64, TW_TICKET_SIZE = 32, TW_TICKET_PLAYER_BYTES = 8 };

typedef struct tw_hello {
    char name[TW_HELLO_NAME_SIZE];
    uint8_t ticket[TW_TICKET_SIZE]; /* a player's id, then a secret */
} tw_hello;

void tw_hello_write(tw_buffer *out, const tw_hello *hello);
/* TW_ERR_VERSION for another protocol, or TW_ERR_FORMAT. */
tw_result tw_hello_read(tw_cursor *in, tw_hello *hello, tw_error *err);

typedef struct tw_welcome {
    tw_player player;
    uint32_t tick_rate, send_rate;
    uint32_t window;
    uint8_t ticket[TW_TICKET_SIZE];
    const char *game_version; /* not ended by a zero; when read, it points into the message */
    size_t game_version_size;
    uint64_t last_message; /* the client numbers its own messages from after this */
} tw_welcome;

void tw_welcome_write(tw_buffer *out, const tw_welcome *welcome);
bool tw_welcome_read(tw_cursor *in, tw_welcome *welcome);

/* ---- What inputs and events need of a schema ---- */

/* An *input* is one tick of one player as lanes: how far before that tick the interpolated and the
 * predicted entities were drawn when it was made, and then the lanes of every input type. */
enum {
    TW_INPUT_SHOWN_DELAY,
    TW_INPUT_PREDICTED_DELAY,
    TW_INPUT_DELAY_LANES,
    TW_MAX_INPUT_LANES = 97, /* so that one input fits the smallest datagram */
    TW_DELAY_STEPS_PER_TICK = 256,
    TW_DELAY_BITS = 20
};

typedef struct tw_input_lane {
    uint32_t bits, max;
    bool momentary, relayed;
} tw_input_lane;

typedef struct tw_input_part {
    const tw_part *part;
    uint32_t first_lane; /* within an input */
} tw_input_part;

typedef struct tw_message_codec {
    const tw_layout *layout;

    tw_input_part input_parts[TW_MAX_INPUT_LANES];
    tw_input_lane input_lanes[TW_MAX_INPUT_LANES];
    uint32_t input_defaults[TW_MAX_INPUT_LANES];
    uint32_t input_part_count, input_lane_count;
    bool shares_prediction; /* something is `predicted_by_all` */
    bool relays_inputs;     /* and an input is `relayed` too */

    /* Room for any one input or event type. */
    uint32_t *lanes;
    void *value;
    size_t lane_capacity, value_size;
} tw_message_codec;

/* Takes memory from the layout's allocator. TW_ERR_LIMIT when the inputs are too large. */
tw_result tw_message_codec_init(tw_message_codec *codec, const tw_layout *layout, tw_error *err);
/* Accepts a zeroed one. */
void tw_message_codec_free(tw_message_codec *codec);

/* A struct of an input or event type, valid until the codec is next used. A float that is not
 * finite becomes its default, so that a client cannot bring one into the simulation. */
const void *tw_message_unpack(tw_message_codec *codec, const tw_part *part, const uint32_t *lanes);

/* Nulls the entities in a struct of that type, for one that outlives the world that they were in.
 */
void tw_clear_references(const tw_type *type, void *value);

/* ---- Events, in batches ---- */

enum { TW_BATCH_HEAD_MAX_BYTES = 16 };

typedef struct tw_batch_head {
    uint32_t epoch;
    tw_tick tick; /* 0 from a client */
} tw_batch_head;

void tw_batch_head_write(tw_buffer *out, tw_batch_head head);
tw_batch_head tw_batch_head_read(tw_cursor *in);

typedef struct tw_wire_event {
    const tw_part *part;
    const void *value;
    uint64_t age;    /* ticks before the batch's */
    bool is_private; /* for a player, a team or a group, and so not to be passed on */
    bool is_own;     /* it is for the viewers of an entity that the client owns, or that has gone */
} tw_wire_event;

/* `clamps` is as for tw_part_pack. */
void tw_wire_event_write(tw_message_codec *codec, tw_buffer *out, const tw_wire_event *event,
                         uint64_t *clamps);
/* Appends what that wrote to the batch of a tick that is `more_age` later. */
void tw_wire_event_copy(tw_buffer *out, const uint8_t *bytes, size_t size, uint64_t more_age);
/* Sets `is_own` in an event that has been written. */
void tw_wire_event_mark_own(uint8_t *bytes);
/* False at the end of the batch, and when it marks the cursor as failed. */
bool tw_wire_event_read(tw_message_codec *codec, tw_cursor *in, tw_wire_event *event);

/* ---- Exact state: what a client needs, besides its row, to predict an entity ---- */

typedef struct tw_exact_head {
    uint32_t index;
    bool has_spawn_key;
    uint64_t age; /* of a predicted spawn: ticks before the snapshot's */
    uint32_t ordinal;
    uint32_t remainder_count;
} tw_exact_head;

void tw_exact_write(tw_buffer *out, const tw_exact_head *head, const uint32_t *remainders);
/* False at the end, and when it marks the cursor as failed. The remainders must be read next. */
bool tw_exact_read(tw_cursor *in, tw_exact_head *head);
uint32_t tw_exact_read_remainder(tw_cursor *in);

/* ---- Input packets: an ack, then the inputs of consecutive ticks, newest first ---- */

enum { TW_INPUT_PACKET_MAX_ACK_BYTES = 64, TW_INPUT_PACKET_MAX_BYTES = 490, TW_RECEIVED_UNIT = 16 };

typedef struct tw_input_packet_writer {
    uint8_t bytes[TW_INPUT_PACKET_MAX_BYTES + TW_BITS_SLACK];
    tw_bit_writer bits;
    const uint32_t *newer; /* the input that was added last */
} tw_input_packet_writer;

/* `received` is all the bytes that the client has got, for congestion control. */
void tw_input_packet_begin(tw_input_packet_writer *writer, const uint8_t *ack, size_t ack_size,
                           uint64_t received);
/* Adds the input of `tick`, which is one less each time, and must stay where it is until the next.
 * False when there is no more room. */
bool tw_input_packet_add(tw_input_packet_writer *writer, const tw_message_codec *codec,
                         uint32_t epoch, tw_tick tick, const uint32_t *input);
/* Returns how many of `bytes` to send. */
size_t tw_input_packet_finish(tw_input_packet_writer *writer);

typedef struct tw_input_packet_reader {
    const uint8_t *ack;
    size_t ack_size;
    uint16_t received;  /* with an ack: the low bits of that count, in units of TW_RECEIVED_UNIT */
    tw_bit_reader bits; /* tw_bits_failed tells a malformed packet from one that has ended */

    /* The input that was read last. */
    tw_tick tick;
    uint32_t input[TW_MAX_INPUT_LANES];

    bool started;
} tw_input_packet_reader;

/* Ticks are taken to be those nearest to `now`. Inputs of another epoch are passed over. */
void tw_input_packet_open(tw_input_packet_reader *reader, const uint8_t *bytes, size_t size,
                          uint32_t epoch, tw_tick now);
/* Every lane that it gives is within its range. */
bool tw_input_packet_next(tw_input_packet_reader *reader, const tw_message_codec *codec);

/* A press is a momentary lane that is not at its default. */
bool tw_input_has_press(const tw_message_codec *codec, const uint32_t *input);
void tw_input_clear_presses(const tw_message_codec *codec, uint32_t *input);
/* Copies the presses of `from`, unless `to` has one in any of their lanes. Says whether it did. */
bool tw_input_take_presses(const tw_message_codec *codec, uint32_t *to, const uint32_t *from);
/* The same for an input that is so many ticks late. If `to` has no press, it becomes all of `from`,
 * so that a shot keeps its aim and the times at which it was aimed. */
bool tw_input_take_late(const tw_message_codec *codec, uint32_t *to, const uint32_t *from,
                        uint64_t ticks_late);

TW_END_API
#endif
