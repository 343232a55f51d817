/* A journal is a magic and a version, then blocks: the header, and then entries in the order in
 * which things happened. docs/journal.md has every byte. */
#ifndef TW_SERVER_JOURNAL_FORMAT_H
#define TW_SERVER_JOURNAL_FORMAT_H

#include "base/bytes.h"

#include <tickwire/journal.h>

#define TW_JOURNAL_MAGIC "TWJRNL\r\n"

enum {
    TW_JOURNAL_VERSION = 1,
    TW_JOURNAL_MAGIC_SIZE = 8,
    TW_JOURNAL_WORD = 4,
    TW_JOURNAL_BLOCK_HEAD = 2 * TW_JOURNAL_WORD /* its size and its CRC-32; an empty one is last */
};

typedef enum tw_journal_entry {
    TW_JOURNAL_INPUTS,
    TW_JOURNAL_CHECKSUM,
    TW_JOURNAL_NOTE,
    TW_JOURNAL_APPLICANT,
    TW_JOURNAL_CONNECT,
    TW_JOURNAL_READY,
    TW_JOURNAL_DISCONNECT,
    TW_JOURNAL_REMOVE,
    TW_JOURNAL_MESSAGE,
    TW_JOURNAL_REPEAT
} tw_journal_entry;

/* Of a player among a tick's inputs. */
enum { TW_JOURNAL_HAS_INPUT = 1 << 0, TW_JOURNAL_HAS_RTT = 1 << 1 };

/* ---- The file, for reading ---- */

/* The rest of the present block, having read the next if that is used up. NULL at the end, where
 * `*result` is TW_ERR_CLOSED, and on failure. */
tw_cursor *tw_journal_entries(tw_journal *journal, tw_result *result, tw_error *err);
uint32_t tw_journal_schema_checksum(const tw_journal *journal);

/* ---- The file, for writing ---- */

typedef struct tw_journal_file tw_journal_file;

tw_result tw_journal_file_create(const tw_journal_desc *desc, const tw_buffer *header,
                                 tw_journal_file **out, tw_error *err);
/* Never waits for the disk. A failure, which may be an earlier block's, is final. */
tw_result tw_journal_file_add(tw_journal_file *file, const tw_buffer *block, tw_error *err);
/* Ends the file, as finished if it is `whole`, and frees it. */
tw_result tw_journal_file_close(tw_journal_file *file, bool whole, tw_error *err);

#endif
