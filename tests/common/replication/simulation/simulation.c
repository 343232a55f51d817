/* A run is a storm, in which everything changes, and then a calm, in which the world rests and
 * packets get through until every mirror has converged and the traffic has died down. */
#include "simulation.h"

#include "base/memory.h"
#include "proto/row.h"
#include "support/strides.h"
#include "support/support.h"

enum {
    SHORT_STORM_STEPS = 200,
    LONG_STORM_STEPS = 1000,
    MAX_STEPS = 4000,
    OVERHEAD = 10,
    MIN_DATAGRAM_SIZE = 80,
    FRAMING_BYTES = 48,
    SHORT_FRAGMENT_BYTES = 64 + FRAMING_BYTES + OVERHEAD,
    IDLE_BYTES = 8,
    FULL_TICK_BYTES = 13,
    RELIABLE_CODEBOOK = 0,
    RELIABLE_EPOCH = 1
};

static tw_world *create_mirror(const simulation *sim) {
    tw_world *mirror;
    tw_world_desc desc = {.schema = sim->game.schema, .mirror = true};
    assert_ok(tw_world_create(&desc, &mirror, NULL));
    return mirror;
}

static void start_mirror(const simulation *sim, client *who, uint32_t epoch, uint32_t step) {
    tw_world_destroy(who->mirror);
    who->mirror = create_mirror(sim);
    who->epoch = epoch;
    who->first_step = step;
}

static uint32_t datagram_size_for(const tw_layout *layout, size_t raw_bits) {
    return (uint32_t)(tw_delta_max_bits(layout, raw_bits) / 8 + FRAMING_BYTES);
}

/* One that leaves entities large, or else from the least that holds any entity of the schema. */
static uint32_t random_datagram_size(simulation *sim) {
    if (sim->has_small_datagrams) return MIN_DATAGRAM_SIZE + tw_random_below(&sim->random, 80);
    const tw_layout *layout = sim->game.layout;
    size_t raw_bits = 0;
    for (uint32_t i = 0; i < layout->component_count; i++) raw_bits += layout->parts[i].raw_bits;
    uint32_t least = TW_MAX(datagram_size_for(layout, raw_bits), MIN_DATAGRAM_SIZE);
    return least + (chance(&sim->random, 70) ? 0 : tw_random_below(&sim->random, 1000));
}

static void join(simulation *sim, client *who) {
    uint64_t *random = &sim->random;
    who->datagram_size = random_datagram_size(sim);
    who->send_interval = chance(random, 75) ? 1 : 2 + tw_random_below(random, 3);
    who->allowance = chance(random, 55)
                         ? TW_NO_BYTE_LIMIT
                         : 16 + tw_random_below(random, chance(random, 70) ? 100 : 1000);
    who->team = tw_random_below(random, 3);
    who->flicker = chance(random, 40) ? 0 : 1 + tw_random_below(random, 8);
    who->visible = who->flicker ? tw_random_next(random) : UINT64_MAX;
    who->unspent = 0;
    who->down.conditions = random_conditions(random, sim->window);
    who->up.conditions =
        chance(random, 50) ? who->down.conditions : random_conditions(random, sim->window);
    who->reliable.conditions.latency = tw_random_below(random, 12);
    who->down.random = tw_random_next(random);
    who->up.random = tw_random_next(random);
    who->reliable.now = sim->step;
    memset(who->view, 0, sizeof who->view);

    tw_sender_desc sending = {.replicator = sim->replicator,
                              .datagram_size = who->datagram_size,
                              .datagram_overhead = OVERHEAD,
                              .epoch = sim->epoch};
    assert_ok(tw_sender_create(&sending, &who->sender, NULL));
    tw_receiver_desc receiving = {
        .layout = sim->game.layout, .window = sim->window, .epoch = sim->epoch};
    assert_ok(tw_receiver_create(&receiving, &who->receiver, NULL));
    start_mirror(sim, who, sim->epoch, sim->step);
    sim->coverage->joins++;
}

