/* The work of the import command, apart from its flags. */
#ifndef TOOLS_IMPORT_H
#define TOOLS_IMPORT_H

#include "tool.h"

typedef struct import_options {
    const char *output;
    bool force;
    const tw_schema *schema; /* NULL infers one */
    uint32_t tick_rate;
    char decimal_mark; /* 0 finds it out */
} import_options;

/* Takes over `file`. False, having said why, on failure. */
bool import_table(FILE *file, const char *name, const import_options *options);

#endif
