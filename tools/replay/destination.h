/* Where a new recording goes. A function that returns false has said why. */
#ifndef TOOLS_DESTINATION_H
#define TOOLS_DESTINATION_H

#include "tool.h"

/* -o and --force, for the commands that make a recording. */
tw_setting output_setting(const char **path);
tw_setting force_setting(bool *force);
/* Says that -o is required, and returns TW_EXIT_USAGE. */
int missing_output(void);
/* Checks that -o is given and is none of the inputs. Returns an exit status. */
int check_output_flag(const tw_settings *settings, const char *output);
/* False if a recording may not be made at `path`. */
bool check_destination(const char *path, bool force);

/* Flushes each write. */
tw_sink stream_sink(FILE *stream);

/* A recording that reaches its path only once it is whole, so a failure leaves nothing there. */
typedef struct spooled_recording {
    const char *path;
    bool force;
    FILE *spool;
    tw_recorder *recorder;
} spooled_recording;

/* `desc` needs no destination. Call spool_end even when this fails. */
bool spool_begin(spooled_recording *spooled, tw_recorder_desc desc);
/* Publishes it if `keep` is set, and returns whether it did. */
bool spool_end(spooled_recording *spooled, bool keep);

#endif
