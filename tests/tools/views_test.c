/* A seeded match, played back as each of its players and checked against what the server knew and
 * the clients got. Players have teams, groups, lossy links and outages, and come and go. */
#include "shell.h"
#include "squad_match.h"

#include <math.h>

enum { TICKS = 330, WORLD_TICK = 200, PLAYERS = 6, MAX_IDS = 16, INDICES = 256, MAX_NOTES = 2000 };
enum { MAX_DELAY = 2 * SQUAD_RATE };

typedef struct entity_truth {
    tw_entity entity;
    tw_player owner;
    float x;
    uint32_t seen_by; /* a bit for each id */
} entity_truth;

typedef struct tick_truth {
    entity_truth entities[INDICES];
    tw_player_info players[MAX_IDS];
} tick_truth;

static struct {
    uint64_t random;
    tick_truth ticks[TICKS + 1];
    tw_tick first_tick;
    struct note_truth {
        tw_tick tick;
        tw_audience audience;
        uint32_t got_by;
    } notes[MAX_NOTES];
    uint32_t note_count;
    uint32_t interrupted; /* the ids whose first client did not stay to the end */
    char names[MAX_IDS][8];
} truth;

static uint32_t below(uint32_t limit) {
    return (uint32_t)(tw_random_next(&truth.random) % limit);
}

static tw_entity spawn(tw_world *world, tw_player owner) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(
        squad_place_set(world, entity, (squad_place){{(float)below(600), (float)below(100)}}));
    assert_ok(squad_kit_set(world, entity, (squad_kit){1, 2, 3}));
    assert_ok(squad_wallet_set(world, entity, (squad_wallet){4}));
    assert_ok(tw_entity_set_owner(world, entity, owner));
    return entity;
}

static void emit_note(tw_world *world, tw_entity about) {
    tw_audience near = tw_to_near((tw_vec3){(float)below(600), 50, 0}, 200);
    near.group = below(2);
    const tw_audience audiences[] = {tw_to_everyone(),          tw_to_player(1 + below(PLAYERS)),
                                     tw_to_viewers(about, 0),   tw_to_team(1 + below(2)),
                                     tw_to_group(1 + below(2)), near};
    tw_audience to = audiences[below(6)];
    truth.notes[truth.note_count] = (struct note_truth){tw_world_tick(world), to, 0};
    assert_ok(squad_note_emit(world, (squad_note){truth.note_count++, about}, to));
    assert_ok(squad_voice_emit(world, (squad_voice){1}, tw_to_everyone()));
}

static void play(const tw_step *step) {
    tw_world *world = step->world;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info player = *tw_player_at(world, i);
        uint32_t group = below(3);
        if (player.joined) spawn(world, player.id);
        if (!player.joined && below(100) > 0) continue;
        tw_player_set_team(world, player.id, below(3));
        tw_server_set_groups(tw_world_server(world), player.id, &group, group > 0, NULL);
    }

    if (tw_entity_count(world) < 30) spawn(world, 0);
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        uint32_t index = tw_entity_index(entity);
        bool back = (tw_world_tick(world) + 13 * index) / 40 % 2;
        squad_place_get(world, entity)->at.x += (float)(index % 5 + 1) * (back ? -2.0f : 2.0f);
        if (below(20) == 0) emit_note(world, entity);
        if (below(300) == 0) assert_ok(tw_entity_set_owner(world, entity, below(PLAYERS + 1)));
        if (below(20) == 0 && tw_entity_count(world) < 50)
            assert_ok(tw_entity_set_parent(world, spawn(world, below(4) ? 0 : 1), entity));
        if (below(100) == 0) assert_ok(tw_entity_destroy(world, entity));
    }
}

