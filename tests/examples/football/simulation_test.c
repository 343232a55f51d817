/* What the players of the football example see over a bad link, against the server's own record.
 * It prints the figures of docs/physics.md. TICKWIRE_SEEDS sets the number of matches. */
#include "fixture.h"

/* A car may sink this far into the ball before it counts as inside: under two pixels. */
#define OVERLAP_TOLERANCE 0.1f
/* A touch is new after this long without one, so that pushing the ball along counts once. */
enum { TOUCH_GAP_TICKS = 6 };

static const tw_conditions BAD_LINK = {.latency_ms = 150, .jitter_ms = 15, .loss_percent = 2};

static float distance(tw_vec2 a, tw_vec2 b) {
    return tw_vec2_length(tw_vec2_sub(a, b));
}

static tw_vec2 offset_from(football_body body, tw_vec2 point) {
    tw_vec2 ahead = tw_vec2_from_angle(body.facing), way = tw_vec2_sub(point, body.at);
    return (tw_vec2){tw_vec2_dot(way, ahead), ahead.x * way.y - ahead.y * way.x};
}

static bool has_a_car_inside_the_ball(const bodies *at) {
    for (int seat = 0; seat < SEATS; seat++) {
        tw_vec2 ball = offset_from(at->cars[seat], at->ball.at);
        tw_vec2 nearest = {tw_clamp(ball.x, -CAR_HALF_LENGTH, CAR_HALF_LENGTH),
                           tw_clamp(ball.y, -CAR_HALF_WIDTH, CAR_HALF_WIDTH)};
        if (distance(ball, nearest) < BALL_RADIUS - OVERLAP_TOLERANCE) return true;
    }
    return false;
}

/* The first of the two ticks that a frame lies between, or NULL past the record's end. */
static const server_tick *tick_of(const played_match *match, const drawn_frame *frame) {
    return (tw_tick)frame->tick < match->last_tick ? &match->ticks[(tw_tick)frame->tick] : NULL;
}

static tw_vec2 between(tw_vec2 from, tw_vec2 to, const drawn_frame *frame) {
    float share = (float)(frame->tick - floor(frame->tick));
    return (tw_vec2){tw_lerp(from.x, to.x, share), tw_lerp(from.y, to.y, share)};
}

typedef struct samples {
    float *values;
    size_t count;
} samples;

