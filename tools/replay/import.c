/* import: plays a table's rows into a world, and records it after each tick.
 *
 * The table is read up to three times, for its decimal mark, its schema and its values, so memory
 * follows the size of the world and not the length of the match. */
#include "import.h"

#include "commands.h"
#include "csv/binding.h"
#include "csv/infer.h"
#include "destination.h"

#include <stdlib.h>
#include <string.h>
#include <tickwire/file.h>

enum {
    CHUNK_MS = 5000, /* no crash can cut an import short, so its chunks may be longer */
    PAGE_INDICES = 1024
};

/* The last row that an index had. */
typedef struct last_row {
    uint64_t row; /* 0 while it has had none */
    tw_tick tick;
    uint32_t generation;
} last_row;

typedef struct table_import {
    csv_table table;
    table_binding binding;
    tw_world *world;
    spooled_recording spooled;
    uint64_t rows;
    tw_tick previous_tick; /* in the table, which may skip ticks */
    last_row *pages[TW_LOCAL_INDEX / PAGE_INDICES];
} table_import;

static last_row *last_row_of(table_import *import, uint32_t index) {
    last_row **page = &import->pages[index / PAGE_INDICES];
    if (!*page) *page = allocate(PAGE_INDICES, sizeof **page);
    return &(*page)[index % PAGE_INDICES];
}

static bool has_row_now(table_import *import, tw_entity entity) {
    return last_row_of(import, tw_entity_index(entity))->tick == tw_world_tick(import->world);
}

static bool finish_tick(table_import *import) {
    tw_query query = tw_query_begin(import->world, &(tw_query_desc){0});
    while (tw_query_next(&query))
        if (!has_row_now(import, query.entity)) tw_entity_destroy(import->world, query.entity);

    tw_error err;
    return succeeded(tw_recorder_write(import->spooled.recorder, import->world, true, &err), &err);
}

static bool read_tick(table_import *import) {
    csv_table *table = &import->table;
    tw_tick tick;
    if (!binding_read_key(&import->binding, table->tick_column, 0, UINT64_MAX, &tick)) return false;

    tw_tick previous = tw_world_tick(import->world);
    if (import->rows > 0 && tick < previous)
        return table_complain(table, table->tick_column,
                              "ticks are out of order: %" PRIu64 " comes after %" PRIu64
                              "; sort the rows below the header by tick",
                              tick, previous);
    if (import->rows > 0 && tick > previous) {
        if (!finish_tick(import)) return false;
        import->previous_tick = previous;
    }

    tw_world_set_tick(import->world, tick);
    return true;
}

/* 0 on failure. */
static tw_entity read_entity(table_import *import) {
    csv_table *table = &import->table;
    tw_tick tick = tw_world_tick(import->world);
    uint64_t index;
    if (!binding_read_key(&import->binding, table->entity_column, 0, TW_LOCAL_INDEX - 1, &index))
        return 0;

    last_row *last = last_row_of(import, (uint32_t)index);
    if (last->row && last->tick == tick) {
        table_complain(table, table->entity_column,
                       "a duplicate: entity %" PRIu64 " is in tick %" PRIu64
                       " already, in row %" PRIu64,
                       index, tick, last->row);
        return 0;
    }

    uint64_t generation = last->generation + (!last->row || last->tick != import->previous_tick);
    if (table->generation_column != NO_COLUMN &&
        !binding_read_key(&import->binding, table->generation_column, 1, UINT32_MAX, &generation))
        return 0;

    *last = (last_row){.row = table->row, .tick = tick, .generation = (uint32_t)generation};
    return tw_entity_make((uint32_t)index, last->generation);
}

/* Takes a singleton from an entity that held it in an earlier tick. */
static bool free_singleton(table_import *import, tw_entity entity, tw_type_id id) {
    tw_query query = tw_query_begin(import->world, &(tw_query_desc){.all = {id}});
    if (!tw_query_next(&query) || query.entity == entity) return true;

    if (has_row_now(import, query.entity))
        return table_complain(&import->table, import->binding.values[id - 1].column,
                              "entity %" PRIu32 " holds this singleton already",
                              tw_entity_index(query.entity));
    tw_unset(import->world, query.entity, id);
    return true;
}

static bool place_entity(table_import *import, tw_entity entity) {
    tw_world *world = import->world;
    tw_result result = TW_OK;
    if (!tw_entity_exists(world, entity)) {
        tw_entity_destroy(world, tw_entity_at(world, tw_entity_index(entity)));
        result = tw_entity_create_as(world, entity);
    }

    const tw_schema *schema = tw_world_schema(world);
    for (tw_type_id id = 1; id <= schema->type_count && result == TW_OK; id++) {
        const bound_value *value = &import->binding.values[id - 1];
        bool singleton = tw_schema_type(schema, id)->role == TW_ROLE_SINGLETON;
        if (value->present && singleton && !free_singleton(import, entity, id)) return false;

        if (value->present)
            result = tw_set(world, entity, id, value->value);
        else if (tw_has(world, entity, id))
            tw_unset(world, entity, id);
    }
    return result == TW_OK || table_complain(&import->table, NO_COLUMN, "out of memory");
}

