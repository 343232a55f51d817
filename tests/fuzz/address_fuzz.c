/* "HOST:PORT" as people type it. What splits must join, and split again the same. Nothing is looked
 * up. */
#include "transport/address.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1), joined[TW_ADDRESS_TEXT_SIZE];
    if (!text) abort();
    if (size) memcpy(text, data, size);
    tw_address_join(text, UINT16_MAX, joined);

    tw_host_port first, again;
    tw_error err;
    if (tw_address_split(text, true, &first, &err) == TW_OK && !strpbrk(first.host, "[]")) {
        tw_address_join(first.host, first.port, joined);
        if (tw_address_split(joined, true, &again, &err) != TW_OK) abort();
        if (again.port != first.port || strcmp(again.host, first.host) != 0) abort();
    }
    free(text);
    return 0;
}
