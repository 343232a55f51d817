/* The listener by itself, with requests and frames written byte by byte. */
#include "base/memory.h"
#include "base/os.h"
#include "base/tcp.h"
#include "web_client.h"

#include <tickwire/websocket.h>

#ifdef _WIN32
#include <windows.h>
static int make_folder(const char *path) {
    wchar_t wide[TW_PATH_SIZE];
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, TW_PATH_SIZE);
    return CreateDirectoryW(wide, NULL) ? 0 : -1;
}
#else
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>
#define make_folder(path) mkdir((path), 0700)
#endif

#define UPGRADE                                                                                    \
    "GET /play HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"                          \
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
#define HOST "Host: 127.0.0.1:80\r\n"
#define BYTES(text) (text), sizeof(text) - 1
#define HELLO "\x82\x83\0\0\0\0\1hi" /* reliable, with a mask of zero */

enum { SPARE = 64, MAX_PAYLOAD = 1172 };

static tw_transport *listener;
static test_log logged;
static uint64_t now_ns;
static char reply[4 << 20];
static size_t reply_size;

/* What the listener has reported. */
static struct {
    uint32_t connects, disconnects, packets;
    tw_transport_event connected;
    char address[64], packet[MAX_PAYLOAD + 1];
} seen;

static void listen_with(tw_websocket_desc desc) {
    desc.address = "127.0.0.1:0";
    desc.max_clients = 2;
    logged.text[0] = '\0';
    desc.logger = log_collector(&logged);
    memset(&seen, 0, sizeof seen);
    assert_ok(tw_websocket_listen(&desc, &listener, NULL));
}

static void pump(void) {
    listener->update(listener, now_ns);
    for (tw_transport_event event; listener->receive(listener, &event);) {
        seen.disconnects += event.kind == TW_TRANSPORT_DISCONNECTED;
        if (event.kind == TW_TRANSPORT_CONNECTED) {
            seen.connects++;
            seen.connected = event;
            tw_copy_text(seen.address, sizeof seen.address, event.address);
        } else if (event.kind == TW_TRANSPORT_RECEIVED) {
            seen.packets++;
            memcpy(seen.packet, event.data, event.size);
            seen.packet[event.size] = '\0';
        }
    }
    listener->flush(listener);
}

#define AWAIT(condition)                                                                           \
    for (int polls = 0; pump(), !(condition); poll_again(&polls)) continue

static uint32_t half_open(void) {
    return tw_transport_get_stats(listener).half_open_peers;
}

static tw_tcp dial(void) {
    tw_tcp_watch watch = {.write = true};
    assert_true(
        tw_tcp_connect_loopback((uint16_t)port_of(listener), &watch.socket, &(uint16_t){0}));
    tw_tcp_wait(&watch, 1, 60000);
    return watch.socket;
}

/* False if the connection ended first. */
static bool put(tw_tcp connection, const void *bytes, size_t size) {
    bool ended = false;
    size_t done = 0;
    AWAIT((done += tw_tcp_write(connection, (const char *)bytes + done, size - done, &ended)) ==
              size ||
          ended);
    return !ended;
}

/* Reads into `reply` until it holds the bytes or, for a size of 0, until the end. */
static void read_until(tw_tcp connection, const char *bytes, size_t size) {
    bool ended = false;
    reply_size = 0;
    for (int polls = 0; !size || !memmem(reply, reply_size, bytes, size); poll_again(&polls)) {
        if (ended && size) fail_msg("it ended after: %s", reply);
        if (ended) break;
        pump();
        reply_size +=
            tw_tcp_read(connection, reply + reply_size, sizeof reply - 1 - reply_size, &ended);
        reply[reply_size] = '\0';
    }
}

static int status(void) {
    return (int)strtol(reply + strlen("HTTP/1.1"), NULL, 10);
}

static int fetch(const char *request_line) {
    const char *request = format_text("%s HTTP/1.1\r\n" HOST "\r\n", request_line);
    tw_tcp connection = dial();
    put(connection, request, strlen(request));
    read_until(connection, NULL, 0);
    tw_tcp_close(connection);
    return status();
}

static tw_tcp upgrade(const char *headers) {
    tw_tcp connection = dial();
    put(connection, BYTES(UPGRADE));
    put(connection, headers, strlen(headers));
    put(connection, BYTES("\r\n"));
    read_until(connection, BYTES("\r\n\r\n"));
    return connection;
}

