#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include "support.h"

/* Takes over text from malloc, so that tests need not free it. */
char *keep_until_exit(char *text);

const char *make_temp_folder(void);
void remove_tree(const char *path);

#endif
