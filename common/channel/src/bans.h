/* Bans, and the text file that holds them. docs/security.md has the format. */
#ifndef TW_CHANNEL_BANS_H
#define TW_CHANNEL_BANS_H

#include "base/bytes.h"
#include "base/ip.h"
#include "channel/channel.h"

enum { TW_BAN_NAME_SIZE = 64, TW_BAN_REASON_SIZE = 160 };

/* Of a player, of an address, or of both: then it matches either, and is lifted as one. */
typedef struct tw_ban {
    tw_player player;              /* or 0 */
    char address[TW_ADDRESS_SIZE]; /* or "" */
    bool is_ip; /* the address is an IP address or a range, and so has these two: */
    tw_ip network;
    uint32_t prefix;                 /* how many of its bits count */
    uint64_t until_unix_seconds;     /* 0 is for ever */
    char name[TW_BAN_NAME_SIZE];     /* the player's, as a note for the operator */
    char reason[TW_BAN_REASON_SIZE]; /* safe to print */
} tw_ban;

/* Starts zeroed but for the allocator, which is borrowed. */
typedef struct tw_ban_list {
    const tw_allocator *allocator;
    tw_ban *bans;
    uint32_t count, capacity;
} tw_ban_list;

/* An IPv6 address with no prefix stands for its /64, all of which one subscriber has. */
tw_ban tw_ban_make(tw_player player, const char *address);
tw_ban tw_ban_from(const tw_ban_desc *desc, uint64_t wall_clock_ms);
/* What the banned player is told. */
void tw_ban_describe(const tw_ban *ban, char *out, size_t capacity);

/* The first ban in force that matches, or NULL. A player of 0 and "" match nothing. */
const tw_ban *tw_ban_list_matches(const tw_ban_list *list, tw_player player, const char *address,
                                  uint64_t unix_seconds);
/* The next ban in force. Its text is the list's. */
bool tw_ban_list_next(const tw_ban_list *list, uint64_t wall_clock_ms, uint32_t *cursor,
                      tw_ban_desc *out);
/* It replaces any ban of the same player and address. False when out of memory. */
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
