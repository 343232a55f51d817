#include <tickwire/platform.h>

void tw_run_frames(bool (*frame)(void *user), void *user) {
    while (frame(user)) continue;
}
