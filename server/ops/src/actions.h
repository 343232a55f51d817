/* All that an operator does to the simulation is an action, and goes through tw_ops_apply, between
 * two ticks. A kick, a ban or a mute is none: the simulation sees only a player leave or fall
 * silent. */
#ifndef TW_OPS_ACTIONS_H
#define TW_OPS_ACTIONS_H

#include <tickwire/settings.h>

typedef struct tw_ops tw_ops;

/* Journals store the first three. */
typedef enum tw_action_kind {
    TW_ACTION_COMMAND, /* the game's command `name`, with `text` */
    TW_ACTION_SAY,     /* `text` */
    TW_ACTION_SET,     /* the setting `name` to `text`, or for NULL to its default */
    TW_ACTION_PAUSE,
    TW_ACTION_RESUME
} tw_action_kind;

typedef struct tw_action {
    tw_action_kind kind;
    const char *name, *text;
} tw_action;

bool tw_ops_is_games_setting(const tw_ops *ops, const tw_setting *setting);

/* An action that fails may still have changed the world. */
tw_result tw_ops_apply(tw_ops *ops, tw_action action, tw_error *err);

#endif
