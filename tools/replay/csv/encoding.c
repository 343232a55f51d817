/* Spools pipes, and converts the UTF-16 that spreadsheets save as "Unicode text". */
#include "csv/encoding.h"

#include "tool.h"

#include <errno.h>
#include <string.h>
#include <tickwire/file.h>

typedef enum encoding { AS_IT_IS, UTF16_LITTLE, UTF16_BIG } encoding;

static FILE *spool(FILE *file, const char *name, encoding from) {
    FILE *copy;
    tw_result result = tw_file_open_temporary(&copy, NULL);
    if (copy && from != AS_IT_IS)
        result = tw_file_convert_utf16(file, from == UTF16_BIG, copy, NULL);
    bool copied = result == TW_OK && (from != AS_IT_IS || copy_stream(file, copy));
    if (result == TW_ERR_FORMAT)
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
    if (tw_file_tell(file) < 0) file = spool(file, name, AS_IT_IS);
    if (!file || skip_mark(file, "\xEF\xBB\xBF")) return file;

    if (skip_mark(file, "\xFF\xFE")) return spool(file, name, UTF16_LITTLE);
    if (skip_mark(file, "\xFE\xFF")) return spool(file, name, UTF16_BIG);
    return file;
}
