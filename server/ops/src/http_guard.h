/* Who may see what. The inspector shows server-only data, so these rules fail closed. */
#ifndef TW_OPS_HTTP_GUARD_H
#define TW_OPS_HTTP_GUARD_H

#include <stdbool.h>

/* A request's headers; NULL for one that is absent. */
typedef struct tw_http_headers {
    const char *host, *origin, *fetch_site, *fetch_mode, *fetch_dest, *authorization;
    bool forwarded; /* a proxy says that it passed the request on */
} tw_http_headers;

/* Whether HOST or HOST:PORT can only be this machine. */
bool tw_is_loopback(const char *authority);
/* Whether a browser sent it for another site's page. */
bool tw_is_cross_site(const tw_http_headers *headers);
/* Whether a browser is opening it as a page of its own, as after a click on a link. */
bool tw_is_navigation(const tw_http_headers *headers);
bool tw_has_bearer_token(const tw_http_headers *headers, const char *token);

#endif
