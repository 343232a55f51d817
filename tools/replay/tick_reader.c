/* The flags that select from a recording, and the loop over its ticks. */
#include "tick_reader.h"

#include "destination.h"

#include <stdlib.h>
#include <string.h>
#include <tickwire/file.h>
#include <tickwire/storage.h>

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
        if (tw_schema_type(reader->schema, id)->flags & TW_UNRECORDED)
            return wrong_usage("--component: %s is marked unrecorded, so no recording has it",
                               item);
        reader->types[id - 1] = true;
    }
    return TW_EXIT_DONE;
}

/* ---- Opening ---- */

/* For what has failed to open as a recording, with `result` and `why`. */
static int open_save(tick_reader *reader, tw_result result, const tw_error *why) {
    tw_error err;
    tw_result loaded = TW_ERR_ARGUMENT;
    if (result == TW_ERR_FORMAT && !is_pipe(reader->path))
        loaded = tw_save_load_schema(reader->path, NULL, &reader->save_schema, &err);
    if (loaded != TW_OK && loaded != TW_ERR_FORMAT && loaded != TW_ERR_VERSION)
        return exit_status(succeeded(result, why));
    if (!reader->reads_saves)
        return exit_status(
            fail("%s is a save, not a recording; info and export read it", reader->path));
    if (reader->as) return wrong_usage("--as: %s is a save, which has no players", reader->path);

    const tw_world_desc desc = {.schema = reader->save_schema, .logger = warning_logger()};
    if (loaded == TW_OK) loaded = tw_world_create(&desc, &reader->world, &err);
    if (loaded == TW_OK) loaded = tw_world_load(reader->world, reader->path, &err);
    if (!succeeded(loaded, &err)) return TW_EXIT_FAILED;

    reader->save_tick = (tw_replay_tick){.tick = tw_world_tick(reader->world), .complete = true};
    return TW_EXIT_DONE;
}

static bool parse_player(const char *text, tw_player *out) {
    static const tw_field id = {.kind = TW_KIND_UINT, .size = sizeof *out, .int_span = UINT64_MAX};
    return tw_field_parse(&id, text, out, NULL) == TW_OK && *out != 0;
}

/* A file is opened again, once its contents have told who is meant. */
static int take_players_view(tick_reader *reader) {
    tw_error err;
    tw_result result =
        tw_replay_find_player(reader->replay, reader->as, &reader->view.player, &err);
    if (result == TW_ERR_NOT_FOUND) return wrong_usage("--as: %s", err.message);
    if (!succeeded(result, &err)) return TW_EXIT_FAILED;

    tw_replay_close(reader->replay);
    return exit_status(succeeded(
        open_replay(reader->path, reader->memory_mib, reader->view, &reader->replay, &err), &err));
}

static int find_start(tick_reader *reader) {
    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    tick_range *range = &reader->range;
    if (!range->has_world) {
        range_resolve(range, info->first_tick, info->tick_rate);
        return TW_EXIT_DONE;
    }

    tw_error err;
    tw_replay_contents contents;
    if (!succeeded(tw_replay_get_contents(reader->replay, &contents, &err), &err))
        return TW_EXIT_FAILED;
    for (const tw_world_summary *world = contents.worlds;
         world && world < contents.worlds + contents.world_count; world++) {
        if (world->world != range->world) continue;
        range_resolve(range, world->first_tick, info->tick_rate);
        if (range->from.tick < world->first_tick) range->from.tick = world->first_tick;
        if (range->to.tick > world->last_tick) range->to.tick = world->last_tick;
        return TW_EXIT_DONE;
    }
    return wrong_usage("--world: %s has no world %" PRIu32 "; info lists them, from 0",
                       reader->path, range->world);
}

static int open_recording(tick_reader *reader) {
    /* A pipe cannot be asked who is in it. */
    tw_replay_desc first_view = reader->view;
    bool by_id = reader->as && parse_player(reader->as, &first_view.player);
    tw_error err;
    tw_result result =
        open_replay(reader->path, reader->memory_mib, first_view, &reader->replay, &err);
    if (result == TW_ERR_NOT_FOUND && by_id && !is_pipe(reader->path)) {
        by_id = false;
        result = open_replay(reader->path, reader->memory_mib, reader->view, &reader->replay, &err);
    }
    if (result != TW_OK) return open_save(reader, result, &err);

    reader->piped = tw_replay_get_info(reader->replay)->size == 0;
    int status = TW_EXIT_DONE;
    if (by_id)
        reader->view = first_view;
    else if (reader->as && reader->piped)
        status = wrong_usage("--as: with a pipe, give the player's id");
    else if (reader->as)
        status = take_players_view(reader);

    if (status == TW_EXIT_DONE && !reader->piped) status = find_start(reader);
    if (status == TW_EXIT_DONE) reader->world = tw_replay_mirror(reader->replay);
    return status;
}