static void remember_tick(const squad_match *match) {
    tick_truth *now = &truth.ticks[tw_world_tick(match->world)];
    for (uint32_t i = 0; i < tw_player_count(match->world); i++) {
        const tw_player_info *player = tw_player_at(match->world, i);
        assert_true(player->id < MAX_IDS);
        if (!player->left) now->players[player->id] = *player;
    }
    for (tw_entity entity = 0; (entity = tw_entity_next(match->world, entity));) {
        assert_true(tw_entity_index(entity) < INDICES);
        entity_truth *known = &now->entities[tw_entity_index(entity)];
        *known = (entity_truth){entity, tw_entity_owner(match->world, entity),
                                squad_place_get(match->world, entity)->at.x, 0};
        for (tw_player id = 1; id < MAX_IDS; id++)
            known->seen_by |=
                (uint32_t)(now->players[id].id && tw_server_sees(match->server, id, entity)) << id;
    }
}

static void update(squad_client *guest, uint64_t now_ns) {
    if (!guest->client) return;
    assert_ok(tw_client_set_input(guest->client, SQUAD_CONTROLS, &(squad_controls){1}));
    tw_client_update(guest->client, now_ns, NULL);
    for (tw_notice notice; tw_client_poll(guest->client, &notice);)
        if (notice.kind == TW_NOTICE_EVENT && notice.event.type == SQUAD_NOTE)
            truth.notes[squad_note_from(&notice.event)->serial].got_by |=
                1u << tw_client_player(guest->client);
}

static squad_client join(const squad_match *match, uint32_t number, const tw_ticket *ticket) {
    char name[8];
    snprintf(name, sizeof name, "P%u", number);
    tw_client_desc desc = {.name = name};
    if (ticket) desc.ticket = *ticket;
    return squad_join(match->network, desc);
}

static void record_match(uint64_t seed) {
    memset(&truth, 0, sizeof truth);
    truth.random = seed;
    truth.first_tick = 1 + below(60);
    const tw_network_desc network = {
        .seed = seed,
        .conditions = {.latency_ms = below(300), .jitter_ms = below(30), .loss_percent = below(5)}};
    squad_match match =
        squad_host((tw_server_desc){.interest.radius = below(4) ? 150 : 0}, network, play);

    squad_client guests[PLAYERS] = {0};
    for (tw_tick tick = 1; tick <= TICKS + 4 * SQUAD_RATE; tick++) {
        if (tick == truth.first_tick) squad_record(&match, "match.twr");
        if (tick == WORLD_TICK) squad_change_world(&match, "second");
        if (tick % 12 == 1 && tick / 12 < PLAYERS)
            guests[tick / 12] = join(&match, (uint32_t)(tick / 12), NULL);
        if (tick == 130 || tick == 260) {
            squad_client *guest = &guests[tick / 130], old = *guest;
            tw_ticket ticket = tw_client_ticket(old.client);
            truth.interrupted |= 1u << tw_client_player(old.client);
            *guest = tick == 130 ? join(&match, 1, &ticket) : (squad_client){0};
            if (tick == 130)
                assert_ok(tw_transport_set_conditions(
                    old.link, &(tw_conditions){.loss_percent = 100}, NULL, NULL));
            squad_leave(&old);
        }

        if (tick <= TICKS) {
            squad_tick(&match);
            remember_tick(&match);
        } else {
            tw_server_pump(match.server, match.now_ns += SQUAD_TICK_NS);
        }
        for (int i = 0; i < PLAYERS; i++) update(&guests[i], match.now_ns);
    }
    for (int i = 0; i < PLAYERS; i++) squad_leave(&guests[i]);
    squad_end(&match);
}

/* ---- Checks ---- */

static const entity_truth *sent_at(tw_tick tick, uint32_t index, tw_player player) {
    const entity_truth *known = &truth.ticks[tick].entities[index];
    return known->seen_by >> player & 1 ? known : NULL;
}

static void check_private_data(const tw_world *mirror, const entity_truth *sent, tw_tick tick,
                               tw_player player) {
    const tw_player_info *players = truth.ticks[tick].players;
    bool owns = sent->owner == player;
    bool team = owns || (players[player].team && players[player].team == players[sent->owner].team);
    const squad_kit *kit = squad_kit_get(mirror, sent->entity);
    assert_int_equal(kit->shown, 1);
    assert_int_equal(kit->ammo, owns ? 2 : 0);
    assert_int_equal(kit->plan, team ? 3 : 0);
    assert_int_equal(squad_wallet_get(mirror, sent->entity) != NULL, owns);
}

