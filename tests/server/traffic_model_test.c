/* A seeded simulation of all that clients are sent. Teams, groups, places, budgets and the
 * audiences of events change at random, and a plain model says who must get each event. */
#include "fixture.h"

#include <math.h>

enum {
    PLAYERS = 5,
    CLIENTS = PLAYERS + 1,
    TICKS = 240,
    MAX_NUMBER = 400,
    GROUPS = 3,
    MAX_FRAME = 1500
};

typedef struct member {
    test_client *client;
    tw_entity avatar; /* or 0 */
    tw_vec2 at;
    uint32_t team, groups; /* a bit for each group */
    uint32_t budget;
    bool spectator, lossy;
    bool due[MAX_NUMBER];
    uint64_t bytes_before;
} member;

typedef struct model {
    server_fixture *f;
    uint64_t seed, random;
    member members[CLIENTS];
    struct emitted {
        tw_tick tick;
        bool reliable, is_private;
    } events[MAX_NUMBER];
    uint16_t count;
} model;

#define check(m, condition) check_at(m, condition, #condition)

static void check_at(const model *m, bool holds, const char *text) {
    if (!holds) fail_msg("seed %d: %s", (int)m->seed, text);
}

static uint32_t below(model *m, uint32_t bound) {
    return tw_random_below(&m->random, bound);
}

/* At several scales, and often on the edge of a cell. */
static tw_vec2 any_place(model *m) {
    uint32_t range = 4u << below(m, 10);
    return (tw_vec2){(float)below(m, range) / 4, (float)below(m, range) / 4};
}

static void change_member(model *m, member *who) {
    tw_player player = player_of(who->client);
    uint32_t groups[GROUPS], count = 0;
    who->groups = below(m, 1 << GROUPS) | 1;
    for (uint32_t group = 1; group < GROUPS; group++)
        if (who->groups >> group & 1) groups[count++] = group;
    assert_ok(tw_server_set_groups(m->f->server, player, groups, count, NULL));
    if (who->spectator) return;

    assert_ok(tw_player_set_team(m->f->world, player, who->team = below(m, 3)));
    who->at = any_place(m);
    if (!who->avatar) who->avatar = spawn_avatar(m->f, who->client, 0, 0);
    move_body(m->f->world, who->avatar, who->at.x, who->at.y);
}

static tw_audience any_audience(model *m) {
    static const float radii[] = {0, 0.25f, 1, 5, 16, 100, 1e30f, INFINITY, -1, NAN};
    tw_vec2 at = below(m, 4) ? any_place(m) : m->members[below(m, PLAYERS)].at;
    tw_audience to = tw_to_near((tw_vec3){at.x, at.y, (float)below(m, 2)}, radii[below(m, 10)]);
    to.group = below(m, GROUPS);
    switch (below(m, 7)) {
    case 0: return tw_to_everyone();
    case 1: return tw_to_player(player_of(m->members[below(m, CLIENTS)].client));
    case 2: return tw_to_team(below(m, 3));
    case 3: return tw_to_group(to.group);
    default: return to;
    }
}

static bool is_among(const member *who, const tw_audience *to) {
    if (to->reach == TW_REACH_PLAYER) return to->player == player_of(who->client);
    if (to->reach == TW_REACH_TEAM) return to->team && to->team == who->team;
    if (!(who->groups >> to->group & 1)) return false;
    if (to->reach != TW_REACH_NEAR || who->spectator) return true;
    double x = who->at.x - to->centre.x, y = who->at.y - to->centre.y, z = to->centre.z;
    return who->avatar && sqrt(x * x + y * y + z * z) <= to->radius;
}

static void emit(model *m) {
    tw_audience to = any_audience(m);
    to.source = below(m, 4);
    uint16_t number = m->count++;
    bool reliable = below(m, 2), is_private = to.player || to.team || to.group;
    m->events[number] = (struct emitted){tw_world_tick(m->f->world) + 1, reliable, is_private};
    for (int i = 0; i < CLIENTS; i++) m->members[i].due[number] = is_among(&m->members[i], &to);

    if (reliable)
        assert_ok(yard_kill_emit(m->f->world, (yard_kill){.number = number}, to));
    else
        emit_voice(m->f->world, number, below(m, below(m, 8) ? 200 : MAX_FRAME), to);
}

