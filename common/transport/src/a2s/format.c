#include "transport/a2s_format.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { WORD = 4, PROTOCOL = 17, HAS_GAME_PORT = 0x80, PART_HEADER = 12 };
#define WHOLE UINT32_C(0xFFFFFFFF)
#define SPLIT UINT32_C(0xFFFFFFFE)
#define COMPRESSED UINT32_C(0x80000000) /* in a split reply's id */

#ifdef _WIN32
enum { PLATFORM = 'w' };
#else
enum { PLATFORM = 'l' };
#endif

static const char INFO_QUERY[] = "Source Engine Query";

/* ---- Requests ---- */

bool tw_a2s_read_request(const uint8_t *data, size_t size, tw_a2s_request *out) {
    tw_cursor in = {.data = data, .size = size};
    if (size < TW_A2S_CHALLENGE_SIZE || tw_take_uint(&in, WORD) != WHOLE) return false;

    uint64_t kind = tw_take_uint(&in, 1);
    if (kind == TW_A2S_ASK_INFO) {
        const uint8_t *text = tw_take_bytes(&in, sizeof INFO_QUERY);
        if (!text || memcmp(text, INFO_QUERY, sizeof INFO_QUERY) != 0) return false;
    } else if (kind != TW_A2S_ASK_PLAYERS && kind != TW_A2S_ASK_RULES) {
        return false;
    }
    uint32_t challenge = (uint32_t)tw_take_uint(&in, WORD);
    *out = (tw_a2s_request){(tw_a2s_kind)kind, in.failed ? TW_A2S_NO_CHALLENGE : challenge};
    return true;
}

size_t tw_a2s_write_request(tw_a2s_request request, uint8_t out[TW_A2S_MAX_REQUEST]) {
    tw_store_uint(out, WHOLE, WORD);
    out[WORD] = (uint8_t)request.kind;
    size_t size = WORD + 1;
    if (request.kind == TW_A2S_ASK_INFO) {
        memcpy(out + size, INFO_QUERY, sizeof INFO_QUERY);
        size += sizeof INFO_QUERY;
        if (request.challenge == TW_A2S_NO_CHALLENGE) return size;
    }
    tw_store_uint(out + size, request.challenge, WORD);
    return size + WORD;
}

/* ---- Writing replies ---- */

void tw_a2s_write_challenge(uint32_t challenge, uint8_t out[TW_A2S_CHALLENGE_SIZE]) {
    tw_store_uint(out, WHOLE, WORD);
    out[WORD] = TW_A2S_CHALLENGE;
    tw_store_uint(out + WORD + 1, challenge, WORD);
}

static void put_start(tw_buffer *out, tw_a2s_kind kind) {
    tw_put_uint(out, WHOLE, WORD);
    tw_put_uint(out, kind, 1);
}

static void put_count(tw_buffer *out, uint32_t count) {
    tw_put_uint(out, TW_MIN(count, UINT8_MAX), 1);
}

/* Query tools print names as they come, so none may hold a line's end or a terminal's escape. */
static void put_text(tw_buffer *out, const char text[TW_A2S_TEXT_SIZE]) {
    char ended[TW_A2S_TEXT_SIZE] = "", safe[TW_A2S_TEXT_SIZE];
    memcpy(ended, text, sizeof ended - 1);
    tw_printable(ended, safe, sizeof safe);
    tw_put_bytes(out, safe, strlen(safe) + 1);
}

void tw_a2s_write_info(const tw_a2s_status *status, uint32_t port, tw_buffer *out) {
    put_start(out, TW_A2S_INFO);
    tw_put_uint(out, PROTOCOL, 1);
    put_text(out, status->name);
    put_text(out, status->map);
    put_text(out, status->game); /* as its folder, which lists filter by */
    put_text(out, status->game);
    /* It is no Steam app, but below 200 qstat expects an older format of split replies. */
    tw_put_uint(out, UINT16_MAX, 2);
    put_count(out, status->players);
    put_count(out, status->max_players);
    put_count(out, status->bots);
    const uint8_t dedicated_and_without_vac[] = {'d', PLATFORM, status->password, 0};
    tw_put_bytes(out, dedicated_and_without_vac, sizeof dedicated_and_without_vac);
    put_text(out, status->version);
    tw_put_uint(out, HAS_GAME_PORT, 1);
    tw_put_uint(out, port, 2);
}

void tw_a2s_write_players(const tw_a2s_status *status, tw_buffer *out) {
    put_start(out, TW_A2S_PLAYERS);
    put_count(out, status->list_count);
    for (uint32_t i = 0; i < TW_MIN(status->list_count, TW_A2S_MAX_PLAYERS); i++) {
        const tw_a2s_player *player = &status->list[i];
        uint32_t seconds;
        memcpy(&seconds, &player->seconds, sizeof seconds);
        tw_put_uint(out, i, 1);
        put_text(out, player->name);
        tw_put_uint(out, (uint32_t)player->score, WORD);
        tw_put_uint(out, seconds, WORD);
    }
}

