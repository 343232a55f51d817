/* Runs tickwire-replay as people do, from a shell in the test's temporary folder. There `tw` is
 * short for the program. */
#ifndef TESTS_TOOLS_SHELL_H
#define TESTS_TOOLS_SHELL_H

#include "support/support.h"

/* Fails the test unless the line exits with `status`. */
child shell(int status, const char *line);
/* Imports `csv` as NAME.twr. `schema` is its text, or NULL. */
void import_as(const char *name, const char *csv, const char *schema);

/* Writes NAME.twr, a match of 40 ticks from tick 10, at 10 Hz, in two worlds. Entity 0:1 has a Name
 * of `player_name`, loses a point of Health each tick, and is killed by 1:1 in tick 25. A client's
 * has no entity 2:1 and no owner-only values, and its odd ticks are stale and marked so. */
void record_duel(const char *name, const char *player_name, bool as_client);

/* Writes a table of entities that run about, come and go, with five columns of values. */
void write_motion_csv(const char *name);

/* Serves NAME.twr with these flags and captures it as captured.twr. */
void serve_and_capture(const char *name, const char *flags);

#endif
