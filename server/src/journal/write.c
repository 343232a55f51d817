/* Notes what the simulation is given, as it happens. */
#include "checksum.h"
#include "format.h"
#include "server_state.h"

#include <string.h>
#include <tickwire/storage.h>

/* A block is handed over by time or by ticks, whichever comes first. */
enum { BLOCKS_PER_SECOND = 10, MAX_VARINT_BYTES = 10, MAX_LANE_BYTES = 5 };

struct tw_journal_writer {
    tw_journal_file *file;
    tw_checksummer *checksummer;
    tw_buffer block;
    size_t players_at; /* the count of those whose inputs follow */
    uint64_t flushed_ns;
    uint32_t ticks; /* in the block */
    tw_result result;
    tw_error error;
};

/* NULL unless a journal is being written. */
static tw_buffer *block_of(const tw_server *server) {
    tw_journal_writer *journal = server->journal;
    return journal && journal->result == TW_OK ? &journal->block : NULL;
}

static tw_buffer *begin_entry(tw_server *server, tw_journal_entry kind, uint64_t number) {
    tw_buffer *out = block_of(server);
    if (!out) return NULL;
    tw_put_uint(out, kind, 1);
    tw_put_varint(out, number);
    return out;
}

static void put_text(tw_buffer *out, const char *text) {
    tw_put_blob(out, text, strlen(text) + 1);
}

static void put_client(tw_buffer *out, bool spectator, const char *name, const char *address) {
    tw_put_uint(out, spectator, 1);
    put_text(out, name);
    put_text(out, address);
}

void tw_journal_log_applicant(tw_server *server, const tw_applicant *applicant) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_APPLICANT, applicant->player);
    if (!out) return;
    put_client(out, applicant->spectator, applicant->name, applicant->address);
    tw_put_uint(out, applicant->returning, 1);
}

void tw_journal_log_connect(tw_server *server, const tw_player_slot *slot) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_CONNECT, slot->id);
    if (out) put_client(out, slot->viewer.spectator, slot->name, slot->address);
}

void tw_journal_log_ready(tw_server *server, const tw_player_slot *slot) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_READY, slot->id);
    if (out) tw_put_uint(out, slot->session->view.predicts, 1);
}

void tw_journal_log_disconnect(tw_server *server, tw_player player, const tw_ending *ending) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_DISCONNECT, player);
    if (!out) return;
    tw_put_varint(out, ending->reason);
    put_text(out, ending->message);
}

void tw_journal_log_remove(tw_server *server, tw_player player) {
    begin_entry(server, TW_JOURNAL_REMOVE, player);
}

void tw_journal_log_message(tw_server *server, tw_player sender, const tw_part *part, bool stale) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_MESSAGE, sender);
    if (!out) return;
    const uint32_t *lanes = server->codec.lanes;
    uint32_t count = part->lane_count;
    while (count > 0 && lanes[count - 1] == 0) count--;

    tw_put_varint(out, part->id);
    tw_put_uint(out, stale, 1);
    tw_put_varint(out, count);
    for (uint32_t i = 0; i < count; i++) tw_put_varint(out, lanes[i]);
}

void tw_journal_log_repeat(tw_server *server) {
    begin_entry(server, TW_JOURNAL_REPEAT, 0);
}

void tw_server_journal_note(tw_server *server, const void *bytes, size_t size) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_NOTE, size);
    if (out) tw_put_bytes(out, bytes, size);
}

void tw_journal_log_inputs(tw_server *server, tw_tick tick) {
    tw_buffer *out = begin_entry(server, TW_JOURNAL_INPUTS, tick);
    if (!out) return;
    server->journal->players_at = out->size;
    tw_put_uint(out, 0, TW_JOURNAL_WORD);
}

