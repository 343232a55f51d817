/* What a server says for `predicted_by_all` and `relayed`: which entities a client predicts and who
 * owns them, and those owners' inputs. docs/protocol.md has the bytes. The readers take them from a
 * peer that is not trusted. */
#ifndef TW_PROTO_SHARED_PREDICTION_H
#define TW_PROTO_SHARED_PREDICTION_H

#include "proto/messages.h"

TW_BEGIN_API

/* ---- The prediction set, as edits in ascending order of index ---- */

enum { TW_MAX_SHARED_ENTITIES = 65536 }; /* in one client's set */

typedef struct tw_shared_entity {
    tw_entity entity; /* in an edit, generation 0 takes the index out of the set */
    tw_player owner;
    /* It is not predicted in its own right, but rides what is. Its owner is not told. */
    bool is_passenger;
} tw_shared_entity;

/* `next_index` starts at 0 for each message. */
void tw_shared_edit_write(tw_buffer *out, uint32_t *next_index, tw_shared_entity edit);
/* False at the end of the message, and when it marks the cursor as failed. */
bool tw_shared_edit_read(tw_cursor *in, uint32_t *next_index, tw_shared_entity *edit);

/* For qsort and bsearch, of items that begin with a tw_player. */
int tw_compare_players(const void *a, const void *b);
/* Writes the entities' owners but `self`, ascending and each once, and counts them. `out` has room
 * for `count`. */
uint32_t tw_list_owners(const tw_shared_entity *entities, uint32_t count, tw_player self,
                        tw_player *out);

/* ---- Relayed inputs: a head, and then players ---- */

enum {
    TW_MAX_RELAYED_TICKS = 8,
    TW_RELAYED_HEAD_BYTES = 3,
    TW_RELAYED_MAX_BYTES = 420 /* of one player's inputs; the largest input fits */
};

/* A player's inputs for the ticks after a snapshot's. The last holds on, without its presses. */
typedef struct tw_relayed_inputs {
    tw_player player;
    uint32_t count; /* 0 when it has no input */
    uint32_t inputs[TW_MAX_RELAYED_TICKS][TW_MAX_INPUT_LANES];
} tw_relayed_inputs;

void tw_relayed_head_write(tw_buffer *out, uint32_t epoch, tw_tick tick);
/* The tick is taken to be the nearest to `now`. False for another epoch's, or on failure. */
bool tw_relayed_head_read(tw_cursor *in, uint32_t epoch, tw_tick now, tw_tick *out_tick);

/* Writes only `relayed` lanes, and leaves out the last inputs if they say nothing new or do not
 * fit. */
void tw_relayed_write(tw_buffer *out, const tw_message_codec *codec,
                      const tw_relayed_inputs *relayed);
/* The other lanes get their defaults. False at the end, and when it marks the cursor as failed. */
bool tw_relayed_read(tw_cursor *in, const tw_message_codec *codec, tw_relayed_inputs *out);

TW_END_API
#endif
