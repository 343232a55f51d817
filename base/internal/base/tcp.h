/* Non-blocking TCP, for a server that polls a few connections. Only tw_tcp_wait waits. */
#ifndef TW_BASE_TCP_H
#define TW_BASE_TCP_H

#include "base/ip.h"

TW_BEGIN_API

typedef intptr_t tw_tcp;

enum { TW_TCP_ADDRESS_SIZE = 64 };

/* A `*port` of 0 takes a free one, and is set to it. The error is the system's reason alone. */
tw_result tw_tcp_listen(tw_ip address, uint16_t *port, tw_tcp *out, tw_error *err);
/* False when nobody is waiting. The address has no port. */
bool tw_tcp_accept(tw_tcp listener, tw_tcp *out, char address[TW_TCP_ADDRESS_SIZE]);
/* Each returns how many bytes it moved, which may be 0, and sets `*ended` if no more will. */
size_t tw_tcp_read(tw_tcp connection, void *out, size_t capacity, bool *ended);
size_t tw_tcp_write(tw_tcp connection, const void *bytes, size_t size, bool *ended);
/* Ends what is sent. Reading goes on. */
void tw_tcp_finish(tw_tcp connection);
void tw_tcp_close(tw_tcp connection);

/* Starts to connect to 127.0.0.1. It has done so once it is ready for writing. */
bool tw_tcp_connect_loopback(uint16_t port, tw_tcp *out, uint16_t *out_own_port);

enum { TW_TCP_MAX_WATCHES = 4096 };

typedef struct tw_tcp_watch {
    tw_tcp socket; /* ignored if neither of these is set: */
    bool read, write;
    bool ready; /* for one of them, or it has failed */
} tw_tcp_watch;

void tw_tcp_wait(tw_tcp_watch *watches, uint32_t count, uint32_t timeout_ms);

TW_END_API
#endif
