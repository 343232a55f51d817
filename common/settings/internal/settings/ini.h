/* INI text as people save it, through inih. Configuration and prefab files share it. */
#ifndef TW_SETTINGS_INI_H
#define TW_SETTINGS_INI_H

#include <tickwire/base.h>

TW_BEGIN_API

enum { TW_INI_MAX_FILE_SIZE = 16 << 20 };

/* Spaces around each part, and quotes around a value, are gone. */
typedef struct tw_ini_entry {
    uint32_t line;
    const char *section;     /* "" before the first */
    const char *key, *value; /* NULL on the line that opens a section */
} tw_ini_entry;

typedef tw_result (*tw_ini_visitor)(void *user, const tw_ini_entry *entry, tw_error *err);

/* Stops at the first error, its own or the visitor's, and leads the message with origin:line. */
tw_result tw_ini_parse(const char *text, size_t size, const char *origin, tw_ini_visitor visit,
                       void *user, tw_error *err);

TW_END_API
#endif
