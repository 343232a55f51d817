#include "base/tcp.h"

#include "base/os.h"
#include "sockets.h"

#include <errno.h>

enum { BACKLOG = 64, MAPPED_PREFIX_SIZE = 12 };

bool tw_ip_parse(const char *text, tw_ip *out) {
    struct in6_addr v6;
    *out = (tw_ip){.bits = TW_IPV4_BITS};
    if (inet_pton(AF_INET, text, out->bytes) == 1) return true;
    if (inet_pton(AF_INET6, text, &v6) != 1) return false;

    size_t skipped = IN6_IS_ADDR_V4MAPPED(&v6) ? MAPPED_PREFIX_SIZE : 0;
    memcpy(out->bytes, v6.s6_addr + skipped, sizeof v6.s6_addr - skipped);
    if (!skipped) out->bits = TW_IPV6_BITS;
    return true;
}

tw_result tw_tcp_listen(tw_ip address, uint16_t *port, tw_tcp *out, tw_error *err) {
    bool is_v6 = address.bits == TW_IPV6_BITS;
    tw_socket_address at = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(*port)}};
    socklen_t size = is_v6 ? sizeof at.v6 : sizeof at.v4;
    if (is_v6) {
        memcpy(&at.v6.sin6_addr, address.bytes, sizeof at.v6.sin6_addr);
    } else {
        at.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(*port)};
        memcpy(&at.v4.sin_addr, address.bytes, sizeof at.v4.sin_addr);
    }

    tw_socket listener = tw_socket_open(at.any.sa_family, SOCK_STREAM);
    if (listener != TW_NO_SOCKET) {
        if (is_v6) tw_socket_set(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(listener, &at.any, size) == 0 && listen(listener, BACKLOG) == 0 &&
            getsockname(listener, &at.any, &size) == 0) {
            *port = ntohs(is_v6 ? at.v6.sin6_port : at.v4.sin_port);
            *out = (tw_tcp)listener;
            return TW_OK;
        }
    }

    int cause = tw_socket_errno();
    if (listener != TW_NO_SOCKET) tw_socket_close(listener);
    char reason[TW_ERRNO_TEXT_SIZE];
    return tw_fail(err, TW_ERR_IO, "%s", tw_errno_text(cause, reason));
}

bool tw_tcp_accept(tw_tcp listener, tw_tcp *out, char address[TW_TCP_ADDRESS_SIZE]) {
    tw_socket_address from = {.v6 = {0}};
    tw_socket connection = tw_socket_accept((tw_socket)listener, &from);
    if (connection == TW_NO_SOCKET) return false;

    tw_socket_set(connection, IPPROTO_TCP, TCP_NODELAY, 1);
    const uint8_t *v6 = from.v6.sin6_addr.s6_addr;
    if (from.any.sa_family == AF_INET)
        inet_ntop(AF_INET, &from.v4.sin_addr, address, TW_TCP_ADDRESS_SIZE);
    else if (IN6_IS_ADDR_V4MAPPED(&from.v6.sin6_addr))
        inet_ntop(AF_INET, v6 + MAPPED_PREFIX_SIZE, address, TW_TCP_ADDRESS_SIZE);
    else
        inet_ntop(AF_INET6, v6, address, TW_TCP_ADDRESS_SIZE);
    *out = (tw_tcp)connection;
    return true;
}

static size_t count_moved(int64_t size, bool *ended) {
    int cause = tw_socket_errno();
    if (size == 0 || (size < 0 && cause != EAGAIN && cause != EINTR)) *ended = true;
    return size > 0 ? (size_t)size : 0;
}

size_t tw_tcp_read(tw_tcp connection, void *out, size_t capacity, bool *ended) {
    return capacity
               ? count_moved(recv((tw_socket)connection, out, (tw_socket_size)capacity, 0), ended)
               : 0;
}

size_t tw_tcp_write(tw_tcp connection, const void *bytes, size_t size, bool *ended) {
    return size
               ? count_moved(
                     send((tw_socket)connection, bytes, (tw_socket_size)size, TW_SEND_FLAGS), ended)
               : 0;
}

void tw_tcp_close(tw_tcp connection) {
    tw_socket_close((tw_socket)connection);
}
