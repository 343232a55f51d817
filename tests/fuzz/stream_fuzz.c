/* The saved stream in a ticket, which a game may have kept anywhere. What loads must save again,
 * whole or cut to its newest messages, and load the same. */
#include "channel/stream.h"

#include <stdlib.h>
#include <string.h>

enum { ROOMY = 8192, TIGHT = 64 };

static void require(bool condition) {
    if (!condition) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_stream first = {0};
    if (size > ROOMY || tw_stream_load(&first, (tw_cursor){.data = data, .size = size}) != TW_OK) {
        require(first.log.data == NULL && first.received == 0);
        return 0;
    }

    const size_t capacities[] = {ROOMY, TIGHT};
    for (size_t i = 0; i < 2; i++) {
        uint8_t saved[ROOMY];
        size_t saved_size = tw_stream_save(&first, saved, capacities[i]);
        tw_stream second = {0};
        require(saved_size <= capacities[i]);
        require(tw_stream_load(&second, (tw_cursor){.data = saved, .size = saved_size}) == TW_OK);
        require(second.received == first.received && second.last_number == first.last_number);

        bool whole = second.held_bytes == first.held_bytes;
        require(whole ? second.lost == first.lost : second.lost == second.oldest.previous);
        require(whole || capacities[i] == TIGHT);
        tw_stream_free(&second);
    }
    tw_stream_free(&first);
    return 0;
}
