/* What UDP and TCP ask of each system, beyond the Berkeley calls that both have. */
#ifndef TW_OS_SOCKETS_H
#define TW_OS_SOCKETS_H

#include "base/udp.h"

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
typedef SOCKET tw_socket;
typedef int tw_socket_size;
#define TW_SEND_FLAGS 0
#define TW_SHUT_WRITE SD_SEND
#define tw_socket_poll WSAPoll
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
typedef int tw_socket;
typedef size_t tw_socket_size;
#define TW_SEND_FLAGS MSG_NOSIGNAL
#define TW_SHUT_WRITE SHUT_WR
#define tw_socket_poll poll
#endif

#define TW_NO_SOCKET ((tw_socket)-1)

typedef union tw_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} tw_socket_address;

tw_udp_address tw_address_from_system(const tw_socket_address *from);
socklen_t tw_address_to_system(const tw_udp_address *from, bool v6, tw_socket_address *out);

/* Before any other call. */
void tw_sockets_start(void);
/* Neither blocks, or passes to a child. A listener may take its port again right after a crash. */
tw_socket tw_socket_open(int family, int type);
tw_socket tw_socket_accept(tw_socket listener, tw_socket_address *from);
void tw_socket_close(tw_socket handle);
/* Why the last call failed, as an errno. */
int tw_socket_errno(void);
/* Has each datagram come with the address that it was sent to. */
bool tw_socket_report_local_address(tw_socket handle, bool v6);

static inline bool tw_socket_set(tw_socket handle, int level, int name, int value) {
    return setsockopt(handle, level, name, (const char *)&value, sizeof value) == 0;
}

#endif
