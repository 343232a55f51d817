#include "udp.h"

#include "base/bytes.h"
#include "base/os/sockets.h"

enum { BUFFER_BYTES = 1 << 20 };

static struct sockaddr_in loopback(uint8_t host, uint16_t port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons(port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + host)};
}

void need_ipv6(void) {
    tw_udp_socket probe;
    tw_result result = tw_udp_open(&(tw_udp_address){.ip.bytes[15] = 1}, 1, &probe, NULL);
    tw_udp_close(&probe);
    if (result == TW_OK) return;
    /* No package gives a container IPv6, so this is skipped even where nothing else may be. */
    print_message("SKIPPED: this machine has no ::1\n");
    skip();
}

void need_source_addresses(void) {
#ifdef _WIN32
    if (!GetProcAddress(GetModuleHandleA("ntdll"), "wine_get_version")) return;
    print_message("EXCLUDED: Wine ignores a datagram's source address\n");
    skip();
#endif
}

int udp_open(uint8_t host) {
    int opened = (int)tw_socket_open(AF_INET, SOCK_DGRAM);
    struct sockaddr_in address = loopback(host, 0);
    assert_int_equal(bind(opened, (struct sockaddr *)&address, sizeof address), 0);
    tw_socket_set(opened, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
    return opened;
}

uint16_t udp_port(int socket) {
    struct sockaddr_in address = {0};
    assert_int_equal(getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    return ntohs(address.sin_port);
}

uint16_t udp_port_in(const char *address) {
    const char *colon = strrchr(address, ':');
    assert_non_null(colon);
    return (uint16_t)strtoul(colon + 1, NULL, 10);
}

void udp_send(int socket, uint16_t port, const void *data, size_t size) {
    struct sockaddr_in address = loopback(1, port);
    sendto(socket, data, size, 0, (struct sockaddr *)&address, sizeof address);
}

size_t udp_receive(int socket, uint8_t out[UDP_MAX_SIZE], uint16_t *out_port) {
    struct sockaddr_in from = {0};
    int64_t size = recvfrom(socket, (char *)out, UDP_MAX_SIZE, 0, (struct sockaddr *)&from,
                            &(socklen_t){sizeof from});
    if (size > 0 && out_port) *out_port = ntohs(from.sin_port);
    return size > 0 ? (size_t)size : 0;
}

void udp_send_connect(int socket, uint16_t port, uint32_t connect_id, uint32_t cookie) {
    enum { HEADER, COMMAND, MTU = 3, CHANNELS = 5, CONNECT_ID = 11, DATA, WORDS };
    const uint32_t datagram[WORDS] = {
        [HEADER] = htonl(0x8FFF0000),  /* timed, and from no peer yet */
        [COMMAND] = htonl(0x82FF0001), /* connect, reliably */
        [MTU] = htonl(1200),           [CHANNELS] = htonl(255),
        [CONNECT_ID] = connect_id,     [DATA] = htonl(cookie),
    };
    udp_send(socket, port, datagram, sizeof datagram);
}

uint32_t udp_cookie_in(const uint8_t answer[UDP_COOKIE_REPLY_SIZE]) {
    return (uint32_t)tw_load_uint(answer + UDP_COOKIE_REPLY_SIZE - 4, 4);
}

udp_relay udp_relay_open(uint8_t host, const char *server_address) {
    udp_relay relay = {
        .front = udp_open(1), .back = udp_open(host), .server_port = udp_port_in(server_address)};
    snprintf(relay.address, sizeof relay.address, "127.0.0.1:%u", udp_port(relay.front));
    return relay;
}

void udp_relay_pump(udp_relay *relay) {
    uint8_t data[UDP_MAX_SIZE];
    size_t size = 0;
    while ((size = udp_receive(relay->front, data, &relay->client_port))) {
        if (relay->inspect && !relay->inspect(relay, true, data, size)) continue;
        udp_send(relay->back, relay->server_port, data, size);
    }
    while ((size = udp_receive(relay->back, data, NULL))) {
        if (relay->inspect && !relay->inspect(relay, false, data, size)) continue;
        udp_send(relay->front, relay->client_port, data, size);
    }
}

void udp_relay_close(udp_relay *relay) {
    tw_socket_close(relay->front);
    tw_socket_close(relay->back);
}
