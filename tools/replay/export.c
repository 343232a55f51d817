/* export: a row of CSV or a line of JSON for each entity and tick, or for each event. */
#include "commands.h"
#include "csv/cell.h"
#include "print.h"
#include "tick_reader.h"

#include <string.h>

typedef struct export_options {
    const char *format;
    bool events_only, players, owners;
    uint32_t every;
} export_options;

/* A table says whom its events were for if some may be private. */
static bool has_audiences(const tick_reader *reader) {
    return reader->view.all_events || reader->view.player;
}

static bool has_columns(const tick_reader *reader, tw_type_id id, bool events) {
    const tw_type *type = tw_schema_type(reader->schema, id);
    if (type->flags & TW_UNRECORDED) return false;
    return wants_type(reader, id) && (events ? type->role == TW_ROLE_EVENT : is_component(type));
}

static void print_csv_header(const tick_reader *reader, bool events, bool owners) {
    fputs(events ? "tick,event,sender" : "tick,entity,generation", stdout);
    if (events ? has_audiences(reader) : owners) fputs(events ? ",audience" : ",owner", stdout);
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++) {
        if (!has_columns(reader, id, events)) continue;

        const tw_type *type = tw_schema_type(reader->schema, id);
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

static void print_csv_entity(const tick_reader *reader, tw_entity entity, bool owners) {
    printf("%" PRIu64 ",%" PRIu32 ",%" PRIu32, reader->tick->tick, tw_entity_index(entity),
           tw_entity_generation(entity));
    if (owners) printf(",%" PRIu64, tw_entity_owner(reader->world, entity));
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, false))
            print_csv_cells(tw_schema_type(reader->schema, id), tw_has(reader->world, entity, id),
                            tw_get(reader->world, entity, id));
    putchar('\n');
}

static void print_csv_event(const tick_reader *reader, const tw_event *event) {
    printf("%" PRIu64 ",", event->tick);
    print_csv_text(tw_schema_type(reader->schema, event->type)->name);
    printf(",%" PRIu64, event->sender);
    char audience[AUDIENCE_TEXT_SIZE];
    if (has_audiences(reader)) printf(",%s", audience_text(&event->audience, audience));
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, true))
            print_csv_cells(tw_schema_type(reader->schema, id), id == event->type, event->value);
    putchar('\n');
}

static void print_json_entity(const tick_reader *reader, tw_entity entity, bool owners) {
    printf("{\"tick\":%" PRIu64 ",\"entity\":%" PRIu32 ",\"generation\":%" PRIu32,
           reader->tick->tick, tw_entity_index(entity), tw_entity_generation(entity));
    if (!reader->tick->complete) fputs(",\"complete\":false", stdout);
    if (owners) printf(",\"owner\":%" PRIu64, tw_entity_owner(reader->world, entity));

    tw_entity parent = tw_entity_parent(reader->world, entity);
    if (parent) {
        fputs(",\"parent\":\"", stdout);
        print_entity(parent);
        putchar('"');
    }

    const char *separator = "";
    fputs(",\"components\":{", stdout);
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++) {
        if (!has_columns(reader, id, false) || !tw_has(reader->world, entity, id)) continue;
        const tw_type *type = tw_schema_type(reader->schema, id);
        fputs(separator, stdout);
        print_json_string(type->name);
        putchar(':');
        print_json_value(type, tw_get(reader->world, entity, id));
        separator = ",";
    }
    puts("}}");
}

static void print_json_event(const tick_reader *reader, const tw_event *event) {
    const tw_type *type = tw_schema_type(reader->schema, event->type);
    printf("{\"tick\":%" PRIu64 ",\"event\":", event->tick);
    print_json_string(type->name);
    printf(",\"sender\":%" PRIu64, event->sender);
    char audience[AUDIENCE_TEXT_SIZE];
    if (tw_audience_is_private(&event->audience))
        printf(",\"audience\":\"%s\"", audience_text(&event->audience, audience));
    fputs(",\"fields\":", stdout);
    print_json_value(type, event->value);
    puts("}");
}

static bool lists_only_events(const tick_reader *reader) {
    for (tw_type_id id = 1; reader->types && id <= reader->schema->type_count; id++)
        if (has_columns(reader, id, false)) return false;
    return reader->types != NULL;
}

