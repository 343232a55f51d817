/* Gives a server its players from a journal.
 *
 * Slots and sessions are real, so that views, rewinding and the calls that take a player work as
 * they did. All share one connection that is closed. What the game does itself, such as a kick, is
 * in the journal too, so an entry that finds its work done does nothing. */
#include "checksum.h"
#include "format.h"
#include "server_state.h"

#include <inttypes.h>
#include <string.h>

struct tw_rerun {
    tw_journal *journal;
    tw_checksummer *checksummer;
    tw_connection *connection;
    tw_cursor inputs; /* of the tick, for the players that are yet to take theirs */
    bool out_of_memory;
    bool departed, reported;
    tw_tick departure;
};

static void depart(tw_rerun *rerun, tw_tick tick) {
    if (!rerun->departed) rerun->departure = tick;
    rerun->departed = true;
}

static void take_text(tw_cursor *in, char *out, size_t capacity) {
    size_t size;
    const uint8_t *text = tw_take_blob(in, &size);
    in->failed |= !text || !size || text[size - 1];
    tw_copy_text(out, capacity, in->failed ? "" : (const char *)text);
}

typedef struct client {
    bool spectator;
    char name[TW_HELLO_NAME_SIZE];
    char address[sizeof((tw_connection_info){0}.address)];
} client;

static client take_client(tw_cursor *in) {
    client taken = {.spectator = tw_take_uint(in, 1)};
    take_text(in, taken.name, sizeof taken.name);
    take_text(in, taken.address, sizeof taken.address);
    return taken;
}

/* The game hears of it as it did. Whether it was let in is the journal's to say. */
static void apply_applicant(tw_server *server, tw_player player, tw_cursor *in) {
    client who = take_client(in);
    const tw_applicant applicant = {.player = player,
                                    .name = who.name,
                                    .address = who.address,
                                    .spectator = who.spectator,
                                    .returning = tw_take_uint(in, 1)};
    tw_journal_log_applicant(server, &applicant);
    server->in_callback = true;
    if (server->desc.admit && !in->failed) server->desc.admit(server->desc.game, &applicant);
    server->in_callback = false;
}

static void apply_connect(tw_server *server, tw_player player, tw_cursor *in) {
    tw_rerun *rerun = server->rerun;
    client who = take_client(in);
    tw_player_slot *slot = tw_slot_find(&server->players, player);
    in->failed |= player == 0;
    if (in->failed) return;

    if (slot) tw_slot_disconnect(server, slot, TW_REASON_REPLACED, "");
    if (!slot) slot = tw_slot_add(server, player, who.spectator);
    tw_connection_describe_closed(rerun->connection, who.address, who.spectator);
    tw_session *session = slot ? tw_session_create(server, rerun->connection) : NULL;
    if (session) tw_slot_connect(server, slot, session, who.name);
    rerun->out_of_memory |= !session;
}

static void apply_message(tw_server *server, tw_player_slot *slot, tw_cursor *in) {
    const tw_layout *layout = server->layout;
    const tw_part *part = tw_layout_part(layout, (tw_type_id)tw_take_varint(in));
    bool stale = tw_take_uint(in, 1);
    uint64_t count = tw_take_varint(in);
    in->failed |= !part || !(part->flags & TW_FROM_CLIENT) || count > part->lane_count;

    for (uint32_t i = 0; part && !in->failed && i < part->lane_count; i++) {
        uint64_t lane = i < count ? tw_take_varint(in) : 0;
        in->failed |= lane > layout->lanes[part->first_lane + i].max;
        server->codec.lanes[i] = (uint32_t)lane;
    }
    if (in->failed || !slot) return;
    tw_message_unpack(&server->codec, part, server->codec.lanes);
    server->rerun->out_of_memory |= !tw_slot_post_message(server, slot, part, stale);
}

