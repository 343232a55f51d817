/* What a long-running server asks of the system to look after its files and itself. */
#ifndef TW_BASE_HOUSEKEEPING_H
#define TW_BASE_HOUSEKEEPING_H

#include <tickwire/base.h>

TW_BEGIN_API

/* Succeeds if it exists. Its parent must. */
tw_result tw_folder_create(const char *path, tw_error *err);
/* Calls `visit` with the name of each plain file, in any order. Links are left out. */
tw_result tw_folder_list(const char *path, void (*visit)(void *user, const char *name), void *user,
                         tw_error *err);
tw_result tw_file_delete(const char *path, tw_error *err);
/* A number that changes when the file is written or replaced; 0 while it is missing. */
uint64_t tw_file_fingerprint(const char *path);

/* The process's resident memory, or 0 where the system does not say. */
uint64_t tw_resident_bytes(void);

TW_END_API
#endif