static void add_sample(samples *all, float value) {
    float *longer = realloc(all->values, (all->count + 1) * sizeof value);
    assert_non_null(longer);
    all->values = longer;
    all->values[all->count++] = value;
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static float percentile(samples *all, size_t percent) {
    if (!all->values) return NAN;
    qsort(all->values, all->count, sizeof(float), compare_floats);
    return all->values[(all->count * percent + 99) / 100 - 1];
}

static bool begins_a_touch(const played_match *match, tw_tick tick, int seat) {
    for (tw_tick before = 1; before <= TOUCH_GAP_TICKS; before++) {
        if (match->ticks[tick - before].touching[seat]) return false;
    }
    return match->ticks[tick].touching[seat];
}

/* For each touch by `seat`, the ball's worst error in the frames within a tick of it. */
static void measure_touches(const played_match *match, const participant *viewer, int seat,
                            samples *errors) {
    const drawn_frame *first = viewer->frames, *end = first + viewer->frame_count;
    for (tw_tick tick = TOUCH_GAP_TICKS; tick < match->last_tick; tick++) {
        if (!begins_a_touch(match, tick, seat)) continue;
        while (first < end && first->tick < (double)(tick - 1)) first++;

        float worst = -1;
        for (const drawn_frame *f = first; f < end && f->tick < (double)(tick + 1); f++) {
            const server_tick *truth = tick_of(match, f);
            tw_vec2 ball = between(truth[0].at.ball.at, truth[1].at.ball.at, f);
            worst = fmaxf(worst, distance(f->at.ball.at, ball));
        }
        if (worst >= 0) add_sample(errors, worst);
    }
}

typedef struct figures {
    float own_touch, others_touch; /* the 95th percentile of the ball's error */
    double percent_inside;
    size_t own_touches, others_touches;
} figures;

static figures measure_matches(const char *title, match_desc desc, uint64_t seeds) {
    samples own = {0}, others = {0};
    uint64_t frames = 0, inside = 0, goals = 0, bytes = 0, predicted = 0, replayed = 0;

    for (desc.seed = 1; desc.seed <= seeds; desc.seed++) {
        played_match match = play_match(&desc);
        const football_match *score = football_match_get(match.world);
        goals += score->goals[0] + score->goals[1];

        for (const participant *p = match.players; p < match.players + desc.clients; p++) {
            for (int seat = 0; seat < SEATS; seat++)
                measure_touches(&match, p, seat, seat == p->seat ? &own : &others);
            for (size_t i = 0; i < p->frame_count; i++)
                inside += has_a_car_inside_the_ball(&p->frames[i].at);
            frames += p->frame_count;
            bytes += tw_client_get_stats(p->client).bytes_received;
            predicted += tw_client_get_prediction_stats(p->client).ticks_predicted;
            replayed += tw_client_get_prediction_stats(p->client).ticks_replayed;
        }
        free_match(&match);
    }

    figures found = {percentile(&own, 95), percentile(&others, 95),
                     100.0 * (double)inside / (double)frames, own.count, others.count};
    print_message("%s: %zu touches, %d goals. The ball's error at one's own: median %.3f m, 95%% "
                  "%.3f m; at another's: %.3f m, %.3f m. A car inside it: %.3f%% of frames. "
                  "%.1f ticks replayed for each predicted, %.0f bytes/s\n",
                  title, own.count, (int)goals, percentile(&own, 50), found.own_touch,
                  percentile(&others, 50), found.others_touch, found.percent_inside,
                  (double)replayed / (double)predicted,
                  (double)bytes / (double)(seeds * desc.seconds * desc.clients));
    assert_true(own.count >= 10 * seeds);
    free(own.values);
    free(others.values);
    return found;
}

static match_desc four_players(void) {
    return (match_desc){.clients = SEATS,
                        .seconds = 60,
                        .smoothing_ms = SMOOTHING_MS,
                        .conditions = BAD_LINK,
                        .drive = bot_play};
}

TEST(the_ball_is_drawn_where_a_player_touches_it_and_cars_stay_out_of_it) {
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 3);
    figures found = measure_matches("predicted by all", four_players(), seeds);
    assert_true(found.own_touch < BALL_RADIUS / 4);
    assert_true(found.percent_inside < 0.2);
}

TEST(an_interpolated_ball_is_not) {
    match_desc desc = four_players();
    desc.own_car_only = true;
    figures found =
        measure_matches("interpolated", desc, number_from_environment("TICKWIRE_SEEDS", 1));
    assert_true(found.own_touch > BALL_RADIUS);
    assert_true(found.percent_inside > 1);
}

/* Drives onto the platform and lets the car roll to rest. Every ten seconds it drives off again. */
static football_pad ride(const tw_world *world, tw_entity car) {
    if (football_car_get(world, car)->seat != 0) return football_pad_default();
    if (tw_world_tick(world) / TICK_RATE % 10 == 9) return (football_pad){.throttle = 1};
    if (tw_entity_parent(world, car)) return football_pad_default();

    tw_vec2 platform = body_in_world(world, first_with(world, FOOTBALL_PLATFORM)).at;
    football_pad pad = bot_drive_to(world, car, platform);
    bool near = distance(body_in_world(world, car).at, platform) < 2 * PLATFORM_RADIUS;
    if (near && tw_vec2_length(football_motion_get(world, car)->velocity) > 6) pad.throttle = 0;
    pad.boost = false;
    return pad;
}

/* For a quarter of a second: until then, others may not have heard that its driver let go. */
static bool is_parked(const played_match *match, const server_tick *truth) {
    if (truth - match->ticks < TICK_RATE / 4) return false;
    for (int tick = -TICK_RATE / 4; tick <= 1; tick++) {
        if (!truth[tick].resting[0]) return false;
    }
    return true;
}