static void apply(tw_server *server, tw_journal_entry kind, tw_cursor *in) {
    tw_player player = tw_take_varint(in);
    tw_player_slot *slot = tw_slot_find(&server->players, player);
    tw_session *session = slot ? slot->session : NULL;
    if (kind == TW_JOURNAL_APPLICANT) {
        apply_applicant(server, player, in);
    } else if (kind == TW_JOURNAL_CONNECT) {
        apply_connect(server, player, in);
    } else if (kind == TW_JOURNAL_READY) {
        bool predicts = tw_take_uint(in, 1);
        if (session) tw_slot_finish_loading(server, slot, predicts);
    } else if (kind == TW_JOURNAL_DISCONNECT) {
        uint64_t reason = tw_take_varint(in);
        tw_ending ending = {.reason = (tw_reason)TW_MIN(reason, TW_REASON_COUNT - 1)};
        take_text(in, ending.message, sizeof ending.message);
        if (session) tw_slot_disconnect(server, slot, ending.reason, ending.message);
    } else if (kind == TW_JOURNAL_REMOVE) {
        if (slot) tw_slot_drop(server, slot, TW_REASON_LEFT, "");
    } else if (kind == TW_JOURNAL_MESSAGE) {
        apply_message(server, slot, in);
    } else if (kind == TW_JOURNAL_REPEAT) {
        if (server->frame_prepared) tw_server_repeat(server);
    } else {
        in->failed = true;
    }
}

/* Applies the entries before the next inputs, checksum or note, and returns a cursor at that. */
static tw_cursor *advance(tw_server *server, tw_result *result, tw_error *err) {
    tw_cursor *in;
    while ((in = tw_journal_entries(server->rerun->journal, result, err)) &&
           in->data[in->at] > TW_JOURNAL_NOTE)
        apply(server, (tw_journal_entry)tw_take_uint(in, 1), in);
    return in;
}

/* The same, but NULL unless that is of the given kind, whose byte is then taken. */
static tw_cursor *advance_to(tw_server *server, tw_journal_entry kind) {
    tw_result result;
    tw_cursor *in = advance(server, &result, NULL);
    if (!in || in->data[in->at] != kind) return NULL;
    in->at++;
    return in;
}

static tw_journal_note take_note(tw_cursor *in) {
    tw_journal_note note = {0};
    note.bytes = tw_take_blob(in, &note.size);
    return note;
}

tw_result tw_server_rerun_next(tw_server *server, tw_journal_note *out, tw_error *err) {
    *out = (tw_journal_note){0};
    tw_result result = tw_server_require_idle(server, "go on with a rerun", err);
    if (result != TW_OK) return result;
    if (!server->rerun) return tw_fail(err, TW_ERR_ARGUMENT, "the server reruns no journal");

    tw_cursor *in = advance_to(server, TW_JOURNAL_NOTE);
    if (in) *out = take_note(in);
    if (!out->bytes) advance(server, &result, err);
    return server->rerun->out_of_memory ? tw_no_memory(err) : result;
}

void tw_rerun_receive(tw_server *server) {
    for (tw_cursor *in; (in = advance_to(server, TW_JOURNAL_NOTE));) take_note(in);
    for (uint32_t i = server->players.count; i-- > 0;) {
        tw_player_slot *slot = server->players.by_id[i];
        if (slot->held_messages.size && tw_playing_session(slot))
            tw_slot_post_held_messages(server, slot);
    }
}

/* Returns the flags. */
static uint64_t take_input(const tw_message_codec *codec, tw_cursor *in, uint32_t *round_trip_ms,
                           uint32_t *input) {
    uint64_t flags = tw_take_uint(in, 1);
    if (flags & TW_JOURNAL_HAS_RTT) *round_trip_ms = (uint32_t)tw_take_varint(in);
    for (uint32_t i = 0; flags & TW_JOURNAL_HAS_INPUT && i < codec->input_lane_count; i++) {
        uint64_t lane = tw_take_varint(in);
        in->failed |= lane > codec->input_lanes[i].max;
        input[i] = (uint32_t)lane;
    }
    return flags;
}

void tw_rerun_begin_inputs(tw_server *server, tw_tick tick) {
    tw_rerun *rerun = server->rerun;
    rerun->inputs = (tw_cursor){0};
    tw_cursor *in = advance_to(server, TW_JOURNAL_INPUTS);
    if (!in || tw_take_varint(in) != tick) depart(rerun, tick);
    if (!in) return;

    uint64_t count = tw_take_uint(in, TW_JOURNAL_WORD);
    size_t start = in->at;
    for (uint32_t ignored[1 + TW_MAX_INPUT_LANES]; count > 0 && !in->failed; count--) {
        tw_take_varint(in);
        take_input(&server->codec, in, ignored, ignored + 1);
    }
    if (!in->failed) rerun->inputs = (tw_cursor){.data = in->data + start, .size = in->at - start};
}

