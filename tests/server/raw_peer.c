#include "raw_peer.h"

#include "proto/snapshot.h"

static raw_peer *raw_peer_create(void) {
    raw_peer *r = calloc(1, sizeof *r);
    assert_non_null(r);
    assert_ok(tw_layout_create(&yard_schema, NULL, &r->layout, NULL));
    assert_ok(tw_message_codec_init(&r->codec, r->layout, NULL));
    return r;
}

raw_peer *raw_peer_connect(tw_network *network, const void *hello, size_t size) {
    raw_peer *r = raw_peer_create();
    if (hello)
        tw_put_bytes(&r->buffer, hello, size);
    else
        tw_hello_write(&r->buffer, &(tw_hello){.name = "rogue"});

    assert_ok(tw_network_connect(network, NULL, &r->transport, NULL));
    tw_connect_desc dial = {r->transport, .hello = r->buffer.data, .hello_size = r->buffer.size};
    assert_ok(tw_endpoint_connect(&dial, &r->endpoint, NULL));
    tw_buffer_clear(&r->buffer);
    return r;
}

raw_peer *raw_peer_listen(tw_network *network) {
    raw_peer *r = raw_peer_create();
    tw_listen_desc listen = {.max_clients = 1, .limits.max_queued_bytes = 64 << 20};
    assert_ok(tw_network_listen(network, &r->transport, NULL));
    assert_ok(tw_endpoint_listen(&listen, &r->endpoint, NULL));
    assert_ok(tw_endpoint_add(r->endpoint, r->transport, NULL));
    return r;
}

void raw_peer_destroy(raw_peer *r) {
    tw_endpoint_destroy(r->endpoint);
    tw_transport_destroy(r->transport);
    tw_message_codec_free(&r->codec);
    tw_layout_destroy(r->layout);
    tw_buffer_free(&r->buffer);
    free(r);
}

void raw_peer_update(raw_peer *r, uint64_t now_ns) {
    tw_endpoint_update(r->endpoint, now_ns);
    for (tw_channel_event event; tw_endpoint_poll(r->endpoint, &event);) {
        if (event.kind == TW_CHANNEL_HELLO) tw_connection_admit(event.connection, NULL);
        r->connection = event.kind == TW_CHANNEL_ENDED ? NULL : event.connection;
        if (event.kind == TW_CHANNEL_ENDED) r->ending = *event.ending;
    }
    tw_endpoint_flush(r->endpoint);
}

void raw_peer_send_message(raw_peer *r, tw_message_kind kind) {
    tw_buffer message = {0};
    tw_put_uint(&message, kind, 1);
    tw_put_bytes(&message, r->buffer.data, r->buffer.size);
    if (r->connection) tw_connection_send_message(r->connection, message.data, message.size);
    tw_buffer_free(&message);
    tw_buffer_clear(&r->buffer);
}

void raw_peer_send_datagram(raw_peer *r, tw_datagram_kind kind) {
    if (r->connection)
        tw_connection_send_datagram(r->connection, kind, r->buffer.data, r->buffer.size);
    tw_buffer_clear(&r->buffer);
}

bool raw_peer_play(raw_peer *r, tw_cursor *script) {
    enum { KINDS = 8 };
    uint32_t what = (uint32_t)tw_take_uint(script, 1);
    size_t size = (size_t)tw_take_uint(script, 1);
    const uint8_t *contents = tw_take_bytes(script, size);
    if (script->failed || !r->connection) return false;

    tw_put_bytes(&r->buffer, contents, size);
    if (what & KINDS)
        raw_peer_send_datagram(r, (tw_datagram_kind)(what % TW_DATAGRAM_TAGS));
    else
        raw_peer_send_message(r, (tw_message_kind)(what % KINDS));
    return true;
}

void raw_peer_run(raw_peer *r, server_fixture *f, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        raw_peer_update(r, f->now_ns);
        fixture_run(f, 1);
    }
}

raw_peer *raw_peer_join(server_fixture *f) {
    raw_peer *r = raw_peer_connect(f->network, NULL, 0);
    for (int i = 0; i < SECOND && !r->connection; i++) raw_peer_run(r, f, 1);
    assert_non_null(r->connection);

    tw_put_varint(&r->buffer, 0);
    tw_put_varint(&r->buffer, 0);
    raw_peer_send_message(r, TW_MESSAGE_READY);
    raw_peer_run(r, f, 2);
    return r;
}

void raw_peer_welcome(raw_peer *r) {
    char schema[4096];
    size_t length = tw_schema_print(&yard_schema, TW_SERVER_ONLY, schema, sizeof schema);
    assert_true(length < sizeof schema);
    tw_put_bytes(&r->buffer, schema, length);
    raw_peer_send_message(r, TW_MESSAGE_SCHEMA);

    tw_welcome_write(&r->buffer, &(tw_welcome){1, SECOND, SECOND, .window = TW_DEFAULT_WINDOW});
    raw_peer_send_message(r, TW_MESSAGE_WELCOME);
    tw_put_varint(&r->buffer, 0);
    raw_peer_send_message(r, TW_MESSAGE_LEVEL);
}
