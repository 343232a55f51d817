#define _GNU_SOURCE /* NOLINT: for recvmmsg, sendmmsg and in6_pktinfo */
#include "base/udp.h"

#include "base/memory.h"
#include "base/os.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

/* What a message's header points to. */
typedef struct message_parts {
    socket_address address;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} message_parts;

static tw_udp_address from_system(const socket_address *from) {
    if (from->any.sa_family == AF_INET) {
        return (tw_udp_address){.ip = tw_udp_ip_from_v4(&from->v4.sin_addr),
                                .port = ntohs(from->v4.sin_port)};
    }
    tw_udp_address address = {.scope = from->v6.sin6_scope_id, .port = ntohs(from->v6.sin6_port)};
    memcpy(&address.ip, &from->v6.sin6_addr, sizeof address.ip);
    return address;
}

static socklen_t to_system(const tw_udp_address *from, bool v6, socket_address *out) {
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

bool tw_udp_ip_parse(const char *text, tw_udp_ip *out) {
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) != 1) return inet_pton(AF_INET6, text, out) == 1;
    *out = tw_udp_ip_from_v4(&v4);
    return true;
}

void tw_udp_ip_format(const tw_udp_ip *ip, char out[TW_UDP_IP_TEXT_SIZE]) {
    bool v4 = tw_udp_ip_is_v4(ip);
    inet_ntop(v4 ? AF_INET : AF_INET6, ip->bytes + (v4 ? TW_IPV4_AT : 0), out, TW_UDP_IP_TEXT_SIZE);
}

uint32_t tw_udp_lookup(const char *host, bool numeric, tw_udp_address *out, uint32_t capacity) {
    tw_reserve_standard_descriptors();
    struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = numeric ? AI_NUMERICHOST : 0};
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &hints, &found) != 0) return 0;

    uint32_t count = 0;
    for (const struct addrinfo *next = found; next && count < capacity; next = next->ai_next) {
        socket_address address = {0};
        memcpy(&address, next->ai_addr, TW_MIN(next->ai_addrlen, sizeof address));
        out[count++] = from_system(&address);
    }
    freeaddrinfo(found);
    return count;
}

