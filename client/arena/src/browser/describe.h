#ifndef ARENA_BROWSER_DESCRIBE_H
#define ARENA_BROWSER_DESCRIBE_H

#include "../session.h"

/* For the browser's console: leaves the session's counts and its mirror, field by field, in the
 * object `Module.description`. */
void describe_session(const client_session *session);

#endif
