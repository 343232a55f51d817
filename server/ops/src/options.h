/* The settings that every dedicated server has. */
#ifndef TW_OPS_OPTIONS_H
#define TW_OPS_OPTIONS_H

#include <tickwire/ops.h>

typedef struct tw_options {
    tw_server_desc server; /* the game's, with the settings applied */
    const char *bind, *advertise;
    double view_radius;
    uint32_t port, max_datagram_bytes;
    uint32_t threads;
    uint64_t ticks;
    bool unpaced, strict;
    double drain_seconds, empty_seconds, reservation_seconds;

    const char *http, *http_token, *rcon, *rcon_password;
    const char *web, *web_root, *web_origins, *web_proxy;
    const char *log_level, *log_format;
    const char *world; /* which `load` and `save` then name too */
    const char *load, *save, *record, *record_dir, *report;
    const char *journal, *rerun;
    uint64_t until;
    uint32_t keep_recordings;
    double save_seconds;
    bool force;
} tw_options;

/* As tw_settings_read. */
int tw_options_read(const tw_ops_desc *desc, int argc, char **argv, tw_options *options,
                    tw_settings **out);
/* The time between saves; 0 is never. */
double tw_options_save_seconds(const tw_options *options);
/* Refuses settings that do not go together. */
tw_result tw_options_check(const tw_options *options, tw_error *err);

#endif
