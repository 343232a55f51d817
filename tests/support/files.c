#include "files.h"

#include <unistd.h>

typedef struct kept {
    struct kept *next;
    char *text;
} kept;

static kept *kept_texts;
static const char *folder;
static pid_t folder_owner;

char *keep_until_exit(char *text) {
    kept *entry = malloc(sizeof *entry);
    assert_non_null(entry);
    *entry = (kept){kept_texts, text};
    kept_texts = entry;
    return text;
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return keep_until_exit(text);
}

static void remove_folder(void) {
    if (getpid() == folder_owner) remove_tree(folder);
}

const char *temp_path(const char *name) {
    if (!folder) {
        folder = make_temp_folder();
        folder_owner = getpid();
        atexit(remove_folder);
    }
    return format_text("%s/%s", folder, name);
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = open_utf8_path(path, "wb");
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
    FILE *file = open_utf8_path(path, "rb");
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
