/* tickwire-replay: reads, writes and serves the recordings of any game. */
#include "commands.h"
#include "tool.h"

#include <signal.h>
#include <string.h>

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"info", "show the worlds, players, schema and size", info_command},
    {"play", "apply it to a mirror world and print what happens", play_command},
    {"export", "write it as CSV or JSON lines", export_command},
    {"level", "write a world's level data", level_command},
    {"import", "make a recording from CSV", import_command},
    {"cut", "copy a range of ticks to a new recording", cut_command},
    {"verify", "check every byte", verify_command},
    {"diff", "find the first difference between two", diff_command},
    {"profile", "show where a snapshot's bits go", profile_command},
    {"serve", "play it to clients over the network", serve_command},
    {"relay", "join a server as a spectator and serve it to many, late", relay_command},
    {"capture", "join a server as a spectator and record it", capture_command},
};

static void print_help(FILE *to) {
    fputs("Usage: " PROGRAM " COMMAND [ARGUMENTS]\n\n"
          "Works on the recordings of any Tickwire game. A file named - is a pipe.\n\n"
          "Commands (each has its own --help):\n",
          to);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nExample:\n  " PROGRAM " export match.twr --component Health > health.csv\n", to);
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return TW_EXIT_USAGE;
    }

    /* "help export" is "export --help". */
    char help_flag[] = "--help";
    char *help_arguments[] = {argv[0], argv[2], help_flag, NULL};
    if (argc == 3 && strcmp(argv[1], "help") == 0) argv = help_arguments;

    const char *word = argv[1];
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(word, commands[i].name) == 0) return commands[i].run(argc - 1, argv + 1);

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        print_help(stdout);
    else if (strcmp(word, "--version") == 0)
        printf(PROGRAM " %s\n", tw_version());
    else
        return wrong_usage("there is no command '%s'; try --help", word);
    return TW_EXIT_DONE;
}

int main(int argc, char **argv) {
#ifdef SIGPIPE
    signal(SIGPIPE, SIG_IGN); /* a reader that has had enough is no failure */
#endif
    return finish_output(run(argc, argv));
}
