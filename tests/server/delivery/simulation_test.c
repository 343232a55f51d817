/* Exactly-once delivery, in a seeded simulation of a real server and real clients: outages,
 * returns, kicks, bans, leaving, slow loading, changes of world and of address, on links that lose
 * and reorder.
 *
 * TICKWIRE_SEEDS sets how many seeds run, and TICKWIRE_FIRST_SEED the first. */
#include "post.h"
#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/math.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

#include <inttypes.h>

enum { RATE = 20, USERS = 3, MAX_PLAYERS = 128, MAX_LETTERS = 1024, MAX_LEVEL_BYTES = 20000 };
enum { CHAOS_TICKS = 10 * RATE, MAX_SETTLE_TICKS = 60 * RATE };

/* What was sent to and by one player id, over all of its clients. */
typedef struct account {
    uint16_t owed[MAX_LETTERS]; /* the letters that were emitted for it while the server had it */
    uint32_t owed_count, paid_count;
    uint32_t last_letter;
    uint32_t replies_sent, replies_read;
    bool must_get_all; /* it was removed while its link worked */
} account;

typedef struct end {
    tw_client *client;
    tw_transport *transport;
    uint32_t ready_in; /* ticks */
    bool is_session;   /* the server has no other for this player */
    bool had_outage, leaving;
    uint32_t world; /* of its level */
} end;

/* A person, who connects again after each end. The old client may run on until it is replaced. */
typedef struct user {
    end now, old;
    tw_conditions link;
    uint32_t outage_left;
    bool must_be_heard; /* it left while its link worked */
} user;

typedef struct totals {
    uint64_t letters, replies, returns, held_over, farewells, last_words, migrations;
} totals;

typedef struct simulation {
    uint64_t seed, random, now_ns;
    tw_network *network;
    tw_transport *listener;
    tw_server *server;
    tw_schedule *schedule;
    tw_world *world;
    uint32_t world_number;
    tw_entity marker;
    bool chaos;

    uint32_t letter_count;
    user users[USERS];
    account accounts[MAX_PLAYERS];
    totals *totals;
} simulation;

#define check(sim, condition)                                                                      \
    do {                                                                                           \
        if (!(condition)) fail_msg("seed %llu: %s", (unsigned long long)(sim)->seed, #condition);  \
    } while (0)

static uint32_t below(simulation *sim, uint32_t bound) {
    return tw_random_below(&sim->random, bound);
}

static bool one_in(simulation *sim, uint32_t times) {
    return sim->chaos && below(sim, times) == 0;
}

static bool has_player(const simulation *sim, tw_player player) {
    tw_player_stats stats;
    return tw_server_get_player_stats(sim->server, player, &stats);
}

static void check_reference(const simulation *sim, const tw_world *world, tw_entity entity,
                            uint32_t world_number) {
    const post_marker *marker = post_marker_get(world, entity);
    check(sim, !marker || marker->world == world_number);
}

/* ---- The server's game ---- */

static void emit_letter(simulation *sim, tw_player to) {
    if (sim->letter_count + 1 == MAX_LETTERS) return;
    post_letter letter = {++sim->letter_count, sim->world_number, sim->marker};
    assert_ok(post_letter_emit(sim->world, letter, to ? tw_to_player(to) : tw_to_everyone()));
    for (uint32_t i = 0; i < tw_server_player_count(sim->server); i++) {
        tw_player player = tw_server_player_at(sim->server, i);
        account *book = &sim->accounts[player];
        if (!to || to == player) book->owed[book->owed_count++] = (uint16_t)letter.number;
    }
}

static tw_player some_player(simulation *sim) {
    uint32_t count = tw_server_player_count(sim->server);
    return count ? tw_server_player_at(sim->server, below(sim, count)) : 0;
}

static bool link_is_sound(const user *who) {
    return who->now.is_session && !who->now.had_outage && !who->now.leaving && !who->old.client;
}

static void expect_last_words(simulation *sim, tw_player player) {
    for (user *who = sim->users; who < sim->users + USERS; who++) {
        tw_player its = tw_client_player(who->now.client);
        if ((player && its != player) || !has_player(sim, its)) continue;
        sim->accounts[its].must_get_all = link_is_sound(who);
        who->must_be_heard = false;
    }
}

/* What a game does, both in a system and between ticks. */
static void act(simulation *sim) {
    if (one_in(sim, 3)) emit_letter(sim, below(sim, 2) ? some_player(sim) : 0);
    if (one_in(sim, 10)) assert_ok(post_noise_emit(sim->world, (post_noise){1}, tw_to_everyone()));

    tw_player player = one_in(sim, 400) ? some_player(sim) : 0;
    if (!player) return;
    emit_letter(sim, player);
    expect_last_words(sim, player);
    if (below(sim, 4))
        assert_ok(tw_server_kick(sim->server, player, NULL, NULL));
    else
        assert_ok(tw_server_ban_player(sim->server, player, NULL));
}

static void play(const tw_step *step) {
    simulation *sim = step->game;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, POST_REPLY, &cursor, &event);) {
        const post_reply *reply = post_reply_from(&event);
        check(sim, reply->number == ++sim->accounts[event.sender].replies_read);
        check_reference(sim, step->world, reply->marker, reply->world);
        sim->totals->replies++;
    }
    act(sim);
}