static int upgrade_status(const char *headers) {
    tw_tcp_close(upgrade(headers));
    return status();
}

static tw_tcp join(const char *headers) {
    uint32_t before = seen.packets;
    tw_tcp connection = upgrade(headers);
    assert_int_equal(status(), 101);
    put(connection, BYTES(HELLO));
    AWAIT(seen.packets > before);
    return connection;
}

static void leave(tw_tcp connection) {
    tw_tcp_close(connection);
    AWAIT(seen.disconnects == seen.connects);
}

TEST(packets_pass_both_ways) {
    listen_with((tw_websocket_desc){0});
    tw_tcp client = join(HOST);
    assert_string_equal(seen.packet, "hi");
    assert_string_equal(seen.address, "127.0.0.1");
    assert_false(seen.connected.local);

    /* Two fragments, with a ping between them. */
    put(client, BYTES("\x02\x82\0\0\0\0\0x"
                      "\x89\x81\0\0\0\0?"
                      "\x80\x82\0\0\0\0yz"));
    read_until(client, BYTES("\x8a\1?"));
    AWAIT(seen.packets == 2);
    assert_string_equal(seen.packet, "xyz");

    tw_peer peer = seen.connected.peer;
    static const uint8_t large[MAX_PAYLOAD + 1];
    assert_int_not_equal(listener->send(listener, peer, 0, large, sizeof large), TW_OK);
    assert_ok(listener->send(listener, peer, TW_DELIVERY_DATAGRAM, large, MAX_PAYLOAD));
    assert_ok(listener->send(listener, peer, TW_DELIVERY_RELIABLE, (const uint8_t *)"bye", 3));
    assert_true(listener->wire_bytes(listener, peer) > MAX_PAYLOAD + 40);
    listener->close(listener, peer);
    read_until(client, NULL, 0);
    assert_memory_equal(reply, "\x82\x7e\x04\x95\0", 5);
    assert_memory_equal(reply + 5 + MAX_PAYLOAD, "\x82\4\1bye\x88\2\x03\xe8", 10);
    assert_int_equal(seen.disconnects, 0);
    tw_tcp_close(client);

    /* What is sent just before the end still arrives. */
    client = join(HOST);
    put(client, BYTES("\x82\x85\0\0\0\0\1last"));
    tw_tcp_close(client);
    AWAIT(seen.disconnects == 1);
    assert_string_equal(seen.packet, "last");
    tw_transport_destroy(listener);
}

TEST(a_bad_frame_ends_the_connection) {
    static const struct {
        const char *bytes;
        size_t size, zeros;
    } frames[] = {
        {BYTES("\x81\x82\0\0\0\0\1a"), 0},                            /* text */
        {BYTES("\x82\x81\0\0\0\0\1"), 0},                             /* no payload */
        {BYTES("\x82\x82\0\0\0\0\2a"), 0},                            /* an unknown delivery */
        {BYTES("\x80\x82\0\0\0\0\1a"), 0},                            /* continues nothing */
        {BYTES("\xc2\x82\0\0\0\0\1a"), 0},                            /* compressed */
        {BYTES("\x82\xfe\x04\x96\0\0\0\0"), 1174},                    /* one byte too long */
        {BYTES("\x02\x82\0\0\0\0\1a\x80\xfe\x04\x95\0\0\0\0"), 1173}, /* too long, in two */
        {BYTES("\x82\xff\0\0\0\0\0\x10\0\0\0\0\0\0"), 40000},         /* the start of 1 MiB */
    };
    static const char zeros[40000];
    listen_with((tw_websocket_desc){0});
    for (uint32_t i = 0; i < TW_COUNT(frames); i++) {
        tw_tcp client = join(HOST);
        put(client, frames[i].bytes, frames[i].size);
        put(client, zeros, frames[i].zeros);
        AWAIT(seen.disconnects == i + 1);
        assert_int_equal(seen.packets, i + 1);
        tw_tcp_close(client);
    }
    tw_transport_destroy(listener);
}