static void leave(const simulation *sim, client *who) {
    sim->coverage->relative += tw_receiver_get_stats(who->receiver)->relative;
    sim->coverage->short_headers += tw_receiver_get_stats(who->receiver)->short_headers;
    sim->coverage->based_spawns += tw_receiver_get_stats(who->receiver)->based_spawns;
    tw_sender_destroy(who->sender);
    tw_receiver_destroy(who->receiver);
    tw_world_destroy(who->mirror);
    link_close(&who->down);
    link_close(&who->up);
    link_close(&who->reliable);
    *who = (client){.player = who->player, .truths = who->truths};
}

/* Often just below the wrap of some counter. */
static tw_tick random_first_tick(uint64_t *random) {
    static const uint32_t bits[] = {0, 0, 8, 14, 16, 31, 32, 63};
    tw_tick wrap = UINT64_C(1) << bits[tw_random_below(random, TW_COUNT(bits))];
    return wrap - 1 - tw_random_below(random, (uint32_t)TW_MIN(wrap, 100));
}

static void change_epoch(simulation *sim) {
    tw_tick tick = tw_world_tick(sim->game.world);
    game_replace_world(&sim->game);
    tw_world_set_tick(sim->game.world, chance(&sim->random, 50) ? tick - TW_MIN(tick, 3)
                                                                : random_first_tick(&sim->random));
    uint8_t epoch = (uint8_t)++sim->epoch;
    sim->coverage->epochs++;
    sim->paused_steps = 0;
    for (client *who = sim->clients; who < sim->clients + sim->client_count; who++) {
        if (!who->sender) continue;
        tw_sender_restart(who->sender, epoch);
        memset(who->view, 0, sizeof who->view);
        link_advance(&who->reliable, sim->step);
        link_send(&who->reliable, &epoch, 1, RELIABLE_EPOCH);
    }
}

static bool is_teammate(const simulation *sim, const client *who, tw_player owner) {
    return sim->game.layout->has_team_only && owner && who->team &&
           sim->clients[owner - 1].team == who->team;
}

static void refresh_view(simulation *sim, client *who, bool storm) {
    const game *game = &sim->game;
    tw_view_entry view[MAX_SLOTS];
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < game->slot_count; slot++) {
        if (storm && chance(&sim->random, who->flicker)) who->visible ^= UINT64_C(1) << slot;
        tw_entity entity = tw_entity_at(game->world, game->indices[slot]);
        tw_view_entry *entry = &who->view[slot];
        *entry = (tw_view_entry){.entity = who->visible >> slot & 1 ? entity : 0,
                                 .priority = slot % 5 ? 1 : 8};
        if (entity && tw_entity_owner(game->world, entity) == who->player)
            entry->flags = slot % 4 ? TW_VIEW_OWNED : TW_VIEW_OWNED | TW_VIEW_PREDICTED;
        if (entity && is_teammate(sim, who, tw_entity_owner(game->world, entity)))
            entry->flags |= TW_VIEW_TEAM;
        if (entry->entity) view[count++] = *entry;
    }
    assert_ok(tw_sender_set_view(who->sender, view, count, NULL));
}

/* Each slot as others see it, as the owner's team does, and as the owner does. */
enum { AS_OTHER, AS_TEAM, AS_OWNER, VIEWPOINTS };

/* With a byte to spare, since that size is rounded down. */
static bool is_surely_small(const simulation *sim, const client *who, uint32_t slot) {
    const tw_layout *layout = sim->game.layout;
    const uint32_t *row = tw_frame_row(tw_history_newest(sim->history), sim->game.indices[slot]);
    return datagram_size_for(layout, tw_row_raw_bits(layout, row, 0)) < who->datagram_size;
}

static void note_truth(const simulation *sim, client *who, uint64_t (*digests)[VIEWPOINTS]) {
    truth *now = &who->truths[sim->step];
    now->epoch = sim->epoch;
    now->tick = tw_world_tick(sim->game.world);
    for (uint32_t slot = 0; slot < sim->game.slot_count; slot++) {
        const tw_view_entry *entry = &who->view[slot];
        bool owned = entry->flags & TW_VIEW_OWNED;
        uint64_t digest = digests[slot][owned                         ? AS_OWNER
                                        : entry->flags & TW_VIEW_TEAM ? AS_TEAM
                                                                      : AS_OTHER];
        bool shown = tw_entity_exists(sim->game.world, entry->entity) && digest;
        now->digests[slot] = shown ? with_ownership(digest, owned) : 0;
        sim->coverage->team_entries += shown && !owned && digest != digests[slot][AS_OTHER];
        if (shown && entry->flags & TW_VIEW_PREDICTED && is_surely_small(sim, who, slot))
            now->predicted |= UINT64_C(1) << slot;
    }
}

