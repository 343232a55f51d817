/* Static files: the game's page. */
#include "listener.h"

#include "base/memory.h"

#include <civetweb.h>
#include <inttypes.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define INDEX "index.html"

enum { STATUS_OK = 200, FOUND = 302, NOT_FOUND = 404, WRONG_METHOD = 405 };
enum { READ_STEP = 16 << 10, MAX_QUERY = 2048 };

/* Returns whether a body is to follow. CivetWeb's own functions for headers write nothing in reply
 * to a WebSocket handshake. */
static bool send_head(struct mg_connection *http, int status, const char *type, uint64_t size,
                      const char *more_headers) {
    char length[24];
    snprintf(length, sizeof length, "%" PRIu64, size);
    mg_printf(http,
              "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %s\r\n"
              "Cache-Control: no-cache\r\nX-Content-Type-Options: nosniff\r\n"
              "Connection: close\r\n%s\r\n",
              status, mg_get_response_code_text(http, status), type, length, more_headers);
    return strcmp(mg_get_request_info(http)->request_method, "HEAD") != 0;
}

int tw_web_send_text(struct mg_connection *http, int status, const char *text) {
    const char *allow = status == WRONG_METHOD ? "Allow: GET, HEAD\r\n" : "";
    if (send_head(http, status, PLAIN_TEXT, strlen(text) + 1, allow)) mg_printf(http, "%s\n", text);
    return status;
}

/* CivetWeb's table lacks these, or takes an unknown file for text. */
static const char *media_type(const char *name) {
    static const char *const types[][2] = {
        {".wasm", "application/wasm"},        {".js", "text/javascript"},
        {".mjs", "text/javascript"},          {".html", "text/html; charset=utf-8"},
        {".twr", "application/octet-stream"}, {".data", "application/octet-stream"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < TW_COUNT(types); i++) {
        if (tw_same_word(extension, types[i][0])) return types[i][1];
    }
    return mg_get_builtin_mime_type(name);
}

static bool open_public(const char *root, const char *path, const char *suffix,
                        char name[TW_PATH_SIZE], FILE **out, uint64_t *size) {
    return *root && path[0] == '/' && !strstr(path, "/.") &&
           snprintf(name, TW_PATH_SIZE, "%s%s", path + 1, suffix) < TW_PATH_SIZE &&
           tw_file_open_beneath(root, name, out, size);
}

/* Relative links in a folder's page need the slash. The location is relative too, since a proxy may
 * have put the site under a path of its own. */
static int redirect_to_folder(struct mg_connection *http, const char *path) {
    const char *query = mg_get_request_info(http)->query_string;
    if (!query) query = "";
    char folder[1024], location[TW_PATH_SIZE];
    mg_url_encode(strrchr(path, '/') + 1, folder, sizeof folder);
    snprintf(location, sizeof location, "Location: ./%s/%s%.*s\r\n", folder, *query ? "?" : "",
             (int)TW_MIN(strcspn(query, "\r\n"), MAX_QUERY), query);
    send_head(http, FOUND, PLAIN_TEXT, 0, location);
    return FOUND;
}

int tw_web_send_file(struct mg_connection *http, const char *root, const char *path) {
    char name[TW_PATH_SIZE];
    FILE *file;
    uint64_t left;
    bool is_folder = *path && path[strlen(path) - 1] == '/';
    if (!open_public(root, path, is_folder ? INDEX : "", name, &file, &left)) {
        if (is_folder || !open_public(root, path, "/" INDEX, name, &file, &left))
            return tw_web_send_text(http, NOT_FOUND, "no such page");
        fclose(file);
        return redirect_to_folder(http, path);
    }

    if (!send_head(http, STATUS_OK, media_type(name), left, "")) left = 0;
    for (char bytes[READ_STEP]; left;) {
        size_t wanted = (size_t)TW_MIN(left, sizeof bytes);
        if (fread(bytes, 1, wanted, file) != wanted || mg_write(http, bytes, wanted) != (int)wanted)
            break;
        left -= wanted;
    }
    fclose(file);
    return STATUS_OK;
}
