/* Files and memory as sources, and exact reads from any source. */
#include "source.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <tickwire/file.h>

static size_t read_file(void *user, uint64_t offset, void *out, size_t size) {
    tw_byte_source *source = user;
    if (offset != source->position && !tw_file_seek(source->file, (int64_t)offset, SEEK_SET))
        return 0;
    return fread(out, 1, size, source->file);
}

static size_t read_memory(void *user, uint64_t offset, void *out, size_t size) {
    const tw_byte_source *source = user;
    memcpy(out, source->bytes + offset, size);
    return size;
}

static tw_result open_file(tw_byte_source *source, const char *path, tw_error *err) {
    tw_result result = tw_file_open(path, &source->file, err);
    if (result != TW_OK) return result;

    int64_t size = tw_file_seek(source->file, 0, SEEK_END) ? tw_file_tell(source->file) : -1;
    source->stream = size <= 0;
    source->position = source->stream ? 0 : (uint64_t)size;
    source->source = (tw_source){.read = read_file, .user = source, .size = source->position};
    return TW_OK;
}

tw_result tw_source_open(tw_byte_source *source, const tw_replay_desc *desc, tw_error *err) {
    if ((desc->path != NULL) + (desc->bytes != NULL) + (desc->source.read != NULL) != 1)
        return tw_fail(err, TW_ERR_ARGUMENT, "a replay needs one of a path, bytes and a source");

    if (desc->follow && (!desc->source.read || desc->source.size != 0))
        return tw_fail(err, TW_ERR_ARGUMENT, "only a source with a size of 0 can be followed");

    *source =
        (tw_byte_source){.source = desc->source, .bytes = desc->bytes, .follow = desc->follow};
    tw_printable(desc->path ? desc->path : "the input", source->name, sizeof source->name);
    if (desc->path) return open_file(source, desc->path, err);

    if (desc->bytes)
        source->source = (tw_source){.read = read_memory, .user = source, .size = desc->size};
    else
        source->stream = desc->source.size == 0;
    return TW_OK;
}

void tw_source_close(tw_byte_source *source) {
    if (source->file) fclose(source->file);
}

static tw_result read_fully(tw_byte_source *source, uint64_t offset, uint8_t *out, size_t size,
                            tw_error *err) {
    for (size_t done = 0; done < size;) {
        size_t got =
            source->source.read(source->source.user, offset + done, out + done, size - done);
        if (source->file && ferror(source->file))
            return tw_fail(err, TW_ERR_IO, "cannot read %s: %s", source->name, strerror(errno));
        if (got == 0 && source->stream) return TW_ERR_CLOSED;
        if (got == 0 || got > size - done)
            return tw_fail(err, TW_ERR_IO, "cannot read all of %s", source->name);

        done += got;
        source->position = offset + done;
    }
    return TW_OK;
}

tw_result tw_source_read(tw_byte_source *source, uint64_t offset, void *out, size_t size,
                         tw_error *err) {
    if (!source->stream) {
        if (offset > source->source.size || size > source->source.size - offset)
            return TW_ERR_CLOSED;
        return read_fully(source, offset, out, size, err);
    }

    if (source->follow) return read_fully(source, offset, out, size, err);
    if (offset < source->position)
        return tw_fail(err, TW_ERR_IO, "cannot go back in %s, a stream", source->name);
    while (source->position < offset) {
        uint8_t skipped[4096];
        size_t count = (size_t)TW_MIN(sizeof skipped, offset - source->position);
        tw_result result = read_fully(source, source->position, skipped, count, err);
        if (result != TW_OK) return result;
    }
    return read_fully(source, offset, out, size, err);
}
