#include "transport/address.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

static const uint8_t ANY_V4[] = {0, 0, 0, 0}, LOOPBACK_V4[] = {127, 0, 0, 1};

/* ---- Text ---- */

static bool has_two_colons(const char *text, size_t length) {
    const char *first = memchr(text, ':', length);
    return first && memchr(first + 1, ':', length - (size_t)(first + 1 - text));
}

static bool is_bare_ipv6(const char *text) {
    return text[0] != '[' && has_two_colons(text, strlen(text));
}

const char *tw_address_join(const char *host, uint32_t port, char out[TW_ADDRESS_TEXT_SIZE]) {
    const char *colon = strrchr(host, ':');
    if (is_bare_ipv6(host)) {
        snprintf(out, TW_ADDRESS_TEXT_SIZE, "[%s]:%" PRIu32, host, port);
    } else if (colon && !strchr(colon, ']')) {
        snprintf(out, TW_ADDRESS_TEXT_SIZE, "%s", host);
    } else {
        snprintf(out, TW_ADDRESS_TEXT_SIZE, "%s:%" PRIu32, host, port);
    }
    return out;
}

void tw_address_format(const tw_udp_address *address, char out[TW_ADDRESS_TEXT_SIZE]) {
    char host[TW_IP_TEXT_SIZE + sizeof "%4294967295"];
    tw_ip_format(&address->ip, host);
    size_t length = strlen(host);
    if (address->scope) snprintf(host + length, sizeof host - length, "%%%" PRIu32, address->scope);
    tw_address_join(host, address->port, out);
}

static bool parse_port(const char *text, uint32_t *out) {
    *out = 0;
    for (const char *digit = text; *digit; digit++) {
        if (*digit < '0' || *digit > '9') return false;
        *out = *out * 10 + (uint32_t)(*digit - '0');
        if (*out > UINT16_MAX) return false;
    }
    return *text != '\0';
}

tw_result tw_address_split(const char *text, bool listening, tw_host_port *out, tw_error *err) {
    if (!text) text = "";
    *out = (tw_host_port){.port = TW_DEFAULT_PORT};

    bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : is_bare_ipv6(text) ? "" : ":");
    const char *rest = host + length;
    if (bracketed && (!has_two_colons(host, length) || *rest++ != ']' || (*rest && *rest != ':')))
        return tw_fail(err, TW_ERR_ARGUMENT, "'%s' is not [IPV6]:PORT, such as [::1]:24680", text);

    if (*rest && (!parse_port(rest + 1, &out->port) || (out->port == 0 && !listening))) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the port in '%s' is not a number from %d to 65535",
                       text, listening ? 0 : 1);
    }
    if (length == 0 && !listening) return tw_fail(err, TW_ERR_ARGUMENT, "'%s' names no host", text);
    if (length > TW_MAX_HOST_LENGTH) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a host's name has at most %d characters, not %zu",
                       TW_MAX_HOST_LENGTH, length);
    }
    memcpy(out->host, host, length);
    return TW_OK;
}

/* ---- Looking up ---- */

/* Anything else is unknown without asking a name server. */
static bool is_host_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789.-_";
    return name[strspn(name, allowed)] == '\0' && name[0] != '.' && !strstr(name, "..");
}

static uint32_t look_up(const char *host, tw_udp_address *out, uint32_t capacity) {
    if (!host[strspn(host, "0123456789.")]) { /* the system would take 1.2.3, and octal */
        *out = (tw_udp_address){0};
        return tw_ip_parse(*host ? host : "0.0.0.0", &out->ip);
    }
    bool numeric = strchr(host, ':') != NULL;
    return numeric || is_host_name(host) ? tw_udp_lookup(host, numeric, out, capacity) : 0;
}

bool tw_address_list_has(const tw_address_list *list, const tw_udp_address *address) {
    for (uint32_t i = 0; i < list->count; i++)
        if (memcmp(&list->addresses[i], address, sizeof *address) == 0) return true;
    return false;
}

/* The families take turns, as in RFC 8305, so that one that is broken costs one attempt. */
static void interleave(tw_udp_address *found, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        uint32_t other = i;
        while (other < count && tw_ip_is_v4(&found[other].ip) == tw_ip_is_v4(&found[i - 1].ip))
            other++;
        if (other == count) return;
        tw_udp_address next = found[other];
        memmove(&found[i + 1], &found[i], (other - i) * sizeof next);
        found[i] = next;
    }
}

tw_result tw_address_resolve(const char *text, bool listening, tw_address_list *out,
                             tw_error *err) {
    tw_host_port typed;
    tw_result result = tw_address_split(text, listening, &typed, err);
    if (result != TW_OK) return result;

    tw_udp_address found[4 * TW_MAX_HOST_ADDRESSES];
    uint32_t count = look_up(typed.host, found, TW_COUNT(found));
    if (count == 0 && strchr(typed.host, ':')) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "'%s' is no IPv6 address; one with a port is written [::1]:24680", text);
    }
    if (count == 0) return tw_fail(err, TW_ERR_NOT_FOUND, "unknown host '%s'", typed.host);

    /* "Every interface", as a listener prints it, answers from this machine's loopback. */
    if (!listening && tw_ip_is_any(&found[0].ip)) {
        count = 0;
        if (!tw_ip_is_v4(&found[0].ip)) found[count++] = (tw_udp_address){.ip.bytes[15] = 1};
        found[count++] = (tw_udp_address){.ip = tw_ip_from_v4(LOOPBACK_V4)};
    }
    interleave(found, count);

    *out = (tw_address_list){0};
    for (uint32_t i = 0; i < count && out->count < TW_MAX_HOST_ADDRESSES; i++) {
        found[i].port = typed.port;
        if (!tw_address_list_has(out, &found[i])) out->addresses[out->count++] = found[i];
    }
    tw_address_join(typed.host, typed.port, out->name);
    if (out->count == 1) tw_address_format(&out->addresses[0], out->name);
    return TW_OK;
}

tw_result tw_address_list_open(tw_address_list *list, uint32_t buffer_bytes, tw_udp_socket *out,
                               tw_error *err) {
    tw_address_list v4 = *list;
    v4.count = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (tw_ip_is_v4(&list->addresses[i].ip)) v4.addresses[v4.count++] = list->addresses[i];

    tw_error cause = {""};
    tw_result result = TW_ERR_NOT_FOUND;
    if (v4.count < list->count)
        result = tw_udp_open(&(tw_udp_address){0}, buffer_bytes, out, &cause);
    if (result == TW_ERR_NOT_FOUND && v4.count > 0) {
        *list = v4;
        result =
            tw_udp_open(&(tw_udp_address){.ip = tw_ip_from_v4(ANY_V4)}, buffer_bytes, out, &cause);
    }
    if (result == TW_OK) return TW_OK;
    return tw_fail(err, TW_ERR_IO, "cannot open a UDP socket for %s: %s", list->name,
                   cause.message);
}
