/* A code set: the prefix codes and predictors with which steps and records are written.
 *
 * Set 0 follows from the layout alone. The others are made by a tuner, and travel as bytes. Any
 * record can be written in any set. A set is immutable, so any thread may use it; it borrows its
 * layout and takes memory from the layout's allocator. */
#ifndef TW_PROTO_CODES_H
#define TW_PROTO_CODES_H

#include <proto/layout.h>

TW_BEGIN_API

typedef struct tw_codes tw_codes;

enum { TW_CODES_MAX_SIZE = 8192 }; /* in bytes, as it travels */

/* Makes set 0. */
tw_result tw_codes_create(const tw_layout *layout, tw_codes **out, tw_error *err);
/* Copies and checks bytes from outside. Fails with TW_ERR_FORMAT or TW_ERR_VERSION. */
tw_result tw_codes_load(const tw_layout *layout, const uint8_t *bytes, size_t size, tw_codes **out,
                        tw_error *err);
void tw_codes_destroy(tw_codes *codes);

/* What tw_codes_load takes, for set 0 too. */
const uint8_t *tw_codes_bytes(const tw_codes *codes, size_t *out_size);

TW_END_API
#endif