/* Only what cannot be deferred may overdraw the budget, and then nothing follows until it is paid.
 */
static void check_budget(const simulation *sim, client *who, size_t cost, uint64_t entries) {
    if (who->allowance == TW_NO_BYTE_LIMIT) return;

    int64_t room = who->unspent + (sim->has_small_datagrams ? SHORT_FRAGMENT_BYTES : 0);
    uint64_t least_entries = 1 + (sim->game.slot_count + 3) / 4;
    if (cost && (who->unspent <= 0 || (entries > least_entries && (int64_t)cost > room)))
        broken(sim, who, "the budget was not kept", 0);
    who->unspent -= (int64_t)cost;
}

static void send_snapshot(simulation *sim, client *who) {
    const tw_sender_stats *stats = tw_sender_get_stats(who->sender);
    tw_sender_stats before = *stats;
    uint32_t allowance = who->allowance;
    if (allowance != TW_NO_BYTE_LIMIT) {
        who->unspent = TW_MIN(who->unspent, (int64_t)who->datagram_size) + allowance;
        allowance = (uint32_t)TW_MAX(who->unspent, 0);
    }
    if (sim->paused_steps) tw_sender_repeat(who->sender);
    assert_ok(tw_sender_write(who->sender, allowance, sim->encoder, NULL));

    truth *now = &who->truths[sim->step];
    now->datagrams = tw_snapshot_encoder_count(sim->encoder);
    now->sent = now->datagrams > 0;
    now->deferred = stats->deferred > before.deferred;
    now->assumes = stats->assuming > before.assuming;
    sim->coverage->assumed_ticks += now->assumes;
    sim->coverage->transfers += stats->transfers - before.transfers;
    sim->coverage->deferred += now->deferred;
    sim->coverage->split_ticks += now->datagrams > 1;

    size_t size;
    size_t cost = 0;
    for (uint32_t i = 0; i < now->datagrams; i++) {
        const uint8_t *bytes = tw_snapshot_encoder_datagram(sim->encoder, i, &size);
        if (size > who->datagram_size) broken(sim, who, "a datagram is too large", 0);
        link_send(&who->down, bytes, size, i);
        cost += size + OVERHEAD;
    }
    check_budget(sim, who, cost,
                 stats->entries - before.entries - (stats->transfers - before.transfers));

    const uint8_t *codebook = tw_snapshot_encoder_codebook(sim->encoder, &size);
    if (codebook) link_send(&who->reliable, codebook, size, RELIABLE_CODEBOOK);
    who->unspent -= (int64_t)size;
}

static void run_tick(simulation *sim, bool storm) {
    tw_world *world = sim->game.world;
    bool jump = storm && tw_random_below(&sim->random, 300) == 0;
    tw_tick ticks = jump ? UINT64_C(1) << tw_random_below(&sim->random, 48)
                         : next_stride(sim->stride_kind, &sim->random);
    tw_world_set_tick(world, tw_world_tick(world) + ticks);
    if (storm) game_change(&sim->game);
    if (storm && chance(&sim->random, 2))
        sim->clients[tw_random_below(&sim->random, MAX_PLAYERS / 2)].team =
            tw_random_below(&sim->random, 3);
    assert_ok(tw_capture_world(sim->capture, world, NULL));
    assert_ok(tw_replicator_prepare(sim->replicator, NULL));
}

