/* What is read off a running match. */
#include "scenario.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { VIEWS_SAMPLED = 64 };

void scenario_round(scenario *self, timing *best) {
    tw_server_stats before = tw_server_get_stats(self->server);
    for (int tick = 0; tick < ROUND_TICKS; tick++) scenario_tick(self);
    tw_server_stats after = tw_server_get_stats(self->server);

    timing round = {0};
    for (int phase = 0; phase < TW_MAX_PHASES; phase++) {
        round.phases[phase] = (after.phase_ns[phase] - before.phase_ns[phase]) / ROUND_TICKS;
        round.total += round.phases[phase];
    }
    if (!best->total || round.total < best->total) *best = round;
}

void print_phases(const timing *best) {
    printf("  ms a tick:");
    for (tw_phase phase = 0; tw_phase_name(phase); phase++)
        if (phase != TW_PHASE_RECORD)
            printf("%s %s %.2f", phase ? "," : "", tw_phase_name(phase),
                   milliseconds(best->phases[phase]));
    printf("\n");
}

void print_traffic(const tw_server_stats *before, const tw_server_stats *after) {
    double snapshots = (double)(after->snapshots - before->snapshots);
    printf("  a snapshot: %.0f entities in view, %.0f sent, %.0f bytes; %.2f packets with events; "
           "%" PRIu64 " deferred in all\n",
           (double)(after->entities_visible - before->entities_visible) / snapshots,
           (double)(after->entities_sent - before->entities_sent) / snapshots,
           (double)(after->snapshot_bytes - before->snapshot_bytes) / snapshots,
           (double)(after->packets_sent - before->packets_sent) / snapshots,
           after->entities_put_off - before->entities_put_off);
}

typedef struct fighter {
    tw_entity body;
    tw_vec2 at;
} fighter;

static uint32_t list_fighters(const scenario *self, fighter *fighters) {
    uint32_t count = 0;
    tw_query q = tw_query_begin(self->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (count < self->desc.fighters && tw_query_next(&q)) {
        tw_entity body = arena_profile_of(&q)->body;
        const arena_transform *transform = arena_transform_get(self->world, body);
        if (transform) fighters[count++] = (fighter){body, transform->at};
    }
    return count;
}

workload scenario_workload(scenario *self) {
    fighter *fighters = allocate(self->desc.fighters, sizeof *fighters);
    uint32_t count = list_fighters(self, fighters);
    scenario_tick(self);

    workload found = {0};
    for (uint32_t i = 0; i < count; i++) {
        const arena_transform *now = arena_transform_get(self->world, fighters[i].body);
        if (now && (now->at.x != fighters[i].at.x || now->at.y != fighters[i].at.y))
            found.share_moved += 1.0 / self->desc.fighters;
    }

    for (uint32_t sample = 0; sample < VIEWS_SAMPLED; sample++) {
        const bot *viewer = &self->bots[tw_random_below(&self->random, self->bot_count)];
        for (uint32_t i = 0; i < count; i++)
            if (tw_server_sees(self->server, tw_client_player(viewer->client), fighters[i].body))
                found.fighters_visible += 1.0 / VIEWS_SAMPLED;
    }

    for (uint32_t i = 0; i < self->bot_count; i++) {
        tw_player_stats stats = {0};
        tw_server_get_player_stats(self->server, tw_client_player(self->bots[i].client), &stats);
        found.mean_ack_delay +=
            (double)(tw_world_tick(self->world) - stats.acknowledged_tick) / self->bot_count;
    }
    free(fighters);
    return found;
}
