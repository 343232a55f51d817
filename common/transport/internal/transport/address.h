/* UDP addresses as people type and read them. */
#ifndef TW_TRANSPORT_ADDRESS_H
#define TW_TRANSPORT_ADDRESS_H

#include "base/udp.h"

#include <tickwire/transport.h>

TW_BEGIN_API

enum { TW_MAX_HOST_LENGTH = 253, TW_MAX_HOST_ADDRESSES = 8 };

typedef struct tw_host_port {
    char host[TW_MAX_HOST_LENGTH + 1]; /* without brackets; a listener's may be empty */
    uint32_t port;
} tw_host_port;

/* Splits "HOST[:PORT]", "[IPV6][:PORT]" or a bare IPv6 address. NULL counts as empty. */
tw_result tw_address_split(const char *text, bool listening, tw_host_port *out, tw_error *err);

/* All that one host's name stands for, in the order in which to try them. */
typedef struct tw_address_list {
    tw_udp_address addresses[TW_MAX_HOST_ADDRESSES];
    uint32_t count;
    char name[TW_ADDRESS_TEXT_SIZE]; /* the address if there is only one, or else as typed */
} tw_address_list;

/* Splits the text and looks up the host. */
tw_result tw_address_resolve(const char *text, bool listening, tw_address_list *out, tw_error *err);
void tw_address_format(const tw_udp_address *address, char out[TW_ADDRESS_TEXT_SIZE]);
bool tw_address_list_has(const tw_address_list *list, const tw_udp_address *address);

/* Opens a socket on a free port that can reach the list. On a machine without IPv6, those
 * addresses leave the list. */
tw_result tw_address_list_open(tw_address_list *list, uint32_t buffer_bytes, tw_udp_socket *out,
                               tw_error *err);

/* tw_enet_connect, after the lookup. */
tw_result tw_enet_connect_to(const tw_enet_desc *desc, const tw_address_list *server,
                             tw_transport **out, tw_error *err);

TW_END_API
#endif
