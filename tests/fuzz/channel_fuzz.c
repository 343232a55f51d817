/* A peer that has done the handshake honestly up to some point, and then sends what the input says:
 * raw bytes, or bytes under its real seals. The first byte picks the victim and the point; each
 * record after it is an action and a blob. */
#include "endpoint.h"

#include <stdlib.h>
#include <string.h>

enum {
    VICTIM_IS_CLIENT = 1 << 0,
    NEEDS_CREDENTIALS = 1 << 1,
    POINT_SHIFT = 2,
    NO_AES = 1 << 4,
    MAX_RECORDS = 64
};
enum { RAW_RELIABLE, RAW_DATAGRAM, SEALED_RELIABLE, SEALED_DATAGRAM, MESSAGE, WAIT, ACTION_COUNT };

static const tw_stage POINTS[] = {TW_STAGE_HANDSHAKING, TW_STAGE_LOGGING_IN, TW_STAGE_ADMITTED,
                                  TW_STAGE_DRAINING};

typedef struct fixture {
    tw_transport *transports[2];
    tw_endpoint *victim, *sender;
    uint64_t now_ns;
} fixture;

static void require(bool condition) {
    if (!condition) abort();
}

static void run_round(tw_endpoint *endpoint, uint64_t now_ns) {
    tw_channel_event event;
    tw_endpoint_update(endpoint, now_ns);
    while (tw_endpoint_poll(endpoint, &event)) {
        if (event.kind == TW_CHANNEL_HELLO) tw_connection_admit(event.connection, NULL);
        if (event.kind == TW_CHANNEL_ENDED) require(event.ending->reason != TW_REASON_NONE);
        if (event.kind == TW_CHANNEL_DATAGRAM) require(event.tag < TW_DATAGRAM_TAGS);
        if (event.kind == TW_CHANNEL_MESSAGE) {
            tw_connection_send_message(event.connection, event.data, event.size);
        }
    }
    tw_endpoint_flush(endpoint);
}

static fixture set_up(uint64_t choices) {
    fixture made = {0};
    tw_network *network;
    tw_endpoint *server, *client;
    require(tw_network_create(&(tw_network_desc){0}, &network, NULL) == TW_OK);
    require(tw_network_listen(network, &made.transports[0], NULL) == TW_OK);
    require(tw_network_connect(network, NULL, &made.transports[1], NULL) == TW_OK);
    tw_network_destroy(network);

    /* The key of tests/formats/key-1.txt, so that the token beside it gets past its signature. */
    tw_listen_desc listen = {
        .admission.secret_key = "twsec1-AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM",
        .limits = {.max_message_bytes = 600, .messages_per_second = 100, .max_queued_bytes = 2000},
    };
    tw_connect_desc connect = {.transport = made.transports[1], .max_message_bytes = 600};
    if (choices & NEEDS_CREDENTIALS) {
        listen.admission.password = connect.credentials.password = "password";
        listen.admission.spectator_password = "spectator";
        listen.admission.token_issuer = "twpub1-7UkoxijRwsbq6QM4kFmVYSlZJzpcY_k2NsFGFKyHN9E";
    }
    require(tw_endpoint_listen(&listen, &server, NULL) == TW_OK);
    require(tw_endpoint_add(server, made.transports[0], NULL) == TW_OK);
    require(tw_endpoint_connect(&connect, &client, NULL) == TW_OK);

    if (choices & NO_AES) client->ciphers = 0;
    made.victim = choices & VICTIM_IS_CLIENT ? client : server;
    made.sender = choices & VICTIM_IS_CLIENT ? server : client;
    return made;
}

/* Runs both ends until the sender has reached a stage, and stops before it sends any more. */
static tw_connection *advance(fixture *self, tw_stage stage) {
    for (;;) {
        tw_channel_event event;
        tw_endpoint *sender = self->sender;
        tw_endpoint_update(sender, self->now_ns);
        while (tw_endpoint_poll(sender, &event)) {
            if (event.kind == TW_CHANNEL_HELLO) tw_connection_admit(event.connection, NULL);
        }

        bool reached = sender->connection_count && sender->connections[0]->stage >= stage;
        if (!reached || stage == TW_STAGE_ADMITTED) tw_endpoint_flush(sender);
        if (reached) return sender->connections[0];
        run_round(self->victim, self->now_ns);
    }
}

/* A connector sends its handshake as soon as it connects, so here its transport connects without
 * it. */
static tw_connection *connect_only(fixture *self) {
    if (self->sender->is_server) return advance(self, TW_STAGE_HANDSHAKING);

    tw_endpoint_update(self->sender, self->now_ns);
    run_round(self->victim, self->now_ns);

    tw_connection *connection = self->sender->connections[0];
    require(connection->transport->receive(connection->transport, &(tw_transport_event){0}));
    return connection;
}

static void act(fixture *self, tw_connection *from, uint64_t action, const uint8_t *data,
                size_t size) {
    uint8_t packet[TW_MAX_PAYLOAD];
    tw_tx_key *tx = &from->session.tx;
    tw_delivery delivery = TW_DELIVERY_RELIABLE;
    memcpy(packet, data, size);

    switch (action % ACTION_COUNT) {
    case RAW_RELIABLE: break;
    case RAW_DATAGRAM: delivery = TW_DELIVERY_DATAGRAM; break;
    case SEALED_RELIABLE: size = tw_seal_reliable(tx, packet, size); break;
    case SEALED_DATAGRAM:
        memcpy(packet + TW_SEAL_HEAD, data, size);
        tx->next_datagram += action >> 6 << 9;
        size = tw_seal_datagram(tx, action / ACTION_COUNT % 8, packet, size);
        delivery = TW_DELIVERY_DATAGRAM;
        break;
    case MESSAGE:
        tw_send_queue_free(&from->send_queue);
        require(tw_send_queue_add(&from->send_queue, data, size, SIZE_MAX) == TW_REASON_NONE);
        packet[0] = TW_FRAME_FRAGMENTS;
        size = tw_seal_reliable(tx, packet,
                                1 + tw_send_queue_fragment(&from->send_queue, packet + 1, 1100));
        break;
    default: self->now_ns += action * 10 * TW_MILLISECOND; return;
    }
    from->transport->send(from->transport, from->peer, delivery, packet, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_cursor input = {.data = data, .size = size};
    uint64_t choices = tw_take_uint(&input, 1);
    fixture self = set_up(choices);

    tw_stage point = POINTS[(choices >> POINT_SHIFT) % 4];
    tw_connection *from = point == TW_STAGE_HANDSHAKING  ? connect_only(&self)
                          : point == TW_STAGE_LOGGING_IN ? advance(&self, point)
                                                         : advance(&self, TW_STAGE_ADMITTED);
    run_round(self.victim, self.now_ns);
    if (point == TW_STAGE_DRAINING) {
        tw_connection_close(self.victim->connections[0], TW_REASON_KICKED, NULL);
    }

    for (uint32_t record = 0; record < MAX_RECORDS; record++) {
        size_t blob_size = 0;
        uint64_t action = tw_take_uint(&input, 1);
        const uint8_t *blob = tw_take_blob(&input, &blob_size);
        if (!blob || blob_size > 1100) break;
        act(&self, from, action, blob, blob_size);
        run_round(self.victim, self.now_ns);
    }

    tw_endpoint_stats stats = tw_endpoint_get_stats(self.victim);
    require(stats.pending + stats.admitted <= 1);
    tw_endpoint_destroy(self.victim);
    tw_endpoint_destroy(self.sender);
    tw_transport_destroy(self.transports[0]);
    tw_transport_destroy(self.transports[1]);
    return 0;
}