/* Whether the player owned the entity when it was last sent it, or a later one at its index. */
static bool last_owned(tw_tick tick, const entity_truth *entity, uint32_t index, tw_player player) {
    for (;; tick--) {
        const entity_truth *sent = sent_at(tick, index, player);
        if (sent && sent->owner == player) return true;
        if (sent && sent->entity == entity->entity) return false;
    }
}

/* Returns how many entities were shown in the past. */
static uint32_t check_view(const tw_replay *replay, tw_player player) {
    const tw_world *mirror = tw_replay_mirror(replay);
    const tw_replay_tick *current = tw_replay_current(replay);
    tw_tick tick = current->tick, start = tick < WORLD_TICK ? truth.first_tick : WORLD_TICK;
    double shown = (double)tick;
    for (uint32_t i = 0; i < current->player_count; i++)
        if (current->players[i].id == player) shown = current->players[i].shown_tick;
    shown = fmax(shown, fmax((double)start, (double)tick - MAX_DELAY));

    uint32_t in_past = 0;
    for (uint32_t index = 0; index < INDICES; index++) {
        const entity_truth *now = sent_at(tick, index, player),
                           *then = sent_at((tw_tick)shown, index, player);
        bool ahead = now && now->owner == player;
        const entity_truth *expected = ahead                                            ? now
                                       : then && !last_owned(tick, then, index, player) ? then
                                                                                        : NULL;
        assert_int_equal(tw_entity_at(mirror, index), expected ? expected->entity : 0);
        if (!expected) continue;

        double x = expected->x;
        const entity_truth *next =
            !ahead && shown < (double)tick ? sent_at((tw_tick)shown + 1, index, player) : NULL;
        if (next && next->entity == then->entity) x += (next->x - x) * (shown - floor(shown));
        assert_true(fabs(squad_place_get(mirror, expected->entity)->at.x - x) <= 0.04);
        assert_int_equal(tw_entity_owner(mirror, expected->entity), ahead ? player : 0);
        check_private_data(mirror, expected, ahead ? tick : (tw_tick)shown, player);
        in_past += !ahead && shown < (double)tick;
    }
    return in_past;
}

/* Its entity was destroyed in the recording's first tick. */
static bool is_about_the_unrecorded(const struct note_truth *note) {
    tw_entity about = note->audience.entities[0];
    return note->tick == truth.first_tick && note->audience.reach == TW_REACH_VIEWERS &&
           truth.ticks[note->tick].entities[tw_entity_index(about)].entity != about;
}

static void check_events(const tw_replay_tick *current, tw_player player) {
    static bool shown[MAX_NOTES];
    memset(shown, 0, sizeof shown);
    for (uint32_t i = 0; i < current->event_count; i++) {
        assert_int_equal(current->events[i].type, SQUAD_NOTE);
        shown[squad_note_from(&current->events[i])->serial] = true;
    }
    const tw_player_info *self = &truth.ticks[current->tick].players[player];
    if (truth.interrupted >> player & 1) return;

    /* One who loads is not in the roster, and is sent public events all the same. */
    for (uint32_t i = 0; i < truth.note_count; i++) {
        bool got = truth.notes[i].tick == current->tick && truth.notes[i].got_by >> player & 1;
        if (got && !shown[i] && is_about_the_unrecorded(&truth.notes[i])) continue;
        if (self->id && shown[i] != got)
            fail_msg("player %u %s note %u, of reach %d, at tick %u", (unsigned)player,
                     got ? "lacks" : "did not get", i, truth.notes[i].audience.reach,
                     (unsigned)current->tick);
        if (!self->id && shown[i]) assert_int_equal(truth.notes[i].audience.player, player);
    }
}

static uint32_t check_player(const char *file, tw_player player) {
    tw_replay *replay = squad_open(file, (tw_replay_desc){.player = player});
    uint32_t in_past = 0;
    while (tw_replay_step(replay, NULL) == TW_OK) {
        in_past += check_view(replay, player);
        check_events(tw_replay_current(replay), player);
    }
    for (int i = 0; i < 6; i++) {
        assert_ok(tw_replay_seek(replay, below(TICKS + 20), NULL));
        check_view(replay, player);
    }
    assert_int_equal(tw_replay_get_info(replay)->damaged, 0);
    tw_replay_close(replay);
    return in_past;
}

