#include "base/tcp.h"

#include "base/os.h"
#include "sockets.h"

#include <errno.h>

enum { BACKLOG = 64 };

tw_result tw_tcp_listen(tw_ip address, uint16_t *port, tw_tcp *out, tw_error *err) {
    bool is_v6 = !tw_ip_is_v4(&address);
    tw_socket_address at;
    socklen_t size = tw_address_to_system(&(tw_udp_address){address, .port = *port}, is_v6, &at);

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
    tw_ip ip = tw_address_from_system(&from).ip;
    tw_ip_format(&ip, address);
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

void tw_tcp_finish(tw_tcp connection) {
    shutdown((tw_socket)connection, TW_SHUT_WRITE);
}

void tw_tcp_close(tw_tcp connection) {
    tw_socket_close((tw_socket)connection);
}

bool tw_tcp_connect_loopback(uint16_t port, tw_tcp *out, uint16_t *out_own_port) {
    const tw_udp_address server = {tw_ip_from_v4((const uint8_t[]){127, 0, 0, 1}), .port = port};
    tw_socket_address at;
    socklen_t size = tw_address_to_system(&server, false, &at);
    tw_socket connection = tw_socket_open(AF_INET, SOCK_STREAM);
    if (connection == TW_NO_SOCKET) return false;

    tw_socket_set(connection, IPPROTO_TCP, TCP_NODELAY, 1);
    bool begun = connect(connection, &at.any, size) == 0 || tw_socket_errno() == EINPROGRESS ||
                 tw_socket_errno() == EAGAIN;
    if (!begun || getsockname(connection, &at.any, &size) != 0) {
        tw_socket_close(connection);
        return false;
    }
    *out = (tw_tcp)connection;
    *out_own_port = ntohs(at.v4.sin_port);
    return true;
}

void tw_tcp_wait(tw_tcp_watch *watches, uint32_t count, uint32_t timeout_ms) {
    struct pollfd polled[TW_TCP_MAX_WATCHES];
    uint32_t used = 0;
    for (const tw_tcp_watch *watch = watches; watch < watches + count; watch++) {
        short events = (short)((watch->read ? POLLIN : 0) | (watch->write ? POLLOUT : 0));
        if (events) polled[used++] = (struct pollfd){(tw_socket)watch->socket, events, 0};
    }
    if (!used || tw_socket_poll(polled, used, (int)timeout_ms) < 0)
        tw_sleep_until(tw_now_ns() + timeout_ms * TW_MILLISECOND);

    uint32_t next = 0;
    for (tw_tcp_watch *watch = watches; watch < watches + count; watch++)
        watch->ready = (watch->read || watch->write) && next < used && polled[next++].revents;
}
