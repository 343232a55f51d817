/* What every part of Tickwire shares: errors, memory, logs and ids.
 *
 * These rules hold in every header, unless a function says otherwise:
 *  - A function that can fail returns a tw_result. Its `err` may be NULL and is written only on
 *    failure. A failed call changes nothing, and leaves `*out` NULL.
 *  - The caller owns what a create, open or load function gives it. Every destroy and close
 *    function accepts NULL. Any other pointer that is returned is borrowed.
 *  - A descriptor (`*_desc`) is copied, and a member left zero selects its default. Text in it is
 *    copied; objects that it points to must outlive what is made from it. `reserved` members stay
 *    zero: later releases take new options from them.
 *  - An object is used by one thread at a time. Separate objects share nothing. */
#ifndef TICKWIRE_BASE_H
#define TICKWIRE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define TW_BEGIN_EXPORTS _Pragma("GCC visibility push(default)")
#define TW_END_EXPORTS _Pragma("GCC visibility pop")
#else
#define TW_BEGIN_EXPORTS
#define TW_END_EXPORTS
#endif

#if defined __MINGW32__ && !defined __clang__
#define TW_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined __GNUC__
#define TW_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define TW_PRINTF(text, first)
#endif

/* Such a function is inlined in C and C++. It has a symbol too, for other languages. */
#ifndef TW_BASE_INLINE
#define TW_BASE_INLINE static inline
#endif

/* clang-format off */
#ifdef __cplusplus
#define TW_BEGIN_API extern "C" { TW_BEGIN_EXPORTS
#define TW_END_API TW_END_EXPORTS }
#else
#define TW_BEGIN_API TW_BEGIN_EXPORTS
#define TW_END_API TW_END_EXPORTS
#endif
/* clang-format on */

TW_BEGIN_API

/* The release that is linked, such as "0.1.0". Static text. */
const char *tw_version(void);

/* Later releases may add codes: treat one that you don't know as a failure. */
typedef enum tw_result {
    TW_OK = 0,
    TW_ERR_MEMORY,    /* the allocator returned NULL */
    TW_ERR_ARGUMENT,  /* the call makes no sense as it was made */
    TW_ERR_NOT_FOUND, /* no such entity, component, player, file or host */
    TW_ERR_EXISTS,    /* the id, name, file or port is taken */
    TW_ERR_LIMIT,     /* a stated limit was reached */
    TW_ERR_FORMAT,    /* text or bytes from outside are malformed or damaged */
    TW_ERR_VERSION,   /* another version of a format, the protocol or the schema */
    TW_ERR_IO,        /* the operating system refused */
    TW_ERR_CLOSED     /* the connection or stream has ended */
} tw_result;

/* A message for a person, safe to print: outside text in it is escaped. */
typedef struct tw_error {
    char message[512];
} tw_error;

/* Writes a message to `err` and returns `result`, for a game's callbacks to fail the same way. */
tw_result tw_fail(tw_error *err, tw_result result, const char *format, ...) TW_PRINTF(3, 4);

/* A zeroed allocator selects the C library's. `allocate` returns NULL on failure, or memory
 * aligned to `align`, a power of two. Where threads are used, both are called from any of them. */
typedef struct tw_allocator {
    void *(*allocate)(void *user, size_t size, size_t align);
    void (*release)(void *user, void *memory, size_t size);
    void *user;
} tw_allocator;

typedef enum tw_log_level { TW_LOG_DEBUG, TW_LOG_INFO, TW_LOG_WARNING, TW_LOG_ERROR } tw_log_level;

/* A zeroed logger is silent, but that stored values which a changed schema loses are then named on
 * standard error. A message is one line, safe to print, valid during the call. */
typedef struct tw_logger {
    void (*write)(void *user, tw_log_level level, const char *message);
    void *user;
} tw_logger;

/* Formats a message, escapes control characters in it, and hands it to the logger. */
void tw_log(const tw_logger *logger, tw_log_level level, const char *format, ...) TW_PRINTF(3, 4);

/* Copies text for a terminal: control characters, direction overrides and invalid UTF-8 become
 * \xNN. Cuts at a whole character to fit `capacity`, which is at least 1, and returns `out`. */
const char *tw_printable(const char *text, char *out, size_t capacity);

/* Fills a bounded string: cuts `text` at a whole UTF-8 character, and zeroes the rest. */
void tw_copy_text(char *out, size_t capacity, const char *text);

/* The length of the valid UTF-8 character at `text`, or 0 for an invalid one or the end.
 * `out_code_point` may be NULL. */
size_t tw_utf8_next(const char *text, uint32_t *out_code_point);

/* Equal but for the case of ASCII letters. */
bool tw_same_word(const char *a, const char *b);

/* A job system. `run` calls job(context, i) once for each i below `count`, on any threads, and
 * returns when all have ended. Zeroed, it selects the caller's thread alone. */
typedef struct tw_jobs {
    void (*run)(void *user, void (*job)(void *context, uint32_t index), void *context,
                uint32_t count);
    void *user;
    uint32_t threads; /* how many jobs can run at once */
} tw_jobs;

/* An index (low half) and a generation (high half, never 0). 0 is no entity. */
typedef uint64_t tw_entity;

/* Indices below this are replicated. Those from it up to twice it are a client's own. */
#define TW_LOCAL_INDEX (UINT32_C(1) << 24)

TW_BASE_INLINE tw_entity tw_entity_make(uint32_t index, uint32_t generation) {
    return (uint64_t)generation << 32 | index;
}

TW_BASE_INLINE uint32_t tw_entity_index(tw_entity entity) {
    return (uint32_t)entity;
}

TW_BASE_INLINE uint32_t tw_entity_generation(tw_entity entity) {
    return (uint32_t)(entity >> 32);
}

/* A player, who may outlive a connection. 0 is nobody. */
typedef uint64_t tw_player;

/* A step of the simulation. It never wraps. */
typedef uint64_t tw_tick;

TW_END_API
#endif
