/* Bans, and the text file that holds them. docs/security.md has the format. */
#ifndef TW_CHANNEL_BANS_H
#define TW_CHANNEL_BANS_H

#include "base/bytes.h"
#include "channel/channel.h"

/* Of a player, of an address, or of both: then it matches either, and is lifted as one. */
typedef struct tw_ban {
    tw_player player;              /* or 0 */
    char address[TW_ADDRESS_SIZE]; /* or "" */
    bool is_range;                 /* the address is such as 10.0.0.0/8 */
    uint32_t network, mask;        /* of a range */
    uint64_t until_unix_seconds;   /* 0 is for ever */
} tw_ban;

/* Starts zeroed but for the allocator, which is borrowed. */
typedef struct tw_ban_list {
    const tw_allocator *allocator;
    tw_ban *bans;
    uint32_t count, capacity;
} tw_ban_list;

tw_ban tw_ban_make(tw_player player, const char *address);
/* Whatever its expiry. A player of 0 and an empty address match nothing. */
bool tw_ban_matches(const tw_ban *ban, tw_player player, const char *address);

bool tw_ban_list_matches(const tw_ban_list *list, tw_player player, const char *address,
                         uint64_t unix_seconds);
/* False when out of memory. */
bool tw_ban_list_add(tw_ban_list *list, const tw_ban *ban);
/* Removes the bans that name the player of `lifted`, or its very address. */
void tw_ban_list_lift(tw_ban_list *list, const tw_ban *lifted);
void tw_ban_list_free(tw_ban_list *list);

/* Appends a file's bans. TW_ERR_FORMAT names `path` and the line. */
tw_result tw_ban_file_parse(tw_cursor text, const char *path, tw_ban_list *list, tw_error *err);

typedef struct tw_ban_change {
    tw_ban ban;
    bool lifted;
} tw_ban_change;

/* Writes `text` with the changes made. Other lines stay as they are, comments and mistakes too. */
void tw_ban_file_edit(tw_cursor text, const tw_ban_change *changes, size_t count, tw_buffer *out);

#endif
