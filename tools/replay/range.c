#include "range.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { SECONDS_PER_MINUTE = 60, MAX_COLONS = 2 };

/* "90s", "1:30" or "1:02:30", each with or without a fraction. */
static bool parse_time(const char *text, double *out) {
    *out = 0;
    for (int colons = 0; colons <= MAX_COLONS; colons++) {
        size_t digits = strspn(text, DIGITS);
        const char *end = text + digits;
        if (*end == '.') end += 1 + strspn(end + 1, DIGITS);
        double part = strtod(text, NULL);
        if (digits == 0 || (colons > 0 && (digits != 2 || part >= SECONDS_PER_MINUTE)))
            return false;

        *out = *out * SECONDS_PER_MINUTE + part;
        if (*end != ':' || end != text + digits) return strcmp(end, colons > 0 ? "" : "s") == 0;
        text = end + 1;
    }
    return false;
}

static int parse_end(const char *flag, const char *text, range_end *out) {
    static const tw_field tick = {
        .kind = TW_KIND_UINT, .size = sizeof(tw_tick), .int_span = UINT64_MAX};
    if (!text || tw_field_parse(&tick, text, &out->tick, NULL) == TW_OK) return TW_EXIT_DONE;

    out->is_time = parse_time(text, &out->seconds);
    if (out->is_time) return TW_EXIT_DONE;
    return wrong_usage("%s: expected a tick, or a time such as 1:30 or 90s, found '%s'", flag,
                       text);
}

int range_parse(tick_range *range, const char *from, const char *to) {
    range->to.tick = UINT64_MAX;
    int status = parse_end("--from", from, &range->from);
    if (status == TW_EXIT_DONE) status = parse_end("--to", to, &range->to);
    if (status != TW_EXIT_DONE || range->from.is_time != range->to.is_time) return status;

    bool backwards = range->from.is_time ? range->from.seconds > range->to.seconds
                                         : range->from.tick > range->to.tick;
    return backwards ? wrong_usage("--from %s is after --to %s", from, to) : TW_EXIT_DONE;
}

static void resolve_end(range_end *end, tw_tick start, uint32_t tick_rate) {
    if (!end->is_time) return;
    double ticks = round(end->seconds * tick_rate);
    bool fits = ticks < 0x1p63 && (tw_tick)ticks <= UINT64_MAX - start;
    end->tick = fits ? start + (tw_tick)ticks : UINT64_MAX;
}

void range_resolve(tick_range *range, tw_tick start, uint32_t tick_rate) {
    if (range->resolved) return;
    range->resolved = true;
    resolve_end(&range->from, start, tick_rate);
    resolve_end(&range->to, start, tick_rate);
}

const char *time_text(uint64_t ticks, uint32_t tick_rate, char out[TIME_TEXT_SIZE]) {
    uint64_t seconds = ticks / tick_rate;
    snprintf(out, TIME_TEXT_SIZE, "%" PRIu64 ":%02" PRIu64 ".%" PRIu64,
             seconds / SECONDS_PER_MINUTE, seconds % SECONDS_PER_MINUTE,
             ticks % tick_rate * 10 / tick_rate);
    return out;
}
