#include "files.h"

#include <ftw.h>
#include <unistd.h>

typedef struct kept {
    struct kept *next;
    char *text;
} kept;

static kept *kept_texts;
static char folder[256];
static pid_t folder_owner;

char *keep_until_exit(char *text) {
    kept *entry = malloc(sizeof *entry);
    assert_non_null(entry);
    *entry = (kept){kept_texts, text};
    kept_texts = entry;
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    if (getpid() == folder_owner) nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temp_path(const char *name) {
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/tickwire-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(folder));
        folder_owner = getpid();
        atexit(remove_folder);
    }

    char *path;
    assert_true(asprintf(&path, "%s/%s", folder, name) > 0);
    return keep_until_exit(path);
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    if (size) assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

const char *temp_text(const char *name, const char *text) {
    const char *path = temp_path(name);
    write_file(path, text, strlen(text));
    return path;
}

char *read_file(const char *path, size_t *out_size) {
    FILE *file = fopen(path, "rb");
    if (!file) fail_msg("cannot open %s", path);
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    rewind(file);

    char *bytes = malloc(size + 1);
    assert_non_null(bytes);
    size = fread(bytes, 1, size, file);
    bytes[size] = '\0';
    fclose(file);
    if (out_size) *out_size = size;
    return bytes;
}
