/* The head of a block, to and from its bytes. */
#include "recording/block.h"

#include <string.h>

static const uint8_t marker[4] = {'T', 'W', 'b', 'k'};

/* Where each member starts. */
enum {
    AT_KIND = 4,
    AT_STORED_SIZE = 5,
    AT_PLAIN_SIZE = 9,
    AT_CHECKSUM = 13,
    AT_FIRST_TICK = 17,
    AT_LAST_TICK = 25,
    AT_TICK_COUNT = 33,
    AT_WORLD = 41,
    AT_LINK = 45,
    AT_HEAD_CHECKSUM = 53
};

static uint32_t head_checksum(const uint8_t *head, uint64_t offset) {
    uint8_t place[8];
    tw_store_uint(place, offset, sizeof place);
    return tw_crc32(tw_crc32(0, place, sizeof place), head, AT_HEAD_CHECKSUM);
}

void tw_file_block_pack(const tw_file_block *block, uint8_t head[TW_BLOCK_HEAD_SIZE]) {
    memcpy(head, marker, sizeof marker);
    head[AT_KIND] = (uint8_t)(block->has_roster ? TW_BLOCK_ROSTER_CHUNK : block->kind);
    tw_store_uint(head + AT_STORED_SIZE, block->stored_size, 4);
    tw_store_uint(head + AT_PLAIN_SIZE, block->plain_size, 4);
    tw_store_uint(head + AT_CHECKSUM, block->checksum, 4);
    tw_store_uint(head + AT_FIRST_TICK, block->ticks.first, 8);
    tw_store_uint(head + AT_LAST_TICK, block->ticks.last, 8);
    tw_store_uint(head + AT_TICK_COUNT, block->ticks.count, 8);
    tw_store_uint(head + AT_WORLD, block->world, 4);
    tw_store_uint(head + AT_LINK, block->link, 8);
    tw_store_uint(head + AT_HEAD_CHECKSUM, head_checksum(head, block->offset), 4);
}

bool tw_file_block_unpack(const uint8_t head[TW_BLOCK_HEAD_SIZE], uint64_t offset,
                          tw_file_block *out) {
    if (memcmp(head, marker, sizeof marker) != 0) return false;
    if (tw_load_uint(head + AT_HEAD_CHECKSUM, 4) != head_checksum(head, offset)) return false;

    bool has_roster = head[AT_KIND] == TW_BLOCK_ROSTER_CHUNK;
    *out = (tw_file_block){
        .offset = offset,
        .kind = has_roster ? TW_BLOCK_CHUNK : (tw_file_block_kind)head[AT_KIND],
        .has_roster = has_roster,
        .stored_size = (uint32_t)tw_load_uint(head + AT_STORED_SIZE, 4),
        .plain_size = (uint32_t)tw_load_uint(head + AT_PLAIN_SIZE, 4),
        .checksum = (uint32_t)tw_load_uint(head + AT_CHECKSUM, 4),
        .ticks = {.first = tw_load_uint(head + AT_FIRST_TICK, 8),
                  .last = tw_load_uint(head + AT_LAST_TICK, 8),
                  .count = tw_load_uint(head + AT_TICK_COUNT, 8)},
        .world = (uint32_t)tw_load_uint(head + AT_WORLD, 4),
        .link = tw_load_uint(head + AT_LINK, 8),
    };
    return true;
}
