/* Bouncing balls: a world and its systems, with no network. Each frame is one tick. */
#include "systems.h"
#include "window.h"

#include <tickwire/platform.h>
#include <tickwire/settings.h>

#include <inttypes.h>
#include <stdio.h>

enum { MAX_BALLS = 10000000, MAX_FRAME_RATE = 240 };
#define LONGEST_STEP_SECONDS 0.05f

typedef struct app {
    uint32_t frame_limit, threads;
    game game;
    tw_world *world;
    tw_schedule *schedule;
    tw_jobs jobs;
    window window;
    uint64_t frame_ns; /* when the last frame began */
    tw_result result;
    tw_error err;
} app;

/* False when the player has had enough. */
static bool read_keys(game *balls) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        SDL_Keycode key = event.type == SDL_KEYDOWN ? event.key.keysym.sym : SDLK_UNKNOWN;
        if (event.type == SDL_QUIT || key == SDLK_ESCAPE) return false;
        if (key == SDLK_UP) balls->wanted = SDL_min(2 * balls->wanted, MAX_BALLS);
        if (key == SDLK_DOWN) balls->wanted = SDL_max(balls->wanted / 2, 1);
    }
    return true;
}

static void print_report(const app *self, uint64_t elapsed_ns) {
    tw_tick frames = tw_world_tick(self->world);
    uint32_t alive = tw_entity_count(self->world);
    printf("%" PRIu32 " balls, %" PRIu64 " destroyed, %" PRIu64 " bounces\n", alive,
           self->game.spawned - alive, self->game.bounces);
    printf("%" PRIu64 " frames, %.0f a second\n", frames,
           (double)frames * TW_SECOND / (double)elapsed_ns);

    tw_system_stats system;
    for (uint32_t i = 0; frames && tw_schedule_get_stats(self->schedule, i, &system); i++) {
        printf("  %-8s %6.3f ms a frame\n", system.name,
               (double)system.total_ns / TW_MILLISECOND / (double)frames);
    }
}

static bool frame(void *user) {
    app *self = user;
    if (!read_keys(&self->game)) return false;

    /* A counted run takes even steps, and so repeats itself. */
    tw_run_desc step = {.dt = 1.0f / 60, .game = &self->game, .jobs = self->jobs};
    if (!self->frame_limit) {
        tw_sleep_until(self->frame_ns + TW_SECOND / MAX_FRAME_RATE);
        uint64_t now_ns = tw_now_ns();
        step.dt = fminf((float)(now_ns - self->frame_ns) / TW_SECOND, LONGEST_STEP_SECONDS);
        self->frame_ns = now_ns;
    }
    self->result = tw_schedule_run(self->schedule, self->world, &step, &self->err);
    window_show(&self->window, &self->game);
    return self->result == TW_OK && tw_world_tick(self->world) != self->frame_limit;
}

static tw_result run_frames(app *self) {
    uint64_t start_ns = self->frame_ns = tw_now_ns();
    tw_run_frames(frame, self); /* in a browser, it never returns */
    if (self->result == TW_OK) print_report(self, tw_now_ns() - start_ns);
    return self->result;
}

static tw_result run(app *self) {
    tw_error *err = &self->err;
    tw_world_desc world = {.schema = &balls_schema};
    tw_result result = window_open(&self->window, err);
    if (result == TW_OK) result = tw_world_create(&world, &self->world, err);
    if (result == TW_OK) result = tw_schedule_create(NULL, &self->schedule, err);
    if (result == TW_OK) result = tw_schedule_add_all(self->schedule, ball_systems, err);
    if (result == TW_OK) result = tw_jobs_start(self->threads, NULL, &self->jobs, err);
    if (result == TW_OK) result = run_frames(self);

    tw_jobs_stop(&self->jobs);
    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->world);
    window_close(&self->window);
    return result;
}

int main(int argc, char **argv) {
    static app self; /* its pixels are too many for a stack */
    self.game.wanted = 500;
    self.threads = 1;

    const tw_setting flags[] = {
        {"balls", "N", "how many", .u32 = &self.game.wanted, .min = 1, .max = MAX_BALLS},
        {"frames", "N", "run N steps of 1/60 s without pausing, then stop; 0 goes on",
         .u32 = &self.frame_limit},
        {"threads", "N", "threads for the systems", .u32 = &self.threads, .min = 1, .max = 64},
        {0},
    };
    tw_settings_desc usage = {.program = "balls",
                              .summary = "Bounces balls, and says what each system cost.",
                              .example = "balls --balls 100000",
                              .settings = flags};
    tw_settings *settings;
    int status = tw_settings_read(&usage, argc, argv, &settings);
    if (!settings) return status;
    tw_settings_destroy(settings);

    if (run(&self) == TW_OK) return TW_EXIT_DONE;
    fprintf(stderr, "balls: %s\n", self.err.message);
    return TW_EXIT_FAILED;
}
