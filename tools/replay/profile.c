/* profile: sends a recording through the library's profiler, and prints where the bits go. */
#include "commands.h"
#include "print.h"
#include "tick_reader.h"

#include <tickwire/profile.h>

#include <string.h>

enum { NAME_WIDTH = 30, TEXT_SIZE = 256, FLOAT_DIGITS = 8, EXACT_INTEGER_DIGITS = 15 };

typedef struct profile_options {
    tw_profiler_desc desc;
    bool json;
} profile_options;

typedef struct interval {
    double lowest, highest;
} interval;

/* Bits that belong to no field. */
typedef struct overhead {
    const char *name;
    uint64_t bits;
} overhead;

typedef struct profile_report {
    const tw_profile *profile;
    const tw_profiler_desc *desc;
    uint32_t tick_rate;
    overhead overheads[4];
} profile_report;

static double ratio(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static double per_tick(const profile_report *report, uint64_t total) {
    return ratio(total, report->profile->ticks);
}

static double share(const profile_report *report, uint64_t bits) {
    return ratio(bits, 8 * report->profile->bytes);
}

/* False for a field that declares none. */
static bool declared_range(const tw_field *field, interval *out) {
    if (field->kind == TW_KIND_FLOAT) {
        *out = (interval){field->min, field->max};
        return field->step > 0;
    }

    double lowest =
        field->kind == TW_KIND_INT ? (double)field->int_min : (double)(uint64_t)field->int_min;
    *out = (interval){lowest, lowest + (double)field->int_span};
    return field->kind == TW_KIND_INT || field->kind == TW_KIND_UINT || field->kind == TW_KIND_ENUM;
}

static void print_json_range(const char *key, bool known, interval range) {
    if (known)
        printf(",\"%s\":[%.17g,%.17g]", key, range.lowest, range.highest);
    else
        printf(",\"%s\":null", key);
}

static void print_json_field(const profile_report *report, const tw_field_profile *seen) {
    fputs("{\"component\":", stdout);
    print_json_string(seen->type->name);
    fputs(",\"field\":", stdout);
    print_json_string(seen->field->name);
    printf(",\"bits\":%" PRIu64 ",\"bits_per_tick\":%.3f,\"share\":%.5f,\"changes\":%" PRIu64
           ",\"change_rate\":%.5f,\"sends\":%" PRIu64,
           seen->bits, per_tick(report, seen->bits), share(report, seen->bits), seen->changes,
           ratio(seen->changes, seen->holdings), seen->sends);

    interval declared;
    bool known = declared_range(seen->field, &declared);
    print_json_range("seen", seen->has_range, (interval){seen->lowest, seen->highest});
    print_json_range("declared", known, declared);
    putchar('}');
}

static void print_json(const profile_report *report) {
    const tw_profile *profile = report->profile;
    printf("{\"bytes_per_tick\":%.3f,\"bytes_per_second\":%.1f,\"struct_bytes_per_tick\":%.3f"
           ",\"encode_ns_per_tick\":%.0f,\"decode_ns_per_tick\":%.0f",
           per_tick(report, profile->bytes), per_tick(report, profile->bytes) * report->tick_rate,
           per_tick(report, profile->struct_bytes), per_tick(report, profile->encode_ns),
           per_tick(report, profile->decode_ns));
    printf(",\"ack_delay\":%" PRIu32 ",\"loss_percent\":%g,\"ticks\":%" PRIu64
           ",\"ticks_checked\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"datagrams\":%" PRIu64
           ",\"updates\":%" PRIu64 ",\"spawns\":%" PRIu64 ",\"despawns\":%" PRIu64,
           report->desc->ack_delay, report->desc->loss_percent, profile->ticks,
           profile->ticks_checked, profile->bytes, profile->datagrams, profile->updates,
           profile->spawns, profile->despawns);

    fputs(",\"bits\":{", stdout);
    for (size_t i = 0; i < COUNT(report->overheads); i++)
        printf("\"%s\":%" PRIu64 ",", report->overheads[i].name, report->overheads[i].bits);
    printf("\"entity\":%" PRIu64 ",\"fields\":%" PRIu64 "},\"fields\":[", profile->fields[0].bits,
           profile->field_bits - profile->fields[0].bits);

    for (uint32_t i = 1; i < profile->field_count; i++) {
        if (i > 1) putchar(',');
        print_json_field(report, &profile->fields[i]);
    }
    puts("]}");
}

static void print_cost(const profile_report *report, int indent, const char *name, uint64_t bits) {
    char text[TEXT_SIZE];
    printf("%*s%-*s %10.1f %6.1f%%", indent, "", NAME_WIDTH - indent,
           tw_printable(name, text, sizeof text), per_tick(report, bits),
           100 * share(report, bits));
}

static const char *range_text(const tw_field *field, bool known, interval range, char *text) {
    int digits = field->kind == TW_KIND_FLOAT ? FLOAT_DIGITS : EXACT_INTEGER_DIGITS;
    snprintf(text, TEXT_SIZE, known ? "%.*g to %.*g" : "-", digits, range.lowest, digits,
             range.highest);
    return text;
}

static void print_field_row(const profile_report *report, const tw_field_profile *seen) {
    char seen_text[TEXT_SIZE], declared_text[TEXT_SIZE];
    interval declared;
    bool known = declared_range(seen->field, &declared);

    print_cost(report, 2, seen->field->name, seen->bits);
    printf(" %7.1f%%  %-24s %s\n", 100 * ratio(seen->changes, seen->holdings),
           range_text(seen->field, seen->has_range, (interval){seen->lowest, seen->highest},
                      seen_text),
           range_text(seen->field, known, declared, declared_text));
}

/* Prints one row for the run of late elements that `first` begins, and returns its end. */
static const tw_field_profile *print_folded(const profile_report *report,
                                            const tw_field_profile *first,
                                            const tw_field_profile *end) {
    const tw_field_profile *next = first;
    uint64_t bits = 0;
    for (; next < end && is_folded(next->field->name, strlen(next->field->name)); next++)
        bits += next->bits;
    if (bits || (next > first && !first->field->list)) {
        char label[TEXT_SIZE];
        snprintf(label, sizeof label, "and %" PRIu32 " more", (uint32_t)(next - first));
        print_cost(report, 2, label, bits);
        putchar('\n');
    }
    return next;
}

/* Prints the component that `first` begins, but for the slots of a list that were never sent, and
 * returns the next one's first field. */
static const tw_field_profile *print_component(const profile_report *report,
                                               const tw_field_profile *first) {
    const tw_field_profile *last = report->profile->fields + report->profile->field_count;
    const tw_field_profile *end = first;
    uint64_t bits = 0;
    for (; end < last && end->type == first->type; end++) bits += end->bits;
    if (!first->holdings) return end;

    print_cost(report, 0, first->type ? first->type->name : "parents and teleports", bits);
    putchar('\n');
    for (const tw_field_profile *seen = first; seen < end && seen->field; seen++) {
        seen = print_folded(report, seen, end);
        if (seen == end) break;
        if (seen->bits || !seen->field->list) print_field_row(report, seen);
    }
    return end;
}

static void print_table(const profile_report *report) {
    const tw_profile *profile = report->profile;
    printf("%.1f bytes a tick, %.0f a second, at an acknowledgement delay of %" PRIu32
           " and %g%% loss\n",
           per_tick(report, profile->bytes), per_tick(report, profile->bytes) * report->tick_rate,
           report->desc->ack_delay, report->desc->loss_percent);
    printf("each changed component's struct, whole, would take %.1f bytes a tick\n",
           per_tick(report, profile->struct_bytes));
    printf("a tick has %.2f datagrams, %.1f updates, %.2f spawns and %.2f despawns\n",
           per_tick(report, profile->datagrams), per_tick(report, profile->updates),
           per_tick(report, profile->spawns), per_tick(report, profile->despawns));
    printf("encoding takes %.1f us a tick, and decoding %.1f\n",
           per_tick(report, profile->encode_ns) / 1000,
           per_tick(report, profile->decode_ns) / 1000);
    printf("the mirror was right at each of %" PRIu64 " complete ticks, out of %" PRIu64 "\n\n",
           profile->ticks_checked, profile->ticks);

    printf("%-*s %10s %7s %8s  %-24s %s\n", NAME_WIDTH, "", "bits/tick", "share", "changes", "seen",
           "declared");
    for (size_t i = 0; i < COUNT(report->overheads); i++) {
        print_cost(report, 0, report->overheads[i].name, report->overheads[i].bits);
        putchar('\n');
    }
    for (const tw_field_profile *next = profile->fields;
         next && next < profile->fields + profile->field_count;)
        next = print_component(report, next);
}

static void print_report(const profile_options *options, const tw_profile *profile,
                         uint32_t tick_rate) {
    const profile_report report = {profile,
                                   &options->desc,
                                   tick_rate,
                                   {{"headers", profile->header_bits},
                                    {"ids", profile->id_bits},
                                    {"masks", profile->mask_bits},
                                    {"tables", profile->table_bits}}};
    (options->json ? print_json : print_table)(&report);
}

static bool run_profile(tick_reader *reader, void *user) {
    profile_options *options = user;
    options->desc.schema = reader->schema;

    tw_error err;
    tw_profiler *profiler;
    tw_result result = tw_profiler_create(&options->desc, &profiler, &err);
    while (result == TW_OK && reader_next(reader))
        result = tw_profiler_send(profiler, reader->world, &err);
    progress_end(&reader->progress);

    bool done = succeeded(result, &err) && !reader->failed;
    if (done && reader->ticks_read == 0) done = explain_no_ticks(reader);
    if (done)
        print_report(options, tw_profiler_read(profiler),
                     tw_replay_get_info(reader->replay)->tick_rate);
    tw_profiler_destroy(profiler);
    return done;
}

int profile_command(int argc, char **argv) {
    profile_options options = {.desc = {.ack_delay = 3}};
    const tw_setting flags[] = {
        {"ack-delay", "TICKS", "how old the newest acknowledged tick is",
         .u32 = &options.desc.ack_delay, .min = 1, .max = TW_MAX_ACK_DELAY},
        {"loss", "PERCENT", "lose this share of datagrams, each way",
         .number = &options.desc.loss_percent, .max = 99},
        {"seed", "N", "choose other losses", .u64 = &options.desc.seed},
        {"owner", NULL, "send owner-only fields too, as if the client owned everything",
         .on = &options.desc.owner},
        {"json", NULL, "print one JSON object", .on = &options.json},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " profile",
                     .arguments = "FILE",
                     .summary = "Sends a recording through the real sender and receiver, checks "
                                "the mirror, and shows where the bits go.",
                     .example = PROGRAM " profile match.twr --ack-delay 6 --loss 5",
                     .settings = flags},
        .flags = READ_RANGE,
        .verb = "profiling",
        .run = run_profile,
    };
    return reader_main(&command, &options, argc, argv);
}