static void check_roster(const tw_replay_tick *current) {
    const tw_recorded_player *listed = current->players;
    for (tw_player id = 1; id < MAX_IDS; id++) {
        const tw_player_info *player = &truth.ticks[current->tick].players[id];
        if (!player->id) continue;
        assert_true(listed < current->players + current->player_count);
        assert_int_equal(listed->id, id);
        assert_string_equal(listed->name, player->name);
        assert_int_equal(listed->team, player->team);
        assert_int_equal(listed->away, player->away);
        assert_true(fabs(listed->shown_tick - player->shown_tick) <= 1.0 / 32);
        listed++;
    }
    assert_ptr_equal(listed, current->players + current->player_count);
}

static void check_whole(const char *file, bool all_events) {
    tw_replay *replay = squad_open(file, (tw_replay_desc){.all_events = all_events});
    const tw_world *mirror = tw_replay_mirror(replay);
    uint32_t next_note = 0;
    while (tw_replay_step(replay, NULL) == TW_OK) {
        const tw_replay_tick *current = tw_replay_current(replay);
        check_roster(current);
        for (uint32_t index = 0; index < INDICES; index++) {
            const entity_truth *known = &truth.ticks[current->tick].entities[index];
            assert_int_equal(tw_entity_at(mirror, index), known->entity);
            assert_int_equal(tw_entity_owner(mirror, known->entity), known->owner);
        }

        uint32_t shown = 0, hidden = 0;
        for (; next_note < truth.note_count && truth.notes[next_note].tick <= current->tick;
             next_note++) {
            const tw_audience *to = &truth.notes[next_note].audience;
            if (truth.notes[next_note].tick < current->tick) continue;
            if (!all_events && (to->player || to->team || to->group)) {
                hidden++;
                continue;
            }
            assert_true(shown < current->event_count);
            const tw_event *event = &current->events[shown++];
            assert_int_equal(squad_note_from(event)->serial, next_note);
            assert_true(event->audience.reach == to->reach &&
                        event->audience.player == to->player && event->audience.team == to->team &&
                        event->audience.group == to->group &&
                        event->audience.entities[0] == to->entities[0] &&
                        event->audience.centre.x == to->centre.x);
        }
        assert_int_equal(current->event_count, shown);
        assert_int_equal(current->private_events, hidden);
    }
    tw_replay_close(replay);
}

TEST(each_player_is_played_back_what_it_was_sent_and_shown) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 4); seed++) {
        print_message("seed %u\n", (unsigned)seed);
        record_match(seed);
        check_whole("match.twr", false);
        check_whole("match.twr", true);
        uint32_t in_past = 0;
        for (tw_player player = 1; player <= PLAYERS; player++)
            in_past += check_player("match.twr", player);
        assert_true(in_past > 1000);

        char line[128];
        truth.first_tick += 70 + below(50);
        snprintf(line, sizeof line, "tw cut match.twr -o part.twr --force --from %u",
                 (unsigned)truth.first_tick);
        shell(0, line);
        check_whole("part.twr", true);
        truth.interrupted = ~0u; /* the viewers of what went in its first tick are not known */
        check_player("part.twr", 4 + seed % 3);
    }
}

enum { CROWD = 150, CROWD_TICKS = 100 };

static void mill_about(const tw_step *step) {
    tw_world *world = step->world;
    for (uint32_t i = 0; i < tw_player_count(world); i++)
        if (tw_player_at(world, i)->joined) spawn(world, tw_player_at(world, i)->id);
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));)
        squad_place_get(world, entity)->at.x += (float)below(61) - 30;
}

