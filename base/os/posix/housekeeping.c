#include "base/housekeeping.h"

#include "file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

tw_result tw_folder_create(const char *path, tw_error *err) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return TW_OK;
    return mkdir(path, 0777) == 0 ? TW_OK : tw_fail_with_errno(err, "make the folder", path);
}

tw_result tw_folder_list(const char *path, void (*visit)(void *user, const char *name), void *user,
                         tw_error *err) {
    tw_reserve_standard_descriptors();
    DIR *folder = opendir(path);
    if (!folder) return tw_fail_with_errno(err, "list", path);

    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            visit(user, entry->d_name);
    }
    closedir(folder);
    return TW_OK;
}

tw_result tw_file_delete(const char *path, tw_error *err) {
    return unlink(path) == 0 ? TW_OK : tw_fail_with_errno(err, "delete", path);
}

uint64_t tw_file_fingerprint(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return 0;
    const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    return UINT64_C(1) << 32 | tw_crc32(0, facts, sizeof facts);
}

uint64_t tw_resident_bytes(void) {
    tw_buffer text = {0};
    uint64_t pages = 0;
    if (tw_file_read("/proc/self/statm", TW_PATH_SIZE, &text, NULL) == TW_OK) {
        const char *second = strchr((const char *)text.data, ' ');
        if (second) pages = strtoull(second, NULL, 10);
    }
    tw_buffer_free(&text);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}