int reader_open(tick_reader *reader, const char *path) {
    reader->path = path;
    int status = select_entities(reader);
    if (status == TW_EXIT_DONE) status = open_recording(reader);
    if (status != TW_EXIT_DONE) return status;

    reader->schema = tw_world_schema(reader->world);
    return select_types(reader);
}

/* ---- Reading ---- */

static tw_result advance(tick_reader *reader, tw_error *err) {
    if (!reader->replay) return reader->tick ? TW_ERR_CLOSED : TW_OK;
    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    tw_tick from = reader->range.from.tick;

    /* To the tick before, since only a step brings events. */
    if (!reader->tick && !reader->piped && from > info->first_tick) {
        tw_result result = tw_replay_seek(reader->replay, from - 1, err);
        if (result != TW_OK || tw_replay_current(reader->replay)->tick >= from) return result;
    }
    return tw_replay_step(reader->replay, err);
}

static void show_progress(tick_reader *reader) {
    if (!reader->replay) return;
    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    progress_update(&reader->progress, reader->tick->tick - info->first_tick,
                    reader->piped ? 0 : info->last_tick - info->first_tick);
}

/* The start of a pipe is known only when it comes. */
static bool in_range(tick_reader *reader, const tw_replay_tick *tick) {
    tick_range *range = &reader->range;
    if (range->has_world && tick->world != range->world) return false;
    range_resolve(range, tick->tick,
                  reader->replay ? tw_replay_get_info(reader->replay)->tick_rate : 1);
    return tick->tick >= range->from.tick && tick->tick <= range->to.tick;
}

static bool is_past_range(const tick_reader *reader) {
    const tick_range *range = &reader->range;
    if (!reader->tick) return false;
    if (range->has_world && reader->tick->world > range->world) return true;
    return range->resolved && reader->tick->tick >= range->to.tick;
}

bool reader_next(tick_reader *reader) {
    while (output_open() && !reader->failed && !is_past_range(reader)) {
        tw_error err;
        tw_result result = advance(reader, &err);
        if (result == TW_ERR_CLOSED) break;
        reader->failed = !succeeded(result, &err);
        if (reader->failed) break;

        const tw_replay_tick *tick = reader->tick =
            reader->replay ? tw_replay_current(reader->replay) : &reader->save_tick;
        show_progress(reader);
        if (wants_tick(reader, tick)) {
            reader->ticks_read++;
            reader->private_events += tick->private_events;
            return true;
        }
        reader->skipped_incomplete |= in_range(reader, tick);
    }
    progress_end(&reader->progress);
    return false;
}

void warn_of_private_events(const tick_reader *reader) {
    bool wants_events = false;
    for (tw_type_id id = 1; id <= reader->schema->type_count; id++)
        wants_events |=
            wants_type(reader, id) && tw_schema_type(reader->schema, id)->role == TW_ROLE_EVENT;
    if (wants_events && reader->private_events > 0 && output_open())
        warn("%" PRIu64
             " private events are left out; --as PLAYER shows a player's, and --all-events all",
             reader->private_events);
}

bool explain_no_ticks(const tick_reader *reader) {
    if (reader->failed || !output_open()) return false;
    if (!reader->replay)
        return fail("%s is a save of tick %" PRIu64 " alone", reader->path, reader->save_tick.tick);

    const tw_replay_info *info = tw_replay_get_info(reader->replay);
    const char *name = input_name(reader->path);
    if (info->ticks == 0) return fail("%s has no ticks", name);
    if (reader->skipped_incomplete)
        return fail("%s has only incomplete ticks%s, as under a tight budget or heavy loss", name,
                    reader->range.from.tick > 0 || reader->range.to.tick < UINT64_MAX
                        ? " in that range"
                        : "");
    if (reader->piped) return fail("%s has no ticks in that range", name);
    return fail("%s has no ticks in that range; it runs from %" PRIu64 " to %" PRIu64, name,
                info->first_tick, info->last_tick);
}

