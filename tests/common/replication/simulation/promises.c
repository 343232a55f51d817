/* What replication promises, checked against the truths. */
#include "simulation.h"

#include "replication/apply.h"
#include "support/support.h"

#include <inttypes.h>

void broken(const simulation *sim, const client *who, const char *promise, uint32_t slot) {
    fail_msg("seed %" PRIu64 ", step %u, player %" PRIu64 ", index %u: %s", sim->seed, sim->step,
             who->player, sim->game.indices[slot], promise);
}

uint64_t with_ownership(uint64_t digest, bool owned) {
    return digest && owned ? ~digest | 1 : digest;
}

/* Nothing is hidden from this hash, so a value that leaked would show. */
static uint64_t digest_mirror(const simulation *sim, const client *who, uint32_t slot) {
    uint32_t index = sim->game.indices[slot];
    tw_player owner = tw_entity_owner(who->mirror, tw_entity_at(who->mirror, index));
    return with_ownership(digest_entity(who->mirror, index, 0), owner == who->player);
}

static uint64_t digest_state(simulation *sim, uint32_t slot, const tw_entity_state *state) {
    uint32_t index = sim->game.indices[slot];
    if (!state->row) return 0;
    assert_ok(tw_apply_row(sim->scratch, sim->game.layout, index, NULL, state->row, NULL));
    return with_ownership(digest_entity(sim->scratch, index, 0), state->owned);
}

bool mirror_equals(const simulation *sim, const client *who, const truth *wanted) {
    for (uint32_t slot = 0; slot < sim->game.slot_count; slot++)
        if (digest_mirror(sim, who, slot) != wanted->digests[slot]) return false;
    return true;
}

static void check_entities_are_from_the_past(const simulation *sim, client *who) {
    uint32_t present = 0;
    for (uint32_t slot = 0; slot < sim->game.slot_count; slot++) {
        uint64_t digest = digest_mirror(sim, who, slot);
        present += digest != 0;
        if (!digest && who->shown[slot] < who->first_step) continue;

        uint32_t step = who->shown[slot];
        if (step < who->first_step) step = who->first_step;
        while (step <= who->newest_step &&
               !(who->truths[step].sent && who->truths[step].digests[slot] == digest))
            step++;
        if (step > who->newest_step)
            broken(sim, who, "the entity is of no tick, or older than it was", slot);
        who->shown[slot] = step;
    }
    if (present != tw_entity_count(who->mirror)) broken(sim, who, "the mirror has a stranger", 0);
}

static void check_known(simulation *sim, const client *who, const truth *at, uint32_t slot) {
    tw_entity_state state;
    if (!tw_receiver_at_or_before(who->receiver, sim->game.indices[slot], at->tick, &state) ||
        state.tick != at->tick || digest_state(sim, slot, &state) != at->digests[slot])
        broken(sim, who, "the client's frame differs from the server's view", slot);
}

static void check_arrived_tick(simulation *sim, client *who, uint32_t step, bool complete) {
    const truth *at = &who->truths[step];
    bool arrived = at->accepted == at->datagrams;
    bool may_be = arrived && !at->deferred && step == who->newest_step && !who->was_complete;
    if (complete ? !may_be : may_be && !at->assumes)
        broken(sim, who, "a tick is wrongly called complete, or not", 0);
    who->was_complete |= complete;
    sim->coverage->assumed_complete_ticks += complete && at->assumes;
    if (complete && !mirror_equals(sim, who, at))
        broken(sim, who, "the mirror differs at a complete tick", 0);

    for (uint32_t slot = 0; arrived && !complete && slot < sim->game.slot_count; slot++)
        if ((!at->deferred && !at->assumes) || at->predicted >> slot & 1)
            check_known(sim, who, at, slot);
}

/* Whatever the receiver says of the past, as to interpolation and rollback, is true. */
static void check_a_state(simulation *sim, const client *who) {
    uint32_t slot = tw_random_below(&sim->random, sim->game.slot_count);
    uint32_t index = sim->game.indices[slot];
    tw_tick tick = who->truths[who->newest_step].tick;
    tw_tick back = tw_random_below(&sim->random, 2 * sim->window);
    tick -= back < tick ? back : tick;

    tw_entity_state state;
    bool after = chance(&sim->random, 50);
    if (!(after ? tw_receiver_after : tw_receiver_at_or_before)(who->receiver, index, tick, &state))
        return;
    uint32_t step = who->newest_step;
    while (step > who->first_step &&
           !(who->truths[step].sent && who->truths[step].tick == state.tick))
        step--;
    if (after != (state.tick > tick) || who->truths[step].tick != state.tick ||
        digest_state(sim, slot, &state) != who->truths[step].digests[slot])
        broken(sim, who, "a past version is wrong", slot);
}

void check_promises(simulation *sim, client *who, uint32_t step, const tw_arrival *arrival) {
    truth *at = &who->truths[step];
    if (at->epoch != who->epoch || at->tick != arrival->tick)
        broken(sim, who, "a datagram was taken for another tick or epoch", 0);
    if (++at->accepted > at->datagrams) broken(sim, who, "a datagram was accepted twice", 0);
    if (step > who->newest_step) who->newest_step = step;
    if (arrival->newest) who->was_complete = false;

    check_entities_are_from_the_past(sim, who);
    check_arrived_tick(sim, who, step, arrival->complete);
    check_a_state(sim, who);
}
