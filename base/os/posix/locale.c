#include "base/os.h"

#include <locale.h>
#include <stdio.h>

/* Asking for the C locale allocates nothing, in glibc or musl. */
tw_locale *tw_use_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? (tw_locale *)uselocale(plain) : NULL;
}

void tw_restore_locale(tw_locale *before) {
    if (before) freelocale(uselocale((locale_t)before));
}

int tw_vformat(char *out, size_t capacity, const char *format, va_list arguments) {
    tw_locale *before = tw_use_c_locale();
    int length = vsnprintf(out, capacity, format, arguments);
    tw_restore_locale(before);
    return length;
}
