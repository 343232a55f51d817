/* What each system's folder provides to the sources beside this header. A file is a descriptor of
 * the C library. A function that returns false or -1 sets errno. */
#ifndef TW_OS_NATIVE_H
#define TW_OS_NATIVE_H

#include "base/os.h"

enum { TW_STDIN, TW_STDOUT, TW_STDERR };

#ifdef _WIN32
#define TW_PATH_SEPARATORS "/\\:"
#else
#define TW_PATH_SEPARATORS "/"
#endif

uint32_t tw_process_id(void);

typedef enum tw_node_kind {
    TW_NODE_FILE,
    TW_NODE_FOLDER,
    TW_NODE_PIPE,
    TW_NODE_SOCKET,
    TW_NODE_DEVICE,
    TW_NODE_DISK
} tw_node_kind;

typedef struct tw_file_status {
    tw_node_kind kind;
    uint64_t volume, inode, size;
} tw_file_status;

bool tw_path_status(const char *path, tw_file_status *out);
bool tw_fd_status(int file, tw_file_status *out);

static inline bool tw_same_inode(const tw_file_status *a, const tw_file_status *b) {
    return a->volume == b->volume && a->inode == b->inode;
}

typedef enum tw_open_mode {
    TW_OPEN_READ,
    TW_OPEN_PROBE, /* for reading, without waiting for a pipe's writer */
    TW_OPEN_UPDATE,
    TW_OPEN_APPEND,
    TW_OPEN_LOCK /* makes it if need be, and follows no link */
} tw_open_mode;

/* None of these takes a standard descriptor, or passes to a child. */
int tw_fd_open(const char *path, tw_open_mode mode);
/* Fails if it exists. Unless it is private, it takes the rights of `like`, which may be NULL. */
int tw_fd_create(const char *path, const char *like, bool is_private);
/* It is gone once it is closed. `out_path` is for a message. */
int tw_fd_create_temporary(char out_path[TW_PATH_SIZE]);
int tw_fd_duplicate(int file);

/* 0 at the end. */
int64_t tw_fd_read(int file, void *out, size_t capacity);
bool tw_fd_write(int file, const void *bytes, size_t size);
bool tw_fd_rewind(int file);
bool tw_fd_sync(int file);
FILE *tw_fd_stream(int file, const char *mode);
void tw_fd_close(int file);

typedef enum tw_lock_mode { TW_LOCK_WAIT, TW_LOCK_TRY, TW_LOCK_TRY_SHARED } tw_lock_mode;
/* It keeps out other locks, and no reader or writer. EWOULDBLOCK when somebody else has it. */
bool tw_fd_lock(int file, tw_lock_mode mode);

/* The absolute path, with forward slashes and free of links, at which the file is or would be made.
 * It stops at a link that stands for an open descriptor, as /dev/stdout leads to, and then sets
 * `*is_descriptor`. */
bool tw_path_resolve(const char *path, char out[TW_PATH_SIZE], bool *is_descriptor);
/* Whether two names in one folder mean one file. */
bool tw_path_same_name(const char *a, const char *b);
bool tw_path_may_write(const char *path);
bool tw_path_delete(const char *path);
bool tw_path_rename_over(const char *from, const char *to);
/* EEXIST if `to` exists. */
bool tw_path_rename_to_free(const char *from, const char *to);
/* Makes a new name survive a power cut, where the file system can. */
void tw_path_sync_folder(const char *folder);
/* Why a rename over an existing file would fail, or NULL. `spare` is a free name beside it. */
const char *tw_path_find_obstacle(const char *resolved, const char *folder, const char *spare);

/* Converts the whole characters at the start of `in`, which it may spoil. Both sizes become those
 * of what was converted. False when it is invalid. */
bool tw_utf16_decode(char *in, size_t *size, bool big_endian, char *out, size_t *out_size);

/* From now on, what is printed to standard output or error goes to `sink`, on any thread. */
typedef void tw_stream_sink(void *context, const char *bytes, size_t size);
bool tw_stream_capture(int stream, tw_stream_sink *sink, void *context);
/* At exit: returns once all that was printed has reached the sink. */
void tw_stream_flush(int stream);
/* To where the stream led at first. What a closed pipe or a full disk refuses is lost. */
void tw_stream_write(int stream, const char *bytes, size_t size);
/* Whether its writer should wait for a line to go out. */
bool tw_stream_is_ready(int stream);

#endif
