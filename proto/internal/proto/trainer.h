/* Learns codebooks from a sample of what is sent.
 *
 * A trainer watches what *one* reader is sent (on a server, another client each tick), because each
 * reader must be sent a new codebook, and that is what the codebook has to pay for. Its memory is
 * fixed, it never looks at an owner-only lane, and the same notes give the same codebooks on every
 * machine. */
#ifndef TW_PROTO_TRAINER_H
#define TW_PROTO_TRAINER_H

#include "proto/delta.h"

TW_BEGIN_API

typedef struct tw_trainer tw_trainer;

/* Borrows the layout, and takes memory from its allocator. */
tw_result tw_trainer_create(const tw_layout *layout, tw_trainer **out, tw_error *err);
void tw_trainer_destroy(tw_trainer *trainer);

/* Notes a header that was written, and its delta or NULL. Copies what it keeps. */
void tw_trainer_note(tw_trainer *trainer, tw_entry_header header, const tw_delta *delta);

/* For a live stream: call it after each tick. Now and then it trains on the notes, and
 * if a new codebook would save more over `current` than it takes to send, gives it to the caller in
 * `*out`, which is otherwise NULL. Nothing else allocates. */
tw_result tw_trainer_tick(tw_trainer *trainer, const tw_codebook *current, tw_codebook **out,
                          tw_error *err);

/* For a stream that is known beforehand: makes the codebook that is smallest together with exactly
 * what was noted, and forgets the notes. */
tw_result tw_trainer_build(tw_trainer *trainer, tw_codebook **out, tw_error *err);

TW_END_API
#endif
