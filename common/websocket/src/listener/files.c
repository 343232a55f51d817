/* Static files: the game's page. */
#include "listener.h"

#include "base/memory.h"

#include <civetweb.h>
#include <inttypes.h>

#define INDEX "index.html"

enum { STATUS_OK = 200, FOUND = 302, NOT_FOUND = 404, WRONG_METHOD = 405 };
enum { READ_STEP = 16 << 10 };

/* Returns whether a body is to follow. */
static bool send_head(struct mg_connection *http, int status, const char *type, uint64_t size,
                      const char *location) {
    char length[24];
    snprintf(length, sizeof length, "%" PRIu64, size);
    const char *const headers[][2] = {
        {"Content-Type", type},        {"Content-Length", length},
        {"Cache-Control", "no-cache"}, {"X-Content-Type-Options", "nosniff"},
        {"Location", location},        {"Allow", status == WRONG_METHOD ? "GET, HEAD" : NULL},
    };

    mg_response_header_start(http, status);
    for (size_t i = 0; i < TW_COUNT(headers); i++) {
        if (headers[i][1]) mg_response_header_add(http, headers[i][0], headers[i][1], -1);
    }
    mg_response_header_send(http);
    return strcmp(mg_get_request_info(http)->request_method, "HEAD") != 0;
}

int tw_web_send_text(struct mg_connection *http, int status, const char *text) {
    if (send_head(http, status, "text/plain; charset=utf-8", strlen(text) + 1, NULL))
        mg_printf(http, "%s\n", text);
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
    char folder[1024], location[TW_PATH_SIZE];
    mg_url_encode(strrchr(path, '/') + 1, folder, sizeof folder);
    snprintf(location, sizeof location, "./%s/%s%s", folder, query ? "?" : "", query ? query : "");
    location[strcspn(location, "\r\n")] = '\0';
    send_head(http, FOUND, NULL, 0, location);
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

    if (!send_head(http, STATUS_OK, media_type(name), left, NULL)) left = 0;
    for (char bytes[READ_STEP]; left;) {
        size_t wanted = (size_t)TW_MIN(left, sizeof bytes);
        if (fread(bytes, 1, wanted, file) != wanted || mg_write(http, bytes, wanted) != (int)wanted)
            break;
        left -= wanted;
    }
    fclose(file);
    return STATUS_OK;
}
