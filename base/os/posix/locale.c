#include "base/os.h"

#include <locale.h>

/* Asking for the C locale allocates nothing, in glibc or musl. */
tw_locale *tw_use_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? (tw_locale *)uselocale(plain) : NULL;
}

void tw_restore_locale(tw_locale *before) {
    if (before) freelocale(uselocale((locale_t)before));
}
