/* The text of keys and tokens. What reads as a secret key must print back to the same pair. */
#include "channel/channel.h"

#include <tickwire/token.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    if (!text) return 0;
    if (size) memcpy(text, data, size);

    tw_key_pair pair, again;
    tw_error err;
    if (tw_key_pair_parse(text, &pair, &err) == TW_OK) {
        if (tw_key_pair_parse(pair.secret_key, &again, &err) != TW_OK) abort();
        if (strcmp(pair.public_key, again.public_key) != 0) abort();
    }

    /* With no transport, each fails once it has read its credentials. */
    tw_endpoint *endpoint;
    tw_endpoint_connect(&(tw_connect_desc){.credentials.token = text}, &endpoint, &err);
    tw_endpoint_connect(&(tw_connect_desc){.credentials.server_key = text}, &endpoint, &err);
    free(text);
    return 0;
}
