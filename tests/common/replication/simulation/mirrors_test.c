/* TICKWIRE_SEEDS sets how many seeds run, and TICKWIRE_FIRST_SEED where they start. */
#include "simulation.h"

#include "support/support.h"

#include <inttypes.h>

enum { USUAL_SEEDS = 300 };

static uint64_t running_seed; /* 0 once all have passed */

/* Runs after a crash too. */
static int name_the_seed(void **state) {
    (void)state;
    if (running_seed) print_error("rerun with TICKWIRE_FIRST_SEED=%" PRIu64 "\n", running_seed);
    return 0;
}

TEST(mirrors_keep_every_promise_and_converge) {
    uint64_t first = number_from_environment("TICKWIRE_FIRST_SEED", 1);
    uint64_t count = number_from_environment("TICKWIRE_SEEDS", USUAL_SEEDS);
    coverage seen = {0};
    for (running_seed = first; running_seed < first + count; running_seed++)
        simulate(running_seed, &seen);
    running_seed = 0;

    print_message("%" PRIu64 " seeds: %" PRIu64 " datagrams, %" PRIu64 " dropped; ticks: %" PRIu64
                  " complete, %" PRIu64 " split, %" PRIu64 " deferred; %" PRIu64
                  " codebooks, %" PRIu64 " epochs, %" PRIu64 " joins\n",
                  count, seen.datagrams, seen.dropped, seen.complete_ticks, seen.split_ticks,
                  seen.deferred, seen.codebooks, seen.epochs, seen.joins);
    print_message("%" PRIu64 " transfers; %" PRIu64 " ticks assumed spawns, %" PRIu64
                  " of them complete; %" PRIu64 " repeats\n",
                  seen.transfers, seen.assumed_ticks, seen.assumed_complete_ticks, seen.repeats);
    print_message("%" PRIu64 " relative datagrams, %" PRIu64 " of them short, with %" PRIu64
                  " based spawns\n",
                  seen.relative, seen.short_headers, seen.based_spawns);
    if (count < USUAL_SEEDS) return;
    assert_true(seen.transfers > count && seen.team_entries > count && seen.repeats > count);
    assert_true(seen.assumed_ticks > count && seen.assumed_complete_ticks > count / 10);
    assert_true(seen.relative > seen.short_headers && seen.short_headers > count &&
                seen.based_spawns > count);
    assert_true(seen.dropped > count && seen.complete_ticks > count);
    assert_true(seen.split_ticks > count && seen.deferred > count);
    assert_true(seen.codebooks > count && seen.epochs > count / 10 && seen.joins > count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(mirrors_keep_every_promise_and_converge, name_the_seed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
