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

/* For a live stream: call it after each tick. Now and then it starts to train on the notes, which
 * takes a slice of work in each of the next ticks. If the new codebook would save more over
 * `current` than it takes to send, it then gives it to the caller in `*out`, which is otherwise
 * NULL. `current` must last until it is replaced so. Nobody may be writing with it during the call,
 * which may add to its fast path. */
tw_result tw_trainer_tick(tw_trainer *trainer, tw_codebook *current, tw_codebook **out,
                          tw_error *err);

/* Does the slice that the next tw_trainer_tick would otherwise do, and changes no result. It may
 * run on another thread. */
void tw_trainer_work(tw_trainer *trainer);
bool tw_trainer_has_work(const tw_trainer *trainer);

/* For a stream that is known beforehand: makes the codebook that is smallest together with exactly
 * what was noted, and forgets the notes. A trainer serves one kind of stream. */
tw_result tw_trainer_build(tw_trainer *trainer, tw_codebook **out, tw_error *err);

TW_END_API
#endif
