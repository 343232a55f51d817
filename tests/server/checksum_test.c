/* The journal's checksum, against tw_world_hash, which goes field by field. */
#include "support/support.h"

#include "base/memory.h"
#include "server/src/journal/checksum.h"

#include <tickwire/math.h>

static const char SCHEMA[] =
    "component Tiny { u8 a }  component Odd { u16 a  u8 b[3] }  component Four { u32 a[3] }"
    "component Padded { u8 a  u64 b  u16 c }  tag Mark "
    "component Text { string a [max = 17]  u32 b  string c [max = 2] }"
    "component Lists { u8 a[..3]  u64 b  quat c[..2] }";

typedef struct fixture {
    tw_schema *schema;
    tw_world *world;
    tw_checksummer *checksummer;
    tw_entity entities[70];
} fixture;

static void start(fixture *f) {
    assert_ok(tw_schema_parse(SCHEMA, sizeof SCHEMA - 1, "test", NULL, &f->schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = f->schema}, &f->world, NULL));
    f->checksummer = tw_checksummer_create(f->schema, NULL);
    assert_non_null(f->checksummer);
    for (size_t i = 0; i < TW_COUNT(f->entities); i++) {
        f->entities[i] = tw_entity_create(f->world);
        for (tw_type_id id = 1; id <= f->schema->type_count; id++)
            if ((i + id) % 3) assert_ok(tw_set(f->world, f->entities[i], id, NULL));
    }
}

static void stop(fixture *f) {
    tw_checksummer_destroy(f->checksummer);
    tw_world_destroy(f->world);
    tw_schema_destroy(f->schema);
}

/* Bytes of 0 to 2 keep counts in range, and end strings at every length. */
static void edit_a_byte(fixture *f, uint64_t *random) {
    tw_entity entity = f->entities[tw_random_below(random, 4) * 22];
    tw_type_id id = 1 + tw_random_below(random, f->schema->type_count);
    uint32_t size = tw_schema_type(f->schema, id)->size;
    uint8_t *value = size ? tw_get(f->world, entity, id) : NULL;
    if (value) value[tw_random_below(random, size)] = (uint8_t)tw_random_below(random, 3);
}

TEST(it_changes_with_each_byte_in_use_and_with_no_other) {
    fixture f;
    start(&f);
    uint64_t random = 1, hash = tw_world_hash(f.world);
    uint32_t checksum = tw_checksummer_run(f.checksummer, f.world), changes = 0;
    for (uint32_t i = 0; i < 5000; i++) {
        uint64_t hash_before = hash;
        uint32_t checksum_before = checksum;
        edit_a_byte(&f, &random);
        hash = tw_world_hash(f.world);
        checksum = tw_checksummer_run(f.checksummer, f.world);
        assert_int_equal(checksum != checksum_before, hash != hash_before);
        changes += hash != hash_before;
    }
    assert_in_range(changes, 500, 4500);
    /* Journals store it, so another value is another version of their format. */
    assert_int_equal(checksum, 0x7F2FADEB);
    stop(&f);
}

TEST(it_covers_owners_parents_teleports_tags_and_entities) {
    fixture f;
    start(&f);
    uint32_t seen[6], count = 0;
    tw_entity last = f.entities[69];
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);
    assert_ok(tw_entity_set_owner(f.world, last, 7));
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);
    assert_ok(tw_entity_set_parent(f.world, last, f.entities[0]));
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);
    assert_ok(tw_entity_teleport(f.world, last));
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);
    assert_ok(tw_unset(f.world, last, tw_schema_find(f.schema, "Mark")));
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);
    tw_entity_create(f.world);
    seen[count++] = tw_checksummer_run(f.checksummer, f.world);

    for (uint32_t i = 1; i < count; i++) assert_int_not_equal(seen[i], seen[i - 1]);
    stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_changes_with_each_byte_in_use_and_with_no_other),
        cmocka_unit_test(it_covers_owners_parents_teleports_tags_and_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
