/* What belongs to the whole process: console events, arguments and the environment. */
#include "win32.h"

#include "base/memory.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A console handler has nowhere else to write. */
static atomic_uint stop_signals;
static _Atomic(HANDLE) stop_event;

/* It runs on a thread of its own. */
static BOOL WINAPI count_stop_event(DWORD event) {
    bool closing = event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT;
    if (!closing || atomic_load(&stop_signals) == 0) atomic_fetch_add(&stop_signals, 1);
    SetEvent(tw_stop_event());

    /* When its console closes, the process ends as this returns, or else after five seconds. */
    if (closing) Sleep(INFINITE);
    return TRUE;
}

void tw_catch_stop_signals(void) {
    if (tw_stop_event()) return;
    atomic_store(&stop_event, CreateEventW(NULL, FALSE, FALSE, NULL));
    SetConsoleCtrlHandler(count_stop_event, TRUE);
}

HANDLE tw_stop_event(void) {
    return atomic_load(&stop_event);
}

uint32_t tw_stop_signals(void) {
    return atomic_load(&stop_signals);
}

bool tw_stderr_is_terminal(void) {
    DWORD mode;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode);
}

/* Sockets and handles have no such limit. */
uint64_t tw_raise_descriptor_limit(uint64_t wanted) {
    return wanted;
}

/* The C library keeps the first three for the streams even where the process has none, and a socket
 * is no descriptor. */
void tw_reserve_standard_descriptors(void) {
}

void tw_close_on_exec(int descriptor) {
    SetHandleInformation(IntToPtr(descriptor), HANDLE_FLAG_INHERIT, 0); /* NOLINT: it is a handle */
}

uint32_t tw_process_id(void) {
    return GetCurrentProcessId();
}

/* main gets its arguments in a code page that loses most letters. A caller may pass only the last
 * of them, or others altogether, which are UTF-8 already. */
static bool are_last_of_main(int argc, char **argv) {
    if (!__argv || argc > __argc) return false;
    for (int i = 0; i < argc; i++)
        if (strcmp(argv[i], __argv[__argc - argc + i]) != 0) return false;
    return true;
}

static char **main_arguments_in_utf8(void) {
    static char **arguments;
    if (arguments) return arguments;

    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    if (wide && count == __argc) arguments = tw_alloc(NULL, (size_t)count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < count; i++) {
        arguments[i] = tw_narrow_copy(wide[i]);
        if (!arguments[i]) arguments[i] = __argv[i];
    }
    LocalFree(wide);
    return arguments;
}

char **tw_process_start(int argc, char **argv) {
    for (int stream = TW_STDIN; stream <= TW_STDERR; stream++) _setmode(stream, _O_BINARY);
    SetConsoleOutputCP(CP_UTF8);

    char **converted = are_last_of_main(argc, argv) ? main_arguments_in_utf8() : NULL;
    return converted ? converted + __argc - argc : argv;
}

typedef struct kept_value {
    struct kept_value *next;
    char *text;
} kept_value;

/* As getenv's, the text stays valid. Each different value is kept once. */
static const char *keep(char *text) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static kept_value *values;

    AcquireSRWLockExclusive(&lock);
    kept_value *value = values;
    while (value && strcmp(value->text, text) != 0) value = value->next;
    if (!value && (value = tw_alloc(NULL, 1, sizeof *value))) {
        *value = (kept_value){values, text};
        values = value;
    } else {
        tw_heap_release(text);
    }
    ReleaseSRWLockExclusive(&lock);
    return value ? value->text : NULL;
}

const char *tw_environment(const char *name) {
    wchar_t wide_name[TW_PATH_SIZE];
    DWORD size = tw_widen(name, wide_name) ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    if (!size) return NULL;

    wchar_t *wide = tw_alloc(NULL, size, sizeof *wide);
    if (wide) GetEnvironmentVariableW(wide_name, wide, size);
    char *text = wide ? tw_narrow_copy(wide) : NULL;
    tw_free(NULL, wide, size, sizeof *wide);

    /* Empty rather than unset, so that a password is never dropped for want of memory. */
    const char *kept = text ? keep(text) : NULL;
    return kept ? kept : "";
}