static bool set_option(int descriptor, int level, int name, int value) {
    return setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

static bool prepare(tw_udp_socket *udp, const tw_udp_address *address, uint32_t buffer_bytes) {
    int descriptor = (int)udp->handle;
    if (udp->is_v6 && !set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0)) return false;
    if (tw_udp_ip_is_any(&address->ip) &&
        !(udp->is_v6 ? set_option(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                     : set_option(descriptor, IPPROTO_IP, IP_PKTINFO, 1)))
        return false;

    /* Linux grants no more than net.core.rmem_max, and says nothing. */
    int granted = 0;
    set_option(descriptor, SOL_SOCKET, SO_SNDBUF, (int)buffer_bytes);
    set_option(descriptor, SOL_SOCKET, SO_RCVBUF, (int)buffer_bytes);
    getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    udp->receive_buffer_bytes = (uint32_t)granted;

    socket_address bound;
    socklen_t size = to_system(address, udp->is_v6, &bound);
    if (bind(descriptor, &bound.any, size) != 0 || getsockname(descriptor, &bound.any, &size) != 0)
        return false;
    udp->bound = from_system(&bound);
    return true;
}

tw_result tw_udp_open(const tw_udp_address *address, uint32_t buffer_bytes, tw_udp_socket *out,
                      tw_error *err) {
    tw_reserve_standard_descriptors();
    bool v6 = !tw_udp_ip_is_v4(&address->ip);
    int descriptor = socket(v6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *out = (tw_udp_socket){.handle = descriptor, .is_open = descriptor >= 0, .is_v6 = v6};
    if (out->is_open && prepare(out, address, buffer_bytes)) return TW_OK;

    int cause = errno;
    tw_udp_close(out);
    switch (cause) {
    case EADDRINUSE: return tw_fail(err, TW_ERR_EXISTS, "the port is already in use");
    case EADDRNOTAVAIL: return tw_fail(err, TW_ERR_NOT_FOUND, "this machine has no such address");
    case EAFNOSUPPORT: return tw_fail(err, TW_ERR_NOT_FOUND, "this machine has no IPv6");
    default:
        return tw_fail(err, TW_ERR_IO, "%s%s", strerror(cause),
                       cause == EMFILE ? "; raise the limit with `ulimit -n`" : "");
    }
}

void tw_udp_close(tw_udp_socket *udp) {
    if (udp->is_open) close((int)udp->handle);
    *udp = (tw_udp_socket){0};
}

static struct mmsghdr describe(message_parts *parts, void *data, size_t size) {
    parts->address = (socket_address){0};
    parts->content = (struct iovec){.iov_base = data, .iov_len = size};
    return (struct mmsghdr){.msg_hdr = {.msg_name = &parts->address,
                                        .msg_namelen = sizeof parts->address,
                                        .msg_iov = &parts->content,
                                        .msg_iovlen = 1,
                                        .msg_control = parts->control,
                                        .msg_controllen = sizeof parts->control}};
}

static tw_udp_ip local_address(const struct msghdr *header) {
    tw_udp_ip ip = {{0}};
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (control && control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO)
        ip = tw_udp_ip_from_v4(CMSG_DATA(control) + offsetof(struct in_pktinfo, ipi_spec_dst));
    if (control && control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_PKTINFO)
        memcpy(&ip, CMSG_DATA(control) + offsetof(struct in6_pktinfo, ipi6_addr), sizeof ip);
    return ip;
}

uint32_t tw_udp_receive(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count,
                        size_t capacity) {
    struct mmsghdr headers[TW_UDP_BATCH];
    message_parts parts[TW_UDP_BATCH];
    count = TW_MIN(count, TW_UDP_BATCH);
    for (uint32_t i = 0; i < count; i++)
        headers[i] = describe(&parts[i], messages[i].data, capacity);

    int received = recvmmsg((int)udp->handle, headers, count, 0, NULL);
    if (received < 0) {
        messages[0].size = 0;
        return errno != EAGAIN;
    }
    for (int i = 0; i < received; i++) {
        const struct msghdr *header = &headers[i].msg_hdr;
        messages[i].path = (tw_udp_path){from_system(&parts[i].address), local_address(header)};
        messages[i].size = header->msg_flags & MSG_TRUNC ? 0 : headers[i].msg_len;
    }
    return (uint32_t)received;
}

static void set_source(struct msghdr *header, bool v6, const tw_udp_ip *local) {
    struct in6_pktinfo info6 = {0};
    struct in_pktinfo info4 = {0};
    memcpy(&info6.ipi6_addr, local, sizeof *local);
    memcpy(&info4.ipi_spec_dst, local->bytes + TW_IPV4_AT, sizeof info4.ipi_spec_dst);
    size_t size = v6 ? sizeof info6 : sizeof info4;

    struct cmsghdr *control = memset(header->msg_control, 0, CMSG_SPACE(size));
    control->cmsg_level = v6 ? IPPROTO_IPV6 : IPPROTO_IP;
    control->cmsg_type = v6 ? IPV6_PKTINFO : IP_PKTINFO;
    control->cmsg_len = (socklen_t)CMSG_LEN(size);
    memcpy(CMSG_DATA(control), v6 ? (void *)&info6 : (void *)&info4, size);
    header->msg_controllen = tw_udp_ip_is_any(local) ? 0 : (socklen_t)CMSG_SPACE(size);
}

void tw_udp_send(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count) {
    struct mmsghdr headers[TW_UDP_BATCH];
    message_parts parts[TW_UDP_BATCH];
    count = TW_MIN(count, TW_UDP_BATCH);
    for (uint32_t i = 0; i < count; i++) {
        const tw_udp_path *path = &messages[i].path;
        headers[i] = describe(&parts[i], messages[i].data, messages[i].size);
        headers[i].msg_hdr.msg_namelen = to_system(&path->remote, udp->is_v6, &parts[i].address);
        set_source(&headers[i].msg_hdr, udp->is_v6, &path->local);
    }

    for (uint32_t next = 0; next < count;) {
        int sent = sendmmsg((int)udp->handle, headers + next, count - next, MSG_NOSIGNAL);
        if (sent > 0) {
            next += (uint32_t)sent;
        } else if (errno != EINTR) {
            messages[next++].size = 0;
        }
    }
}
