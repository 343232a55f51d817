/* Temporary folders on POSIX. */
#include "support/files.h"

#include <ftw.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *make_temp_folder(void) {
    const char *parent = getenv("TMPDIR");
    char *folder = format_text("%s/tickwire-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(folder));
    return folder;
}

FILE *open_utf8_path(const char *path, const char *mode) {
    return fopen(path, mode);
}
