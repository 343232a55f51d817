/* Any bytes as a journal's header, and as its entries, behind right checksums. */
#include "support/support.h"

#include "base/bytes.h"
#include "yard.h"

#include <tickwire/journal.h>

enum { START_SIZE = 12, BLOCK_HEAD_SIZE = 8 };

static tw_server *new_server(void) {
    tw_world *world;
    tw_server *server;
    if (tw_world_create(&(tw_world_desc){.schema = &yard_schema}, &world, NULL) != TW_OK ||
        tw_server_create(&(tw_server_desc){.world = world}, &server, NULL) != TW_OK)
        abort();
    return server;
}

static void destroy(tw_server *server) {
    tw_world *world = tw_server_world(server);
    tw_server_destroy(server);
    tw_world_destroy(world);
}

static void rerun(const char *path, const char *start, size_t start_size, const uint8_t *block,
                  size_t size) {
    tw_buffer file = {0};
    tw_put_bytes(&file, start, start_size);
    tw_put_uint(&file, size, 4);
    tw_put_uint(&file, tw_crc32(0, block, size), 4);
    tw_put_bytes(&file, block, size);
    write_file(path, file.data, file.size);
    tw_buffer_free(&file);

    tw_journal *journal;
    if (tw_journal_open(path, NULL, &journal, NULL) != TW_OK) return;
    tw_server *server = new_server();
    tw_server_rerun(server, journal, NULL);
    for (tw_journal_note note; tw_server_rerun_next(server, &note, NULL) == TW_OK;) {
        tw_world *world = tw_server_world(server);
        if (note.bytes) {
            tw_server_set_world(server, world, NULL, 0, NULL);
        } else {
            tw_world_set_tick(world, tw_world_tick(world) + 1);
            tw_server_tick(server, 0, NULL);
        }
    }
    destroy(server);
    tw_journal_close(journal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *path;
    static char *empty;
    static size_t empty_size;
    if (!path) {
        path = temp_path("fuzz.twj");
        tw_server *server = new_server();
        if (tw_server_start_journal(server, &(tw_journal_desc){.path = path}, NULL) != TW_OK)
            abort();
        destroy(server);
        empty = read_file(path, &empty_size);
    }
    rerun(path, empty, START_SIZE, data, size);
    rerun(path, empty, empty_size - BLOCK_HEAD_SIZE, data, size);
    return 0;
}
