#include "base/os.h"

#include "base/memory.h"

#include <locale.h>
#include <string.h>

struct tw_locale {
    int mode;
    char name[256];
};

/* Only the decimal point matters here, and most programs never change it. msvcrt.dll has no locale
 * for each thread, so there the others have the C locale's too, for that moment. */
tw_locale *tw_use_c_locale(void) {
    if (strcmp(localeconv()->decimal_point, ".") == 0) return NULL;
    tw_locale *before = tw_alloc(NULL, 1, sizeof *before);
    if (!before) return NULL;

    before->mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    snprintf(before->name, sizeof before->name, "%s", setlocale(LC_NUMERIC, NULL));
    setlocale(LC_NUMERIC, "C");
    return before;
}

void tw_restore_locale(tw_locale *before) {
    if (!before) return;
    setlocale(LC_NUMERIC, before->name);
    if (before->mode != -1) _configthreadlocale(before->mode);
    tw_free(NULL, before, 1, sizeof *before);
}