static uint8_t *store_varint(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* This runs for each player in each tick, so it takes its room at once. */
void tw_journal_log_input(tw_server *server, const tw_player_slot *slot, const uint32_t *input) {
    tw_buffer *out = block_of(server);
    uint32_t count = input ? server->codec.input_lane_count : 0;
    uint8_t *to =
        out ? tw_buffer_extend(out, MAX_VARINT_BYTES + 1 + (1 + count) * MAX_LANE_BYTES) : NULL;
    if (!to) return;

    tw_session *session = slot->session;
    bool has_rtt = session->round_trip_ms != session->journaled_round_trip_ms;
    session->journaled_round_trip_ms = session->round_trip_ms;
    to = store_varint(to, slot->id);
    *to++ = (uint8_t)((input ? TW_JOURNAL_HAS_INPUT : 0) | (has_rtt ? TW_JOURNAL_HAS_RTT : 0));
    if (has_rtt) to = store_varint(to, session->round_trip_ms);
    for (uint32_t i = 0; i < count; i++) to = store_varint(to, input[i]);
    out->size = (size_t)(to - out->data);

    uint8_t *players = out->data + server->journal->players_at;
    tw_store_uint(players, tw_load_uint(players, TW_JOURNAL_WORD) + 1, TW_JOURNAL_WORD);
}

void tw_journal_log_checksum(tw_server *server) {
    const tw_world *world = server->desc.world;
    tw_buffer *out = begin_entry(server, TW_JOURNAL_CHECKSUM, tw_world_tick(world));
    if (!out) return;
    tw_put_uint(out, tw_checksummer_run(server->journal->checksummer, world), TW_JOURNAL_WORD);
    server->journal->ticks++;
}

static void hand_over(tw_server *server) {
    tw_journal_writer *journal = server->journal;
    if (journal->block.failed)
        journal->result = tw_no_memory(&journal->error);
    else if (journal->block.size)
        journal->result = tw_journal_file_add(journal->file, &journal->block, &journal->error);
    if (journal->result != TW_OK)
        tw_log(&server->desc.logger, TW_LOG_ERROR, "the journal ends here: %s",
               journal->error.message);

    tw_buffer_clear(&journal->block);
    journal->flushed_ns = server->now_ns;
    journal->ticks = 0;
}

void tw_journal_flush(tw_server *server) {
    const tw_journal_writer *journal = server->journal;
    if (block_of(server) &&
        (server->now_ns - journal->flushed_ns >= TW_SECOND / BLOCKS_PER_SECOND ||
         journal->ticks >= server->desc.tick_rate))
        hand_over(server);
}

static tw_result put_world(void *out, const void *bytes, size_t size, tw_error *err) {
    (void)err;
    tw_put_blob(out, bytes, size);
    return TW_OK;
}

static tw_result put_header(const tw_server *server, const tw_journal_desc *desc, tw_buffer *out,
                            tw_error *err) {
    const tw_world *world = server->desc.world;
    uint32_t schema;
    if (!tw_schema_checksum(server->layout->schema, out->allocator, &schema))
        return tw_no_memory(err);
    tw_put_uint(out, schema, TW_JOURNAL_WORD);
    tw_put_varint(out, server->desc.tick_rate);
    tw_put_varint(out, desc->metadata_count);
    for (uint32_t i = 0; i < desc->metadata_count; i++) {
        put_text(out, desc->metadata[i].key);
        put_text(out, desc->metadata[i].value);
    }

    tw_put_varint(out, tw_world_tick(world));
    tw_put_uint(out, tw_world_hash(world), sizeof(uint64_t));
    tw_result result = tw_world_save_bytes(world, put_world, out, err);
    return result == TW_OK && out->failed ? tw_no_memory(err) : result;
}

static void release(const tw_allocator *allocator, tw_journal_writer *journal) {
    tw_checksummer_destroy(journal->checksummer);
    tw_buffer_free(&journal->block);
    tw_free(allocator, journal, 1, sizeof *journal);
}

tw_result tw_server_start_journal(tw_server *server, const tw_journal_desc *desc, tw_error *err) {
    tw_result result = tw_server_require_idle(server, "start a journal", err);
    if (result != TW_OK) return result;
    if (!desc->path) return tw_fail(err, TW_ERR_ARGUMENT, "a journal needs a path");
    if (server->journal || server->has_had_frame || server->sessions_created)
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "a server has one journal, which starts before its first tick and client");

    const tw_allocator *allocator = &server->desc.allocator;
    tw_journal_writer *journal = tw_alloc(allocator, 1, sizeof *journal);
    if (!journal) return tw_no_memory(err);
    journal->block.allocator = allocator;
    journal->checksummer = tw_checksummer_create(server->layout->schema, allocator);

    tw_buffer header = {.allocator = allocator};
    result = journal->checksummer ? put_header(server, desc, &header, err) : tw_no_memory(err);
    if (result == TW_OK) result = tw_journal_file_create(desc, &header, &journal->file, err);
    tw_buffer_free(&header);
    if (result == TW_OK) server->journal = journal;
    if (result != TW_OK) release(allocator, journal);
    return result;
}

tw_result tw_server_stop_journal(tw_server *server, tw_error *err) {
    tw_journal_writer *journal = server->journal;
    if (!journal) return TW_OK;
    if (journal->result == TW_OK) hand_over(server);
    server->journal = NULL;

    tw_result result = tw_journal_file_close(journal->file, journal->result == TW_OK, err);
    if (journal->result != TW_OK)
        result = tw_fail(err, journal->result, "%s", journal->error.message);
    release(&server->desc.allocator, journal);
    return result;
}
