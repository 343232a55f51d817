/* The container of a recording: a signature, then blocks. docs/recording-format.md has the bytes.
 *
 *   signature  header  [level level]  chunk chunk ...  [level level]  chunk ...  index  end
 *
 * A block is a fixed-size header, its *head*, and a zstd payload, each with a checksum. The head's
 * checksum also covers the block's place in the file, so after damage a reader can search for the
 * next head without being misled by one inside a payload. */
#ifndef TW_RECORDING_BLOCK_H
#define TW_RECORDING_BLOCK_H

#include "base/bytes.h"

TW_BEGIN_API

/* The first byte is not ASCII and the last two are a line end, so a copy as text breaks it. */
#define TW_RECORDING_MAGIC "\x89TWREC\r\n"

enum {
    TW_RECORDING_VERSION = 2,
    TW_RECORDING_MAGIC_SIZE = 8,
    TW_SIGNATURE_SIZE = TW_RECORDING_MAGIC_SIZE + 4,
    TW_BLOCK_HEAD_SIZE = 57,
    TW_LEVEL_COPIES = 2 /* many chunks need one level, and damage may cost no more than a chunk */
};

typedef enum tw_file_block_kind {
    TW_BLOCK_HEADER = 'H',
    TW_BLOCK_LEVEL = 'L',
    TW_BLOCK_CHUNK = 'C',
    TW_BLOCK_ROSTER_CHUNK = 'R', /* only in the file: a chunk with `has_roster` */
    TW_BLOCK_INDEX = 'I',
    TW_BLOCK_END = 'E'
} tw_file_block_kind;

/* Some ticks, not always consecutive. */
typedef struct tw_tick_span {
    tw_tick first, last;
    uint64_t count;
} tw_tick_span;

typedef struct tw_file_block {
    uint64_t offset; /* of the head, in the file */
    tw_file_block_kind kind;
    bool has_roster;
    uint32_t stored_size, plain_size; /* of the payload, with and without zstd */
    uint32_t checksum;                /* of the stored payload */
    tw_tick_span ticks;               /* of a chunk, or in the end block of the whole recording */
    uint32_t world;
    /* In a chunk or a level, the offset of the level's first copy, or 0 for none. In the end block,
     * the offset of the index. */
    uint64_t link;
} tw_file_block;

void tw_file_block_pack(const tw_file_block *block, uint8_t head[TW_BLOCK_HEAD_SIZE]);
/* False unless `head` is intact and was written at `offset`. */
bool tw_file_block_unpack(const uint8_t head[TW_BLOCK_HEAD_SIZE], uint64_t offset,
                          tw_file_block *out);

static inline uint64_t tw_file_block_end(const tw_file_block *block) {
    return block->offset + TW_BLOCK_HEAD_SIZE + block->stored_size;
}

TW_END_API
#endif
