/* TICKWIRE_SEEDS sets how many seeds run, and TICKWIRE_FIRST_SEED where they start. */
#include "simulation.h"

#include <inttypes.h>

enum { USUAL_SEEDS = 200 };

static uint64_t running_seed; /* 0 once all have passed */

/* Runs after a crash too. */
static int name_the_seed(void **state) {
    (void)state;
    if (running_seed) print_error("rerun with TICKWIRE_FIRST_SEED=%" PRIu64 "\n", running_seed);
    return 0;
}

TEST(displayed_worlds_keep_every_promise) {
    uint64_t first = number_from_environment("TICKWIRE_FIRST_SEED", 1);
    uint64_t count = number_from_environment("TICKWIRE_SEEDS", USUAL_SEEDS);
    coverage seen = {0};
    for (running_seed = first; running_seed < first + count; running_seed++)
        simulate(running_seed, &seen);
    running_seed = 0;

    print_message("%" PRIu64 " seeds: %" PRIu64 " frames, %" PRIu64 " lives, %" PRIu64
                  " steps, %" PRIu64 " handovers, %" PRIu64 " new parents, %" PRIu64
                  " matches, %" PRIu64 " events, %" PRIu64 " shots heard, %" PRIu64
                  " places judged, %" PRIu64 " changes of world, %" PRIu64 " playbacks\n",
                  count, seen.frames, seen.lives, seen.steps, seen.handovers, seen.new_parents,
                  seen.matches, seen.marks, seen.bangs, seen.judged, seen.worlds, seen.played);
    if (count < USUAL_SEEDS) return;
    assert_true(seen.handovers > count && seen.new_parents > count && seen.matches > count);
    assert_true(seen.marks > count && seen.bangs > count && seen.judged > count &&
                seen.rests >= count);
    assert_true(seen.turns > count && seen.sways > count && seen.relayed > count);
    assert_true(seen.worlds > count / 10 && seen.played > count / 10);
}

TEST(seeds_with_rare_cases_keep_them_too) {
    static const uint64_t seeds[] = {
        13180, /* boarding a vehicle that has just jumped */
        19053, /* a late press, and another player's shots */
        19561, /* a target that comes within the prediction radius after the click */
        5369,  /* no latency, and an input clock that is behind the snapshots */
        8249,  /* predicted, given a parent, and predicted again */
        13165, /* a pause that comes in one frame with its last tick */
        840,   /* a new parent while it coasts */
        12471, /* or while it is catching up */
        16268, 16527};
    uint64_t count = number_from_environment("TICKWIRE_SEEDS", USUAL_SEEDS);
    for (size_t i = 0; i < sizeof seeds / sizeof *seeds && i < count; i++)
        simulate(running_seed = seeds[i], &(coverage){0});
    running_seed = 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(displayed_worlds_keep_every_promise, name_the_seed),
        cmocka_unit_test_teardown(seeds_with_rare_cases_keep_them_too, name_the_seed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