/* They send no inputs, and so are shown the present. */
TEST(the_views_of_a_crowd_are_kept_apart) {
    static bool sees[CROWD_TICKS + 1][CROWD + 1][INDICES];
    static squad_client guests[CROWD];
    squad_match match = squad_host((tw_server_desc){.max_clients = CROWD, .interest.radius = 100},
                                   (tw_network_desc){0}, mill_about);
    squad_record(&match, "crowd.twr");
    for (int i = 0; i < CROWD; i++)
        guests[i] = squad_join(match.network, (tw_client_desc){.light = true});
    for (tw_tick tick = 1; tick <= CROWD_TICKS; tick++) {
        squad_tick(&match);
        for (int i = 0; i < CROWD; i++) tw_client_update(guests[i].client, match.now_ns, NULL);
        for (tw_entity entity = 0; (entity = tw_entity_next(match.world, entity));)
            for (tw_player id = 1; id <= CROWD; id++)
                sees[tick][id][tw_entity_index(entity)] = tw_server_sees(match.server, id, entity);
    }
    assert_int_equal(tw_player_count(match.world), CROWD);
    for (int i = 0; i < CROWD; i++) squad_leave(&guests[i]);
    squad_end(&match);
    shell(0, "tw cut crowd.twr -o again.twr --force && cmp crowd.twr again.twr");

    for (tw_player id = 2; id <= CROWD; id += 21) {
        tw_replay *replay = squad_open("crowd.twr", (tw_replay_desc){.player = id});
        const tw_world *mirror = tw_replay_mirror(replay);
        while (tw_replay_step(replay, NULL) == TW_OK)
            for (uint32_t index = 0; index < INDICES; index++)
                assert_int_equal(tw_entity_at(mirror, index) != 0,
                                 sees[tw_world_tick(mirror)][id][index]);
        assert_in_range(tw_entity_count(mirror), 2, CROWD - 10);
        tw_replay_close(replay);
    }
}

TEST(a_recording_that_starts_late_has_the_dependents_in_each_view) {
    squad_match match = squad_host((tw_server_desc){0}, (tw_network_desc){0}, NULL);
    tw_entity child = tw_entity_create(match.world);
    assert_ok(tw_entity_set_parent(match.world, child, tw_entity_create(match.world)));
    squad_client guest = squad_join(match.network, (tw_client_desc){.light = true});
    for (int tick = 0; tick <= SQUAD_RATE; tick++) {
        if (tick == SQUAD_RATE) squad_record(&match, "late.twr");
        squad_tick(&match);
        tw_client_update(guest.client, match.now_ns, NULL);
    }
    squad_leave(&guest);
    squad_end(&match);

    tw_replay *replay = squad_open("late.twr", (tw_replay_desc){.player = 1});
    assert_ok(tw_replay_step(replay, NULL));
    assert_true(tw_entity_exists(tw_replay_mirror(replay), child));
    tw_replay_close(replay);
}

TEST(a_cut_keeps_everything_or_just_one_players_view) {
    record_match(5);
    shell(0, "tw cut match.twr -o all.twr --force && cmp match.twr all.twr");

    shell(0, "tw cut match.twr --as P3 -o own.twr --force");
    const char *seen =
        shell(0, "tw export match.twr --as p3 --format jsonl --owners | tee seen").out;
    assert_contains(seen, "\"audience\":\"player ");
    shell(0, "tw export own.twr --format jsonl --owners | cmp - seen");
    const char *info = shell(0, "tw info own.twr").out;
    assert_contains(info, "\"P3\"");
    assert_lacks(info, "\"P4\"");
    assert_contains(shell(0, "tw play own.twr").out, "(left the view)");
}

TEST(private_events_show_only_when_asked_for) {
    record_match(6);
    child public = shell(0, "tw play match.twr --events");
    assert_lacks(public.out, "(to ");
    assert_contains(public.err, "private events are left out");
    assert_contains(shell(0, "tw export match.twr --events").out, "tick,event,sender,Note");

    child all = shell(0, "tw export match.twr --events --all-events");
    const char *expected[] = {"sender,audience,", ",everyone,", ",viewers,", ",near,",
                              ",player 2,",       ",team 1,",   ",group 2,"};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_contains(all.out, expected[i]);
    assert_lacks(all.out, ",Voice,");
    assert_string_equal(all.err, "");

    const char *own = shell(0, "cat match.twr | tw play - --events --as 2").out;
    assert_contains(own, "(to player 2)");
    assert_lacks(own, "(to player 3)");
}