static void run_server(simulation *sim, bool storm) {
    packet ack;
    for (client *who = sim->clients; who < sim->clients + sim->client_count; who++) {
        link_advance(&who->down, sim->step);
        link_advance(&who->up, sim->step);
        link_advance(&who->reliable, sim->step);
        for (; link_receive(&who->up, &ack); free(ack.bytes))
            assert_ok(tw_sender_read_ack(who->sender, ack.bytes, ack.size, NULL));
    }

    if (!sim->paused_steps) run_tick(sim, storm);

    const tw_world *world = sim->game.world;
    uint64_t digests[MAX_SLOTS][VIEWPOINTS] = {{0}};
    for (uint32_t slot = 0; slot < sim->game.slot_count; slot++) {
        uint32_t index = sim->game.indices[slot];
        uint64_t *seen = digests[slot];
        seen[AS_OTHER] = digest_entity(world, index, TW_SERVER_ONLY | TW_OWNER_ONLY | TW_TEAM_ONLY);
        seen[AS_TEAM] = sim->game.layout->has_team_only
                            ? digest_entity(world, index, TW_SERVER_ONLY | TW_OWNER_ONLY)
                            : 0;
        seen[AS_OWNER] = digest_entity(world, index, TW_SERVER_ONLY);
    }
    for (client *who = sim->clients; who < sim->clients + sim->client_count; who++) {
        who->truths[sim->step] = (truth){0};
        if (!who->sender) continue;
        bool repeats = tw_sender_has_written(who->sender);
        sim->coverage->repeats += repeats;
        if (!repeats && (!storm || chance(&sim->random, 70))) refresh_view(sim, who, storm);
        note_truth(sim, who, digests);
        if (sim->step % who->send_interval == 0) send_snapshot(sim, who);
    }
}

static void read_snapshot(simulation *sim, client *who, const packet *datagram) {
    uint64_t counter = (uint64_t)datagram->step << 32 | datagram->number;
    tw_arrival arrival;
    tw_error err;
    if (tw_receiver_read(who->receiver, datagram->bytes, datagram->size, counter, &arrival, &err) ||
        tw_receiver_apply(who->receiver, who->mirror, who->player, &err))
        broken(sim, who, err.message, 0);

    sim->coverage->datagrams++;
    sim->coverage->dropped += !arrival.accepted;
    sim->coverage->complete_ticks += arrival.complete;
    if (arrival.accepted) check_promises(sim, who, datagram->step, &arrival);
}

static void run_client(simulation *sim, client *who) {
    packet in;
    for (; link_receive(&who->reliable, &in); free(in.bytes)) {
        if (in.number == RELIABLE_EPOCH) {
            tw_receiver_restart(who->receiver, in.bytes[0]);
            start_mirror(sim, who, in.bytes[0], in.step);
        } else {
            assert_ok(tw_receiver_read_codebook(who->receiver, in.bytes, in.size, NULL));
            sim->coverage->codebooks++;
        }
    }
    for (; link_receive(&who->down, &in); free(in.bytes)) read_snapshot(sim, who, &in);

    uint8_t ack[TW_MAX_ACK_SIZE];
    size_t room = chance(&sim->random, 20) ? TW_MIN_ACK_SIZE : sizeof ack;
    size_t size = tw_receiver_write_ack(who->receiver, ack, room);
    if (size) link_send(&who->up, ack, size, 0);
}

static void run_step(simulation *sim, bool storm) {
    run_server(sim, storm);
    for (client *who = sim->clients; who < sim->clients + sim->client_count; who++)
        if (who->sender) run_client(sim, who);
    sim->step++;
    if (sim->paused_steps)
        sim->paused_steps--;
    else if (storm && tw_random_below(&sim->random, 200) == 0)
        sim->paused_steps = 1 + tw_random_below(&sim->random, 20);
}

static void run_storm(simulation *sim) {
    uint64_t *random = &sim->random;
    uint32_t longest = chance(random, 15) ? LONG_STORM_STEPS : SHORT_STORM_STEPS;
    for (uint32_t steps = 10 + tw_random_below(random, longest); steps; steps--) {
        if (tw_random_below(random, 400) == 0) change_epoch(sim);
        for (client *who = sim->clients; who < sim->clients + sim->client_count; who++) {
            if (who->sender && tw_random_below(random, 600) == 0) leave(sim, who);
            if (!who->sender && chance(random, 30)) join(sim, who);
        }
        run_step(sim, true);
    }
}

