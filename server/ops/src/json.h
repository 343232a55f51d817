/* Jansson values from the library's own. Each is NULL when memory is short, which Jansson's
 * containers take as a failure. */
#ifndef TW_OPS_JSON_H
#define TW_OPS_JSON_H

#include "base/os.h"

#include <jansson.h>

static inline double tw_ratio(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static inline json_t *tw_json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

static inline json_t *tw_json_ms(uint64_t ns) {
    return json_real(tw_ratio(ns, TW_MILLISECOND));
}

static inline json_t *tw_json_entity(tw_entity entity) {
    return json_sprintf("%u:%u", tw_entity_index(entity), tw_entity_generation(entity));
}

/* Any bytes, escaped as for a terminal. */
static inline json_t *tw_json_text(const char *text) {
    char printable[1024];
    return json_string(tw_printable(text ? text : "", printable, sizeof printable));
}

static inline int tw_json_append(const char *bytes, size_t size, void *out) {
    tw_put_bytes(out, bytes, size);
    return 0;
}

/* Jansson by itself mends only a decimal point of one byte. NULL fails the buffer. */
static inline void tw_put_json(tw_buffer *out, const json_t *value, size_t flags) {
    tw_locale *before = tw_use_c_locale();
    flags |= JSON_REAL_PRECISION(6);
    if (!value || json_dump_callback(value, tw_json_append, out, flags) != 0) out->failed = true;
    tw_restore_locale(before);
}

#endif
