/* A sender does not look at what rests, so it must learn in other ways of every change to that. */
#include "fixture.h"

#include "base/memory.h"

enum { ENTITIES = 3000, TICKS_TO_REST = 90, TICKS = 200, MOVERS = 8 };

static void nudge(const fixture *f, tw_entity entity) {
    yard_place *place = yard_place_get(f->world, entity);
    if (place) place->y = place->y < 1000 ? place->y + 1 : 0;
}

/* Mostly a few, and now and then more than any list or shift of the sender's is for. */
static uint32_t how_many(uint64_t *random) {
    return tw_random_below(random, tw_random_below(random, 40) ? 4 : 1200);
}

static void disturb(fixture *f, tw_entity *entities, uint64_t *random) {
    for (uint32_t left = how_many(random); left > 0; left--)
        nudge(f, entities[tw_random_below(random, ENTITIES)]);
    for (uint32_t left = how_many(random) / 2; left > 0; left--) {
        tw_entity *entity = &entities[MOVERS + tw_random_below(random, ENTITIES - MOVERS)];
        if (*entity) assert_ok(tw_entity_destroy(f->world, *entity));
        *entity = *entity ? 0 : spawn_at(f, 0);
    }
    f->clients[0].hidden = entities[tw_random_below(random, ENTITIES)];
}

TEST(every_change_to_what_rests_is_in_the_next_snapshot) {
    /* Three clients share a table of deltas, and one does not. */
    for (uint32_t clients = 1; clients <= 3; clients += 2) {
        uint64_t random = clients;
        fixture f;
        fixture_start(&f, (fixture_options){.clients = clients, .fixed_codebook = true});
        tw_entity entities[ENTITIES];
        for (uint32_t i = 0; i < ENTITIES; i++) entities[i] = spawn_at(&f, (float)(i % 1000));

        for (uint32_t tick = 0; tick < TICKS_TO_REST + TICKS; tick++) {
            for (uint32_t i = 0; i < MOVERS; i++) nudge(&f, entities[i]);
            if (tick >= TICKS_TO_REST) disturb(&f, entities, &random);
            fixture_run(&f, 1);
            assert_true(mirror_is_right(&f, f.clients));
        }
        fixture_stop(&f);
    }
}

TEST(a_client_that_is_not_written_for_misses_no_change) {
    for (uint32_t gap = 1; gap < 100; gap += 14) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
        tw_entity entities[200];
        for (size_t i = 0; i < TW_COUNT(entities); i++) entities[i] = spawn_at(&f, 0);
        fixture_run(&f, TICKS_TO_REST);

        client->allowance = 0;
        for (size_t i = 0; i < TW_COUNT(entities); i += gap % 4 == 1 ? 2 : 50)
            nudge(&f, entities[i]);
        fixture_run(&f, gap);
        assert_false(mirror_is_right(&f, client));

        client->allowance = TW_NO_BYTE_LIMIT;
        fixture_run(&f, 1);
        assert_true(mirror_is_right(&f, client));
        fixture_stop(&f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_change_to_what_rests_is_in_the_next_snapshot),
        cmocka_unit_test(a_client_that_is_not_written_for_misses_no_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