static bool met_its_player(const tick_reader *reader) {
    tw_replay_contents contents;
    if (!reader->piped || !reader->view.player || !reader->tick ||
        tw_replay_get_contents(reader->replay, &contents, NULL) != TW_OK)
        return true;
    for (uint32_t i = 0; i < contents.player_count; i++)
        if (contents.players[i].id == reader->view.player) return true;
    return !output_open() ||
           fail("--as: %s has no player %s", input_name(reader->path), reader->as);
}

int reader_close(tick_reader *reader, int status) {
    progress_end(&reader->progress);
    if (reader->replay &&
        !(replay_was_intact(reader->replay, reader->path) && met_its_player(reader)))
        reader->failed = true;

    tw_replay_close(reader->replay);
    if (reader->save_schema) tw_world_destroy(reader->world);
    tw_schema_destroy(reader->save_schema);
    free(reader->entities);
    free(reader->types);
    return status == TW_EXIT_DONE ? exit_status(!reader->failed) : status;
}

int reader_main(const reader_command *command, void *options, int argc, char **argv) {
    tick_reader reader = {.progress.verb = command->verb,
                          .reads_saves = command->flags & READ_SAVES};
    const char *from = NULL, *to = NULL;
    bool owner_data = false;
    const struct {
        uint32_t flag;
        tw_setting setting;
    } offered[] = {
        {READ_FILTERS,
         {"entity", "LIST", "only these: indices or index:generation, with commas between",
          .text = &reader.entity_list}},
        {READ_FILTERS,
         {"component", "LIST", "only these components, tags and events",
          .text = &reader.type_list}},
        {READ_AS,
         {"as", "PLAYER", "as this player saw it, by its id or name", .text = &reader.as,
          .guard = true}},
        {READ_ALL_EVENTS,
         {"all-events", NULL, "the private events too", .on = &reader.view.all_events}},
        {READ_OWNER_DATA, owner_data_setting(&owner_data)},
        {READ_TICKS, {"from", "WHEN", "the first tick, or a time such as 1:30", .text = &from}},
        {READ_TICKS, {"to", "WHEN", "the last; without it, to the end", .text = &to}},
        {READ_WORLD,
         {"world", "N", "only this world (round), counted from 0 as info lists them",
          .u32 = &reader.range.world}},
        {READ_TICKS,
         {"complete-only", NULL, "leave out a client's incomplete ticks",
          .on = &reader.complete_only}},
    };
    tw_setting shared[COUNT(offered) + 2] = {0}, *next = shared;
    for (size_t i = 0; i < COUNT(offered); i++)
        if (command->flags & offered[i].flag) *next++ = offered[i].setting;
    *next = memory_limit_setting(&reader.memory_mib);

    tw_settings_desc desc = command->settings;
    desc.more_settings = shared;
    if (desc.max_arguments == 0) desc.min_arguments = desc.max_arguments = 1;

    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;
    const char *path = tw_settings_argument(settings, 0);
    reader.second_path = tw_settings_argument(settings, 1);
    reader.range.has_world = command->flags & READ_WORLD && tw_settings_given(settings, "world");
    reader.view.hide_owner_only = command->flags & READ_OWNER_DATA && !owner_data;
    reader.view.all_events |= command->flags & READ_KEEPS_PRIVATE && !reader.as;

    status = range_parse(&reader.range, from, to);
    if (status == TW_EXIT_DONE && command->output)
        status = check_output_flag(settings, *command->output);

    if (status == TW_EXIT_DONE) status = reader_open(&reader, path);
    if (status == TW_EXIT_DONE) status = exit_status(command->run(&reader, options));
    status = reader_close(&reader, status);
    tw_settings_destroy(settings);
    return status;
}

bool wants_tick(tick_reader *reader, const tw_replay_tick *tick) {
    return in_range(reader, tick) && (tick->complete || !reader->complete_only);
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
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        tw_entity named = 0;
        if (field->kind == TW_KIND_ENTITY)
            memcpy(&named, (const char *)event->value + field->offset, sizeof named);
        if (is_listed(reader, named)) return true;
    }
    return false;
}
