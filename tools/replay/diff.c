/* diff: the first tick, entity and field at which two recordings differ.
 *
 * Components and fields are paired by name, and values compared as `export` prints them. So a
 * recording equals what `import` makes of its export, whatever kinds that infers. */
#include "commands.h"
#include "print.h"
#include "tick_reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct diff_side {
    tick_reader *reader;
    tw_type_id *other_types;        /* for each type, the other side's, or 0 */
    const tw_field ***other_fields; /* for each field of each type, the other side's, or NULL */
} diff_side;

typedef struct comparison {
    diff_side a, b;
    bool view; /* B is a client's */
} comparison;

typedef struct named_field {
    const char *name;
    const tw_field *field;
} named_field;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const named_field *)a)->name, ((const named_field *)b)->name);
}

static void pair_fields(const tw_type *type, const tw_type *other, const tw_field **out) {
    named_field *sorted = allocate(other->field_count, sizeof *sorted);
    for (uint32_t f = 0; f < other->field_count; f++)
        sorted[f] = (named_field){other->fields[f].name, &other->fields[f]};
    qsort(sorted, other->field_count, sizeof *sorted, compare_names);

    for (uint32_t f = 0; f < type->field_count; f++) {
        const named_field *found = bsearch(&(named_field){.name = type->fields[f].name}, sorted,
                                           other->field_count, sizeof *sorted, compare_names);
        out[f] = found ? found->field : NULL;
    }
    free(sorted);
}

static diff_side pair_names(tick_reader *reader, const tw_schema *other) {
    const tw_schema *schema = reader->schema;
    diff_side side = {reader, allocate(schema->type_count, sizeof *side.other_types),
                      allocate(schema->type_count, sizeof *side.other_fields)};

    for (uint32_t t = 0; t < schema->type_count; t++) {
        const tw_type *type = &schema->types[t];
        side.other_types[t] = tw_schema_find(other, type->name);
        const tw_type *other_type = tw_schema_type(other, side.other_types[t]);

        side.other_fields[t] = allocate(type->field_count, sizeof **side.other_fields);
        if (other_type) pair_fields(type, other_type, side.other_fields[t]);
    }
    return side;
}

static void free_side(diff_side *side) {
    for (uint32_t t = 0; t < side->reader->schema->type_count; t++) free(side->other_fields[t]);
    free(side->other_fields);
    free(side->other_types);
}

/* Starts the line that tells of a difference. `type` and `field` may be NULL. */
static void print_place(const diff_side *side, tw_entity entity, const tw_type *type,
                        const tw_field *field) {
    progress_end(&side->reader->progress);
    printf("tick %" PRIu64 ", entity ", side->reader->tick->tick);
    print_entity(entity);
    if (type) {
        fputs(", ", stdout);
        print_text(type->name);
    }
    if (field) {
        putchar('.');
        print_text(field->name);
    }
    fputs(": ", stdout);
}

static bool only_in(const diff_side *side, tw_entity entity, const tw_type *type,
                    const tw_field *field) {
    print_place(side, entity, type, field);
    fputs("only in ", stdout);
    print_text(side->reader->path);
    putchar('\n');
    return false;
}

static bool same_value(const tw_field *a, const void *in_a, const tw_field *b, const void *in_b) {
    bool alike = a->kind == b->kind && a->size == b->size && a->kind != TW_KIND_ENUM;
    if (alike &&
        memcmp((const char *)in_a + a->offset, (const char *)in_b + b->offset, a->size) == 0)
        return true;

    char text_a[FIELD_TEXT_SIZE], text_b[FIELD_TEXT_SIZE];
    return strcmp(field_text(a, in_a, text_a), field_text(b, in_b, text_b)) == 0;
}

/* Whether the other side has all that `from` has of an entity. With `partly`, it may lack what only
 * an owner is sent. */
static bool has_all_of(const diff_side *from, const diff_side *other, tw_entity entity,
                       bool partly) {
    const tw_schema *schema = from->reader->schema;
    if (!tw_entity_exists(other->reader->world, entity)) return only_in(from, entity, NULL, NULL);

    for (uint32_t t = 0; t < schema->type_count; t++) {
        const tw_type *type = &schema->types[t];
        if (!tw_has(from->reader->world, entity, t + 1)) continue;
        if (!tw_has(other->reader->world, entity, from->other_types[t])) {
            if (partly && type->flags & (TW_OWNER_ONLY | TW_TEAM_ONLY)) continue;
            return only_in(from, entity, type, NULL);
        }
        for (uint32_t f = 0; f < type->field_count; f++)
            if (!from->other_fields[t][f]) return only_in(from, entity, type, &type->fields[f]);
    }
    return true;
}