TEST(a_full_listener_says_so_and_still_serves_pages) {
    listen_with((tw_websocket_desc){0});
    tw_tcp first = join(HOST), second = join(HOST), third = upgrade(HOST);
    put(third, BYTES(HELLO));
    read_until(third, BYTES("\x88\2\x03\xf5"));
    assert_int_equal(seen.connects, 2);
    assert_int_equal(fetch("GET /"), 404);
    tw_transport_destroy(listener);
    tw_tcp_close(first);
    tw_tcp_close(second);
    tw_tcp_close(third);
}

/* The clock stands still, so no pong is ever late: only the outbox's bound is left. */
TEST(sending_to_a_client_that_never_reads_never_waits) {
    listen_with((tw_websocket_desc){0});
    tw_tcp client = join(HOST);
    tw_peer peer = seen.connected.peer;
    static const uint8_t packet[MAX_PAYLOAD];
    for (int i = 0; !tw_transport_get_stats(listener).datagrams_dropped; i++) {
        assert_true(i < 100000);
        uint32_t room = listener->reliable_room(listener, peer);
        for (int j = 0; j < 100; j++)
            assert_ok(listener->send(listener, peer, TW_DELIVERY_DATAGRAM, packet, sizeof packet));
        for (; room; room--)
            assert_ok(listener->send(listener, peer, TW_DELIVERY_RELIABLE, packet, sizeof packet));
        pump();
    }
    tw_transport_destroy(listener);
    tw_tcp_close(client);
}

TEST(idle_connections_keep_nobody_out_and_time_out) {
    listen_with((tw_websocket_desc){0});
    tw_tcp player = join(HOST), idle[SPARE + 16];
    for (uint32_t i = 0; i < TW_COUNT(idle); i++) {
        idle[i] = i % 3 == 2 ? upgrade(HOST) : dial();
        if (i % 3 == 1) put(idle[i], BYTES("GET / HTTP/1.1\r\nHost: "));
    }
    tw_tcp late = join(HOST);
    assert_true(half_open() <= SPARE);
    for (uint32_t i = 0; i < TW_COUNT(idle); i++) {
        read_until(idle[i], NULL, 0);
        tw_tcp_close(idle[i]);
    }
    assert_int_equal(seen.disconnects, 0);
    tw_tcp_close(late);
    leave(player);
    tw_transport_destroy(listener);
}

TEST(other_sites_are_refused_unless_allowed) {
    listen_with((tw_websocket_desc){.origins = "https://a.example, HTTP://b.example:81/"});
    assert_int_equal(upgrade_status(HOST "Origin: https://evil.example\r\n"), 403);
    assert_contains(logged.text, "https://evil.example");

    static const char *const refused[] = {"null",
                                          "http://a.example",
                                          "https://a.example.evil.example",
                                          "https://a.example:444",
                                          "http://b.example",
                                          "http://127.0.0.1:81",
                                          "*"};
    for (size_t i = 0; i < TW_COUNT(refused); i++)
        assert_int_equal(upgrade_status(format_text(HOST "Origin: %s\r\n", refused[i])), 403);
    assert_int_equal(upgrade_status(HOST "Origin: http://127.0.0.1:80\r\n"), 101);
    assert_int_equal(upgrade_status(HOST "Origin: https://a.example\r\n"), 101);
    assert_int_equal(upgrade_status(HOST "Origin: http://b.example:81\r\n"), 101);

    /* A name that its owner has pointed at this machine. */
    assert_int_equal(upgrade_status("Host: evil.example\r\nOrigin: http://evil.example\r\n"), 403);
    assert_int_equal(upgrade_status("Host: localhost:9\r\nOrigin: http://localhost:9\r\n"), 101);
    assert_int_equal(upgrade_status("Host: a.example\r\nOrigin: https://a.example\r\n"), 101);
    tw_transport_destroy(listener);

    listen_with((tw_websocket_desc){.origins = "*"});
    assert_int_equal(upgrade_status(HOST "Origin: https://evil.example\r\n"), 101);
    tw_transport_destroy(listener);
}

