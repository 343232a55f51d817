#include "controls.h"

#include <SDL.h>

#define AIM_TOLERANCE 8.0f

static float held(SDL_Scancode key, SDL_Scancode alternative) {
    const Uint8 *keys = SDL_GetKeyboardState(NULL);
    return keys[key] || keys[alternative] ? 1 : 0;
}

shooter_controls controls_from_keys(void) {
    float x = held(SDL_SCANCODE_RIGHT, SDL_SCANCODE_D) - held(SDL_SCANCODE_LEFT, SDL_SCANCODE_A);
    float y = held(SDL_SCANCODE_DOWN, SDL_SCANCODE_S) - held(SDL_SCANCODE_UP, SDL_SCANCODE_W);
    bool fire = SDL_GetKeyboardState(NULL)[SDL_SCANCODE_SPACE];
    return (shooter_controls){.heading = {x, y}, .fire = fire};
}

/* Keeps firing, and lines up with the nearest thing that is coming down its half of the screen. */
shooter_controls controls_from_autopilot(const tw_world *displayed, tw_player player) {
    shooter_controls controls = {.fire = true};
    tw_entity seat = tw_player_entity(displayed, player, SHOOTER_SEAT);
    tw_entity ship = tw_player_entity(displayed, player, SHOOTER_SHIP);
    if (!seat || !shooter_place_has(displayed, ship)) return controls;

    tw_vec2 here = shooter_place_get(displayed, ship)->at;
    bool guards_left = shooter_seat_get(displayed, seat)->number == 0;
    float nearest = INFINITY;

    tw_query_desc targets = {.all = {SHOOTER_PLACE, SHOOTER_VELOCITY, SHOOTER_HEALTH},
                             .none = {SHOOTER_SHIP}};
    for (tw_query q = tw_query_begin(displayed, &targets); tw_query_next(&q);) {
        tw_vec2 at = shooter_place_of(&q)->at;
        bool coming = at.y < here.y && shooter_velocity_of(&q)->per_second.y > 0;
        bool on_left = 2 * at.x < WIDTH;
        if (!coming || on_left != guards_left || fabsf(at.x - here.x) >= nearest) continue;

        nearest = fabsf(at.x - here.x);
        controls.heading.x = nearest > AIM_TOLERANCE ? copysignf(1, at.x - here.x) : 0;
    }
    return controls;
}
