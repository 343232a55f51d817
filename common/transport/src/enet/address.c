/* Addresses as people type them. */
#include "enet/host.h"

#include <string.h>

enum { MAX_HOST_LENGTH = 253, LOOPBACK_NETWORK = 127 };

static bool parse_port(const char *text, uint16_t *out) {
    uint32_t port = 0;
    for (const char *digit = text; *digit; digit++) {
        if (*digit < '0' || *digit > '9') return false;
        port = port * 10 + (uint32_t)(*digit - '0');
        if (port > UINT16_MAX) return false;
    }
    *out = (uint16_t)port;
    return *text != '\0';
}

/* Anything else is unknown without asking a name server. */
static bool is_host_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789.-_";
    return name[strspn(name, allowed)] == '\0' && name[0] != '.' && !strstr(name, "..");
}

static tw_result find_host(const char *text, size_t length, ENetAddress *out, tw_error *err) {
    if (length > MAX_HOST_LENGTH) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a host's name has at most %d characters, not %zu",
                       MAX_HOST_LENGTH, length);
    }
    char name[MAX_HOST_LENGTH + 1] = "";
    memcpy(name, text, length);

    bool numeric = name[strspn(name, "0123456789.")] == '\0';
    bool found = numeric ? enet_address_set_host_ip(out, name) == 0
                         : is_host_name(name) && enet_address_set_host(out, name) == 0;
    return found ? TW_OK : tw_fail(err, TW_ERR_NOT_FOUND, "unknown host '%s'", name);
}

tw_result tw_address_resolve(const char *text, bool listening, ENetAddress *out, tw_error *err) {
    if (!text) text = "";
    *out = (ENetAddress){.host = ENET_HOST_ANY, .port = TW_DEFAULT_PORT};

    const char *colon = strchr(text, ':');
    if (colon && strchr(colon + 1, ':')) {
        return tw_fail(err, TW_ERR_ARGUMENT, "'%s' is not HOST[:PORT]; ENet has no IPv6", text);
    }
    if (colon && (!parse_port(colon + 1, &out->port) || (out->port == 0 && !listening))) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the port in '%s' is not a number from %d to 65535",
                       text, listening ? 0 : 1);
    }

    size_t length = colon ? (size_t)(colon - text) : strlen(text);
    if (length == 0 && listening) return TW_OK;
    if (length == 0) return tw_fail(err, TW_ERR_ARGUMENT, "'%s' names no host", text);

    tw_result result = find_host(text, length, out, err);
    /* "Every interface", as a listener prints it, answers from this machine's loopback. */
    if (!listening && out->host == ENET_HOST_ANY) enet_address_set_host_ip(out, "127.0.0.1");
    return result;
}

bool tw_address_is_loopback(const ENetAddress *address) {
    return ENET_NET_TO_HOST_32(address->host) >> 24 == LOOPBACK_NETWORK;
}
