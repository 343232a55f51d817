/* The flags that select from a recording, and the loop over its ticks. */
#include "tick_reader.h"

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

static int select_entities(tick_reader *reader) {
    const char *list = reader->entity_list;
    if (!list) return TW_EXIT_DONE;
    reader->entities = allocate(strlen(list), sizeof *reader->entities);

    for (char item[64]; take_item(&list, item, sizeof item);)
        if (!parse_entity(item, &reader->entities[reader->entity_count++]))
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

static int select_types(tick_reader *reader) {
    const char *list = reader->type_list;
    if (!list) return TW_EXIT_DONE;
    reader->types = allocate(reader->schema->type_count, sizeof *reader->types);

    for (char item[NAME_SIZE]; take_item(&list, item, sizeof item);) {
        tw_type_id id = find_type(reader->schema, item);
        if (id == 0) return unknown_type(reader->schema, item);
        if (tw_schema_type(reader->schema, id)->role == TW_ROLE_INPUT)
            return wrong_usage("--component: %s is an input, and inputs are not recorded", item);
        reader->types[id - 1] = true;
    }
    return TW_EXIT_DONE;
}

int reader_open(tick_reader *reader, const char *path) {
    reader->path = path;
    int status = select_entities(reader);
    if (status != TW_EXIT_DONE) return status;

    reader->replay = open_replay(path, reader->memory_mib);
    if (!reader->replay) return TW_EXIT_FAILED;
    reader->piped = tw_replay_get_info(reader->replay)->size == 0;
    reader->world = tw_replay_mirror(reader->replay);
    reader->schema = tw_world_schema(reader->world);
    return select_types(reader);
}

static tw_result advance(tick_reader *reader, tw_error *err) {
    const tw_replay_info *info = tw_replay_get_info(reader->replay);

    /* To the tick before, since only a step brings events. */
    if (!reader->tick && !reader->piped && reader->from > info->first_tick) {
        tw_result result = tw_replay_seek(reader->replay, reader->from - 1, err);
        if (result != TW_OK || tw_replay_current(reader->replay)->tick >= reader->from)
            return result;
    }
    return tw_replay_step(reader->replay, err);
}

static void show_progress(tick_reader *reader) {
    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    progress_update(&reader->progress, reader->tick->tick - info->first_tick,
                    reader->piped ? 0 : info->last_tick - info->first_tick);
}

static bool in_range(const tick_reader *reader, tw_tick tick) {
    return tick >= reader->from && tick <= reader->to;
}

bool reader_next(tick_reader *reader) {
    while (output_open() && !reader->failed &&
           !(reader->tick && reader->tick->tick >= reader->to)) {
        tw_error err;
        tw_result result = advance(reader, &err);
        if (result == TW_ERR_CLOSED) break;
        reader->failed = !succeeded(result, &err);
        if (reader->failed) break;

        const tw_replay_tick *tick = reader->tick = tw_replay_current(reader->replay);
        show_progress(reader);
        if (wants_tick(reader, tick)) {
            reader->ticks_read++;
            return true;
        }
        reader->skipped_incomplete |= in_range(reader, tick->tick);
    }
    progress_end(&reader->progress);
    return false;
}

bool explain_no_ticks(const tick_reader *reader) {
    if (reader->failed || !output_open()) return false;

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    const char *name = input_name(reader->path);
    if (info->ticks == 0) return fail("%s has no ticks", name);
    if (reader->skipped_incomplete)
        return fail("%s has only incomplete ticks%s, as under a tight budget or heavy loss", name,
                    reader->from > 0 || reader->to < UINT64_MAX ? " in that range" : "");
    if (reader->piped) return fail("%s has no ticks in that range", name);
    return fail("%s has no ticks in that range; it runs from %" PRIu64 " to %" PRIu64, name,
                info->first_tick, info->last_tick);
}

int reader_close(tick_reader *reader, int status) {
    progress_end(&reader->progress);
    if (reader->replay && !replay_was_intact(reader->replay, reader->path)) reader->failed = true;

    tw_replay_close(reader->replay);
    free(reader->entities);
    free(reader->types);
    return status == TW_EXIT_DONE ? exit_status(!reader->failed) : status;
}

int reader_main(const reader_command *command, void *options, int argc, char **argv) {
    tick_reader reader = {.progress.verb = command->verb};
    const tw_setting shared[] = {
        {"entity", "LIST", "only these: indices or index:generation, with commas between",
         .text = &reader.entity_list},
        {"component", "LIST", "only these components, tags and events", .text = &reader.type_list},
        {"from", "TICK", "the first tick", .u64 = &reader.from},
        {"to", "TICK", "the last tick; without it, to the end", .u64 = &reader.to},
        {"complete-only", NULL, "leave out a client's incomplete ticks",
         .on = &reader.complete_only},
        memory_limit_setting(&reader.memory_mib),
        {0},
    };
    const size_t first_flag[] = {[READ_FILTERS] = 0, [READ_RANGE] = 2, [READ_ALL] = 5};

    tw_settings_desc desc = command->settings;
    desc.more_settings = &shared[first_flag[command->flags]];
    if (desc.max_arguments == 0) desc.min_arguments = desc.max_arguments = 1;

    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;
    if (command->flags == READ_ALL || !tw_settings_given(settings, "to")) reader.to = UINT64_MAX;
    const char *path = tw_settings_argument(settings, 0);
    reader.second_path = tw_settings_argument(settings, 1);

    if (reader.from > reader.to)
        status = wrong_usage("--from %" PRIu64 " is after --to %" PRIu64, reader.from, reader.to);
    else if (command->output)
        status = check_output_flag(settings, *command->output);

    if (status == TW_EXIT_DONE) status = reader_open(&reader, path);
    if (status == TW_EXIT_DONE) status = exit_status(command->run(&reader, options));
    status = reader_close(&reader, status);
    tw_settings_destroy(settings);
    return status;
}

bool wants_tick(const tick_reader *reader, const tw_replay_tick *tick) {
    return in_range(reader, tick->tick) && (tick->complete || !reader->complete_only);
}

bool wants_type(const tick_reader *reader, tw_type_id type) {
    return !reader->types || reader->types[type - 1];
}

static bool is_listed(const tick_reader *reader, tw_entity entity) {
    for (size_t i = 0; entity && i < reader->entity_count; i++)
        if (reader->entities[i] == entity || reader->entities[i] == tw_entity_index(entity))
            return true;
    return false;
}

bool wants_entity(const tick_reader *reader, tw_entity entity) {
    if (reader->entities && !is_listed(reader, entity)) return false;
    if (!reader->types) return true;

    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        if (wants_type(reader, id) && tw_has(reader->world, entity, id)) return true;
    return false;
}

bool wants_event(const tick_reader *reader, const tw_event *event) {
    if (!wants_type(reader, event->type)) return false;
    if (!reader->entities) return true;

    const tw_type *type = tw_schema_type(reader->schema, event->type);
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        tw_entity named = 0;
        if (field->kind == TW_KIND_ENTITY)
            memcpy(&named, (const char *)event->value + field->offset, sizeof named);
        if (is_listed(reader, named)) return true;
    }
    return false;
}
