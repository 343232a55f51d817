/* The files of bans and of used tokens. A ban that is added to a good file must read back. */
#include "store.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const tw_cursor file = {.data = data, .size = size};
    tw_error err;
    tw_buffer tokens = {0}, edited = {0};
    tw_token_file_parse(file, "tokens", 1, &tokens, &err);

    char address[TW_ADDRESS_SIZE] = "";
    if (size) memcpy(address, data, size < sizeof address ? size : sizeof address - 1);
    const tw_ban_change changes[] = {
        {.ban = tw_ban_make(1, ""), .lifted = true},
        {.ban = tw_ban_from(&(tw_ban_desc){2, address, size, address, .name = address}, 0)}};
    tw_ban_file_edit(file, changes, 2, &edited);

    tw_ban_list before = {0}, after = {0};
    if (tw_ban_file_parse(file, "bans", &before, &err) == TW_OK) {
        tw_cursor again = {.data = edited.data, .size = edited.size};
        if (tw_ban_file_parse(again, "bans", &after, &err) != TW_OK) abort();
        if (tw_ban_list_matches(&after, 1, "", 0) || !tw_ban_list_matches(&after, 2, "", 0))
            abort();
        if (*address && !tw_ban_list_matches(&after, 0, address, 0)) abort();
    }
    tw_ban_list_free(&before);
    tw_ban_list_free(&after);
    tw_buffer_free(&tokens);
    tw_buffer_free(&edited);
    return 0;
}
