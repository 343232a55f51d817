/* INI text as people save it. Configuration and prefab files share it. */
#ifndef TW_SETTINGS_INI_H
#define TW_SETTINGS_INI_H

#include <tickwire/base.h>

TW_BEGIN_API

enum { TW_INI_MAX_FILE_SIZE = 16 << 20, TW_INI_NAME_SIZE = 1024 /* of a section or a key */ };

/* A line: a section, a key with its value, or a comment. The rest are NULL. Spaces around each
 * part, and quotes around a value, are gone. */
typedef struct tw_ini_entry {
    uint32_t line;
    const char *section;
    const char *key, *value;
    const char *comment;
} tw_ini_entry;

typedef tw_result (*tw_ini_visitor)(void *user, const tw_ini_entry *entry, tw_error *err);

/* Stops at the first error, its own or the visitor's, and leads the message with origin:line. */
tw_result tw_ini_parse(const char *text, size_t size, const char *origin,
                       const tw_allocator *allocator, tw_ini_visitor visit, void *user,
                       tw_error *err);

TW_END_API
#endif