TEST(a_player_who_is_not_there_is_an_error) {
    record_match(6);
    assert_contains(shell(2, "tw play match.twr --as 99").err, "no player '99'");
    assert_contains(shell(2, "cat match.twr | tw play - --as P1").err, "id");
    assert_contains(shell(1, "cat match.twr | tw play - --as 99").err, "no player 99");
    assert_contains(shell(2, "tw export '" SOURCE_DIR "/tests/formats/recording-1.twr' --as 1").err,
                    "has no players");

    tw_replay *replay;
    const tw_replay_desc desc = {.path = temp_path("match.twr"), .player = 99};
    assert_int_equal(tw_replay_open(&desc, &replay, NULL), TW_ERR_NOT_FOUND);
}

/* It is a part of one of the matches above, whose values were checked as they are there. */
TEST(the_kept_server_recording_gives_the_same_players_views_and_audiences) {
    const char *const exports[][2] = {
        {"--format jsonl --all-events --owners", "1810610073 201105\n"},
        {"--players", "3943169835 7977\n"},
        {"--format jsonl --as 3", "3154978377 41484\n"}};
    for (size_t i = 0; i < sizeof exports / sizeof *exports; i++) {
        char line[1024];
        snprintf(line, sizeof line,
                 "tw export '" SOURCE_DIR "/tests/formats/recording-2-server.twr' %s | cksum",
                 exports[i][0]);
        assert_string_equal(shell(0, line).out, exports[i][1]);
    }
}

/* Its codebooks have every kind of term. The export is the table that it was imported from. */
TEST(the_kept_recording_of_codebook_version_2_gives_the_same_values) {
    assert_string_equal(
        shell(0, "tw export '" SOURCE_DIR "/tests/formats/recording-2-codebook-2.twr' | cksum").out,
        "2185303506 25929\n");
}

static tw_result play_and_copy(tw_allocator allocator, void *player) {
    const tw_replay_desc desc = {.path = temp_path("short.twr"),
                                 .player = *(tw_player *)player,
                                 .all_events = true,
                                 .allocator = allocator};
    tw_replay *replay;
    tw_result result = tw_replay_open(&desc, &replay, NULL);
    if (result != TW_OK) return result;

    tw_recorder *recorder;
    const tw_recorder_desc copy = {.schema = tw_replay_get_info(replay)->schema,
                                   .path = temp_path("copy.twr"),
                                   .overwrite = true,
                                   .allocator = allocator};
    result = tw_recorder_open(&copy, &recorder, NULL);
    while (result == TW_OK && (result = tw_replay_step(replay, NULL)) == TW_OK)
        result = tw_recorder_copy(recorder, replay, NULL);
    tw_result closed = tw_recorder_close(recorder, NULL);
    tw_replay_close(replay);
    return result == TW_ERR_CLOSED ? closed : result;
}

TEST(a_failed_allocation_is_an_error_and_no_leak) {
    record_match(7);
    shell(0, "tw cut match.twr --from 150 --to 153 -o short.twr --force");
    for (tw_player player = 0; player < 2; player++) fail_each_allocation(play_and_copy, &player);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_player_is_played_back_what_it_was_sent_and_shown),
        cmocka_unit_test(the_views_of_a_crowd_are_kept_apart),
        cmocka_unit_test(a_recording_that_starts_late_has_the_dependents_in_each_view),
        cmocka_unit_test(a_cut_keeps_everything_or_just_one_players_view),
        cmocka_unit_test(private_events_show_only_when_asked_for),
        cmocka_unit_test(a_player_who_is_not_there_is_an_error),
        cmocka_unit_test(the_kept_recording_of_codebook_version_2_gives_the_same_values),
        cmocka_unit_test(the_kept_server_recording_gives_the_same_players_views_and_audiences),
        cmocka_unit_test(a_failed_allocation_is_an_error_and_no_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
