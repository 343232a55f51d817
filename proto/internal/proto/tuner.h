/* Learns code sets from a sample of what is sent.
 *
 * A tuner watches what *one* reader is sent (on a server, another client each tick), because each
 * reader must be sent a new set, and that is what the set has to pay for. Its memory is fixed, it
 * never looks at an owner-only lane, and the same notes give the same sets on every machine. */
#ifndef TW_PROTO_TUNER_H
#define TW_PROTO_TUNER_H

#include <proto/record.h>

TW_BEGIN_API

typedef struct tw_tuner tw_tuner;

/* Borrows the layout, and takes memory from its allocator. */
tw_result tw_tuner_create(const tw_layout *layout, tw_tuner **out, tw_error *err);
void tw_tuner_destroy(tw_tuner *tuner);

/* Notes a step that was written, and its record or NULL. Copies what it keeps. */
void tw_tuner_note(tw_tuner *tuner, tw_record_step step, const tw_record *record);

/* For a live stream: call it after each tick. Now and then it reviews the notes, and
 * if a new set would save more over `current` than it takes to send, gives it to the caller in
 * `*out`, which is otherwise NULL. Nothing else allocates. */
tw_result tw_tuner_tick(tw_tuner *tuner, const tw_codes *current, tw_codes **out, tw_error *err);

/* For a stream that is known beforehand: makes the set that is smallest together with exactly what
 * was noted, and forgets the notes. */
tw_result tw_tuner_build(tw_tuner *tuner, tw_codes **out, tw_error *err);

TW_END_API
#endif