static bool read_rows(table_import *import) {
    csv_table *table = &import->table;
    progress_meter progress = {.verb = "importing"};
    bool going = true;
    for (; going && table_next(table); import->rows++) {
        tw_entity entity = read_tick(import) ? read_entity(import) : 0;
        going = entity && binding_read_row(&import->binding) && place_entity(import, entity);
        progress_update(&progress, table->position, table->size);
    }
    progress_end(&progress);

    if (!going || table->failed) return false;
    if (import->rows == 0) warn("%s has no rows below its header", table->name);
    return import->rows == 0 || finish_tick(import);
}

static bool record(table_import *import, const import_options *options) {
    const tw_schema *schema = import->binding.schema;
    if (!binding_start(&import->binding)) return false;

    tw_error err;
    const tw_world_desc world = {.schema = schema, .mirror = true};
    if (!succeeded(tw_world_create(&world, &import->world, &err), &err)) return false;

    const tw_recorder_desc desc = {
        .schema = schema, .tick_rate = options->tick_rate, .chunk_ms = CHUNK_MS};
    import->spooled = (spooled_recording){.path = options->output, .force = options->force};
    bool recorded = spool_begin(&import->spooled, desc) && read_rows(import);
    return spool_end(&import->spooled, recorded);
}

bool import_table(FILE *file, const char *name, const import_options *options) {
    table_import *import = allocate(1, sizeof *import);
    csv_table *table = &import->table;
    table_binding *binding = &import->binding;
    tw_schema *inferred = NULL;

    *binding = (table_binding){
        .table = table, .schema = options->schema, .decimal_mark = options->decimal_mark};
    bool readable = table_open(table, file, name);
    if (readable && !binding->decimal_mark) binding->decimal_mark = find_decimal_mark(table);
    readable = readable && binding->decimal_mark;
    if (readable && !binding->schema)
        binding->schema = inferred = infer_schema(table, binding->decimal_mark);
    bool imported = readable && binding->schema && record(import, options);

    for (size_t i = 0; i < COUNT(import->pages); i++) free(import->pages[i]);
    tw_world_destroy(import->world);
    binding_free(binding);
    tw_schema_destroy(inferred);
    table_close(table);
    free(import);
    return imported;
}

static bool import_path(const char *path, const char *schema_path, import_options options) {
    if (!check_destination(options.output, options.force)) return false;

    tw_error err;
    tw_schema *schema = NULL;
    if (schema_path && !succeeded(tw_schema_load(schema_path, NULL, &schema, &err), &err))
        return false;
    options.schema = schema;

    FILE *file = stdin;
    bool imported = (is_pipe(path) || succeeded(tw_file_open(path, &file, &err), &err)) &&
                    import_table(file, input_name(path), &options);
    tw_schema_destroy(schema);
    return imported;
}

int import_command(int argc, char **argv) {
    import_options options = {.tick_rate = 60};
    const char *schema_path = NULL;
    const char *decimal = "auto";
    const tw_setting flags[] = {
        output_setting(&options.output),
        force_setting(&options.force),
        {"schema", "FILE", "without it, one is inferred that loses nothing", .text = &schema_path},
        {"tick-rate", "HZ", "ticks a second", .u32 = &options.tick_rate, .min = 1, .max = 1000},
        {"decimal", "MARK", "whether 1.5 or 1,5 is a fraction", .text = &decimal,
         .choices = "auto|point|comma"},
        {0},
    };
    const tw_settings_desc desc = {
        .program = PROGRAM " import",
        .arguments = "CSV -o FILE",
        .summary = "Makes a recording from a table of tick,entity[,generation],Component.field,...",
        .example = PROGRAM " import match.csv -o match.twr --tick-rate 30",
        .settings = flags,
        .min_arguments = 1,
        .max_arguments = 1,
    };

    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    if (strcmp(decimal, "point") == 0) options.decimal_mark = '.';
    if (strcmp(decimal, "comma") == 0) options.decimal_mark = ',';
    const char *path = tw_settings_argument(settings, 0);
    status = check_output_flag(settings, options.output);
    if (status == TW_EXIT_DONE) status = exit_status(import_path(path, schema_path, options));
    tw_settings_destroy(settings);
    return status;
}
