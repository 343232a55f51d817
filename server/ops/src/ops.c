/* Start-up and shutdown. Whatever can be refused is checked before the first tick, so that a wrong
 * path costs no match; at the end every step is tried, whichever failed before it. */
#include "ops.h"

#include "base/memory.h"
#include "settings/live.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tickwire/storage.h>
#include <tickwire/websocket.h>

#define CLOSING_PUMP_NS (2 * TW_MILLISECOND)

/* Room for the console to raise max-clients. */
enum { MIN_CLIENT_CAPACITY = 128 };

static tw_result check_counters(const tw_counter *counter, tw_error *err) {
    for (; counter && counter->name; counter++) {
        size_t plain = strspn(counter->name, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (plain && !counter->name[plain] && counter->value) continue;
        return tw_fail(err, TW_ERR_ARGUMENT, "the counter '%s' needs a plain name and a value",
                       counter->name);
    }
    return TW_OK;
}

static tw_result make_world(tw_ops *ops, tw_error *err) {
    tw_match *match = &ops->match;
    const tw_world_desc desc = {
        .schema = ops->desc->schema,
        .strict = ops->options.strict,
        .allocator = *ops->allocator,
        .logger = match->logger,
    };
    tw_result result = tw_world_create(&desc, &match->world, err);
    if (result == TW_OK) result = tw_schedule_create(ops->allocator, &match->schedule, err);
    if (result == TW_OK && ops->rerun && match->loaded)
        result = tw_journal_load_world(ops->rerun, match->world, err);
    if (result != TW_OK || !ops->options.load) return result;

    /* One command line serves a lasting world's first start and all later ones. */
    if (tw_ops_resumes(ops) && !tw_file_exists(ops->options.load)) {
        tw_log(&match->logger, TW_LOG_WARNING, "%s is not there yet, so the world is a new one",
               ops->options.load);
        return TW_OK;
    }

    result = tw_world_load(match->world, ops->options.load, err);
    match->loaded = result == TW_OK;
    if (match->loaded) {
        tw_log(&match->logger, TW_LOG_INFO, "loaded tick %" PRIu64 " from %s",
               tw_world_tick(match->world), ops->options.load);
    }
    return result;
}

static tw_result make_server(tw_ops *ops, tw_error *err) {
    if (ops->options.threads > 1) {
        tw_result result = tw_jobs_start(ops->options.threads, ops->allocator, &ops->jobs, err);
        if (result != TW_OK) return result;
    }

    tw_server_desc desc = ops->options.server;
    desc.world = ops->match.world;
    desc.schedule = ops->match.schedule;
    desc.level = ops->match.level;
    desc.level_size = ops->match.level_size;
    if (!desc.admission.save_file && !ops->rerun)
        desc.admission.save_file = ops->options.save ? ops->options.save : ops->options.load;
    desc.jobs = ops->jobs;
    desc.clock = tw_now_ns;
    desc.logger = ops->match.logger;
    return tw_server_create(&desc, &ops->match.server, err);
}

static tw_result open_port(tw_ops *ops, tw_error *err) {
    char address[TW_ADDRESS_TEXT_SIZE];
    tw_address_join(ops->options.bind, ops->options.port, address);
    ops->client_capacity = TW_MAX(ops->options.server.max_clients, MIN_CLIENT_CAPACITY);
    const tw_enet_desc desc = {
        .address = address,
        .max_datagram_bytes = ops->options.max_datagram_bytes,
        .max_clients = ops->client_capacity + ops->options.server.max_spectators,
        .allocator = *ops->allocator,
        .logger = ops->match.logger,
    };
    tw_result result = tw_enet_listen(&desc, &ops->transport, err);
    return result == TW_OK ? tw_server_listen(ops->match.server, ops->transport, err) : result;
}

/* Anybody can download what is in --web-root. */
static tw_result check_web_root(const tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    const char *const secrets[] = {
        options->server.admission.key_file,
        *tw_settings_find(ops->settings, "config", NULL)->text,
        options->load,
        options->save,
        options->journal,
    };
    char root[TW_PATH_SIZE];
    tw_result result = tw_folder_resolve(options->web_root, root, err);
    for (size_t i = 0; result == TW_OK && i < TW_COUNT(secrets); i++) {
        if (!secrets[i] || !tw_file_is_beneath(root, secrets[i])) continue;
        result = tw_fail(err, TW_ERR_ARGUMENT, "%s is in --web-root, where anybody could read it",
                         secrets[i]);
    }
    return result;
}

static tw_result open_web_port(tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    const tw_websocket_desc desc = {
        .address = options->web,
        .root = options->web_root,
        .origins = options->web_origins,
        .proxy = options->web_proxy,
        .max_clients = ops->client_capacity + options->server.max_spectators,
        .allocator = *ops->allocator,
        .logger = ops->match.logger,
    };
    tw_result result = tw_websocket_listen(&desc, &ops->web, err);
    if (result == TW_OK) result = tw_server_listen(ops->match.server, ops->web, err);
    if (result != TW_OK) return result;
    tw_log(&ops->match.logger, TW_LOG_INFO, "taking browsers at http://%s/", ops->web->name);
    return TW_OK;
}

static void run_remote_command(void *ops, const char *command, size_t size, const char *address,
                               tw_buffer *reply) {
    tw_ops_run_command(ops, command, size, address, reply);
}

/* The recording comes last, so that a start that fails leaves no file behind. */
static tw_result start_services(tw_ops *ops, tw_error *err) {
    const tw_options *options = &ops->options;
    const char *agones_port = tw_environment(TW_AGONES_PORT_VARIABLE);
    atomic_store(&ops->liveness.last_tick_ns, tw_now_ns());
    atomic_store(&ops->liveness.max_players, options->server.max_clients);

    tw_result result = TW_OK;
    if (options->http) {
        result = tw_http_start(options->http, options->http_token, &ops->liveness, ops->allocator,
                               ops->match.logger, &ops->http, err);
    }
    if (result == TW_OK && options->rcon) {
        const tw_rcon_desc rcon = {options->rcon, options->rcon_password, run_remote_command,
                                   ops,           ops->allocator,         ops->match.logger};
        result = tw_rcon_start(&rcon, &ops->rcon, err);
    }
    if (result == TW_OK && agones_port && *agones_port) {
        const tw_agones_desc agones = {
            .port = agones_port,
            .public_key = tw_server_key(ops->match.server),
            .reservation_ns = (uint64_t)(options->reservation_seconds * (double)TW_SECOND),
            .liveness = &ops->liveness,
            .allocator = ops->allocator,
            .logger = ops->match.logger,
        };
        result = tw_agones_start(&agones, &ops->agones, err);
    }
    if (result == TW_OK) result = tw_ops_begin_journal(ops, err);
    if (result == TW_OK) result = tw_ops_begin_recording(ops, err);
    return result;
}

static tw_result start_rerun(tw_ops *ops, tw_error *err) {
    tw_result result = tw_server_rerun(ops->match.server, ops->rerun, err);
    if (result == TW_OK) result = tw_ops_begin_journal(ops, err);
    return result == TW_OK ? tw_ops_begin_recording(ops, err) : result;
}

static tw_result start(tw_ops *ops, tw_error *err) {
    tw_result result = tw_options_check(&ops->options, err);
    if (result == TW_OK && ops->options.web_root) result = check_web_root(ops, err);
    if (result == TW_OK && ops->options.rerun) result = tw_ops_open_rerun(ops, err);
    if (result == TW_OK) result = tw_ops_prepare_outputs(ops, err);
    if (result == TW_OK) result = check_counters(ops->desc->counters, err);
    if (result == TW_OK) result = make_world(ops, err);
    if (result == TW_OK) result = tw_ops_back_up_migrated_save(ops, err);
    if (result == TW_OK) result = ops->desc->start(&ops->match, err);
    if (result == TW_OK) result = make_server(ops, err);
    if (result == TW_OK && ops->rerun) return start_rerun(ops, err);
    if (result == TW_OK) result = open_port(ops, err);
    if (result == TW_OK && ops->options.web) result = open_web_port(ops, err);
    if (result == TW_OK) result = start_services(ops, err);
    if (result != TW_OK) return result;

    if (ops->options.server.admission.key_file) {
        tw_log(&ops->match.logger, TW_LOG_INFO, "the server's public key is %s",
               tw_server_key(ops->match.server));
    }
    printf("listening on %s\n", ops->transport->name);
    fflush(stdout);
    return TW_OK;
}

/* Logs a failure. */
static bool succeeded(const tw_ops *ops, tw_result result, const tw_error *err) {
    if (result != TW_OK) tw_log(&ops->match.logger, TW_LOG_ERROR, "%s", err->message);
    return result == TW_OK;
}

/* The files are written while the clients are told, so that neither waits for the other. */
static bool end_match(tw_ops *ops) {
    tw_server *server = ops->match.server;
    tw_error err;
    const char *save = ops->options.save;
    tw_saver_set_timeout(&ops->saver);
    bool whole =
        !save ||
        succeeded(ops, tw_saver_begin(&ops->saver, ops->match.world, save, true, true, &err), &err);
    whole &= succeeded(ops, tw_ops_stop_recording(ops, &err), &err);

    tw_server_close(server, NULL);
    for (tw_server_pump(server, tw_now_ns()); !tw_server_closed(server);
         tw_server_pump(server, tw_now_ns())) {
        tw_sleep_until(tw_now_ns() + CLOSING_PUMP_NS);
    }

    whole &= tw_ops_finish_recordings(ops);
    whole &= succeeded(ops, tw_server_stop_journal(server, &err), &err);
    whole &= tw_saver_finish(&ops->saver) == TW_OK || !save;
    if (ops->options.report) whole &= succeeded(ops, tw_ops_write_report(ops, &err), &err);
    return whole;
}

static void take_down(tw_ops *ops) {
    tw_rcon_stop(ops->rcon);
    tw_http_stop(ops->http);
    tw_agones_stop(ops->agones);
    tw_server_destroy(ops->match.server);
    ops->match.server = NULL;
    tw_journal_close(ops->rerun);
    tw_transport_destroy(ops->transport);
    tw_transport_destroy(ops->web);
    tw_jobs_stop(&ops->jobs);
    tw_file_claim_release(ops->save_claim);
    tw_record_dir_close(&ops->recordings.dir, &ops->match.logger);

    if (ops->desc->stop) ops->desc->stop(&ops->match);
    tw_schedule_destroy(ops->match.schedule);
    tw_world_destroy(ops->match.world);
}

static int serve(tw_ops *ops) {
    ops->log_style = (tw_log_style){
        .least = tw_log_level_named(ops->options.log_level),
        .json = strcmp(ops->options.log_format, "json") == 0,
    };
    ops->match = (tw_match){
        .game = ops->options.server.game,
        .logger = tw_stderr_logger(&ops->log_style),
        .tick_rate = ops->options.server.tick_rate,
    };
    ops->saver.allocator = ops->allocator;
    ops->saver.logger = ops->match.logger;
    ops->saver.own_path = ops->options.save;
    ops->saver.saved_ns = tw_now_ns();
    tw_catch_stop_signals();

    tw_error err = {"the game gave no reason"};
    tw_result result =
        tw_queue_output(TW_QUEUE_STDOUT | (ops->log_style.json ? TW_QUEUE_JSON_LOG : 0u), &err);
    if (result == TW_OK) result = start(ops, &err);
    int status = result == TW_ERR_ARGUMENT ? TW_EXIT_USAGE : TW_EXIT_FAILED;
    if (result == TW_OK) {
        bool ran = succeeded(ops, (ops->rerun ? tw_ops_rerun : tw_ops_run)(ops, &err), &err);
        if (end_match(ops) && ran) status = TW_EXIT_DONE;
    } else if (ops->log_style.json) {
        succeeded(ops, result, &err);
    } else {
        fprintf(stderr, "%s: %s\n", ops->desc->program, err.message);
    }

    take_down(ops);
    return status;
}

int tw_ops_main(const tw_ops_desc *desc, int argc, char **argv) {
    if (!desc->program || !desc->schema || !desc->start) {
        fprintf(stderr, "tw_ops_main needs a program name, a schema and a start function\n");
        return TW_EXIT_FAILED;
    }

    tw_ops ops = {.desc = desc, .allocator = &desc->server.allocator};
    int status = tw_options_read(desc, argc, argv, &ops.options, &ops.settings);
    if (ops.settings) status = serve(&ops);
    tw_settings_destroy(ops.settings);
    return status;
}