static tw_world *new_world(void) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &post_schema}, &world, NULL));
    return world;
}

static void mark_world(simulation *sim) {
    sim->marker = tw_entity_create(sim->world);
    assert_ok(post_marker_set(sim->world, sim->marker, (post_marker){++sim->world_number}));
}

/* To a new world, or to the same one after it was cleared or copied into. */
static void change_world(simulation *sim) {
    static uint32_t level[MAX_LEVEL_BYTES / sizeof(uint32_t)];
    tw_world *spare = new_world();
    uint32_t way = below(sim, 3);
    if (way == 0) tw_world_clear(sim->world);
    if (way == 1) assert_ok(tw_world_copy(sim->world, spare, NULL));
    if (way == 2) {
        tw_world *old = sim->world;
        sim->world = spare;
        spare = old;
    }
    mark_world(sim);

    level[0] = sim->world_number;
    size_t size = sizeof *level + (below(sim, 4) ? 0 : below(sim, sizeof level - sizeof *level));
    assert_ok(tw_server_set_world(sim->server, sim->world, level, size, NULL));
    tw_world_destroy(spare);
    for (user *who = sim->users; who < sim->users + USERS; who++) who->must_be_heard = false;
}

/* ---- The users ---- */

static void set_link(const end *at, tw_conditions outgoing, tw_conditions incoming) {
    assert_ok(tw_transport_set_conditions(at->transport, &outgoing, &incoming, NULL));
}

static const char *new_address(simulation *sim, char text[16]) {
    snprintf(text, 16, "a%u", below(sim, 1000000000));
    return text;
}

static void close_end(end *at) {
    tw_client_destroy(at->client);
    tw_transport_destroy(at->transport);
    *at = (end){0};
}

static void connect_user(simulation *sim, user *who, bool keep_old) {
    char address[16];
    tw_client_desc desc = {.schema = &post_schema, .wait_for_ready = true, .idle_timeout_ms = 2000};
    if (who->now.client) desc.ticket = tw_client_ticket(who->now.client);
    if (keep_old) {
        who->old = who->now;
    } else if (who->now.client) {
        const tw_conditions dead = {.loss_percent = 100};
        set_link(&who->now, dead, dead);
        close_end(&who->now);
    }

    assert_ok(tw_network_connect(sim->network, new_address(sim, address), &desc.transport, NULL));
    who->now = (end){.transport = desc.transport};
    who->outage_left = 0;
    who->must_be_heard = false;
    set_link(&who->now, who->link, who->link);
    assert_ok(tw_client_create(&desc, &who->now.client, NULL));
}

static void read_letter(simulation *sim, const end *at, const post_letter *letter) {
    account *book = &sim->accounts[tw_client_player(at->client)];
    check(sim, letter->number > book->last_letter);
    book->last_letter = letter->number;

    /* One that was emitted just before its admission may come too. */
    if (book->paid_count > 0 || (book->owed_count > 0 && letter->number >= book->owed[0])) {
        check(sim, book->paid_count < book->owed_count);
        check(sim, letter->number == book->owed[book->paid_count++]);
    }
    check_reference(sim, tw_client_mirror(at->client), letter->marker, letter->world);
    sim->totals->letters++;
    sim->totals->held_over += letter->world < at->world;
}

