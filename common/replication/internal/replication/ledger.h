/* Turns a tally, which counts by lane, into a profile, which counts by field.
 *
 * A live server gives `tally` to its replicator, and reads the ledger whenever it likes, on the
 * same thread. That shows what one client is sent: a different one each tick. */
#ifndef TW_REPLICATION_LEDGER_H
#define TW_REPLICATION_LEDGER_H

#include <proto/tally.h>
#include <tickwire/profile.h>

TW_BEGIN_API

typedef struct tw_ledger {
    const tw_layout *layout;
    tw_tally tally;
    tw_profile profile;       /* its owner counts `ticks` */
    tw_field_profile *fields; /* the profile's */
    uint32_t *field_of_lane;  /* places among them */
} tw_ledger;

/* Takes memory from the layout's allocator. Free it even when this fails. */
tw_result tw_ledger_init(tw_ledger *ledger, const tw_layout *layout, tw_error *err);
/* Accepts a zeroed one. */
void tw_ledger_free(tw_ledger *ledger);

/* Brings the profile up to date with the tally. */
const tw_profile *tw_ledger_read(tw_ledger *ledger);

TW_END_API
#endif
