/* tickwire-token: makes key files, prints their public keys, and signs admission tokens. */
#include <tickwire/settings.h>
#include <tickwire/token.h>

#include <stdio.h>
#include <string.h>

static const char USAGE[] =
    "Usage: tickwire-token COMMAND ...\n"
    "\n"
    "Makes the keys and tokens that admit players to a Tickwire server.\n"
    "\n"
    "Commands:\n"
    "  keygen FILE   make a private key file, and print its public key\n"
    "  public FILE   print a key file's public key\n"
    "  sign FILE     print a token, signed with a key file, that admits one player once\n"
    "\n"
    "Each command has its own --help.\n"
    "\n"
    "Example:\n"
    "  tickwire-token keygen issuer.key\n"
    "  tickwire-token sign issuer.key --player 42 --server-key $(tickwire-token keygen "
    "server.key)\n";

static int finish(tw_result result, const char *line, tw_error *err) {
    if (result == TW_OK && (puts(line) == EOF || fflush(stdout) == EOF)) {
        result = tw_fail(err, TW_ERR_IO, "cannot write to standard output");
    }
    if (result == TW_OK) return TW_EXIT_DONE;
    fprintf(stderr, "tickwire-token: %s\n", err->message);
    return TW_EXIT_FAILED;
}

/* Every command takes one argument, a key file. */
static int read_settings(tw_settings_desc desc, int argc, char **argv, tw_settings **out) {
    static const tw_setting none[] = {{0}};
    if (!desc.settings) desc.settings = none;
    desc.arguments = "FILE";
    desc.min_arguments = desc.max_arguments = 1;
    return tw_settings_read(&desc, argc, argv, out);
}

static tw_result make_key_file(const char *path, tw_key_pair *out, tw_error *err) {
    tw_result result = tw_key_pair_generate(out, err);
    return result == TW_OK ? tw_key_pair_save(out, path, err) : result;
}

static int print_public_key(tw_settings_desc desc, bool make, int argc, char **argv) {
    tw_settings *settings;
    int status = read_settings(desc, argc, argv, &settings);
    if (!settings) return status;

    const char *path = tw_settings_argument(settings, 0);
    tw_key_pair pair;
    tw_error err;
    tw_result result =
        make ? make_key_file(path, &pair, &err) : tw_key_pair_load(path, &pair, &err);
    status = finish(result, pair.public_key, &err);

    tw_key_pair_wipe(&pair);
    tw_settings_destroy(settings);
    return status;
}

static int run_keygen(int argc, char **argv) {
    tw_settings_desc desc = {
        .program = "tickwire-token keygen",
        .summary =
            "Makes a key file that only you can read, and prints its public key. An existing "
            "file is never replaced.",
        .example = "tickwire-token keygen server.key",
    };
    return print_public_key(desc, true, argc, argv);
}

static int run_public(int argc, char **argv) {
    tw_settings_desc desc = {
        .program = "tickwire-token public",
        .summary = "Prints a key file's public key.",
        .example = "tickwire-token public server.key",
    };
    return print_public_key(desc, false, argc, argv);
}

static int print_token(const char *key_path, tw_token_desc desc) {
    if (!desc.server_key || !desc.player) {
        fputs("tickwire-token sign: --server-key and --player are both needed; see --help\n",
              stderr);
        return TW_EXIT_USAGE;
    }

    tw_key_pair issuer;
    char token[TW_TOKEN_TEXT_SIZE];
    tw_error err;
    desc.issuer_secret_key = issuer.secret_key;
    tw_result result = tw_key_pair_load(key_path, &issuer, &err);
    if (result == TW_OK) result = tw_token_sign(&desc, token, &err);
    tw_key_pair_wipe(&issuer);
    return finish(result, token, &err);
}

static int run_sign(int argc, char **argv) {
    tw_token_desc token = {.lifetime_seconds = 60};
    const tw_setting list[] = {
        {"server-key", "KEY", "the public key of the server that will take it",
         .text = &token.server_key},
        {"player", "ID", "the player's id, from 1", .u64 = &token.player},
        {"spectator", NULL, "admit a spectator, who sees everything", .on = &token.spectator},
        {"seconds", "N", "how long it can be used", .u32 = &token.lifetime_seconds, .min = 1},
        {0},
    };
    tw_settings_desc desc = {
        .program = "tickwire-token sign",
        .summary = "Prints a token that admits one player to one server, once. FILE is the "
                   "issuer's key file.",
        .example = "tickwire-token sign issuer.key --player 42 --server-key twpub1-...",
        .settings = list,
    };

    tw_settings *settings;
    int status = read_settings(desc, argc, argv, &settings);
    if (settings) status = print_token(tw_settings_argument(settings, 0), token);
    tw_settings_destroy(settings);
    return status;
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "keygen") == 0) return run_keygen(argc - 1, argv + 1);
    if (strcmp(command, "public") == 0) return run_public(argc - 1, argv + 1);
    if (strcmp(command, "sign") == 0) return run_sign(argc - 1, argv + 1);

    if (strcmp(command, "--version") == 0) {
        printf("tickwire-token %s\n", tw_version());
        return TW_EXIT_DONE;
    }
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0) {
        fputs(USAGE, stdout);
        return TW_EXIT_DONE;
    }

    char shown[64];
    if (argc > 1) {
        fprintf(stderr, "tickwire-token: unknown command '%s'\n",
                tw_printable(command, shown, sizeof shown));
    }
    fputs(USAGE, stderr);
    return TW_EXIT_USAGE;
}
