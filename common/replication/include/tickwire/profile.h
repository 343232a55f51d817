/* The bandwidth profiler: what each field costs after delta compression.
 *
 * A profiler is a server and one client with nothing between them but a delay and some loss. Give
 * it a world after each tick. It sends every entity through the real sender and receiver, checks
 * the mirror that comes out, and counts each bit against the field that it was spent on. */
#ifndef TICKWIRE_PROFILE_H
#define TICKWIRE_PROFILE_H

#include <tickwire/world.h>

TW_BEGIN_API

enum { TW_MAX_ACK_DELAY = 1000 };

typedef struct tw_field_profile {
    const tw_type *type; /* both NULL for the entities' own data: parents and teleports */
    const tw_field *field;
    uint64_t bits;
    uint64_t sends; /* the updates that carried it; a change is sent until it is acknowledged */

    /* What the worlds held. A live server leaves these zero. */
    uint64_t holdings; /* for each tick, the entities that had it */
    uint64_t changes;  /* those of them in which it differed from the tick before */
    bool has_range;    /* it is a number, and was seen */
    double lowest, highest;
    uint64_t reserved[4];
} tw_field_profile;

/* Totals since the start. */
typedef struct tw_profile {
    uint64_t ticks;
    uint64_t updates, spawns, despawns;
    uint64_t id_bits;   /* which entities, and their generations */
    uint64_t mask_bits; /* which components they have, and which fields changed */
    uint64_t field_bits;
    const tw_field_profile *fields; /* the entities' own data, then the components' sent fields */
    uint32_t field_count;

    /* A live server leaves the rest zero. */
    uint64_t datagrams;
    uint64_t bytes;         /* snapshots and codebooks, before encryption: the sum of all bits */
    uint64_t header_bits;   /* of datagrams, with their padding */
    uint64_t table_bits;    /* codebooks */
    uint64_t struct_bytes;  /* for comparison: each component's struct, whenever it changed */
    uint64_t ticks_checked; /* those that arrived whole, and equalled the world */
    uint64_t encode_ns, decode_ns; /* processor time of the sender and of the receiver */
    uint64_t reserved[8];
} tw_profile;

typedef struct tw_profiler tw_profiler;

typedef struct tw_profiler_desc {
    const tw_schema *schema;
    /* Tick T is coded knowing whether T - ack_delay arrived. 0 selects 1. */
    uint32_t ack_delay;
    double loss_percent;    /* of datagrams and of acknowledgements; below 100 */
    uint64_t seed;          /* of the losses */
    uint32_t datagram_size; /* the most bytes in one; 0 selects 1152, as over ENet */
    bool owner;             /* the client owns everything, so it is sent owner-only data too */
    tw_allocator allocator;
    uint64_t reserved[6];
} tw_profiler_desc;

tw_result tw_profiler_create(const tw_profiler_desc *desc, tw_profiler **out, tw_error *err);
void tw_profiler_destroy(tw_profiler *profiler);

/* Sends the world at its tick. A tick that is not after the last one starts a new world. Fails with
 * TW_ERR_FORMAT, naming the entity, if the mirror differs, and with TW_ERR_LIMIT if an entity is
 * above 128 KiB. After a failure the profile can still be read, but no more be sent. */
tw_result tw_profiler_send(tw_profiler *profiler, const tw_world *world, tw_error *err);

/* Valid until the next call on the profiler. */
const tw_profile *tw_profiler_read(tw_profiler *profiler);

TW_END_API
#endif
