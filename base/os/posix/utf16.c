#include "native.h"

#include <errno.h>
#include <iconv.h>

bool tw_utf16_decode(char *in, size_t *size, bool big_endian, char *out, size_t *out_size) {
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1) return false;

    size_t left = *size, room = *out_size;
    bool valid = iconv(converter, &in, &left, &out, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    *size -= left;
    *out_size -= room;
    return valid;
}
