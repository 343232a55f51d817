/* Working through stored rows. */
#ifndef TW_REPLICATION_ROWS_H
#define TW_REPLICATION_ROWS_H

#include "base/prefetch.h"
#include "proto/row.h"

/* Two cache lines hold all of most rows. Accepts NULL. */
static inline void tw_prefetch_row(const uint32_t *row) {
    tw_prefetch(row, 2 * TW_CACHE_LINE);
}

#endif
