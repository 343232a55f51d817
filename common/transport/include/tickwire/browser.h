/* The browser's end of the WebSocket transport, for a client that is built with Emscripten. */
#ifndef TICKWIRE_BROWSER_H
#define TICKWIRE_BROWSER_H

#include <tickwire/transport.h>

TW_BEGIN_API

typedef struct tw_browser_desc {
    /* A ws: or wss: URL, or one that is relative to the page. NULL is the server that the page came
     * from. */
    const char *url;
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_browser_desc;

/* Starts to connect. Fails with TW_ERR_ARGUMENT for a URL that the browser will not open, and with
 * TW_ERR_IO in any build but a browser's. */
tw_result tw_browser_connect(const tw_browser_desc *desc, tw_transport **out, tw_error *err);

TW_END_API
#endif
