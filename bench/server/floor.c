#include "floor.h"
#include "benchmarks.h"

#include "base/os.h"

#include <enet/enet.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BYTES_IN = 40,
    BYTES_OUT = 600,
    TAG_BYTES = crypto_aead_chacha20poly1305_ietf_ABYTES,
    SOCKET_BUFFER_BYTES = 4 << 20,
    ENET_BATCH = 256, /* the most datagrams that one service call reads */
    MAX_CONNECT_ROUNDS = 1000
};

static const uint8_t key[crypto_aead_chacha20poly1305_ietf_KEYBYTES] = {1};
static const uint8_t nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES] = {2};

struct bare_server {
    ENetHost *host;
    ENetHost **clients;
    uint32_t client_count;
};

static void require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "bench-server: the floor could not %s\n", what);
    exit(EXIT_FAILURE);
}

static void send_sealed(ENetPeer *peer, size_t size) {
    static const uint8_t plain[BYTES_OUT] = {3};
    ENetPacket *packet = enet_packet_create(NULL, size + TAG_BYTES, ENET_PACKET_FLAG_UNSEQUENCED);
    require(packet != NULL, "allocate");
    crypto_aead_chacha20poly1305_ietf_encrypt(packet->data, NULL, plain, size, NULL, 0, NULL, nonce,
                                              key);
    if (enet_peer_send(peer, 0, packet) != 0) enet_packet_destroy(packet);
}

/* Returns how many datagrams were opened. */
static uint32_t receive_all(ENetHost *host) {
    uint32_t opened = 0;
    uint32_t before;
    do {
        before = host->totalReceivedPackets;
        enet_host_service(host, NULL, 0);
        for (ENetEvent event; enet_host_check_events(host, &event) > 0;) {
            /* With no deceleration the throttle never discards a datagram. */
            if (event.type == ENET_EVENT_TYPE_CONNECT)
                enet_peer_throttle_configure(event.peer, 5000, 32, 0);
            if (event.type != ENET_EVENT_TYPE_RECEIVE) continue;

            uint8_t plain[BYTES_OUT];
            opened += event.packet->dataLength <= BYTES_OUT + TAG_BYTES &&
                      crypto_aead_chacha20poly1305_ietf_decrypt(
                          plain, NULL, NULL, event.packet->data, event.packet->dataLength, NULL, 0,
                          nonce, key) == 0;
            enet_packet_destroy(event.packet);
        }
    } while (host->totalReceivedPackets - before >= ENET_BATCH);
    return opened;
}

static void run_clients(bare_server *self) {
    for (uint32_t i = 0; i < self->client_count; i++) {
        receive_all(self->clients[i]);
        send_sealed(self->clients[i]->peers, BYTES_IN);
        enet_host_flush(self->clients[i]);
    }
}

bare_server *floor_start(uint32_t clients) {
    require(enet_initialize() == 0 && sodium_init() >= 0, "start ENet and libsodium");
    bare_server *self = allocate(1, sizeof *self);
    ENetAddress address = {0};
    enet_address_set_host_ip(&address, "127.0.0.1");
    self->host = enet_host_create(&address, clients, 1, 0, 0);
    require(self->host != NULL, "listen");
    enet_socket_set_option(self->host->socket, ENET_SOCKOPT_RCVBUF, SOCKET_BUFFER_BYTES);
    enet_socket_set_option(self->host->socket, ENET_SOCKOPT_SNDBUF, SOCKET_BUFFER_BYTES);

    self->clients = allocate(clients, sizeof *self->clients);
    for (; self->client_count < clients; self->client_count++) {
        ENetHost *client = self->clients[self->client_count] = enet_host_create(NULL, 1, 1, 0, 0);
        require(client && enet_host_connect(client, &self->host->address, 1, 0),
                "open a socket for each client; see ulimit -n");
    }
    for (int round = 0; self->host->connectedPeers < clients; round++) {
        require(round < MAX_CONNECT_ROUNDS, "connect its clients");
        run_clients(self);
        receive_all(self->host);
    }
    return self;
}

void floor_stop(bare_server *self) {
    for (uint32_t i = 0; i < self->client_count; i++) enet_host_destroy(self->clients[i]);
    enet_host_destroy(self->host);
    free(self->clients);
    free(self);
}

uint64_t floor_round(bare_server *self) {
    uint64_t spent = 0;
    uint32_t opened = 0;
    for (int tick = 0; tick < ROUND_TICKS; tick++) {
        run_clients(self);

        uint64_t start = tw_thread_cpu_ns();
        opened += receive_all(self->host);
        for (uint32_t i = 0; i < self->client_count; i++)
            send_sealed(&self->host->peers[i], BYTES_OUT);
        enet_host_flush(self->host);
        spent += tw_thread_cpu_ns() - start;
    }
    require(opened >= self->client_count * (ROUND_TICKS - 1),
            "receive every datagram; see net.core.rmem_max");
    return spent / ROUND_TICKS;
}
