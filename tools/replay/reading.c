/* The flags that select from a recording, and the loop over its ticks. */
#include "reading.h"

#include "destination.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 256 };

/* Copies the next item of a list with commas, and steps over it. False at the end. */
static bool take_item(const char **list, char *out, size_t capacity) {
    *list += strspn(*list, ", ");
    size_t length = strcspn(*list, ", ");
    snprintf(out, capacity, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

static bool parse_entity(const char *text, tw_entity *out) {
    static const tw_field reference = {.kind = TW_KIND_ENTITY, .size = sizeof(tw_entity)};
    static const tw_field index = {
        .kind = TW_KIND_UINT, .size = sizeof *out, .int_span = UINT32_MAX};
    return tw_field_parse(strchr(text, ':') ? &reference : &index, text, out, NULL) == TW_OK;
}

static int select_entities(tick_reader *reading) {
    const char *list = reading->entity_list;
    if (!list) return TW_EXIT_DONE;
    reading->entities = allocate(strlen(list), sizeof *reading->entities);

    for (char item[64]; take_item(&list, item, sizeof item);)
        if (!parse_entity(item, &reading->entities[reading->entity_count++]))
            return wrong_usage("--entity: expected an index or index:generation, found '%s'", item);
    return TW_EXIT_DONE;
}

static tw_type_id find_type(const tw_schema *schema, const char *name) {
    tw_type_id id = tw_schema_find(schema, name);
    for (uint32_t i = 0; id == 0 && i < schema->type_count; i++)
        if (tw_same_word(schema->types[i].name, name)) id = i + 1;
    return id;
}

static int unknown_type(const tw_schema *schema, const char *name) {
    char before_field[NAME_SIZE];
    snprintf(before_field, sizeof before_field, "%.*s", (int)strcspn(name, "."), name);
    if (find_type(schema, before_field))
        return wrong_usage("--component takes no fields; give %s for all of them", before_field);
    return wrong_usage("--component: the recording has no '%s'; info shows its schema", name);
}

static int select_types(tick_reader *reading) {
    const char *list = reading->type_list;
    if (!list) return TW_EXIT_DONE;
    reading->types = allocate(reading->schema->type_count, sizeof *reading->types);

    for (char item[NAME_SIZE]; take_item(&list, item, sizeof item);) {
        tw_type_id id = find_type(reading->schema, item);
        if (id == 0) return unknown_type(reading->schema, item);
        if (tw_schema_type(reading->schema, id)->role == TW_ROLE_INPUT)
            return wrong_usage("--component: %s is an input, and inputs are not recorded", item);
        reading->types[id - 1] = true;
    }
    return TW_EXIT_DONE;
}

int reading_open(tick_reader *reading, const char *path) {
    reading->path = path;
    int status = select_entities(reading);
    if (status != TW_EXIT_DONE) return status;

    reading->replay = open_replay(path, reading->memory_mib);
    if (!reading->replay) return TW_EXIT_FAILED;
    reading->piped = tw_replay_get_info(reading->replay)->size == 0;
    reading->world = tw_replay_mirror(reading->replay);
    reading->schema = tw_world_schema(reading->world);
    return select_types(reading);
}

static tw_result advance(tick_reader *reading, tw_error *err) {
    const tw_replay_info *info = tw_replay_get_info(reading->replay);

    /* To the tick before, since only a step brings events. */
    if (!reading->tick && !reading->piped && reading->from > info->first_tick) {
        tw_result result = tw_replay_seek(reading->replay, reading->from - 1, err);
        if (result != TW_OK || tw_replay_current(reading->replay)->tick >= reading->from)
            return result;
    }
    return tw_replay_step(reading->replay, err);
}

static void show_progress(tick_reader *reading) {
    const tw_replay_info *info = tw_replay_get_info(reading->replay);
    progress_update(&reading->progress, reading->tick->tick - info->first_tick,
                    reading->piped ? 0 : info->last_tick - info->first_tick);
}

static bool in_range(const tick_reader *reading, tw_tick tick) {
    return tick >= reading->from && tick <= reading->to;
}

bool reading_next(tick_reader *reading) {
    while (output_open() && !reading->failed &&
           !(reading->tick && reading->tick->tick >= reading->to)) {
        tw_error err;
        tw_result result = advance(reading, &err);
        if (result == TW_ERR_CLOSED) break;
        reading->failed = !succeeded(result, &err);
        if (reading->failed) break;

        const tw_replay_tick *tick = reading->tick = tw_replay_current(reading->replay);
        show_progress(reading);
        if (wants_tick(reading, tick)) {
            reading->ticks_read++;
            return true;
        }
        reading->skipped_incomplete |= in_range(reading, tick->tick);
    }
    progress_end(&reading->progress);
    return false;
}

bool explain_no_ticks(const tick_reader *reading) {
    if (reading->failed || !output_open()) return false;

    const tw_replay_info *info = tw_replay_get_info(reading->replay);
    const char *name = input_name(reading->path);
    if (info->ticks == 0) return complain("%s has no ticks", name);
    if (reading->skipped_incomplete)
        return complain("%s has only incomplete ticks%s, as under a tight budget or heavy loss",
                        name,
                        reading->from > 0 || reading->to < UINT64_MAX ? " in that range" : "");
    if (reading->piped) return complain("%s has no ticks in that range", name);
    return complain("%s has no ticks in that range; it runs from %" PRIu64 " to %" PRIu64, name,
                    info->first_tick, info->last_tick);
}

int reading_close(tick_reader *reading, int status) {
    progress_end(&reading->progress);
    if (reading->replay && !replay_was_intact(reading->replay, reading->path))
        reading->failed = true;

    tw_replay_close(reading->replay);
    free(reading->entities);
    free(reading->types);
    return status == TW_EXIT_DONE ? exit_status(!reading->failed) : status;
}

int reading_main(const reading_command *command, void *options, int argc, char **argv) {
    tick_reader reading = {.progress.verb = command->verb};
    const tw_setting shared[] = {
        {"entity", "LIST", "only these: indices or index:generation, with commas between",
         .text = &reading.entity_list},
        {"component", "LIST", "only these components, tags and events", .text = &reading.type_list},
        {"from", "TICK", "the first tick", .u64 = &reading.from},
        {"to", "TICK", "the last tick; without it, to the end", .u64 = &reading.to},
        {"complete-only", NULL, "leave out a client's incomplete ticks",
         .on = &reading.complete_only},
        memory_limit_setting(&reading.memory_mib),
        {0},
    };
    const size_t first_flag[] = {[READ_FILTERS] = 0, [READ_RANGE] = 2, [READ_ALL] = 5};

    tw_settings_desc desc = command->settings;
    desc.more_settings = &shared[first_flag[command->flags]];
    if (desc.max_arguments == 0) desc.min_arguments = desc.max_arguments = 1;

    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;
    if (command->flags == READ_ALL || !tw_settings_given(settings, "to")) reading.to = UINT64_MAX;
    const char *path = tw_settings_argument(settings, 0);
    reading.second_path = tw_settings_argument(settings, 1);

    if (reading.from > reading.to)
        status = wrong_usage("--from %" PRIu64 " is after --to %" PRIu64, reading.from, reading.to);
    else if (command->output)
        status = check_output_flag(settings, *command->output);

    if (status == TW_EXIT_DONE) status = reading_open(&reading, path);
    if (status == TW_EXIT_DONE) status = exit_status(command->run(&reading, options));
    status = reading_close(&reading, status);
    tw_settings_destroy(settings);
    return status;
}

bool wants_tick(const tick_reader *reading, const tw_replay_tick *tick) {
    return in_range(reading, tick->tick) && (tick->complete || !reading->complete_only);
}

bool wants_type(const tick_reader *reading, tw_type_id type) {
    return !reading->types || reading->types[type - 1];
}

static bool is_listed(const tick_reader *reading, tw_entity entity) {
    for (size_t i = 0; entity && i < reading->entity_count; i++)
        if (reading->entities[i] == entity || reading->entities[i] == tw_entity_index(entity))
            return true;
    return false;
}

bool wants_entity(const tick_reader *reading, tw_entity entity) {
    if (reading->entities && !is_listed(reading, entity)) return false;
    if (!reading->types) return true;

    for (tw_type_id id = 1; id <= reading->schema->type_count; id++)
        if (wants_type(reading, id) && tw_has(reading->world, entity, id)) return true;
    return false;
}

bool wants_event(const tick_reader *reading, const tw_event *event) {
    if (!wants_type(reading, event->type)) return false;
    if (!reading->entities) return true;

    const tw_type *type = tw_schema_type(reading->schema, event->type);
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        tw_entity named = 0;
        if (field->kind == TW_KIND_ENTITY)
            memcpy(&named, (const char *)event->value + field->offset, sizeof named);
        if (is_listed(reading, named)) return true;
    }
    return false;
}
