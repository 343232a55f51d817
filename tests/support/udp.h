/* Raw UDP on loopback, and a relay to put between a test's own client and server. */
#ifndef TESTS_SUPPORT_UDP_H
#define TESTS_SUPPORT_UDP_H

#include "support.h"

enum { UDP_MAX_SIZE = 8192 };

/* Skips the test, visibly, on a machine without ::1. */
void need_ipv6(void);
/* Likewise under Wine, which sends from 127.0.0.1 whichever loopback address is asked for. */
void need_source_addresses(void);

/* A socket that never blocks, on a free port of 127.0.0.`host`. */
int udp_open(uint8_t host);
uint16_t udp_port(int socket);
/* The port in "ADDRESS:PORT". */
uint16_t udp_port_in(const char *address);
/* To a port of 127.0.0.1. */
void udp_send(int socket, uint16_t port, const void *data, size_t size);
/* Returns the size, or 0 when nothing waits. `out_port` may be NULL. */
size_t udp_receive(int socket, uint8_t out[UDP_MAX_SIZE], uint16_t *out_port);

/* Sends ENet's connect command, which a listener answers with a cookie until it carries one. */
void udp_send_connect(int socket, uint16_t port, uint32_t connect_id, uint32_t cookie);
enum { UDP_COOKIE_REPLY_SIZE = 14 };
uint32_t udp_cookie_in(const uint8_t answer[UDP_COOKIE_REPLY_SIZE]);

/* For one client. The server sees it come from 127.0.0.`host`. */
typedef struct udp_relay udp_relay;
struct udp_relay {
    int front, back;
    uint16_t client_port, server_port;
    char address[32]; /* for the client to connect to */
    /* May change a datagram, and returns whether to pass it on. NULL passes all. */
    bool (*inspect)(udp_relay *relay, bool to_server, uint8_t *data, size_t size);
    void *user;
};

udp_relay udp_relay_open(uint8_t host, const char *server_address);
/* Passes on what is waiting, both ways. */
void udp_relay_pump(udp_relay *relay);
void udp_relay_close(udp_relay *relay);

#endif
