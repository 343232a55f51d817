/* --journal and --rerun. The settings are the journal's metadata, and the actions its notes. */
#include "ops.h"

#include "settings/live.h"

#include <string.h>

#define LOADED "(loaded)" /* no setting has such a name */

/* Those of ours that the simulation can see. */
static const char *const OWN_SETTINGS[] = {"tick-rate", "view-radius", "max-view"};

static bool is_journaled(const tw_ops *ops, const tw_setting *setting) {
    for (size_t i = 0; i < TW_COUNT(OWN_SETTINGS); i++)
        if (strcmp(setting->name, OWN_SETTINGS[i]) == 0) return true;
    return !setting->secret && tw_ops_is_games_setting(ops, setting);
}

/* ---- Writing ---- */

tw_result tw_ops_start_journal(tw_ops *ops, bool overwrite, tw_error *err) {
    uint32_t capacity = tw_settings_count(ops->settings) + 1, count = 0;
    tw_metadata *metadata = tw_alloc(ops->allocator, capacity, sizeof *metadata);
    char(*texts)[TW_SETTING_TEXT_SIZE] = tw_alloc(ops->allocator, capacity, sizeof *texts);

    tw_result result = metadata && texts ? TW_OK : tw_no_memory(err);
    for (uint32_t i = 0; result == TW_OK && i + 1 < capacity; i++) {
        const tw_setting *setting = tw_settings_at(ops->settings, i);
        const char *text = is_journaled(ops, setting) ? tw_setting_print(setting, texts[i]) : NULL;
        if (text) metadata[count++] = (tw_metadata){setting->name, text};
    }
    if (result == TW_OK) {
        if (ops->match.loaded) metadata[count++] = (tw_metadata){LOADED, ""};
        const tw_journal_desc desc = {.path = ops->options.journal,
                                      .overwrite = overwrite,
                                      .metadata = metadata,
                                      .metadata_count = count};
        result = tw_server_start_journal(ops->match.server, &desc, err);
    }
    tw_free(ops->allocator, texts, capacity, sizeof *texts);
    tw_free(ops->allocator, metadata, capacity, sizeof *metadata);
    return result;
}

/* A note is the kind, then the name and, if there is any, the text, each ended by a zero. */
void tw_ops_journal_action(tw_ops *ops, tw_action action) {
    if (!ops->options.journal || action.kind > TW_ACTION_SET) return;
    if (action.kind == TW_ACTION_SET) {
        const tw_setting *setting = tw_settings_find(ops->settings, action.name, NULL);
        if (!setting || !is_journaled(ops, setting)) return;
    }

    const char *name = action.name ? action.name : "";
    tw_buffer note = {.allocator = ops->allocator};
    tw_put_uint(&note, action.kind, 1);
    tw_put_bytes(&note, name, strlen(name) + 1);
    if (action.text) tw_put_bytes(&note, action.text, strlen(action.text) + 1);
    if (note.failed)
        tw_log(&ops->match.logger, TW_LOG_ERROR, "the journal lacks a command: out of memory");
    else
        tw_server_journal_note(ops->match.server, note.data, note.size);
    tw_buffer_free(&note);
}

/* ---- Rerunning ---- */

tw_result tw_ops_open_rerun(tw_ops *ops, tw_error *err) {
    tw_options *options = &ops->options;
    tw_result result = tw_journal_open(options->rerun, ops->allocator, &ops->rerun, err);
    if (result != TW_OK) return result;

    const tw_journal_info *info = tw_journal_get_info(ops->rerun);
    for (uint32_t i = 0; i < info->metadata_count; i++) {
        const tw_metadata *kept = &info->metadata[i];
        const tw_setting *setting = tw_settings_find(ops->settings, kept->key, NULL);
        tw_error why = {"this build has no such setting"};
        if (strcmp(kept->key, LOADED) == 0)
            ops->match.loaded = true;
        else if (!setting || !is_journaled(ops, setting) ||
                 tw_settings_restore(ops->settings, kept->key, kept->value, &why) != TW_OK)
            tw_log(&ops->match.logger, TW_LOG_WARNING, "the journal's %s is left out: %s",
                   kept->key, why.message);
    }

    /* Nobody is admitted, and the real server's key and bans are left alone. */
    options->server.admission = (tw_admission){0};
    options->server.interest.radius = (float)options->view_radius;
    options->unpaced = ops->match.rerun = true;
    ops->match.tick_rate = options->server.tick_rate;
    return TW_OK;
}

static tw_result redo(tw_ops *ops, tw_journal_note note, tw_error *err) {
    const char *bytes = note.bytes, *end = bytes + note.size;
    if (note.size < 2 || end[-1] || (uint8_t)bytes[0] > TW_ACTION_SET)
        return tw_fail(err, TW_ERR_FORMAT, "the journal has a note that is not a command");

    const char *text = bytes + 1 + strlen(bytes + 1) + 1;
    tw_action action = {(tw_action_kind)bytes[0], bytes + 1, text < end ? text : NULL};
    const tw_setting *setting =
        action.kind == TW_ACTION_SET ? tw_settings_find(ops->settings, action.name, NULL) : NULL;
    if (setting ? !is_journaled(ops, setting) : !action.text) return TW_OK;

    /* One that fails has failed before, or else the rerun will depart. */
    tw_error why = {"failed"};
    if (tw_ops_apply(ops, action, &why) != TW_OK)
        tw_log(&ops->match.logger, TW_LOG_WARNING, "%s: %s", action.name, why.message);
    return TW_OK;
}

tw_result tw_ops_rerun_next(tw_ops *ops, tw_error *err) {
    tw_journal_note note;
    tw_result result;
    do {
        result = tw_server_rerun_next(ops->match.server, &note, err);
        if (note.bytes) result = redo(ops, note, err);
    } while (result == TW_OK && note.bytes);
    return result;
}

void tw_ops_last_tick(const tw_ops *ops) {
    tw_log(&ops->match.logger, TW_LOG_DEBUG, "the next tick is the last");
}