static void update_end(simulation *sim, end *at) {
    tw_player before = tw_client_player(at->client);
    tw_ticket ticket = before ? (tw_ticket){0} : tw_client_ticket(at->client);
    tw_client_update(at->client, sim->now_ns, NULL);
    for (tw_notice notice; tw_client_poll(at->client, &notice);) {
        if (notice.kind == TW_NOTICE_CONNECTED) {
            check(sim, tw_client_player(at->client) < MAX_PLAYERS);
            at->is_session = memcmp(ticket.bytes, tw_client_ticket(at->client).bytes, 32) != 0;
        } else if (notice.kind == TW_NOTICE_LEVEL) {
            memcpy(&at->world, notice.level, sizeof at->world);
            at->ready_in = one_in(sim, 3) ? below(sim, 2 * RATE) : 0;
        } else if (notice.kind == TW_NOTICE_TICK) {
            sim->totals->returns += !at->is_session;
            at->is_session = true;
        } else if (notice.kind == TW_NOTICE_EVENT && notice.event.type == POST_LETTER) {
            read_letter(sim, at, post_letter_from(&notice.event));
        }
    }
    if (at->ready_in == 0) tw_client_ready(at->client);
    at->ready_in -= at->ready_in > 0;
}

static void send_reply(simulation *sim, const end *at) {
    account *book = &sim->accounts[tw_client_player(at->client)];
    post_reply reply = {book->replies_sent + 1, at->world, 0};
    tw_query markers =
        tw_query_begin(tw_client_mirror(at->client), &(tw_query_desc){.all = {POST_MARKER}});
    while (tw_query_next(&markers)) reply.marker = markers.entity;
    book->replies_sent += tw_client_send(at->client, POST_REPLY, &reply, NULL) == TW_OK;
}

static void check_ending(simulation *sim, const user *who) {
    const tw_ending *ending = tw_client_ending(who->now.client);
    const account *book = &sim->accounts[tw_client_player(who->now.client)];
    tw_reason reason = ending->reason;
    bool removed =
        reason == TW_REASON_KICKED || reason == TW_REASON_BANNED || reason == TW_REASON_SHUTDOWN;
    check(sim, removed || reason == TW_REASON_LEFT || reason == TW_REASON_TIMEOUT ||
                   reason == TW_REASON_LOST || reason == TW_REASON_NO_SERVER);

    if (removed && book->must_get_all) {
        check(sim, book->paid_count == book->owed_count);
        sim->totals->last_words++;
    }
    if (reason == TW_REASON_LEFT && who->must_be_heard) {
        check(sim, book->replies_read == book->replies_sent);
        sim->totals->farewells++;
    }
}

static void disturb(simulation *sim, user *who) {
    end *at = &who->now;
    tw_player player = tw_client_player(at->client);
    if (who->old.client || at->leaving || sim->accounts[player].must_get_all) return;

    if (one_in(sim, 70)) {
        const tw_conditions dead = {.loss_percent = 100};
        uint32_t ways = below(sim, 4);
        set_link(at, ways == 0 ? who->link : dead, ways == 1 ? who->link : dead);
        who->outage_left = 1 + below(sim, 3 * RATE);
        at->had_outage = true;
    } else if (one_in(sim, who->outage_left ? 25 : 150)) {
        connect_user(sim, who, link_is_sound(who) && who->link.loss_percent == 0);
    } else if (one_in(sim, 500)) {
        tw_player_stats stats;
        who->must_be_heard = link_is_sound(who) && at->world == sim->world_number &&
                             tw_server_get_player_stats(sim->server, player, &stats) &&
                             stats.state == TW_PLAYER_PLAYING;
        send_reply(sim, at);
        tw_client_leave(at->client);
        at->leaving = true;
    } else if (one_in(sim, 150)) {
        char address[16];
        /* Packets are lost until the server has checked the new path. */
        at->had_outage |= !at->is_session;
        sim->totals->migrations +=
            tw_transport_set_address(at->transport, new_address(sim, address), NULL) == TW_OK;
    }
}

static void step_user(simulation *sim, user *who) {
    if (who->outage_left && --who->outage_left == 0) set_link(&who->now, who->link, who->link);
    if (who->old.client) update_end(sim, &who->old);
    if (who->old.client && tw_client_get_state(who->old.client) == TW_CLIENT_ENDED)
        close_end(&who->old);
    update_end(sim, &who->now);

    if (tw_client_get_state(who->now.client) != TW_CLIENT_ENDED) {
        if (one_in(sim, 3)) send_reply(sim, &who->now);
        disturb(sim, who);
    } else if (!who->old.client) {
        check_ending(sim, who);
        /* A banned ticket is of no more use. */
        if (tw_client_ending(who->now.client)->reason == TW_REASON_BANNED) close_end(&who->now);
        connect_user(sim, who, false);
    }
}

/* ---- A run ---- */

static void step(simulation *sim) {
    sim->now_ns += TW_SECOND / RATE;
    act(sim);
    if (one_in(sim, 70)) {
        if (below(sim, 2)) tw_server_pump(sim->server, sim->now_ns);
        change_world(sim);
        act(sim);
    }
    assert_ok(tw_server_tick(sim->server, sim->now_ns, NULL));
    for (user *who = sim->users; who < sim->users + USERS; who++) step_user(sim, who);
}

