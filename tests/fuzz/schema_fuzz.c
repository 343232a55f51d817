/* Any text is refused, or is a schema that prints, reads back the same, and packs steadily. */
#include "proto/layout.h"
#include "proto/migration.h"

#include <tickwire/math.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "broken: %s\n", what);
    abort();
}

static void *allocate(size_t size) {
    void *memory = calloc(size + 1, 1);
    require(memory, "there is memory");
    return memory;
}

static char *print(const tw_schema *schema, uint32_t without) {
    size_t length = tw_schema_print(schema, without, NULL, 0);
    char *text = allocate(length);
    tw_schema_print(schema, without, text, length + 1);
    return text;
}

static tw_schema *read_back(const tw_schema *schema, uint32_t without) {
    char *text = print(schema, without);
    tw_schema *read;
    tw_error err;
    require(tw_schema_parse(text, strlen(text), "flat", NULL, &read, &err) == TW_OK, err.message);
    require(tw_schema_match(schema, read, &err) == TW_OK, err.message);

    char *again = print(read, 0);
    require(strcmp(text, again) == 0, "flat text prints as itself");
    free(text);
    free(again);
    return read;
}

static void ignore(void *user, tw_log_level level, const char *message) {
    (void)user, (void)level, (void)message;
}

/* Its renames are stored, and apply both to a file that has them and to one that has none. */
static void check_renames(const tw_schema *schema, const tw_schema *before) {
    size_t length = tw_schema_print_stored(schema, 0, NULL, 0);
    char *text = allocate(length);
    tw_schema_print_stored(schema, 0, text, length + 1);
    tw_schema *after;
    tw_error err;
    require(tw_schema_parse(text, length, "stored", NULL, &after, &err) == TW_OK, err.message);

    for (int i = 0; i < 2; i++) {
        const tw_migration_desc desc = {
            .from = i ? after : before, .to = schema, .logger.write = ignore};
        tw_migration *carry;
        require(tw_migration_create(&desc, &carry, &err) == TW_OK, err.message);
        for (tw_type_id id = 1; id <= desc.from->type_count; id++) {
            const tw_type *target = tw_schema_type(schema, tw_migration_target(carry, id));
            void *value = allocate(target ? target->size : 0);
            tw_migration_value(carry, id, desc.from->types[id - 1].defaults, value);
            free(value);
        }
        tw_migration_destroy(carry);
    }
    tw_schema_destroy(after);
    free(text);
}

static void check_packing(const tw_layout *layout, const tw_part *part, uint64_t *seed) {
    size_t size = part->lane_count * sizeof(uint32_t);
    uint32_t *lanes = allocate(size);
    uint32_t *again = allocate(size);
    uint8_t *value = allocate(part->type->size);
    for (uint32_t i = 0; i < part->lane_count; i++) {
        uint64_t max = layout->lanes[part->first_lane + i].max;
        lanes[i] = (uint32_t)(tw_random_next(seed) % (max + 1));
    }

    tw_part_unpack(layout, part, lanes, value);
    tw_part_pack(layout, part, value, lanes, NULL);
    tw_part_unpack(layout, part, lanes, value);
    tw_part_pack(layout, part, value, again, NULL);
    require(memcmp(lanes, again, size) == 0, "packing twice changes nothing");

    for (uint32_t i = 0; i < part->type->size; i++) value[i] = (uint8_t)tw_random_next(seed);
    tw_part_pack(layout, part, value, lanes, NULL);
    for (uint32_t i = 0; i < part->lane_count; i++) {
        require(lanes[i] <= layout->lanes[part->first_lane + i].max, "any bytes pack within range");
    }
    free(lanes);
    free(again);
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_schema *schema;
    tw_error err;
    if (tw_schema_parse((const char *)data, size, "fuzz", NULL, &schema, &err) != TW_OK) return 0;
    tw_schema_destroy(read_back(schema, 0));
    tw_schema *sent = read_back(schema, TW_SERVER_ONLY);
    check_renames(schema, sent);

    tw_layout *ours, *theirs;
    require(tw_layout_create(schema, NULL, &ours, &err) == TW_OK, err.message);
    require(tw_layout_create(sent, NULL, &theirs, &err) == TW_OK, err.message);
    require(ours->lane_count == theirs->lane_count &&
                memcmp(ours->defaults, theirs->defaults, ours->lane_count * sizeof(uint32_t)) == 0,
            "both ends have the same lanes");

    uint64_t seed = size;
    for (uint32_t i = 1; i < ours->part_count; i++) check_packing(ours, &ours->parts[i], &seed);

    tw_layout_destroy(ours);
    tw_layout_destroy(theirs);
    tw_schema_destroy(sent);
    tw_schema_destroy(schema);
    return 0;
}