void tw_a2s_write_rules(tw_buffer *out) {
    put_start(out, TW_A2S_RULES);
    tw_put_uint(out, 0, 2);
}

size_t tw_a2s_write_part(tw_cursor reply, uint32_t id, uint32_t number, size_t mtu,
                         uint8_t out[TW_A2S_MAX_PACKET]) {
    mtu = TW_MIN(mtu, TW_A2S_MAX_PACKET);
    if (reply.size <= mtu) {
        memcpy(out, reply.data, reply.size);
        return number == 0 ? reply.size : 0;
    }

    size_t slice = mtu - PART_HEADER, total = (reply.size + slice - 1) / slice;
    if (number >= total) return 0;
    size_t size = TW_MIN(slice, reply.size - number * slice);
    tw_store_uint(out, SPLIT, WORD);
    tw_store_uint(out + WORD, id & ~COMPRESSED, WORD);
    tw_store_uint(out + 2 * WORD, total | number << 8 | slice << 16, WORD);
    memcpy(out + PART_HEADER, reply.data + number * slice, size);
    return PART_HEADER + size;
}

/* ---- Reading replies ---- */

static bool add_part(tw_a2s_reassembly *self, tw_cursor in) {
    uint32_t id = (uint32_t)tw_take_uint(&in, WORD);
    uint32_t total = (uint32_t)tw_take_uint(&in, 1), number = (uint32_t)tw_take_uint(&in, 1);
    if (in.size <= PART_HEADER || in.size > TW_A2S_MAX_PACKET || id & COMPRESSED ||
        total > TW_A2S_MAX_PARTS || number >= total)
        return false;

    if (id != self->id || total != self->total || self->count == total) {
        *self = (tw_a2s_reassembly){
            .id = id, .total = total, .parts = self->parts, .whole = self->whole};
        tw_buffer_clear(&self->parts);
    }
    if (self->sizes[number]) return false;
    self->starts[number] = (uint32_t)self->parts.size;
    self->sizes[number] = (uint32_t)(in.size - PART_HEADER);
    tw_put_bytes(&self->parts, in.data + PART_HEADER, self->sizes[number]);
    if (++self->count < total || self->parts.failed) return false;

    tw_buffer_clear(&self->whole);
    for (uint32_t i = 0; i < total; i++)
        tw_put_bytes(&self->whole, self->parts.data + self->starts[i], self->sizes[i]);
    return !self->whole.failed;
}

bool tw_a2s_reassemble(tw_a2s_reassembly *reassembly, const uint8_t *data, size_t size,
                       tw_cursor *out) {
    *out = (tw_cursor){.data = data, .size = size};
    uint64_t mark = tw_take_uint(out, WORD);
    if (mark == SPLIT && add_part(reassembly, *out)) {
        *out = (tw_cursor){.data = reassembly->whole.data, .size = reassembly->whole.size};
        mark = tw_take_uint(out, WORD);
    }
    return mark == WHOLE;
}

static void take_text(tw_cursor *in, char out[TW_A2S_TEXT_SIZE]) {
    const uint8_t *start = in->data + in->at;
    const uint8_t *end = in->failed ? NULL : memchr(start, 0, in->size - in->at);
    if (end) {
        in->at += (size_t)(end - start) + 1;
    } else {
        in->failed = true;
    }
    tw_printable(end ? (const char *)start : "", out, TW_A2S_TEXT_SIZE);
}

bool tw_a2s_read_info(tw_cursor body, tw_a2s_status *out) {
    tw_take_uint(&body, 1); /* the protocol */
    take_text(&body, out->name);
    take_text(&body, out->map);
    take_text(&body, out->game); /* its folder, and then its name */
    take_text(&body, out->game);
    tw_take_uint(&body, 2); /* the Steam app */
    out->players = (uint32_t)tw_take_uint(&body, 1);
    out->max_players = (uint32_t)tw_take_uint(&body, 1);
    out->bots = (uint32_t)tw_take_uint(&body, 1);
    tw_take_uint(&body, 2); /* the kind of server, and its platform */
    out->password = tw_take_uint(&body, 1) != 0;
    tw_take_uint(&body, 1); /* VAC */
    take_text(&body, out->version);
    return !body.failed;
}

bool tw_a2s_read_players(tw_cursor body, tw_a2s_player out[TW_A2S_MAX_PLAYERS],
                         uint32_t *out_count) {
    uint32_t count = (uint32_t)tw_take_uint(&body, 1);
    for (uint32_t i = 0; i < count; i++) {
        out[i] = (tw_a2s_player){0};
        tw_take_uint(&body, 1); /* its index */
        take_text(&body, out[i].name);
        out[i].score = (int32_t)(uint32_t)tw_take_uint(&body, WORD);
        uint32_t seconds = (uint32_t)tw_take_uint(&body, WORD);
        memcpy(&out[i].seconds, &seconds, sizeof seconds);
        if (!(out[i].seconds >= 0 && out[i].seconds < INFINITY)) out[i].seconds = 0;
    }
    *out_count = body.failed ? 0 : count;
    return !body.failed;
}