static bool is_settled(const simulation *sim) {
    for (const user *who = sim->users; who < sim->users + USERS; who++) {
        tw_player player = tw_client_player(who->now.client);
        const account *book = &sim->accounts[player];
        if (who->old.client || who->now.leaving || !who->now.is_session ||
            !has_player(sim, player) || book->paid_count < book->owed_count ||
            book->replies_read < book->replies_sent)
            return false;
    }
    return true;
}

static void close_match(simulation *sim) {
    emit_letter(sim, 0);
    expect_last_words(sim, 0);
    tw_server_close(sim->server, NULL);
    for (uint32_t ticks = 0, running = USERS; running; ticks++) {
        check(sim, ticks < MAX_SETTLE_TICKS);
        tw_server_pump(sim->server, sim->now_ns += TW_SECOND / RATE);
        running = 0;
        for (user *who = sim->users; who < sim->users + USERS; who++) {
            update_end(sim, &who->now);
            running += tw_client_get_state(who->now.client) != TW_CLIENT_ENDED;
        }
    }
    for (const user *who = sim->users; who < sim->users + USERS; who++) check_ending(sim, who);
}

static void start(simulation *sim) {
    sim->world = new_world();
    mark_world(sim);
    assert_ok(tw_schedule_create(NULL, &sim->schedule, NULL));
    assert_ok(tw_schedule_add(sim->schedule, &(tw_system_desc){.name = "play", .run = play}, NULL));
    tw_server_desc desc = {
        .world = sim->world,
        .schedule = sim->schedule,
        .game = sim,
        .tick_rate = RATE,
        .level = &sim->world_number,
        .level_size = sizeof sim->world_number,
        .budget = below(sim, 4) ? 0 : 8000,
        .grace_ms = 500 + below(sim, 3000),
        .limits.idle_timeout_ms = 1000 + below(sim, 2000),
    };
    assert_ok(tw_server_create(&desc, &sim->server, NULL));
    assert_ok(tw_network_create(&(tw_network_desc){.seed = sim->seed}, &sim->network, NULL));
    assert_ok(tw_network_listen(sim->network, &sim->listener, NULL));
    assert_ok(tw_server_listen(sim->server, sim->listener, NULL));

    for (user *who = sim->users; who < sim->users + USERS; who++) {
        who->link.latency_ms = below(sim, 250);
        who->link.jitter_ms = below(sim, 50);
        who->link.loss_percent = below(sim, 2) ? 0 : below(sim, 21);
        who->link.reorder_percent = who->link.duplicate_percent = below(sim, 20);
        connect_user(sim, who, false);
    }
}

static void run(uint64_t seed, totals *sums) {
    simulation *sim = calloc(1, sizeof *sim);
    assert_non_null(sim);
    sim->seed = sim->random = seed;
    sim->totals = sums;
    start(sim);

    sim->chaos = true;
    for (uint32_t tick = 0; tick < CHAOS_TICKS; tick++) step(sim);
    sim->chaos = false;
    for (uint32_t tick = 0; !is_settled(sim); tick++) {
        check(sim, tick < MAX_SETTLE_TICKS);
        step(sim);
    }
    close_match(sim);

    for (user *who = sim->users; who < sim->users + USERS; who++) close_end(&who->now);
    tw_server_destroy(sim->server);
    tw_transport_destroy(sim->listener);
    tw_network_destroy(sim->network);
    tw_schedule_destroy(sim->schedule);
    tw_world_destroy(sim->world);
    free(sim);
}

TEST(an_event_or_message_arrives_exactly_once_or_its_player_has_left) {
    uint64_t first = number_from_environment("TICKWIRE_FIRST_SEED", 1);
    uint64_t count = number_from_environment("TICKWIRE_SEEDS", 100);
    totals sums = {0};
    for (uint64_t seed = first; seed < first + count; seed++) run(seed, &sums);

    print_message("%" PRIu64 " events (%" PRIu64 " from an earlier world), %" PRIu64
                  " messages, %" PRIu64 " returns, %" PRIu64
                  " changes of address; all came before %" PRIu64 " removals and %" PRIu64
                  " departures\n",
                  sums.letters, sums.held_over, sums.replies, sums.returns, sums.migrations,
                  sums.last_words, sums.farewells);
    if (count >= 100)
        assert_true(sums.held_over && sums.replies && sums.returns && sums.migrations &&
                    sums.last_words && sums.farewells);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_or_message_arrives_exactly_once_or_its_player_has_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