/* The error of the first car's offset from the platform, in each frame in which it is aboard. */
static void measure_rider(const played_match *match, const participant *viewer, samples *parked,
                          samples *moving) {
    for (const drawn_frame *f = viewer->frames; f < viewer->frames + viewer->frame_count; f++) {
        const server_tick *truth = tick_of(match, f);
        if (!truth || !truth[0].riding[0] || !truth[1].riding[0]) continue;

        tw_vec2 spot = between(offset_from(truth[0].at.platform, truth[0].at.cars[0].at),
                               offset_from(truth[1].at.platform, truth[1].at.cars[0].at), f);
        add_sample(is_parked(match, truth) ? parked : moving,
                   distance(offset_from(f->at.platform, f->at.cars[0].at), spot));
    }
}

TEST(a_rider_is_drawn_on_its_spot_for_its_driver_and_for_others) {
    match_desc desc = four_players();
    desc.clients = 2;
    desc.seconds = 40;
    desc.drive = ride;
    samples parked[2] = {0}, moving[2] = {0}; /* by the viewer's seat */

    for (desc.seed = 1; desc.seed <= number_from_environment("TICKWIRE_SEEDS", 3); desc.seed++) {
        played_match match = play_match(&desc);
        for (const participant *p = match.players; p < match.players + desc.clients; p++)
            measure_rider(&match, p, &parked[p->seat], &moving[p->seat]);
        free_match(&match);
    }

    for (int seat = 0; seat < 2; seat++) {
        print_message("a rider, to %s: at worst %.3f m in %zu frames parked; moving, 95%% %.3f m "
                      "and at worst %.3f m in %zu\n",
                      seat ? "another" : "its driver", percentile(&parked[seat], 100),
                      parked[seat].count, percentile(&moving[seat], 95),
                      percentile(&moving[seat], 100), moving[seat].count);
        assert_true(parked[seat].count > 1000);
        assert_true(percentile(&parked[seat], 100) < 0.05f);
        /* Its driver guesses nothing, so even the turn of the platform as it boards is right. */
        if (seat == 0) assert_true(percentile(&moving[seat], 95) < 0.01f);
        free(parked[seat].values);
        free(moving[seat].values);
    }
}

/* Box2D's collisions, boarding and kick-offs all come out bit for bit as on the server. */
TEST(a_player_alone_on_a_steady_link_is_not_corrected) {
    match_desc desc = {
        .clients = 1, .seconds = 60, .conditions.latency_ms = 150, .drive = bot_play};
    played_match match = play_match(&desc);
    const football_match *score = football_match_get(match.world);
    uint32_t ticks_aboard = 0;
    for (tw_tick tick = 0; tick < match.last_tick; tick++)
        ticks_aboard += match.ticks[tick].riding[0];

    assert_true(score->goals[0] + score->goals[1] > 0);
    assert_true(ticks_aboard > 0);
    assert_int_equal(tw_client_get_prediction_stats(match.players[0].client).corrections, 0);
    free_match(&match);
}

TEST(the_servers_bots_are_predicted_like_players) {
    match_desc desc = four_players();
    desc.clients = 1;
    desc.bots = true;
    desc.seconds = 120;
    figures found =
        measure_matches("against bots", desc, number_from_environment("TICKWIRE_SEEDS", 1));
    assert_true(found.others_touches > found.own_touches); /* parked cars get few */
    assert_true(found.own_touch < BALL_RADIUS / 4);
    assert_true(found.others_touch < BALL_RADIUS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ball_is_drawn_where_a_player_touches_it_and_cars_stay_out_of_it),
        cmocka_unit_test(an_interpolated_ball_is_not),
        cmocka_unit_test(a_rider_is_drawn_on_its_spot_for_its_driver_and_for_others),
        cmocka_unit_test(a_player_alone_on_a_steady_link_is_not_corrected),
        cmocka_unit_test(the_servers_bots_are_predicted_like_players),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