static void warn_of_types_left_out(const tick_reader *reader, bool entities, bool events) {
    for (tw_type_id id = 1; reader->types && id <= reader->schema->type_count; id++) {
        const char *name = tw_schema_type(reader->schema, id)->name;
        if (!entities && has_columns(reader, id, false))
            warn("%s is left out: it is a component, and --events writes only events", name);
        if (!events && has_columns(reader, id, true))
            warn("%s is left out: it is an event; export it by itself, or use --format jsonl",
                 name);
    }
}

/* Whether a tick is at least `every` after the last one that was. */
static bool is_sampled(const tick_reader *reader, uint32_t every, tw_tick *last) {
    if (reader->ticks_read > 1 && reader->tick->tick - *last < every) return false;
    *last = reader->tick->tick;
    return true;
}

static void print_player(tw_tick tick, const tw_recorded_player *player, bool csv) {
    printf(csv ? "%" PRIu64 ",%" PRIu64 ","
               : "{\"tick\":%" PRIu64 ",\"player\":%" PRIu64 ",\"name\":",
           tick, player->id);
    (csv ? print_csv_text : print_json_string)(player->name);
    if (csv)
        printf(",%" PRIu32 ",%d,%" PRIu32 ",%.4f\n", player->team, player->away,
               player->round_trip_ms, player->shown_tick);
    else
        printf(",\"team\":%" PRIu32 ",\"away\":%s,\"round_trip_ms\":%" PRIu32
               ",\"shown_tick\":%.4f}\n",
               player->team, player->away ? "true" : "false", player->round_trip_ms,
               player->shown_tick);
}

static void export_players(tick_reader *reader, uint32_t every, bool csv) {
    if (csv) puts("tick,player,name,team,away,round_trip_ms,shown_tick");
    for (tw_tick last = 0; reader_next(reader);) {
        if (!is_sampled(reader, every, &last)) continue;
        for (uint32_t i = 0; i < reader->tick->player_count; i++)
            print_player(reader->tick->tick, &reader->tick->players[i], csv);
    }
}

static void export_state(tick_reader *reader, const export_options *options, bool csv) {
    bool entities = !options->events_only && !lists_only_events(reader);
    bool events = !entities || !csv; /* a table has rows of one kind */
    warn_of_types_left_out(reader, entities, events);
    if (csv) print_csv_header(reader, events, options->owners);

    for (tw_tick last = 0; reader_next(reader);) {
        bool sampled = entities && is_sampled(reader, options->every, &last);
        tw_query query = tw_query_begin(reader->world, &(tw_query_desc){0});
        while (sampled && tw_query_next(&query))
            if (wants_entity(reader, query.entity))
                (csv ? print_csv_entity : print_json_entity)(reader, query.entity, options->owners);

        for (uint32_t i = 0; events && i < reader->tick->event_count; i++)
            if (wants_event(reader, &reader->tick->events[i]))
                (csv ? print_csv_event : print_json_event)(reader, &reader->tick->events[i]);
    }
    if (events) warn_of_private_events(reader);
}

static bool export(tick_reader *reader, void *user) {
    const export_options *options = user;
    bool csv = strcmp(options->format, "csv") == 0;
    if (options->players && options->events_only)
        return fail("give --players or --events, not both");

    if (options->players)
        export_players(reader, options->every, csv);
    else
        export_state(reader, options, csv);
    if (reader->ticks_read == 0) explain_no_ticks(reader);
    return true;
}

int export_command(int argc, char **argv) {
    export_options options = {.format = "csv", .every = 1};
    const tw_setting flags[] = {
        {"format", "FORMAT", "a table, or JSON lines, which have the events too",
         .text = &options.format, .choices = "csv|jsonl"},
        {"events", NULL, "write the events in place of the entities", .on = &options.events_only},
        {"players", NULL, "write the players in place of the entities", .on = &options.players},
        {"owners", NULL, "add each entity's owner", .on = &options.owners},
        {"every", "N", "only every Nth tick, but all events", .u32 = &options.every, .min = 1},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " export",
                     .arguments = "FILE",
                     .summary =
                         "Writes each live entity of each tick, or of a save, to standard output.",
                     .example = PROGRAM " export match.twr --from 1:30 --to 1:45 > fight.csv",
                     .settings = flags},
        .flags = READ_RANGE | READ_FILTERS | READ_AS | READ_ALL_EVENTS | READ_SAVES,
        .verb = "exporting",
        .run = export,
    };
    return reader_main(&command, &options, argc, argv);
}
