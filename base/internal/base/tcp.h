/* Non-blocking TCP, for a server that polls a few connections. No call waits. */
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
void tw_tcp_close(tw_tcp connection);

TW_END_API
#endif
