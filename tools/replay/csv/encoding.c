/* Spools pipes, and converts the UTF-16 that spreadsheets save as "Unicode text". */
#include "csv/encoding.h"

#include "tool.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <tickwire/file.h>

enum { BLOCK_SIZE = 4096 };

/* False, with `errno` set, on failure. */
static bool convert(FILE *from, const char *encoding, FILE *to) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return false;

    char in[BLOCK_SIZE], out[2 * BLOCK_SIZE];
    size_t left = 0; /* the start of a character that the next block ends */
    bool valid = true;
    for (size_t got; valid && (got = fread(in + left, 1, sizeof in - left, from)) > 0;) {
        char *source = in, *target = out;
        size_t room = sizeof out;
        left += got;
        valid = iconv(converter, &source, &left, &target, &room) != (size_t)-1 || errno == EINVAL;
        fwrite(out, 1, sizeof out - room, to);
        memmove(in, source, left);
    }
    iconv_close(converter);
    if (left > 0) errno = EILSEQ;
    return left == 0 && !ferror(from) && fflush(to) == 0 && !ferror(to);
}

/* A NULL `encoding` copies the bytes as they are. */
static FILE *spool(FILE *file, const char *name, const char *encoding) {
    FILE *copy;
    tw_file_open_temporary(&copy, NULL);
    bool copied = copy && (encoding ? convert(file, encoding, copy) : copy_stream(file, copy));
    if (!copied && errno == EILSEQ)
        warn("%s is not valid UTF-16; save the file as CSV UTF-8", name);
    else if (!copied)
        warn("cannot copy %s to a temporary file: %s", name, strerror(errno));
    fclose(file);

    if (copied) rewind(copy);
    if (copy && !copied) fclose(copy);
    return copied ? copy : NULL;
}

static bool skip_mark(FILE *file, const char *mark) {
    int64_t start = tw_file_tell(file);
    char bytes[4] = {0};
    if (fread(bytes, strlen(mark), 1, file) == 1 && strcmp(bytes, mark) == 0) return true;
    tw_file_seek(file, start, SEEK_SET);
    return false;
}

FILE *open_as_utf8(FILE *file, const char *name) {
    if (tw_file_tell(file) < 0) file = spool(file, name, NULL);
    if (!file || skip_mark(file, "\xEF\xBB\xBF")) return file;

    if (skip_mark(file, "\xFF\xFE")) return spool(file, name, "UTF-16LE");
    if (skip_mark(file, "\xFE\xFF")) return spool(file, name, "UTF-16BE");
    return file;
}
