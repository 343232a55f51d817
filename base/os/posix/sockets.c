#define _GNU_SOURCE /* NOLINT: for recvmmsg, sendmmsg, accept4 and in6_pktinfo */
#include "sockets.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <unistd.h>

/* What a message's header points to. */
typedef struct message_parts {
    tw_socket_address address;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} message_parts;

void tw_sockets_start(void) {
    tw_reserve_standard_descriptors();
}

tw_socket tw_socket_open(int family, int type) {
    tw_sockets_start();
    int handle = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (handle >= 0 && type == SOCK_STREAM) tw_socket_set(handle, SOL_SOCKET, SO_REUSEADDR, 1);
    return handle;
}

tw_socket tw_socket_accept(tw_socket listener, tw_socket_address *from) {
    return accept4(listener, &from->any, &(socklen_t){sizeof *from}, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

void tw_socket_close(tw_socket handle) {
    close(handle);
}

int tw_socket_errno(void) {
    return errno;
}

bool tw_socket_report_local_address(tw_socket handle, bool v6) {
    return v6 ? tw_socket_set(handle, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
              : tw_socket_set(handle, IPPROTO_IP, IP_PKTINFO, 1);
}

static struct mmsghdr describe(message_parts *parts, void *data, size_t size) {
    parts->address = (tw_socket_address){0};
    parts->content = (struct iovec){.iov_base = data, .iov_len = size};
    return (struct mmsghdr){.msg_hdr = {.msg_name = &parts->address,
                                        .msg_namelen = sizeof parts->address,
                                        .msg_iov = &parts->content,
                                        .msg_iovlen = 1,
                                        .msg_control = parts->control,
                                        .msg_controllen = sizeof parts->control}};
}

static tw_ip local_address(const struct msghdr *header) {
    tw_ip ip = {{0}};
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (control && control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO)
        ip = tw_ip_from_v4(CMSG_DATA(control) + offsetof(struct in_pktinfo, ipi_spec_dst));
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
        messages[i].path =
            (tw_udp_path){tw_address_from_system(&parts[i].address), local_address(header)};
        messages[i].size = header->msg_flags & MSG_TRUNC ? 0 : headers[i].msg_len;
    }
    return (uint32_t)received;
}

static void set_source(struct msghdr *header, bool v6, const tw_ip *local) {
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
    header->msg_controllen = tw_ip_is_any(local) ? 0 : (socklen_t)CMSG_SPACE(size);
}

void tw_udp_send(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count) {
    struct mmsghdr headers[TW_UDP_BATCH];
    message_parts parts[TW_UDP_BATCH];
    count = TW_MIN(count, TW_UDP_BATCH);
    for (uint32_t i = 0; i < count; i++) {
        const tw_udp_path *path = &messages[i].path;
        headers[i] = describe(&parts[i], messages[i].data, messages[i].size);
        headers[i].msg_hdr.msg_namelen =
            tw_address_to_system(&path->remote, udp->is_v6, &parts[i].address);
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
