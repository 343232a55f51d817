/* play: tells what happens in a recording, a line for each thing. The mirror's observers see it. */
#include "commands.h"
#include "print.h"
#include "tick_reader.h"

#include <string.h>

typedef struct play_options {
    bool events_only, changes;
} play_options;

typedef struct event_printer {
    tick_reader *reader;
    bool started;
    uint32_t world; /* of the last line, once started */
} event_printer;

static void start_line(tw_tick tick, const char *what) {
    printf("tick %" PRIu64 ": %s", tick, what);
}

/* Observers run before a step returns, so they too must check, to keep this line first. */
static void print_world_change(event_printer *printer, const tw_replay_tick *tick) {
    if (printer->started && tick->world != printer->world) start_line(tick->tick, "a new world\n");
    printer->started = true;
    printer->world = tick->world;
}

static void print_components(const tick_reader *reader, tw_entity entity) {
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (wants_type(reader, id) && tw_has(reader->world, entity, id))
            print_value(tw_schema_type(reader->schema, id), tw_get(reader->world, entity, id));
}

static void print_change(const tw_type *type, const void *old, const void *value) {
    putchar(' ');
    print_text(type->name);
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        if (memcmp((const char *)old + field->offset, (const char *)value + field->offset,
                   field->size) == 0)
            continue;
        putchar(' ');
        print_text(field->name);
        putchar('=');
        print_field(field, old);
        fputs("->", stdout);
        print_field(field, value);
    }
}

static const char *verb_of(uint32_t what) {
    switch (what) {
    case TW_ON_SPAWN: return "spawn ";
    case TW_ON_DESPAWN: return "despawn ";
    case TW_ON_ADD: return "add ";
    case TW_ON_REMOVE: return "remove ";
    default: return "change ";
    }
}

static void print_observation(void *user, const tw_observation *seen) {
    event_printer *printer = user;
    tick_reader *reader = printer->reader;
    const tw_replay_tick *tick = tw_replay_current(reader->replay);
    if (!wants_tick(reader, tick) || !wants_entity(reader, seen->entity)) return;

    print_world_change(printer, tick);
    start_line(tick->tick, verb_of(seen->what));
    print_entity(seen->entity);

    const tw_type *type = tw_schema_type(reader->schema, seen->component);
    if (seen->what == TW_ON_SPAWN)
        print_components(reader, seen->entity);
    else if (seen->what == TW_ON_CHANGE)
        print_change(type, seen->old, seen->value);
    else if (type)
        print_value(type, seen->value);
    else if (seen->reason == TW_DESPAWN_LEFT_VIEW)
        fputs(" (left the view)", stdout);
    putchar('\n');
}

static bool observe(event_printer *printer, bool changes) {
    const tick_reader *reader = printer->reader;
    tw_error err;
    tw_observer_desc desc = {
        .on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = print_observation, .user = printer};
    tw_result result = tw_observer_add(reader->world, &desc, &err);

    for (tw_type_id id = 1; changes && result == TW_OK && id <= reader->schema->type_count; id++) {
        const tw_type *type = tw_schema_type(reader->schema, id);
        if (!is_component(type) || !wants_type(reader, id)) continue;
        desc.on = TW_ON_ADD | TW_ON_REMOVE | (type->field_count > 0 ? TW_ON_CHANGE : 0);
        desc.component = id;
        result = tw_observer_add(reader->world, &desc, &err);
    }
    return succeeded(result, &err);
}

static bool play(tick_reader *reader, void *user) {
    const play_options *options = user;
    event_printer printer = {.reader = reader};
    if (!options->events_only && !observe(&printer, options->changes)) return false;

    uint64_t event_count = 0;
    while (reader_next(reader)) {
        const tw_replay_tick *tick = reader->tick;
        print_world_change(&printer, tick);

        for (uint32_t i = 0; i < tick->event_count; i++) {
            const tw_event *event = &tick->events[i];
            if (!wants_event(reader, event)) continue;
            start_line(event->tick, "event");
            print_value(tw_schema_type(reader->schema, event->type), event->value);
            if (event->sender) printf(" (from player %" PRIu64 ")", event->sender);
            char audience[AUDIENCE_TEXT_SIZE];
            if (tw_audience_is_private(&event->audience))
                printf(" (to %s)", audience_text(&event->audience, audience));
            putchar('\n');
            event_count++;
        }
    }

    if (reader->ticks_read == 0) explain_no_ticks(reader);
    warn_of_private_events(reader);
    printf("played %" PRIu64 " ticks with %" PRIu64 " events\n", reader->ticks_read, event_count);
    return true;
}

int play_command(int argc, char **argv) {
    play_options options = {0};
    const tw_setting flags[] = {
        {"events", NULL, "print only the events", .on = &options.events_only},
        {"changes", NULL, "print every change to a component too", .on = &options.changes},
        {0},
    };
    const reader_command command = {
        .settings = {.program = PROGRAM " play",
                     .arguments = "FILE",
                     .summary = "Applies a recording to a mirror world, and prints its spawns, "
                                "despawns and events.",
                     .example =
                         PROGRAM " play match.twr --entity 12 --component Health,Kill --changes",
                     .settings = flags},
        .flags = READ_RANGE | READ_FILTERS | READ_AS | READ_ALL_EVENTS,
        .verb = "playing",
        .run = play,
    };
    return reader_main(&command, &options, argc, argv);
}
