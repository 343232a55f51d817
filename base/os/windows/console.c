/* Standard input. A console cannot say whether a whole line waits, so a thread does the reading. */
#include "win32.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <string.h>

enum { MAX_CHARACTERS = 1024 };

/* The stream belongs to the process, and so does this. The thread fills `bytes` while `size` is 0.
 */
static struct {
    HANDLE taken;
    tw_thread *thread;
    char bytes[3 * MAX_CHARACTERS];
    size_t at;
    atomic_size_t size;
    atomic_bool ended;
} input;

static size_t read_some(HANDLE handle) {
    DWORD mode, count = 0;
    if (!GetConsoleMode(handle, &mode))
        return ReadFile(handle, input.bytes, sizeof input.bytes, &count, NULL) ? count : 0;

    wchar_t wide[MAX_CHARACTERS];
    while (!count) /* Ctrl-C gives nothing */
        if (!ReadConsoleW(handle, wide, MAX_CHARACTERS, &count, NULL)) return 0;
    return (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, (int)count, input.bytes,
                                       sizeof input.bytes, NULL, NULL);
}

static void read_until_end(void *context) {
    (void)context;
    for (size_t size; (size = read_some(GetStdHandle(STD_INPUT_HANDLE)));) {
        atomic_store(&input.size, size);
        WaitForSingleObject(input.taken, INFINITE);
    }
    atomic_store(&input.ended, true);
}

size_t tw_console_read(char *out, size_t capacity, bool *ended) {
    if (!input.taken) input.taken = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (input.taken && !input.thread) input.thread = tw_thread_start(NULL, read_until_end, NULL);
    if (atomic_load(&input.ended)) *ended = true;

    size_t size = atomic_load(&input.size), count = TW_MIN(size - input.at, capacity);
    memcpy(out, input.bytes + input.at, count);
    input.at += count;
    if (size && input.at == size) {
        input.at = 0;
        atomic_store(&input.size, 0);
        SetEvent(input.taken);
    }
    return count;
}
