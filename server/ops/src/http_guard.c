#include "http_guard.h"

#include "base/text.h"

#include <sodium.h>
#include <string.h>

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool tw_is_loopback(const char *authority) {
    const char *rest = after(authority, "127.");
    if (rest) rest += strspn(rest, "0123456789.");
    if (!rest) rest = after(authority, "localhost");
    if (!rest) rest = after(authority, "[::1]");
    if (rest && *rest == ':') rest += 1 + strspn(rest + 1, "0123456789");
    return rest && !*rest;
}

bool tw_is_cross_site(const tw_http_headers *headers) {
    const char *site = headers->fetch_site;
    if (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0) return true;
    if (!headers->origin) return false;

    const char *authority = after(headers->origin, "http://");
    if (!authority) authority = after(headers->origin, "https://"); /* behind a proxy */
    return !authority || !headers->host || strcmp(authority, headers->host) != 0;
}

bool tw_is_navigation(const tw_http_headers *headers) {
    return headers->fetch_mode && strcmp(headers->fetch_mode, "navigate") == 0 &&
           headers->fetch_dest && strcmp(headers->fetch_dest, "document") == 0;
}

/* The scheme's name matches in any letter case. */
static const char *bearer_token(const char *authorization) {
    char scheme[sizeof "Bearer "] = "";
    if (!authorization) return NULL;
    tw_copy_text(scheme, sizeof scheme, authorization);
    if (!tw_same_word(scheme, "Bearer ")) return NULL;

    const char *rest = authorization + strlen(scheme);
    return rest + strspn(rest, " ");
}

bool tw_has_bearer_token(const tw_http_headers *headers, const char *token) {
    const char *given = bearer_token(headers->authorization);
    size_t length = strlen(token);
    return given && strlen(given) == length && sodium_memcmp(given, token, length) == 0;
}
