#include "stored.h"

#include "proto/field.h"

static tw_schema *parse(const char *text) {
    tw_schema *schema;
    tw_error err;
    if (tw_schema_parse(text, strlen(text), "test", NULL, &schema, &err) != TW_OK) {
        fail_msg("%s\nin\n%s", err.message, text);
    }
    return schema;
}

void stored_begin(stored *self, const char *from, const char *to) {
    *self = (stored){.from = parse(from), .to = parse(to)};
    assert_ok(tw_world_create(&(tw_world_desc){.schema = self->from}, &self->written, NULL));
    tw_entity_create(self->written);
}

static tw_type_id find(const tw_schema *schema, const char *path, const tw_field **out) {
    char name[TW_NAME_MAX_BYTES + 1];
    size_t length = strcspn(path, ".");
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    tw_type_id id = tw_schema_find(schema, name);
    *out = path[length] ? tw_type_field(tw_schema_type(schema, id), path + length + 1) : NULL;
    if (!id || (path[length] && !*out)) fail_msg("there is no %s", path);
    return id;
}

void stored_set(stored *self, const char *path, const char *text) {
    const tw_field *field;
    tw_type_id id = find(self->from, path, &field);
    tw_entity entity = tw_entity_at(self->written, 0);
    if (!tw_has(self->written, entity, id)) assert_ok(tw_set(self->written, entity, id, NULL));
    if (!field) return;

    tw_field wide = *field;
    wide.step = 0;
    if (wide.kind == TW_KIND_ENUM && text[0] <= '9') wide.kind = TW_KIND_UINT;
    if (wide.kind == TW_KIND_INT || wide.kind == TW_KIND_UINT) tw_field_widen(&wide);
    assert_ok(tw_field_parse(&wide, text, tw_get(self->written, entity, id), NULL));
}

static void close_readers(stored *self) {
    tw_playback_destroy(self->playback);
    tw_replay_close(self->replay);
    tw_world_destroy(self->loaded);
    self->playback = NULL;
    self->replay = NULL;
    self->loaded = NULL;
    self->log.text[0] = '\0';
}

static tw_result write_save(void *path, const void *bytes, size_t size, tw_error *err) {
    (void)err;
    write_file(path, bytes, size);
    return TW_OK;
}

static size_t write_recording(void *file, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, file);
}

/* Through sinks, since to sync thousands of files would take long. */
static void store(const stored *self, medium through, const char *path) {
    if (through == SAVE) {
        assert_ok(tw_world_save_bytes(self->written, write_save, (char *)path, NULL));
        return;
    }
    FILE *file = open_utf8_path(path, "wb");
    assert_non_null(file);
    tw_recorder *recorder;
    const tw_recorder_desc desc = {
        .schema = self->from, .sink = {write_recording, file}, .wait_for_disk = true};
    assert_ok(tw_recorder_open(&desc, &recorder, NULL));
    assert_ok(tw_recorder_write(recorder, self->written, true, NULL));
    assert_ok(tw_recorder_close(recorder, NULL));
    assert_int_equal(fclose(file), 0);
}

const char *stored_read(stored *self, medium through) {
    static const char *path;
    if (!path) path = temp_path("stored");
    close_readers(self);
    store(self, through, path);

    tw_logger logger = log_collector(&self->log);
    if (through == SAVE) {
        const tw_world_desc desc = {.schema = self->to, .logger = logger};
        assert_ok(tw_world_create(&desc, &self->loaded, NULL));
        assert_ok(tw_world_load(self->loaded, path, NULL));
        self->read = self->loaded;
        return path;
    }

    const tw_replay_desc desc = {.path = path, .schema = self->to, .logger = logger};
    assert_ok(tw_replay_open(&desc, &self->replay, NULL));
    size_t warned = strlen(self->log.text);
    assert_int_equal(tw_replay_get_info(self->replay)->not_carried > 0, warned > 0);
    if (through == REPLAY) {
        assert_ok(tw_replay_step(self->replay, NULL));
        self->read = tw_replay_mirror(self->replay);
    } else {
        assert_ok(tw_playback_create(self->replay, NULL, &self->playback, NULL));
        assert_int_equal(tw_playback_show(self->playback, 0, NULL), TW_ERR_CLOSED);
        self->read = tw_playback_displayed(self->playback);
    }
    assert_string_equal(self->log.text + warned, ""); /* all was told when it opened */
    return path;
}

const char *stored_get(const stored *self, const char *path) {
    static char text[TW_STRING_MAX_BYTES + 1];
    const tw_field *field;
    tw_type_id id = find(self->to, path, &field);
    tw_entity entity = tw_entity_at(self->read, 0);
    if (!tw_has(self->read, entity, id)) return NULL;
    text[0] = '\0';
    if (field) tw_field_print(field, tw_get(self->read, entity, id), text, sizeof text);
    return text;
}

void stored_end(stored *self) {
    close_readers(self);
    tw_world_destroy(self->written);
    tw_schema_destroy(self->from);
    tw_schema_destroy(self->to);
}
