/* A2S packets, each after a varint size: as requests to a server, and as replies to a client.
 * Whatever a client reads must be safe to print, and come back the same when it is served again. */
#include "transport/a2s_format.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_MTU = 576 };

static tw_a2s_player first[TW_A2S_MAX_PLAYERS], again[TW_A2S_MAX_PLAYERS];

static void require(bool condition) {
    if (!condition) abort();
}

static void require_printable(const char *text) {
    char safe[4 * TW_A2S_TEXT_SIZE];
    require(strcmp(tw_printable(text, safe, sizeof safe), text) == 0);
}

static void serve_again(const tw_a2s_status *status) {
    tw_buffer reply = {0};
    tw_a2s_reassembly reassembly = {0};
    tw_a2s_write_players(status, &reply);

    uint8_t packet[TW_A2S_MAX_PACKET];
    tw_cursor whole = {.data = reply.data, .size = reply.size}, body = {0};
    bool complete = false;
    for (uint32_t i = TW_A2S_MAX_PARTS; i-- > 0;) {
        size_t size = tw_a2s_write_part(whole, 7, i, SMALLEST_MTU, packet);
        require(size <= SMALLEST_MTU);
        if (size) complete = tw_a2s_reassemble(&reassembly, packet, size, &body);
    }
    uint32_t count = 0;
    require(complete && tw_take_uint(&body, 1) == TW_A2S_PLAYERS);
    require(tw_a2s_read_players(body, again, &count) && count == status->list_count);
    for (uint32_t i = 0; i < count; i++) {
        require_printable(first[i].name);
        require(strcmp(first[i].name, again[i].name) == 0 && first[i].score == again[i].score);
        require(first[i].seconds == again[i].seconds);
    }
    tw_buffer_free(&reply);
    tw_buffer_free(&reassembly.parts);
    tw_buffer_free(&reassembly.whole);
}

static void read_reply(tw_cursor reply) {
    tw_a2s_status status = {.list = first};
    uint64_t kind = tw_take_uint(&reply, 1);
    if (kind == TW_A2S_INFO && tw_a2s_read_info(reply, &status)) {
        const char *texts[] = {status.name, status.map, status.game, status.version};
        for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) require_printable(texts[i]);
    }
    if (kind == TW_A2S_PLAYERS && tw_a2s_read_players(reply, first, &status.list_count))
        serve_again(&status);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_a2s_reassembly reassembly = {0};
    tw_cursor input = {.data = data, .size = size};
    size_t length = 0;
    for (const uint8_t *given; (given = tw_take_blob(&input, &length)) && length > 0;) {
        uint8_t *packet = malloc(length); /* exact, so that a read past its end is caught */
        require(packet);
        memcpy(packet, given, length);

        tw_a2s_request request;
        if (tw_a2s_read_request(packet, length, &request)) require(length >= TW_A2S_CHALLENGE_SIZE);
        tw_cursor reply;
        if (tw_a2s_reassemble(&reassembly, packet, length, &reply)) read_reply(reply);
        require(reassembly.parts.size <= (size_t)TW_A2S_MAX_PARTS * TW_A2S_MAX_PACKET);
        free(packet);
    }
    tw_buffer_free(&reassembly.parts);
    tw_buffer_free(&reassembly.whole);
    return 0;
}
