/* A game's loop, from requestAnimationFrame. A hidden tab gets no such frames and few timers, but
 * all of its WebSocket messages, so there each of those may run a frame too. */
#include <tickwire/platform.h>

#include <emscripten.h>

/* A page has one loop. */
static bool (*run_frame)(void *);
static void *frame_user;

EMSCRIPTEN_KEEPALIVE bool tw_browser_frame(void);
bool tw_browser_frame(void) {
    return run_frame(frame_user);
}

/* clang-format off */
EM_JS(void, tw_browser_start_frames, (void), {
    const hiddenPeriodMs = 50;
    let running = true, lastMs = 0;
    const step = () => {
        lastMs = performance.now();
        running = false; /* and stays so if the frame throws */
        running = _tw_browser_frame();
    };
    const draw = () => {
        if (running) step();
        if (running) requestAnimationFrame(draw);
    };
    Module.tickwireWake = () => {
        if (running && document.hidden && performance.now() - lastMs >= hiddenPeriodMs) step();
    };
    setInterval(Module.tickwireWake, hiddenPeriodMs);
    requestAnimationFrame(draw);
})
/* clang-format on */

void tw_run_frames(bool (*frame)(void *user), void *user) {
    run_frame = frame;
    frame_user = user;
    tw_browser_start_frames();
    emscripten_exit_with_live_runtime();
}
