#include "base/tcp.h"

#include "base/os.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BACKLOG = 64, MAPPED_PREFIX_SIZE = 12 };

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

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

static void set_option(int descriptor, int level, int option, int value) {
    setsockopt(descriptor, level, option, &value, sizeof value);
}

static void prepare(int descriptor) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
}

tw_result tw_tcp_listen(tw_ip address, uint16_t *port, tw_tcp *out, tw_error *err) {
    bool is_v6 = address.bits == TW_IPV6_BITS;
    socket_address at = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(*port)}};
    socklen_t size = is_v6 ? sizeof at.v6 : sizeof at.v4;
    if (is_v6) {
        memcpy(&at.v6.sin6_addr, address.bytes, sizeof at.v6.sin6_addr);
    } else {
        at.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(*port)};
        memcpy(&at.v4.sin_addr, address.bytes, sizeof at.v4.sin_addr);
    }

    tw_reserve_standard_descriptors();
    int listener = socket(at.any.sa_family, SOCK_STREAM, 0);
    if (listener >= 0) {
        prepare(listener);
        set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1); /* for a restart right after a crash */
        if (is_v6) set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(listener, &at.any, size) == 0 && listen(listener, BACKLOG) == 0 &&
            getsockname(listener, &at.any, &size) == 0) {
            *port = ntohs(is_v6 ? at.v6.sin6_port : at.v4.sin_port);
            *out = listener;
            return TW_OK;
        }
    }

    char reason[128] = "";
    strerror_r(errno, reason, sizeof reason);
    if (listener >= 0) close(listener);
    return tw_fail(err, TW_ERR_IO, "%s", reason);
}

bool tw_tcp_accept(tw_tcp listener, tw_tcp *out, char address[TW_TCP_ADDRESS_SIZE]) {
    socket_address from = {.v6 = {0}};
    socklen_t size = sizeof from;
    int connection = accept((int)listener, &from.any, &size);
    if (connection < 0) return false;

    prepare(connection);
    set_option(connection, IPPROTO_TCP, TCP_NODELAY, 1);
    const uint8_t *v6 = from.v6.sin6_addr.s6_addr;
    if (from.any.sa_family == AF_INET)
        inet_ntop(AF_INET, &from.v4.sin_addr, address, TW_TCP_ADDRESS_SIZE);
    else if (IN6_IS_ADDR_V4MAPPED(&from.v6.sin6_addr))
        inet_ntop(AF_INET, v6 + MAPPED_PREFIX_SIZE, address, TW_TCP_ADDRESS_SIZE);
    else
        inet_ntop(AF_INET6, v6, address, TW_TCP_ADDRESS_SIZE);
    *out = connection;
    return true;
}

static size_t count_moved(ssize_t size, bool *ended) {
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) *ended = true;
    return size > 0 ? (size_t)size : 0;
}

size_t tw_tcp_read(tw_tcp connection, void *out, size_t capacity, bool *ended) {
    return capacity ? count_moved(recv((int)connection, out, capacity, 0), ended) : 0;
}

size_t tw_tcp_write(tw_tcp connection, const void *bytes, size_t size, bool *ended) {
    return size ? count_moved(send((int)connection, bytes, size, MSG_NOSIGNAL), ended) : 0;
}

void tw_tcp_close(tw_tcp connection) {
    close((int)connection);
}