/* Players come in the order of their ids. A changed build may lack some, or have others. */
bool tw_rerun_take_input(tw_server *server, const tw_player_slot *slot, uint32_t *input) {
    tw_cursor *in = &server->rerun->inputs;
    while (in->at < in->size) {
        tw_cursor ahead = *in;
        tw_player player = tw_take_varint(&ahead);
        if (player > slot->id) break;

        uint32_t round_trip_ms = slot->session->round_trip_ms;
        uint64_t flags = take_input(&server->codec, &ahead, &round_trip_ms, input);
        *in = ahead;
        if (player < slot->id) continue;
        slot->session->round_trip_ms = round_trip_ms;
        return flags & TW_JOURNAL_HAS_INPUT;
    }
    return false;
}

tw_result tw_rerun_check(tw_server *server, tw_error *err) {
    tw_rerun *rerun = server->rerun;
    const tw_world *world = server->desc.world;
    tw_cursor *in = advance_to(server, TW_JOURNAL_CHECKSUM);
    if (in) {
        tw_tick tick = tw_take_varint(in);
        uint64_t checksum = tw_take_uint(in, TW_JOURNAL_WORD);
        if (!rerun->departed && !in->failed &&
            (tick != tw_world_tick(world) ||
             checksum != tw_checksummer_run(rerun->checksummer, world)))
            depart(rerun, tick);
    }
    if (!rerun->departed || rerun->reported) return TW_OK;
    rerun->reported = true;
    return tw_fail(err, TW_ERR_VERSION, "the rerun departs from the journal at tick %" PRIu64,
                   rerun->departure);
}

static tw_result check_match(const tw_server *server, const tw_journal *journal, tw_error *err) {
    uint32_t schema, tick_rate = tw_journal_get_info(journal)->tick_rate;
    if (!tw_schema_checksum(server->layout->schema, &server->desc.allocator, &schema))
        return tw_no_memory(err);
    if (schema != tw_journal_schema_checksum(journal))
        return tw_fail(err, TW_ERR_VERSION, "the journal was written with another schema");
    if (tick_rate == server->desc.tick_rate) return TW_OK;
    return tw_fail(err, TW_ERR_VERSION,
                   "the journal has %" PRIu32 " ticks a second, but the server has %" PRIu32,
                   tick_rate, server->desc.tick_rate);
}

tw_result tw_server_rerun(tw_server *server, tw_journal *journal, tw_error *err) {
    tw_result result = tw_server_require_idle(server, "start a rerun", err);
    if (result != TW_OK) return result;
    if (server->rerun || server->journal || server->has_had_frame || server->sessions_created)
        return tw_fail(err, TW_ERR_ARGUMENT, "a rerun needs a new server");
    result = check_match(server, journal, err);
    if (result != TW_OK) return result;

    const tw_allocator *allocator = &server->desc.allocator;
    tw_rerun *rerun = server->rerun = tw_alloc(allocator, 1, sizeof *rerun);
    if (!rerun) return tw_no_memory(err);
    rerun->journal = journal;
    rerun->checksummer = tw_checksummer_create(server->layout->schema, allocator);
    rerun->connection = tw_connection_create_closed(server->endpoint);
    result = rerun->checksummer && rerun->connection
                 ? tw_journal_load_world(journal, server->desc.world, err)
                 : tw_no_memory(err);
    if (result != TW_OK) tw_rerun_destroy(server);
    return result;
}

void tw_rerun_destroy(tw_server *server) {
    tw_rerun *rerun = server->rerun;
    if (!rerun) return;
    tw_connection_destroy_closed(rerun->connection);
    tw_checksummer_destroy(rerun->checksummer);
    tw_free(&server->desc.allocator, rerun, 1, sizeof *rerun);
    server->rerun = NULL;
}
