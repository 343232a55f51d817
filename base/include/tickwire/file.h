/* Files, as the library and its programs read and write them.
 *
 * Writing follows symbolic links, also to a file that is not there yet. The new file is written
 * beside the old one, synced, and then takes its name, mode and owner, so a failure or a crash
 * leaves one of the two whole. No file takes the place of a closed standard stream, or passes to a
 * child process. Every error names the path. Any thread may call these. */
#ifndef TICKWIRE_FILE_H
#define TICKWIRE_FILE_H

#include <tickwire/base.h>

#include <stdio.h>

TW_BEGIN_API

enum {
    TW_FILE_OVERWRITE = 1 << 0,  /* otherwise a file that exists is TW_ERR_EXISTS */
    TW_FILE_PRIVATE = 1 << 1,    /* only its owner may use it */
    TW_FILE_ALLOW_PIPE = 1 << 2, /* it may be a pipe, a device or /dev/stdout, written directly */
};

/* Whether two paths lead to one file, or will once it is made. */
bool tw_file_same(const char *a, const char *b);

/* For start-up: fails as writing there later would, and changes nothing. It also refuses, with
 * TW_ERR_IO, the save of a running server and a file that a standard stream is redirected to. */
tw_result tw_file_check_writable(const char *path, uint32_t flags, tw_error *err);

tw_result tw_file_write(const char *path, const void *bytes, size_t size, uint32_t flags,
                        tw_error *err);
/* Likewise, with the rest of `from` as the content. */
tw_result tw_file_write_from(const char *path, FILE *from, uint32_t flags, tw_error *err);

/* A report is a JSON object that a program writes as it exits. Without `overwrite` it replaces only
 * an earlier report or an empty file. It may go to a pipe, and gives up on one that blocks. */
tw_result tw_report_check(const char *path, bool overwrite, tw_error *err);
tw_result tw_report_write(const char *path, const char *json, bool overwrite, tw_error *err);

/* For reading, in binary. Close it with fclose. */
tw_result tw_file_open(const char *path, FILE **out, tw_error *err);
/* For writing and reading back. It has no name, and is gone once it is closed. */
tw_result tw_file_open_temporary(FILE **out, tw_error *err);
/* Writes the rest of `from`, which is UTF-16, to `to` as UTF-8. TW_ERR_FORMAT if it is invalid. */
tw_result tw_file_convert_utf16(FILE *from, bool big_endian, FILE *to, tw_error *err);
/* fseek and ftell, with 64 bits on every system. */
bool tw_file_seek(FILE *file, int64_t offset, int whence);
int64_t tw_file_tell(FILE *file);

TW_END_API
#endif
