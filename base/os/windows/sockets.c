/* Winsock. */
#include "sockets.h"

#include "base/memory.h"

#include <errno.h>
#include <mswsock.h>
#include <stdatomic.h>

enum { CONTROL_SIZE = sizeof(WSACMSGHDR) + sizeof(IN6_PKTINFO) + sizeof(void *) };

/* What a message's header points to. */
typedef struct message_parts {
    tw_socket_address address;
    WSABUF content;
    union {
        WSACMSGHDR aligned;
        char bytes[2 * CONTROL_SIZE];
    } control;
} message_parts;

/* It has no symbol, and is the same for every UDP socket. */
static _Atomic(LPFN_WSARECVMSG) receive_message;

/* Never undone, so that a game's own use of Winsock cannot end with ours. */
void tw_sockets_start(void) {
    static atomic_bool started;
    WSADATA about;
    if (!atomic_load(&started)) atomic_store(&started, WSAStartup(MAKEWORD(2, 2), &about) == 0);
}

static bool prepare_udp(SOCKET handle) {
    /* Otherwise a peer that has gone makes the next read fail. */
    DWORD size;
    WSAIoctl(handle, (DWORD)SIO_UDP_CONNRESET, &(BOOL){FALSE}, sizeof(BOOL), NULL, 0, &size, NULL,
             NULL);

    GUID name = WSAID_WSARECVMSG;
    LPFN_WSARECVMSG function;
    if (WSAIoctl(handle, (DWORD)SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name, &function,
                 sizeof function, &size, NULL, NULL) != 0)
        return false;
    atomic_store(&receive_message, function);
    return true;
}

tw_socket tw_socket_open(int family, int type) {
    tw_sockets_start();
    SOCKET handle =
        WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (handle == INVALID_SOCKET) return handle;

    /* Otherwise another program can bind the same port, and take what is sent to it. */
    tw_socket_set(handle, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, 1);
    if (ioctlsocket(handle, (long)FIONBIO, &(u_long){1}) == 0 &&
        (type != SOCK_DGRAM || prepare_udp(handle)))
        return handle;

    int cause = WSAGetLastError();
    closesocket(handle);
    WSASetLastError(cause);
    return INVALID_SOCKET;
}

/* It has its listener's settings. */
tw_socket tw_socket_accept(tw_socket listener, tw_socket_address *from) {
    return accept(listener, &from->any, &(int){sizeof *from});
}

void tw_socket_close(tw_socket handle) {
    closesocket(handle);
}

int tw_socket_errno(void) {
    switch (WSAGetLastError()) {
    case WSAEWOULDBLOCK: return EAGAIN;
    case WSAEINTR: return EINTR;
    case WSAEADDRINUSE: return EADDRINUSE;
    case WSAEADDRNOTAVAIL: return EADDRNOTAVAIL;
    case WSAEAFNOSUPPORT: return EAFNOSUPPORT;
    case WSAEACCES: return EACCES;
    case WSAENOBUFS: return ENOMEM;
    default: return EIO;
    }
}

/* An IPv6 socket reports its IPv4 datagrams in IPv4's way, if it takes any. */
bool tw_socket_report_local_address(tw_socket handle, bool v6) {
    bool for_v4 = tw_socket_set(handle, IPPROTO_IP, IP_PKTINFO, 1);
    return v6 ? tw_socket_set(handle, IPPROTO_IPV6, IPV6_PKTINFO, 1) : for_v4;
}

static WSAMSG describe(message_parts *parts, void *data, size_t size) {
    *parts = (message_parts){.content = {(ULONG)size, data}};
    return (WSAMSG){.name = &parts->address.any,
                    .namelen = sizeof parts->address,
                    .lpBuffers = &parts->content,
                    .dwBufferCount = 1,
                    .Control = {sizeof parts->control, parts->control.bytes}};
}

static tw_ip local_address(WSAMSG *header) {
    tw_ip ip = {{0}};
    const WSACMSGHDR *control = WSA_CMSG_FIRSTHDR(header);
    if (control && control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO)
        ip = tw_ip_from_v4(WSA_CMSG_DATA(control) + offsetof(IN_PKTINFO, ipi_addr));
    if (control && control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_PKTINFO)
        memcpy(&ip, WSA_CMSG_DATA(control) + offsetof(IN6_PKTINFO, ipi6_addr), sizeof ip);
    return ip;
}

uint32_t tw_udp_receive(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count,
                        size_t capacity) {
    LPFN_WSARECVMSG receive = atomic_load(&receive_message);
    count = TW_MIN(count, TW_UDP_BATCH);
    for (uint32_t i = 0; i < count; i++) {
        message_parts parts;
        WSAMSG header = describe(&parts, messages[i].data, capacity);
        DWORD size = 0;
        bool received = receive((SOCKET)udp->handle, &header, &size, NULL, NULL) == 0;
        if (!received && WSAGetLastError() == WSAEWOULDBLOCK) return i;

        messages[i].size = received ? size : 0;
        if (received)
            messages[i].path =
                (tw_udp_path){tw_address_from_system(&parts.address), local_address(&header)};
    }
    return count;
}

static void set_source(WSAMSG *header, const tw_ip *local) {
    bool v4 = tw_ip_is_v4(local);
    size_t size = v4 ? sizeof(IN_PKTINFO) : sizeof(IN6_PKTINFO);
    WSACMSGHDR *control = (WSACMSGHDR *)header->Control.buf;
    control->cmsg_level = v4 ? IPPROTO_IP : IPPROTO_IPV6;
    control->cmsg_type = IP_PKTINFO; /* IPV6_PKTINFO has the same number */
    control->cmsg_len = WSA_CMSG_LEN(size);

    /* Both kinds start with the address. */
    size_t from = v4 ? TW_IPV4_AT : 0;
    memcpy(WSA_CMSG_DATA(control), local->bytes + from, sizeof local->bytes - from);
    header->Control.len =
        (ULONG)((control->cmsg_len + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *));
    if (tw_ip_is_any(local)) header->Control = (WSABUF){0};
}

/* Threads take turns, since Wine refuses a datagram while another thread is sending one. */
void tw_udp_send(const tw_udp_socket *udp, tw_udp_message *messages, uint32_t count) {
    static SRWLOCK lock = SRWLOCK_INIT;
    AcquireSRWLockExclusive(&lock);
    for (uint32_t i = 0; i < TW_MIN(count, TW_UDP_BATCH); i++) {
        message_parts parts;
        WSAMSG header = describe(&parts, messages[i].data, messages[i].size);
        header.namelen = tw_address_to_system(&messages[i].path.remote, udp->is_v6, &parts.address);
        set_source(&header, &messages[i].path.local);
        DWORD sent;
        if (WSASendMsg((SOCKET)udp->handle, &header, 0, &sent, NULL, NULL) != 0)
            messages[i].size = 0;
    }
    ReleaseSRWLockExclusive(&lock);
}
