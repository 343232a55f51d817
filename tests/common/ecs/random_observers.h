/* Observers, systems and destructors that make seeded random calls on the world that called them.
 */
#ifndef TESTS_ECS_RANDOM_OBSERVERS_H
#define TESTS_ECS_RANDOM_OBSERVERS_H

#include <tickwire/ecs.h>

/* Changes the world at random and clears it. Fails the test unless the world stays consistent, its
 * saves load, and each observer hears of arrivals and losses in turn. */
void run_random_observers(tw_world *world, const tw_prefabs *prefabs, uint64_t seed);

#endif