TEST(only_the_proxy_names_a_client) {
    listen_with((tw_websocket_desc){.proxy = "192.0.2.1"});
    leave(join(HOST "X-Forwarded-For: 203.0.113.9\r\n"));
    assert_string_equal(seen.address, "127.0.0.1");
    assert_false(seen.connected.local);
    tw_transport_destroy(listener);

    listen_with((tw_websocket_desc){.proxy = "127.0.0.1"});
    leave(join("Host: game.example\r\nOrigin: https://game.example\r\n"
               "X-Forwarded-For: 10.0.0.1\r\nx-forwarded-for: 127.0.0.1, 203.0.113.9\r\n"));
    assert_string_equal(seen.address, "203.0.113.9");
    leave(join(HOST "X-Forwarded-For: 2001:DB8::0:7\r\n"));
    assert_string_equal(seen.address, "2001:db8::7");
    leave(join(HOST "X-Forwarded-For: 127.0.0.1\r\n"));
    assert_false(seen.connected.local);
    assert_int_equal(upgrade_status(HOST), 400);
    assert_int_equal(upgrade_status(HOST "X-Forwarded-For: 10.0.0.1, unknown\r\n"), 400);

    /* The client's own header, and so many more that the proxy's is not read. */
    const char *padded = HOST "X-Forwarded-For: 10.0.0.1\r\n";
    for (int i = 0; i < 70; i++) padded = format_text("%sA%d: b\r\n", padded, i);
    assert_int_equal(upgrade_status(format_text("%sX-Forwarded-For: 203.0.113.9\r\n", padded)),
                     400);
    tw_transport_destroy(listener);
}

TEST(only_the_roots_plain_files_are_served) {
    static char large[3 << 20];
    for (size_t i = 0; i < sizeof large; i++) large[i] = (char)(i * i >> 7);
    static const char *const folders[] = {"site", "site/a b", "site/empty", "site/.git"};
    for (size_t i = 0; i < TW_COUNT(folders); i++)
        assert_int_equal(make_folder(temp_path(folders[i])), 0);
    write_file(temp_path("site/game.wasm"), large, sizeof large);
    temp_text("site/index.html", "home");
    temp_text("site/a b/index.html", "inner");
    temp_text("site/run.cgi", "#!/bin/sh\necho ran\n");
    static const char *const secrets[] = {"secret", "site-secret", "site/.env", "site/.git/config"};
    for (size_t i = 0; i < TW_COUNT(secrets); i++) temp_text(secrets[i], "hidden");
#ifndef _WIN32
    assert_int_equal(symlink("../secret", temp_path("site/link")), 0);
    assert_int_equal(symlink(".env", temp_path("site/inner")), 0);
    assert_int_equal(symlink("..", temp_path("site/up")), 0);
    assert_int_equal(mkfifo(temp_path("site/pipe"), 0600), 0);
#endif
    listen_with((tw_websocket_desc){.root = temp_path("site")});

    assert_int_equal(fetch("GET /?name=x"), 200);
    assert_contains(reply, "text/html");
    assert_contains(reply, "\r\n\r\nhome");
    assert_int_equal(fetch("HEAD /index.html"), 200);
    assert_lacks(reply, "home");
    assert_int_equal(fetch("GET /game.wasm"), 200);
    assert_contains(reply, "Content-Type: application/wasm\r\n");
    assert_true(reply_size > sizeof large);
    assert_memory_equal(reply + reply_size - sizeof large, large, sizeof large);
    assert_int_equal(fetch("GET /a%20b?t=1"), 302);
    assert_contains(reply, "Location: ./a%20b/?t=1\r\n");
    assert_int_equal(fetch("GET /a%20b/"), 200);
    assert_int_equal(fetch("GET /run.cgi"), 200);
    assert_contains(reply, "echo ran");
    assert_int_equal(fetch("PUT /index.html"), 405);
    assert_int_equal(fetch("DELETE /index.html"), 405);

    static const char *const paths[] = {
        "/../secret", "/%2e%2e/secret", "/..%2fsecret", "/..\\secret", "/..%5csecret", "-secret",
        "/.env",      "/%2eenv",        "/.git/config", "/link",       "/inner",       "/up/secret",
        "/pipe",      "/empty/",        "/empty",       "/nul",        "/metrics",     "/play"};
    for (size_t i = 0; i < TW_COUNT(paths); i++) {
        assert_in_range(fetch(format_text("GET %s", paths[i])), 400, 404);
        assert_lacks(reply, "hidden");
    }
    assert_int_equal(fetch(format_text("GET /%s", temp_path("secret"))) / 100, 4);
    tw_transport_destroy(listener);
}

/* Of the C library's heap, which CivetWeb uses. 0 under a sanitizer, which finds leaks itself. */
static size_t heap_in_use(void) {
#ifdef __GLIBC__
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    return 0;
#endif
}

