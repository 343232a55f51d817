/* The settings that every dedicated server has. */
#ifndef TW_OPS_OPTIONS_H
#define TW_OPS_OPTIONS_H

#include <tickwire/ops.h>

typedef struct tw_options {
    tw_server_desc server; /* the game's, with the settings applied */
    const char *bind;
    uint32_t port, max_datagram_bytes;
    uint32_t threads;
    uint64_t ticks;
    bool unpaced, strict;
    double drain_seconds;

    const char *http, *http_token;
    const char *log_level, *log_format;
    const char *load, *save, *record, *report;
    double save_seconds;
    bool force;
} tw_options;

/* As tw_settings_read. */
int tw_options_read(const tw_ops_desc *desc, int argc, char **argv, tw_options *options,
                    tw_settings **out);

#endif
