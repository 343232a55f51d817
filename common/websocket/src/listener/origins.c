/* Which sites' pages may connect. */
#include "listener.h"

#include "transport/address.h"

#include <civetweb.h>

#define SEPARATORS ", "

/* Returns the length of the list's next entry and moves `*list` to its start; 0 at the end. */
static size_t next_entry(const char **list) {
    *list += strspn(*list, SEPARATORS);
    return strcspn(*list, SEPARATORS);
}

/* An origin is often pasted with the slash of its page's address. */
static bool is_listed(const char *list, const char *scheme, const char *rest) {
    size_t scheme_length = strlen(scheme), rest_length = strlen(rest);
    for (size_t length; (length = next_entry(&list)); list += length) {
        if (length == 1 && *list == '*') return true;
        if (length - (list[length - 1] == '/') == scheme_length + rest_length &&
            mg_strncasecmp(list, scheme, scheme_length) == 0 &&
            mg_strncasecmp(list + scheme_length, rest, rest_length) == 0)
            return true;
    }
    return false;
}

static size_t scheme_length(const char *origin) {
    if (mg_strncasecmp(origin, "http://", strlen("http://")) == 0) return strlen("http://");
    return mg_strncasecmp(origin, "https://", strlen("https://")) == 0 ? strlen("https://") : 0;
}

tw_result tw_web_check_origins(const char *origins, tw_error *err) {
    for (size_t length; (length = next_entry(&origins)); origins += length) {
        if (length == 1 && *origins == '*') continue;
        size_t start = strcspn(origins, ":" SEPARATORS) + strlen("://");
        bool has_scheme = start < length && strncmp(origins + start - 3, "://", 3) == 0;
        size_t end = has_scheme ? start + strcspn(origins + start, "/*?#" SEPARATORS) : 0;
        if (end > start && end == length - (origins[length - 1] == '/')) continue;
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "'%.*s' is not an origin, such as https://example.com, or *", (int)length,
                       origins);
    }
    return TW_OK;
}

bool tw_web_allows_origin(const char *origins, const char *origin, const char *host) {
    size_t scheme = scheme_length(origin);
    return (scheme && *host && tw_same_word(origin + scheme, host)) ||
           is_listed(origins, "", origin);
}

bool tw_web_trusts_host(const char *origins, const char *host) {
    tw_host_port parts;
    tw_ip ip;
    if (tw_address_split(host, true, &parts, NULL) != TW_OK) return false;
    return !*host || tw_same_word(parts.host, "localhost") || tw_ip_parse(parts.host, &ip) ||
           is_listed(origins, "http://", host) || is_listed(origins, "https://", host);
}
