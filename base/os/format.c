#include "base/os.h"

int tw_vformat(char *out, size_t capacity, const char *format, va_list arguments) {
    tw_locale *before = tw_use_c_locale();
    int length = vsnprintf(out, capacity, format, arguments);
    tw_restore_locale(before);
    return length;
}
