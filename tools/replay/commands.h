/* The commands of tickwire-replay. Each is a `main` of its own: argv[0] is the command's name, and
 * it returns the exit status. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

int info_command(int argc, char **argv);
int play_command(int argc, char **argv);
int export_command(int argc, char **argv);
int import_command(int argc, char **argv);
int cut_command(int argc, char **argv);
int verify_command(int argc, char **argv);
int diff_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int serve_command(int argc, char **argv);
int relay_command(int argc, char **argv);
int level_command(int argc, char **argv);
int capture_command(int argc, char **argv);

#endif
