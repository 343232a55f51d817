/* A WebSocket listener, for players in a browser, and a web server for the game's page. It is a
 * transport like any other, so encryption, admission, limits and bans hold as they do on ENet. */
#ifndef TICKWIRE_WEBSOCKET_H
#define TICKWIRE_WEBSOCKET_H

#include <tickwire/transport.h>

TW_BEGIN_API

enum { TW_MAX_WEBSOCKET_CLIENTS = 1024 };

typedef struct tw_websocket_desc {
    /* A TCP address, written as for tw_enet_listen. Clients connect to ws://ADDRESS/play. */
    const char *address;
    /* A folder whose files are served, or NULL. Links and names that start with a dot are not. */
    const char *root;
    /* Other sites whose pages may connect, such as "https://a.example,https://b.example:8443", or
     * "*" for all. Pages from the listener's own host and port always may. */
    const char *origins;
    /* The IP address of a reverse proxy. A client that comes from there has the last address of its
     * X-Forwarded-For header, and is refused without one. */
    const char *proxy;
    /* Each takes a thread and three descriptors. 0 selects 128, and more than
     * TW_MAX_WEBSOCKET_CLIENTS selects that. */
    uint32_t max_clients;

    tw_allocator allocator; /* CivetWeb's own memory comes from the C library */
    tw_logger logger;
    uint64_t reserved[4];
} tw_websocket_desc;

/* Copies the desc's texts, starts threads, and raises the process's limit on descriptors. Fails
 * with TW_ERR_ARGUMENT for malformed text, TW_ERR_NOT_FOUND for an unknown host or folder, or
 * TW_ERR_IO, as it always does in a build without CivetWeb. */
tw_result tw_websocket_listen(const tw_websocket_desc *desc, tw_transport **out, tw_error *err);

TW_END_API
#endif
