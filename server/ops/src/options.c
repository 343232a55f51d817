#include "options.h"

#include "log.h"

enum { DEFAULT_TICK_RATE = 60, DEFAULT_MAX_CLIENTS = 64, DAY_SECONDS = 86400 };
enum { WORLD_SAVE_SECONDS = 60, RESERVATION_SECONDS = 60 };

static tw_options defaults(const tw_ops_desc *desc) {
    tw_options options = {
        .server = desc->server,
        .view_radius = desc->server.interest.radius,
        .reservation_seconds = RESERVATION_SECONDS,
        .bind = "0.0.0.0",
        .port = TW_DEFAULT_PORT,
        .max_datagram_bytes = 1200,
        .threads = 1,
        .log_level = "info",
        .log_format = "text",
    };
    if (!options.server.tick_rate) options.server.tick_rate = DEFAULT_TICK_RATE;
    if (!options.server.max_clients) options.server.max_clients = DEFAULT_MAX_CLIENTS;
    return options;
}

int tw_options_read(const tw_ops_desc *desc, int argc, char **argv, tw_options *options,
                    tw_settings **out) {
    *options = defaults(desc);
    tw_server_desc *server = &options->server;
    tw_admission *admission = &server->admission;
    tw_limits *limits = &server->limits;

    const tw_setting settings[] = {
        {"bind", "ADDRESS", "where to listen; :: is every IPv6 and IPv4 address",
         .text = &options->bind, .guard = true},
        {"port", "N", "the UDP port; 0 takes a free one", .u32 = &options->port, .max = 65535},
        {"advertise", "NAME", "answer A2S server queries on that port, under this name",
         .text = &options->advertise, .live = true},
        {"web", "ADDRESS:PORT", "take players in browsers, over WebSocket", .text = &options->web},
        {"web-root", "FOLDER", "serve the game's page there too, and all else in this folder",
         .text = &options->web_root},
        {"web-origins", "LIST", "other sites whose pages may connect, such as https://example.com",
         .text = &options->web_origins},
        {"web-proxy", "ADDRESS", "the reverse proxy whose X-Forwarded-For names the players",
         .text = &options->web_proxy},
        {"tick-rate", "HZ", "ticks a second", .u32 = &server->tick_rate, .min = 1, .max = 1000},
        {"ticks", "N", "stop after N ticks", .u64 = &options->ticks},
        {"unpaced", NULL, "run ticks back to back, not in real time", .on = &options->unpaced},
        {"threads", "N", "threads for systems, encoding and encryption", .u32 = &options->threads,
         .min = 1, .max = 256},

        {"max-clients", "N", "players at once, and spectators unless they have places of their own",
         .u32 = &server->max_clients, .min = 1, .max = 4000, .live = true},
        {"view-radius", "UNITS", "area of interest: how far a client sees; 0 is the whole map",
         .number = &options->view_radius, .max = 1e9},
        {"max-view", "N", "the most entities in a player's view, the nearest first; 0 is no limit",
         .u32 = &server->interest.max_view, .live = true},
        {"bandwidth", "BYTES", "all that a client is sent in a second, with headers; 0 is no limit",
         .u32 = &server->budget, .live = true, .alias = "budget"},
        {"send-rate", "HZ", "packets a second, each way; 0 is one each tick",
         .u32 = &server->send_rate, .max = 1000},
        {"datagram-size", "BYTES", "the largest UDP payload", .u32 = &options->max_datagram_bytes,
         .min = 576, .max = 4096},

        {"password", "TEXT", "what players must know; other users can read a command line",
         .text = &admission->password, .secret = true, .live = true},
        {"max-spectators", "N", "places for spectators, who then take no player's",
         .u32 = &server->max_spectators, .max = 60000},
        {"spectators", NULL, "let whoever could play watch, and see everything",
         .on = &admission->allow_spectators},
        {"spectator-password", "TEXT", "let whoever knows this watch",
         .text = &admission->spectator_password, .secret = true, .live = true},
        {"key-file", "FILE", "the server's key, for clients to pin; made if it is missing",
         .text = &admission->key_file, .guard = true},
        {"token-issuer", "KEY", "admit by tokens that this public key signed",
         .text = &admission->token_issuer, .guard = true},

        {"max-pending", "N", "connections not yet admitted; 0 is --max-clients + 128",
         .u32 = &limits->max_pending, .live = true},
        {"max-per-address", "N", "connections from one address, loopback aside; 0 is 16",
         .u32 = &limits->max_per_address, .live = true},
        {"max-handshakes", "N", "handshakes a tick; 0 is 10", .u32 = &limits->handshakes_per_tick,
         .live = true},
        {"max-message-rate", "N", "messages a second from a client; 0 is 1000",
         .u32 = &limits->messages_per_second, .live = true},
        {"max-byte-rate", "BYTES", "bytes a second from a client; 0 is 256 KiB",
         .u32 = &limits->bytes_per_second, .live = true},
        {"max-message", "BYTES", "the largest message from a client; 0 is 64 KiB",
         .u32 = &limits->max_message_bytes, .live = true},
        {"max-queued", "BYTES", "what may wait to be sent to a client; 0 is 1 MiB",
         .u32 = &limits->max_queued_bytes, .live = true},
        {"timeout", "MS", "drop a client that is silent this long; 0 is 10000",
         .u32 = &limits->idle_timeout_ms, .live = true},

        {"world", "FILE",
         "a persistent world: load it if it exists, and save it each minute, at a change of world "
         "and at exit",
         .text = &options->world},
        {"load", "FILE", "start from a saved world", .text = &options->load},
        {"save", "FILE", "save the world at exit", .text = &options->save},
        {"save-seconds", "N", "also save this often; 0 is never, or 60 with --world",
         .number = &options->save_seconds, .max = DAY_SECONDS, .live = true},
        {"record", "FILE", "record the match", .text = &options->record},
        {"record-dir", "FOLDER", "make a new recording there for each world",
         .text = &options->record_dir},
        {"keep-recordings", "N", "delete all but the newest N of those; 0 keeps all",
         .u32 = &options->keep_recordings, .live = true},
        {"journal", "FILE", "write down all that the simulation is given",
         .text = &options->journal},
        {"rerun", "FILE", "run a journal again, with no network, at full speed",
         .text = &options->rerun},
        {"until", "TICK", "stop a rerun after this tick", .u64 = &options->until},
        {"force", NULL, "overwrite a recording, a journal or a save that exists",
         .on = &options->force},
        {"report", "FILE", "write statistics as JSON at exit", .text = &options->report},
        {"drain-seconds", "N", "on SIGTERM, let the players go on for up to this long",
         .number = &options->drain_seconds, .max = DAY_SECONDS, .live = true},
        {"exit-when-empty", "SECONDS",
         "end the match once nobody has played for this long; 0 is never",
         .number = &options->empty_seconds, .max = 1e9, .live = true},
        {"reservation-seconds", "N", "how long to hold a place that an Agones allocation reserved",
         .number = &options->reservation_seconds, .max = DAY_SECONDS},

        {"rcon", "ADDRESS:PORT", "the console over Source RCON; a bare port is on loopback",
         .text = &options->rcon},
        {"rcon-password", "TEXT", "what RCON asks for", .text = &options->rcon_password,
         .secret = true, .live = true},
        {"http", "ADDRESS:PORT", "serve /healthz, /metrics and the inspector",
         .text = &options->http},
        {"http-token", "TEXT", "what the inspector asks for; needed off loopback",
         .text = &options->http_token, .secret = true},
        {"log-level", "LEVEL", "debug, info, warning or error", .text = &options->log_level,
         .choices = TW_LOG_LEVELS, .live = true},
        {"log-format", NULL, "how log lines are written", .text = &options->log_format,
         .choices = "text|json"},
        {"strict", NULL, "log each misuse of the world; systems then run one at a time",
         .on = &options->strict},
        {0},
    };

    const tw_settings_desc settings_desc = {
        .program = desc->program,
        .summary = desc->summary,
        .example = desc->example,
        .settings = desc->settings,
        .more_settings = settings,
        .environment = desc->environment ? desc->environment : "TICKWIRE",
        .config_file = true,
        .allocator = server->allocator,
    };
    int status = tw_settings_read(&settings_desc, argc, argv, out);
    server->interest.radius = (float)options->view_radius;
    if (*out && options->world && !options->load && !options->save)
        options->load = options->save = options->world;
    return status;
}

double tw_options_save_seconds(const tw_options *options) {
    return options->save_seconds > 0 || !options->world ? options->save_seconds
                                                        : WORLD_SAVE_SECONDS;
}

tw_result tw_options_check(const tw_options *options, tw_error *err) {
    const char *problem = NULL;
    if (options->save_seconds > 0 && !options->save)
        problem = "--save-seconds needs --save or --world";
    if (options->world && (options->load != options->world || options->save != options->world))
        problem = "--world takes the place of --load and --save";
    if (options->record && options->record_dir) problem = "give --record or --record-dir, not both";
    if (options->keep_recordings && !options->record_dir)
        problem = "--keep-recordings needs --record-dir";
    if (options->until && !options->rerun) problem = "--until needs --rerun";
    if (!options->web && (options->web_root || options->web_origins || options->web_proxy))
        problem = "--web-root, --web-origins and --web-proxy need --web";
    if (options->rerun && (options->load || options->record_dir))
        problem = "--rerun does not go with --world, --load or --record-dir";
    if (options->rcon && !options->rcon_password) problem = "--rcon needs --rcon-password";
    return problem ? tw_fail(err, TW_ERR_ARGUMENT, "%s", problem) : TW_OK;
}
