/* Spools pipes, and converts the UTF-16 that spreadsheets save as "Unicode text". */
#include "csv/encoding.h"

#include "tool.h"

#include <errno.h>
#include <string.h>

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_BITS = 10 };

static long read_unit(FILE *file, bool big_endian) {
    long first = getc(file);
    long second = getc(file);
    if (second == EOF) return EOF;
    return big_endian ? first << 8 | second : second << 8 | first;
}

static bool is_surrogate(long unit, long kind) {
    return unit >= kind && unit < kind + (1 << SURROGATE_BITS);
}

static void write_utf8(long code, FILE *file) {
    static const int leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    putc(leads[following] | (int)(code >> 6 * following), file);
    while (following-- > 0) putc(0x80 | (int)(code >> 6 * following & 0x3F), file);
}

/* A surrogate with no partner comes out as invalid UTF-8, which is then refused with its row. */
static bool copy_utf16(FILE *from, FILE *to, bool big_endian) {
    for (long next = read_unit(from, big_endian); next != EOF;) {
        long code = next;
        next = read_unit(from, big_endian);
        if (is_surrogate(code, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
            code = 0x10000 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + next - LOW_SURROGATE;
            next = read_unit(from, big_endian);
        }
        write_utf8(code, to);
    }
    return !ferror(from) && fflush(to) == 0 && !ferror(to);
}

typedef enum encoding { AS_IT_IS, UTF16_LITTLE, UTF16_BIG } encoding;

static FILE *spool(FILE *file, const char *name, encoding from) {
    FILE *copy = tmpfile();
    bool copied = copy && (from == AS_IT_IS ? copy_stream(file, copy)
                                            : copy_utf16(file, copy, from == UTF16_BIG));
    if (!copied) warn("cannot copy %s to a temporary file: %s", name, strerror(errno));
    fclose(file);

    if (copied) rewind(copy);
    if (copy && !copied) fclose(copy);
    return copied ? copy : NULL;
}

static bool skip_mark(FILE *file, const char *mark) {
    long start = ftell(file);
    char bytes[4] = {0};
    if (fread(bytes, strlen(mark), 1, file) == 1 && strcmp(bytes, mark) == 0) return true;
    fseek(file, start, SEEK_SET);
    return false;
}

FILE *open_as_utf8(FILE *file, const char *name) {
    if (ftell(file) < 0) file = spool(file, name, AS_IT_IS);
    if (!file || skip_mark(file, "\xEF\xBB\xBF")) return file;

    if (skip_mark(file, "\xFF\xFE")) return spool(file, name, UTF16_LITTLE);
    if (skip_mark(file, "\xFE\xFF")) return spool(file, name, UTF16_BIG);
    return file;
}
