#include "actions.h"

#include "ops.h"
#include "settings/live.h"

#include <inttypes.h>
#include <string.h>

static tw_result run_game_command(tw_ops *ops, tw_action action, tw_error *err) {
    for (const tw_command *command = ops->desc->commands; command && command->name; command++)
        if (strcmp(command->name, action.name) == 0)
            return command->run(&ops->match, action.text, err);
    return tw_fail(err, TW_ERR_NOT_FOUND, "the game has no command '%s'", action.name);
}

bool tw_ops_is_games_setting(const tw_ops *ops, const tw_setting *setting) {
    for (const tw_setting *own = ops->desc->settings; own && own->name; own++)
        if (strcmp(own->name, setting->name) == 0) return true;
    return false;
}

/* Hands a setting's new value to whatever took a copy of the old one. */
static tw_result apply_setting(void *user, const tw_setting *setting, tw_error *err) {
    tw_ops *ops = user;
    if (tw_ops_is_games_setting(ops, setting)) {
        if (!ops->desc->setting_changed) return TW_OK;
        tw_error why = {""};
        tw_result result = ops->desc->setting_changed(&ops->match, setting->name, &why);
        if (result == TW_OK) return TW_OK;
        if (*why.message) return tw_fail(err, result, "%s", why.message);
        return tw_fail(err, result, "the game refuses that value of %s", setting->name);
    }

    tw_server *server = ops->match.server;
    const tw_options *options = &ops->options;
    const tw_server_desc *desc = &options->server;
    const tw_admission *admission = &desc->admission;
    if (setting->text == &admission->password || setting->text == &admission->spectator_password)
        return tw_server_set_password(server, admission->password, admission->spectator_password,
                                      err);
    if (setting->u32 == &desc->budget) return tw_server_set_budget(server, 0, desc->budget, err);
    if (setting->u32 == &desc->interest.max_view) {
        tw_server_set_max_view(server, desc->interest.max_view);
        return TW_OK;
    }
    if (setting->text == &options->rcon_password && ops->rcon)
        return tw_rcon_set_password(ops->rcon, options->rcon_password, err);

    tw_result result = tw_options_check(options, err);
    if (result != TW_OK) return result;
    if (desc->max_clients > ops->client_capacity) {
        return tw_fail(err, TW_ERR_LIMIT, "max-clients can go above %u only with a restart",
                       ops->client_capacity);
    }
    if (setting->u32 && setting->u32 != &options->keep_recordings)
        tw_server_set_limits(server, desc->max_clients, &desc->limits);
    ops->log_style.least = tw_log_level_named(options->log_level);
    return TW_OK;
}

static tw_result set(tw_ops *ops, tw_action action, tw_error *err) {
    tw_result result =
        tw_settings_set(ops->settings, action.name, action.text, apply_setting, ops, err);
    if (result != TW_OK) return result;

    const tw_setting *setting = tw_settings_find(ops->settings, action.name, NULL);
    const char *value = !action.text      ? "its default"
                        : setting->secret ? "a new secret"
                                          : action.text;
    const tw_log_field more[] = {{"setting", .text = setting->name}, {0}};
    tw_log_event(&ops->match.logger, TW_LOG_INFO, &(tw_log_fields){"setting", .more = more},
                 "set %s to %s", setting->name, value);
    return TW_OK;
}

static tw_result set_paused(tw_ops *ops, bool paused, tw_error *err) {
    if (ops->paused == paused)
        return tw_fail(err, TW_ERR_ARGUMENT, "the match is %s paused", paused ? "already" : "not");
    ops->paused = paused;
    tw_log_event(&ops->match.logger, TW_LOG_INFO,
                 &(tw_log_fields){.event = paused ? "pause" : "resume"}, "%s at tick %" PRIu64,
                 paused ? "paused" : "resumed", tw_world_tick(ops->match.world));
    return TW_OK;
}

static tw_result dispatch(tw_ops *ops, tw_action action, tw_error *err) {
    switch (action.kind) {
    case TW_ACTION_COMMAND: return run_game_command(ops, action, err);
    case TW_ACTION_SET: return set(ops, action, err);
    case TW_ACTION_PAUSE: return set_paused(ops, true, err);
    case TW_ACTION_RESUME: return set_paused(ops, false, err);
    case TW_ACTION_SAY: break;
    }
    if (!ops->desc->say) return tw_fail(err, TW_ERR_ARGUMENT, "this game shows no messages");
    return ops->desc->say(&ops->match, action.text, err);
}

tw_result tw_ops_apply(tw_ops *ops, tw_action action, tw_error *err) {
    tw_ops_journal_action(ops, action);
    tw_result result = dispatch(ops, action, err);
    ops->match.world = tw_server_world(ops->match.server);
    return result;
}