/* The last datagram that it accepted was empty and small, and the mirror is right. */
static bool has_converged(simulation *sim, client *who, const tw_receiver_stats *before) {
    const tw_receiver_stats *now = tw_receiver_get_stats(who->receiver);
    /* With a round trip beyond TW_MAX_SEQUENCE_GAP ticks, each header spells out its tick. */
    uint64_t idle_bytes = IDLE_BYTES + (sim->stride_kind ? FULL_TICK_BYTES : 0);
    return who->epoch == sim->epoch && now->datagrams == before->datagrams + 1 &&
           now->entries == before->entries && now->bytes - before->bytes <= idle_bytes &&
           mirror_equals(sim, who, &who->truths[sim->step - 1]);
}

static void run_calm(simulation *sim) {
    uint32_t unsettled = 0;
    for (uint32_t i = 0; i < sim->client_count; i++) {
        client *who = &sim->clients[i];
        if (!who->sender) continue;
        unsettled |= 1u << i;
        who->down.conditions.outages = who->up.conditions.outages = 0;
        if (sim->has_small_datagrams) who->allowance = TW_MAX(who->allowance, 100);
        /* With a round trip beyond TW_MAX_SEQUENCE_GAP the headers stay long. */
        who->down.conditions.latency = TW_MIN(who->down.conditions.latency, 40);
    }

    while (unsettled) {
        tw_receiver_stats before[MAX_PLAYERS] = {{0}};
        for (uint32_t i = 0; i < sim->client_count; i++)
            if (unsettled >> i & 1) before[i] = *tw_receiver_get_stats(sim->clients[i].receiver);
        run_step(sim, false);

        for (uint32_t i = 0; i < sim->client_count; i++) {
            client *who = &sim->clients[i];
            if (!(unsettled >> i & 1)) continue;
            if (sim->step == MAX_STEPS) broken(sim, who, "the mirror did not converge", 0);
            if (!has_converged(sim, who, &before[i])) continue;
            unsettled &= ~(1u << i);
            leave(sim, who);
        }
    }
}

static void start_server(simulation *sim) {
    static const uint32_t windows[] = {2, 5, 8, 16, TW_DEFAULT_WINDOW, TW_MAX_WINDOW};
    uint64_t *random = &sim->random;
    sim->window = windows[tw_random_below(random, TW_COUNT(windows))];
    tw_world_set_tick(sim->game.world, random_first_tick(random));

    tw_history_desc history = {.layout = sim->game.layout, .ticks = sim->window};
    assert_ok(tw_history_create(&history, &sim->history, NULL));
    assert_ok(tw_capture_create(sim->history, NULL, NULL, &sim->capture, NULL));
    tw_replicator_desc replicator = {
        .history = sim->history,
        .window = sim->window,
        .cache_threshold = 1,
        .relative_limit = chance(random, 60) ? 0 : 1 + tw_random_below(random, 40),
        .fixed_codebook = chance(random, 30),
        .training_interval = chance(random, 30) ? 0 : 5 + tw_random_below(random, 40)};
    assert_ok(tw_replicator_create(&replicator, &sim->replicator, NULL));
    assert_ok(tw_snapshot_encoder_create(NULL, &sim->encoder, NULL));
}

void simulate(uint64_t seed, coverage *coverage) {
    simulation sim = {.seed = seed, .random = ~seed, .step = 1, .coverage = coverage};
    if (seed % 3 == 0) sim.stride_kind = seed / 3 % STRIDE_KINDS;
    game_start(&sim.game, seed);
    start_server(&sim);
    sim.has_small_datagrams = chance(&sim.random, 50);
    sim.scratch = create_mirror(&sim);
    sim.client_count = chance(&sim.random, 12) ? MAX_PLAYERS : 1 + tw_random_below(&sim.random, 2);
    for (uint32_t i = 0; i < sim.client_count; i++) {
        sim.clients[i] = (client){.player = i + 1, .truths = malloc(MAX_STEPS * sizeof(truth))};
        assert_non_null(sim.clients[i].truths);
    }

    run_storm(&sim);
    run_calm(&sim);

    for (uint32_t i = 0; i < sim.client_count; i++) free(sim.clients[i].truths);
    tw_world_destroy(sim.scratch);
    tw_snapshot_encoder_destroy(sim.encoder);
    tw_replicator_destroy(sim.replicator);
    tw_capture_destroy(sim.capture);
    tw_history_destroy(sim.history);
    game_stop(&sim.game);
}
