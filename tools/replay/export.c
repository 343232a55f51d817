/* export: a row of CSV or a line of JSON for each entity and tick, or for each event. */
#include "commands.h"
#include "csv/cell.h"
#include "print.h"
#include "reading.h"

#include <string.h>

typedef struct export_options {
    const char *format;
    bool events_only;
} export_options;

static bool has_columns(const tick_reader *reading, tw_type_id id, bool events) {
    const tw_type *type = tw_schema_type(reading->schema, id);
    return wants_type(reading, id) && (events ? type->role == TW_ROLE_EVENT : is_component(type));
}

static void print_csv_header(const tick_reader *reading, bool events) {
    fputs(events ? "tick,event,sender" : "tick,entity,generation", stdout);
    for (tw_type_id id = 1; id <= reading->schema->type_count; id++) {
        if (!has_columns(reading, id, events)) continue;

        const tw_type *type = tw_schema_type(reading->schema, id);
        for (uint32_t i = 0; i < column_count(type); i++) {
            char name[FIELD_TEXT_SIZE];
            putchar(',');
            print_csv_text(column_name(type, i, name, sizeof name));
        }
    }
    putchar('\n');
}

static void print_csv_cells(const tw_type *type, bool present, const void *value) {
    for (uint32_t i = 0; i < column_count(type); i++) {
        putchar(',');
        if (!present) continue;

        char text[FIELD_TEXT_SIZE];
        if (type->field_count == 0)
            putchar('1');
        else if (field_is_text(&type->fields[i]))
            print_csv_text(field_text(&type->fields[i], value, text));
        else
            fputs(field_text(&type->fields[i], value, text), stdout);
    }
}

static void print_csv_entity(const tick_reader *reading, tw_entity entity) {
    printf("%" PRIu64 ",%" PRIu32 ",%" PRIu32, reading->tick->tick, tw_entity_index(entity),
           tw_entity_generation(entity));
    for (tw_type_id id = 1; id <= reading->schema->type_count; id++)
        if (has_columns(reading, id, false))
            print_csv_cells(tw_schema_type(reading->schema, id), tw_has(reading->world, entity, id),
                            tw_get(reading->world, entity, id));
    putchar('\n');
}

static void print_csv_event(const tick_reader *reading, const tw_event *event) {
    printf("%" PRIu64 ",", event->tick);
    print_csv_text(tw_schema_type(reading->schema, event->type)->name);
    printf(",%" PRIu64, event->sender);
    for (tw_type_id id = 1; id <= reading->schema->type_count; id++)
        if (has_columns(reading, id, true))
            print_csv_cells(tw_schema_type(reading->schema, id), id == event->type, event->value);
    putchar('\n');
}

static void print_json_entity(const tick_reader *reading, tw_entity entity) {
    printf("{\"tick\":%" PRIu64 ",\"entity\":%" PRIu32 ",\"generation\":%" PRIu32,
           reading->tick->tick, tw_entity_index(entity), tw_entity_generation(entity));
    if (!reading->tick->complete) fputs(",\"complete\":false", stdout);

    tw_entity parent = tw_entity_parent(reading->world, entity);
    if (parent) {
        fputs(",\"parent\":\"", stdout);
        print_entity(parent);
        putchar('"');
    }

    const char *separator = "";
    fputs(",\"components\":{", stdout);
    for (tw_type_id id = 1; id <= reading->schema->type_count; id++) {
        if (!has_columns(reading, id, false) || !tw_has(reading->world, entity, id)) continue;
        const tw_type *type = tw_schema_type(reading->schema, id);
        fputs(separator, stdout);
        print_json_string(type->name);
        putchar(':');
        print_json_value(type, tw_get(reading->world, entity, id));
        separator = ",";
    }
    puts("}}");
}

static void print_json_event(const tick_reader *reading, const tw_event *event) {
    const tw_type *type = tw_schema_type(reading->schema, event->type);
    printf("{\"tick\":%" PRIu64 ",\"event\":", event->tick);
    print_json_string(type->name);
    printf(",\"sender\":%" PRIu64 ",\"fields\":", event->sender);
    print_json_value(type, event->value);
    puts("}");
}

static bool lists_only_events(const tick_reader *reading) {
    for (tw_type_id id = 1; reading->types && id <= reading->schema->type_count; id++)
        if (has_columns(reading, id, false)) return false;
    return reading->types != NULL;
}

static void warn_of_types_left_out(const tick_reader *reading, bool entities, bool events) {
    for (tw_type_id id = 1; reading->types && id <= reading->schema->type_count; id++) {
        const char *name = tw_schema_type(reading->schema, id)->name;
        if (!entities && has_columns(reading, id, false))
            warn("%s is left out: it is a component, and --events writes only events", name);
        if (!events && has_columns(reading, id, true))
            warn("%s is left out: it is an event; export it by itself, or use --format jsonl",
                 name);
    }
}

static bool export(tick_reader *reading, void *user) {
    const export_options *options = user;
    bool csv = strcmp(options->format, "csv") == 0;
    bool entities = !options->events_only && !lists_only_events(reading);
    bool events = !entities || !csv; /* a table has rows of one kind */
    warn_of_types_left_out(reading, entities, events);
    if (csv) print_csv_header(reading, events);

    while (reading_next(reading)) {
        tw_query query = tw_query_begin(reading->world, &(tw_query_desc){0});
        while (entities && tw_query_next(&query))
            if (wants_entity(reading, query.entity))
                (csv ? print_csv_entity : print_json_entity)(reading, query.entity);

        for (uint32_t i = 0; events && i < reading->tick->event_count; i++)
            if (wants_event(reading, &reading->tick->events[i]))
                (csv ? print_csv_event : print_json_event)(reading, &reading->tick->events[i]);
    }
    if (reading->ticks_read == 0) explain_no_ticks(reading);
    return true;
}

int export_command(int argc, char **argv) {
    export_options options = {.format = "csv"};
    const tw_setting flags[] = {
        {"format", "FORMAT", "a table, or JSON lines, which have the events too",
         .text = &options.format, .choices = "csv|jsonl"},
        {"events", NULL, "write the events in place of the entities", .on = &options.events_only},
        {0},
    };
    const reading_command command = {
        .settings = {.program = PROGRAM " export",
                     .arguments = "FILE",
                     .summary = "Writes each live entity of each tick to standard output.",
                     .example = PROGRAM " export match.twr --from 600 --to 1200 > fight.csv",
                     .settings = flags},
        .flags = READ_FILTERS,
        .verb = "exporting",
        .run = export,
    };
    return reading_main(&command, &options, argc, argv);
}