static bool same_component(const comparison *both, tw_entity entity, uint32_t t) {
    const tick_reader *a = both->a.reader;
    const tick_reader *b = both->b.reader;
    const tw_type *type = &b->schema->types[t];
    const void *in_a = tw_get(a->world, entity, both->b.other_types[t]);
    const void *in_b = tw_get(b->world, entity, t + 1);

    for (uint32_t f = 0; in_b && f < type->field_count; f++) {
        const tw_field *field_a = both->b.other_fields[t][f];
        const tw_field *field_b = &type->fields[f];
        if (same_value(field_a, in_a, field_b, in_b)) continue;

        bool may_be_hidden = both->view && field_a->flags & (TW_OWNER_ONLY | TW_TEAM_ONLY);
        if (may_be_hidden && same_value(field_b, in_b, field_b, type->defaults)) continue;

        print_place(&both->b, entity, type, field_b);
        print_field(field_a, in_a);
        fputs(" against ", stdout);
        print_field(field_b, in_b);
        putchar('\n');
        return false;
    }
    return true;
}

static bool same_entity(const comparison *both, tw_entity entity) {
    if (!has_all_of(&both->b, &both->a, entity, false) ||
        !has_all_of(&both->a, &both->b, entity, both->view))
        return false;

    for (uint32_t t = 0; t < both->b.reader->schema->type_count; t++)
        if (!same_component(both, entity, t)) return false;
    return true;
}

static bool same_tick(const comparison *both) {
    tw_query in_a = tw_query_begin(both->a.reader->world, &(tw_query_desc){0});
    tw_query in_b = tw_query_begin(both->b.reader->world, &(tw_query_desc){0});

    for (bool more_b = true; more_b;) {
        more_b = tw_query_next(&in_b);
        bool more_a = !both->view && tw_query_next(&in_a);
        if (more_a && (!more_b || tw_entity_index(in_a.entity) < tw_entity_index(in_b.entity)))
            return only_in(&both->a, in_a.entity, NULL, NULL);
        if (more_b && !same_entity(both, in_b.entity)) return false;
    }
    return true;
}

/* A tick with no entities has no rows in CSV, so it equals one that is not there. */
static bool may_be_missing(const tick_reader *reader) {
    if (tw_entity_count(reader->world) == 0) return true;
    printf("tick %" PRIu64 ": only in ", reader->tick->tick);
    print_text(reader->path);
    putchar('\n');
    return false;
}

static bool compare(const comparison *both) {
    tick_reader *a = both->a.reader;
    tick_reader *b = both->b.reader;
    uint64_t compared = 0;

    bool more_a = reader_next(a);
    bool more_b = reader_next(b);
    while ((more_b || (more_a && !both->view)) && !a->failed && !b->failed) {
        bool in_a = more_a && (!more_b || a->tick->tick <= b->tick->tick);
        bool in_b = more_b && (!more_a || b->tick->tick <= a->tick->tick);

        if (in_a && in_b && !same_tick(both)) return false;
        if (in_a && !in_b && !both->view && !may_be_missing(a)) return false;
        /* A client may have recorded for longer than its server. */
        bool outside_a = !more_a || a->ticks_read == 1;
        if (in_b && !in_a && !(both->view && outside_a) && !may_be_missing(b)) return false;

        compared += in_a && in_b;
        if (in_a) more_a = reader_next(a);
        if (in_b) more_b = reader_next(b);
    }

    if (a->failed || b->failed) return false;
    bool selected_nothing = b->ticks_read == 0 && tw_replay_get_info(b->replay)->ticks > 0;
    if (selected_nothing) return explain_no_ticks(b);
    if (both->view && compared == 0) return fail("they have no complete tick in common");
    printf("no difference in %" PRIu64 "%s ticks\n", compared, both->view ? " complete" : "");
    return true;
}

static bool diff(tick_reader *a, void *view) {
    if (is_pipe(a->path) && is_pipe(a->second_path)) return fail("only one can be a pipe");

    comparison both = {.view = *(bool *)view};
    tick_reader b = {.range = a->range,
                     .complete_only = a->complete_only || both.view,
                     .memory_mib = a->memory_mib,
                     .progress.verb = a->progress.verb};
    b.range.has_world &= !b.range.resolved; /* a client counts the worlds from when it joined */
    int status = reader_open(&b, a->second_path);

    if (status == TW_EXIT_DONE) {
        both.a = pair_names(a, b.schema);
        both.b = pair_names(&b, a->schema);
        status = exit_status(compare(&both));
        free_side(&both.a);
        free_side(&both.b);
    }
    return reader_close(&b, status) == TW_EXIT_DONE;
}

int diff_command(int argc, char **argv) {
    bool view = false;
    const tw_setting flags[] = {
        {"view", NULL, "B is a client's: compare its complete ticks, in which it may hold less",
         .on = &view},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " diff",
                     .arguments = "A B",
                     .summary =
                         "Prints the first tick, entity and field that differ, and then fails.",
                     .example = PROGRAM " diff server.twr client.twr --view",
                     .settings = flags,
                     .min_arguments = 2,
                     .max_arguments = 2},
        .flags = READ_RANGE,
        .verb = "comparing",
        .run = diff,
    };
    return reader_main(&command, &view, argc, argv);
}
