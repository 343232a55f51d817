/* Addresses, and opening a UDP socket. Each system's sockets.c moves the datagrams. */
#include "sockets.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>

tw_udp_address tw_address_from_system(const tw_socket_address *from) {
    if (from->any.sa_family == AF_INET) {
        return (tw_udp_address){.ip = tw_ip_from_v4(&from->v4.sin_addr),
                                .port = ntohs(from->v4.sin_port)};
    }
    tw_udp_address address = {.scope = from->v6.sin6_scope_id, .port = ntohs(from->v6.sin6_port)};
    memcpy(&address.ip, &from->v6.sin6_addr, sizeof address.ip);
    return address;
}

socklen_t tw_address_to_system(const tw_udp_address *from, bool v6, tw_socket_address *out) {
    uint16_t port = htons((uint16_t)from->port);
    if (!v6) {
        out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
        memcpy(&out->v4.sin_addr, from->ip.bytes + TW_IPV4_AT, sizeof out->v4.sin_addr);
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = port, .sin6_scope_id = from->scope};
    memcpy(&out->v6.sin6_addr, &from->ip, sizeof from->ip);
    return sizeof out->v6;
}

bool tw_ip_parse(const char *text, tw_ip *out) {
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) != 1) return inet_pton(AF_INET6, text, out) == 1;
    *out = tw_ip_from_v4(&v4);
    return true;
}

void tw_ip_format(const tw_ip *ip, char out[TW_IP_TEXT_SIZE]) {
    bool v4 = tw_ip_is_v4(ip);
    inet_ntop(v4 ? AF_INET : AF_INET6, ip->bytes + (v4 ? TW_IPV4_AT : 0), out, TW_IP_TEXT_SIZE);
}

uint32_t tw_udp_lookup(const char *host, bool numeric, tw_udp_address *out, uint32_t capacity) {
    tw_sockets_start();
    struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = numeric ? AI_NUMERICHOST : 0};
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &hints, &found) != 0) return 0;

    uint32_t count = 0;
    for (const struct addrinfo *next = found; next && count < capacity; next = next->ai_next) {
        tw_socket_address address = {0};
        memcpy(&address, next->ai_addr, TW_MIN(next->ai_addrlen, sizeof address));
        out[count++] = tw_address_from_system(&address);
    }
    freeaddrinfo(found);
    return count;
}

static bool prepare(tw_udp_socket *udp, const tw_udp_address *address, uint32_t buffer_bytes) {
    tw_socket descriptor = (tw_socket)udp->handle;
    if (udp->is_v6 && !tw_socket_set(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0)) return false;
    if (tw_ip_is_any(&address->ip) && !tw_socket_report_local_address(descriptor, udp->is_v6))
        return false;

    /* Linux grants no more than net.core.rmem_max, and says nothing. */
    int granted = 0;
    tw_socket_set(descriptor, SOL_SOCKET, SO_SNDBUF, (int)buffer_bytes);
    tw_socket_set(descriptor, SOL_SOCKET, SO_RCVBUF, (int)buffer_bytes);
    getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, (char *)&granted, &(socklen_t){sizeof granted});
    udp->receive_buffer_bytes = (uint32_t)granted;

    tw_socket_address bound;
    socklen_t size = tw_address_to_system(address, udp->is_v6, &bound);
    if (bind(descriptor, &bound.any, size) != 0 || getsockname(descriptor, &bound.any, &size) != 0)
        return false;
    udp->bound = tw_address_from_system(&bound);
    return true;
}

tw_result tw_udp_open(const tw_udp_address *address, uint32_t buffer_bytes, tw_udp_socket *out,
                      tw_error *err) {
    bool v6 = !tw_ip_is_v4(&address->ip);
    tw_socket descriptor = tw_socket_open(v6 ? AF_INET6 : AF_INET, SOCK_DGRAM);
    *out = (tw_udp_socket){
        .handle = (intptr_t)descriptor, .is_open = descriptor != TW_NO_SOCKET, .is_v6 = v6};
    if (out->is_open && prepare(out, address, buffer_bytes)) return TW_OK;

    int cause = tw_socket_errno();
    char reason[TW_ERRNO_TEXT_SIZE];
    tw_udp_close(out);
    switch (cause) {
    case EADDRINUSE: return tw_fail(err, TW_ERR_EXISTS, "the port is already in use");
    case EADDRNOTAVAIL: return tw_fail(err, TW_ERR_NOT_FOUND, "this machine has no such address");
    case EAFNOSUPPORT: return tw_fail(err, TW_ERR_NOT_FOUND, "this machine has no IPv6");
    default:
        return tw_fail(err, TW_ERR_IO, "%s%s", tw_errno_text(cause, reason),
                       cause == EMFILE ? "; raise the limit with `ulimit -n`" : "");
    }
}

void tw_udp_close(tw_udp_socket *udp) {
    if (udp->is_open) tw_socket_close((tw_socket)udp->handle);
    *udp = (tw_udp_socket){0};
}