/* Returns how many unreliable events were dropped. */
static uint64_t check_events(const model *m, const member *who) {
    const test_client *c = who->client;
    bool got[MAX_NUMBER] = {false};
    uint32_t next_reliable = 0, missing = 0;
    for (const received_event *event = c->events; event < c->events + c->event_count; event++) {
        const struct emitted *emitted = &m->events[event->number];
        check(m, who->due[event->number] && !got[event->number]);
        check(m, event->tick == emitted->tick && event->is_private == emitted->is_private);
        check(m, !emitted->reliable || event->number >= next_reliable);
        if (emitted->reliable) next_reliable = event->number + 1;
        got[event->number] = true;
    }
    for (uint32_t i = 0; i < m->count; i++) {
        check(m, got[i] || !who->due[i] || !m->events[i].reliable);
        missing += who->due[i] && !got[i];
    }

    uint64_t dropped = stats_of(m->f, c).events_dropped;
    check(m, who->lossy ? dropped <= missing : dropped == missing);
    check(m, who->lossy || who->budget || dropped == 0);
    return dropped;
}

static uint64_t play(uint64_t seed) {
    static const uint32_t send_rates[] = {0, 30, 25, 7};
    model *m = calloc(1, sizeof *m);
    assert_non_null(m);
    m->seed = m->random = seed;
    tw_server_desc desc = {.send_rate = send_rates[below(m, 4)],
                           .interest.radius = (float)below(m, 2) * 40};
    desc.admission.allow_spectators = true;
    if (below(m, 4) == 0) assert_ok(tw_jobs_start(2, NULL, &desc.jobs, NULL));
    server_fixture *f = m->f = fixture_start(desc, (tw_conditions){0});
    spawn_noise(f->world, below(m, 30));

    for (member *who = m->members; who < m->members + CLIENTS; who++) {
        *who =
            (member){.groups = 1, .spectator = who == m->members + PLAYERS, .lossy = below(m, 2)};
        who->client = fixture_join(f, (tw_client_desc){.credentials.spectator = who->spectator});
        tw_conditions link = {.latency_ms = below(m, 300), .duplicate_percent = 5};
        link.jitter_ms = below(m, 40);
        link.loss_percent = below(m, 20);
        link.bytes_per_second = below(m, 2) * 15000;
        if (who->lossy) client_set_link(who->client, link);
        who->budget = below(m, 2) * (5000 + below(m, 20000));
        assert_ok(tw_server_set_budget(f->server, player_of(who->client), who->budget, NULL));
    }
    fixture_run(f, 10);
    for (member *who = m->members; who < m->members + CLIENTS; who++)
        who->bytes_before = stats_of(f, who->client).wire_bytes_sent;

    for (int tick = 1; tick <= TICKS; tick++) {
        if (below(m, 8) == 0) change_member(m, &m->members[below(m, CLIENTS)]);
        for (uint32_t n = below(m, 4); n > 0 && m->count < MAX_NUMBER; n--) emit(m);
        run_noisily(f, 1);

        /* Both buckets' savings, one send's accrual, and an overdraft. */
        for (member *who = m->members; who < m->members + CLIENTS; who++) {
            uint64_t bytes = stats_of(f, who->client).wire_bytes_sent - who->bytes_before;
            check(m, !who->budget ||
                         bytes <= who->budget * (tick / (double)SECOND + 0.3) + 4 * MAX_FRAME);
        }
    }

    for (int i = 0; i < CLIENTS; i++) client_set_link(m->members[i].client, (tw_conditions){0});
    fixture_run(f, 4 * SECOND);
    uint64_t dropped = 0;
    for (member *who = m->members; who < m->members + CLIENTS; who++) {
        check(m, who->client->endings == 0);
        check(m, mirror_is_right(f, who->client));
        dropped += check_events(m, who);
    }
    fixture_destroy(f);
    tw_jobs_stop(&desc.jobs);
    free(m);
    return dropped;
}

TEST(events_reach_just_their_audience_within_the_budget_or_are_counted) {
    uint64_t dropped = 0;
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 16); seed++)
        dropped += play(seed);
    assert_true(dropped > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_reach_just_their_audience_within_the_budget_or_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