static void send_junk(uint64_t *seed, uint32_t connections) {
    static uint8_t junk[6000];
    for (uint32_t i = 0; i < connections; i++) {
        for (size_t j = 0; j < sizeof junk; j++)
            junk[j] = (uint8_t)((*seed = *seed * 6364136223846793005U + 1) >> 56);
        tw_tcp connection = i % 3 == 0 ? upgrade(HOST) : dial();
        if (i % 3 == 1) put(connection, UPGRADE, *seed % sizeof UPGRADE);
        put(connection, junk, (*seed >> 32) % sizeof junk);
        tw_tcp_finish(connection);
        read_until(connection, NULL, 0);
        tw_tcp_close(connection);
    }
    AWAIT(!half_open() && seen.connects == seen.disconnects);
}

TEST(junk_leaves_memory_level) {
    test_heap heap = {0};
    listen_with((tw_websocket_desc){.allocator = heap_allocator(&heap)});
    size_t allocations = heap.allocations;
    uint64_t seed = 1;
    send_junk(&seed, 90);
    size_t before = heap_in_use();
    send_junk(&seed, (uint32_t)number_from_environment("TICKWIRE_SEEDS", 300));
    print_message("the heap went from %zu to %zu bytes\n", before, heap_in_use());
    assert_true(heap_in_use() <= before + (16 << 10));
    assert_int_equal(heap.allocations, allocations);
    leave(join(HOST));
    tw_transport_destroy(listener);
    assert_int_equal(heap.live_blocks, 0);
}

static void expect_refusal(tw_websocket_desc desc, tw_result result, const char *message) {
    tw_transport *out;
    tw_error err;
    if (!desc.address) desc.address = "127.0.0.1:0";
    assert_int_equal(tw_websocket_listen(&desc, &out, &err), result);
    assert_null(out);
    assert_contains(err.message, message);
}

TEST(a_bad_desc_is_explained) {
    expect_refusal((tw_websocket_desc){.address = "8080"}, TW_ERR_ARGUMENT, "127.0.0.1:8080");
    expect_refusal((tw_websocket_desc){.address = "127.0.0.1:x"}, TW_ERR_ARGUMENT, "port");
    expect_refusal((tw_websocket_desc){.proxy = "nginx"}, TW_ERR_ARGUMENT, "not an IP address");
    expect_refusal((tw_websocket_desc){.root = temp_path("none")}, TW_ERR_NOT_FOUND, "none");
    expect_refusal((tw_websocket_desc){.root = temp_text("f", "")}, TW_ERR_ARGUMENT,
                   "not a folder");
    static const char *const origins[] = {
        "a.example",         "https://",     "https://a.example/game",
        "https://*.example", "a.example:80", "*,:"};
    for (size_t i = 0; i < TW_COUNT(origins); i++)
        expect_refusal((tw_websocket_desc){.origins = origins[i]}, TW_ERR_ARGUMENT,
                       "not an origin");

    listen_with((tw_websocket_desc){0});
    expect_refusal((tw_websocket_desc){.address = listener->name}, TW_ERR_IO, listener->name);
    tw_transport_destroy(listener);
}

static tw_result open_and_destroy(tw_allocator allocator, void *context) {
    (void)context;
    const tw_websocket_desc desc = {"127.0.0.1:0", .max_clients = 1, .allocator = allocator};
    tw_transport *transport;
    tw_result result = tw_websocket_listen(&desc, &transport, NULL);
    tw_transport_destroy(transport);
    return result;
}

TEST(each_allocation_may_fail) {
    fail_each_allocation(open_and_destroy, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_pass_both_ways),
        cmocka_unit_test(a_bad_frame_ends_the_connection),
        cmocka_unit_test(a_full_listener_says_so_and_still_serves_pages),
        cmocka_unit_test(sending_to_a_client_that_never_reads_never_waits),
        cmocka_unit_test(idle_connections_keep_nobody_out_and_time_out),
        cmocka_unit_test(other_sites_are_refused_unless_allowed),
        cmocka_unit_test(only_the_proxy_names_a_client),
        cmocka_unit_test(only_the_roots_plain_files_are_served),
        cmocka_unit_test(junk_leaves_memory_level),
        cmocka_unit_test(a_bad_desc_is_explained),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
