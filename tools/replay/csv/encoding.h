/* Makes any input into a file of UTF-8 that can be read more than once. */
#ifndef TOOLS_CSV_ENCODING_H
#define TOOLS_CSV_ENCODING_H

#include <stdio.h>

/* Takes over `file`. Returns it, or for a pipe or UTF-16 a temporary copy, placed after any
 * byte-order mark. NULL, having said why, on failure. */
FILE *open_as_utf8(FILE *file, const char *name);

#endif
