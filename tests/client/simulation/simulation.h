/* A seeded simulation of the displayed world. A seed makes a schema, a game, rates, a budget and
 * links. The server keeps a record of every life and event (referee.c), and each frame of each
 * viewer is checked against that record (viewer.c). Some seeds are also recorded, and checked again
 * in playback. */
#ifndef TESTS_CLIENT_SIMULATION_H
#define TESTS_CLIENT_SIMULATION_H

#include "support/support.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>
#include <tickwire/transform.h>

enum {
    MAX_PLAYERS = 2,
    MAX_FILLERS = 70,
    MAX_SHOTS = 32,
    SPAWNS_PER_SHOT = 4,     /* three pellets, and a child of the first */
    FIRST_PELLET_LIFE = 512, /* the lives before are made by the server alone */
    MAX_LIVES = FIRST_PELLET_LIFE + MAX_PLAYERS * MAX_SHOTS * SPAWNS_PER_SHOT,
    MAX_MARKS = 256,
    HISTORY_MS = 1500
};

#define SWAY_SPEED 0.5f /* in a tick */
/* Of a world that turns: the distance at which an entity goes at the seed's speed. */
#define TURN_RADIUS 3500.0f

/* The schema's types. Every entity with a Place advances at the seed's one speed: along x, or in a
 * world that turns, round the origin. It goes the same way whether it rides another or not. */
typedef struct place {
    tw_vec2 at;
    float facing; /* only in a world that turns */
} place;
/* Motion that is not steady. It goes to and fro, or on an avatar as its player steers. */
typedef struct sway {
    float by;
} sway;
typedef struct pad {
    int8_t steer;
} pad;
typedef struct life_id {
    uint32_t id;
} life_id;
typedef struct stamp {
    uint32_t tick, check;
} stamp; /* of its last change that was no movement */
typedef struct gun {
    uint32_t shots;
} gun;
typedef struct fuse {
    uint32_t ticks, owned_ticks;
} fuse;
typedef struct trigger {
    uint32_t shot;
} trigger; /* momentary */
typedef struct mark {
    tw_entity subject;
    uint32_t number;
} mark;
typedef struct bang {
    float y;
    uint32_t shot;
} bang;

typedef struct types {
    tw_type_id place, life, stamp, gun, fuse, shared, noise, trigger, mark, bang, sway, pad,
        fillers[MAX_FILLERS];
} types;

/* What a seed has chosen. */
typedef struct setup {
    uint32_t tick_rate, send_rate, budget;
    uint32_t players, crowd, fillers;
    uint32_t meddlings; /* in a second */
    bool has_spectator, is_relative, turns, shares, records;
    bool relays, relays_shots; /* everybody predicts the avatars, from these inputs */
    double seconds;
    float step, speed; /* the speed is for a tick */
    tw_conditions link;
    bool is_punctual; /* nothing is lost, late or deferred */
    bool has_outages; /* blackouts, and stalls at either end */
    float prediction_radius;
} setup;

typedef struct life {
    tw_entity entity;
    uint32_t world;
    tw_tick birth, death; /* the first ticks with it, and without it so far */
    tw_tick disturbed;    /* its last teleport, or change of owner or parent */
    uint32_t order;       /* of its birth, among all lives */
    tw_player had_owners; /* a bit for each player who has owned it */
    bool was_predictable; /* by anybody */
    tw_tick orphaned;     /* the last tick in which an ancestor was inactive, which hides it */
    tw_entity parent;
    tw_tick moved;  /* its last change of parent */
    bool was_moved; /* it, or an ancestor, has had another parent */
} life;

typedef struct mark_record {
    tw_tick tick;
    tw_player only_for;
    uint32_t subject; /* a life */
} mark_record;

/* What a shooter had on its screen at a click. */
typedef struct shot {
    tw_entity target;
    float target_x, own_x;
    bool target_is_steady, own_is_steady;
    double guessed;           /* the most ticks that it had lately extrapolated over */
    tw_tick predicted, fired; /* the ticks that the shooter and the server gave it, or 0 */
} shot;

typedef struct coverage {
    uint64_t frames, lives, steps, handovers, new_parents, matches, marks, bangs, judged, rests,
        worlds, played, turns, sways, relayed;
} coverage;

typedef struct game {
    setup setup;
    uint64_t random;
    tw_schema *schema;
    types types;
    tw_schedule *schedule;
    tw_world *world;
    uint32_t world_number;
    tw_tick world_start;
    bool is_quiet; /* the server has stopped meddling */

    life lives[MAX_LIVES];
    uint32_t life_count, births;
    mark_record marks[MAX_MARKS];
    uint32_t mark_count;
    tw_player players[MAX_PLAYERS];
    shot shots[MAX_PLAYERS][MAX_SHOTS];
    uint32_t fired[MAX_PLAYERS];
    pad pads[MAX_PLAYERS];
    tw_tick steered[MAX_PLAYERS]; /* the server's tick when each last changed, or was not sent */
    tw_entity resting[8];         /* in the pool */
    coverage *seen;
} game;

/* setup.c */
void choose_setup(game *g);
void make_schema(game *g);

/* referee.c */
void judge(const tw_step *step);
void referee(const tw_step *step);

/* game.c */
void game_start(game *g, uint64_t seed, coverage *seen);
void game_end(game *g);
/* Makes another world, which the caller gives to the server before it destroys the old. */
void game_new_world(game *g);
uint32_t game_below(game *g, size_t limit);
tw_entity game_spawn(const game *g, tw_world *world, uint32_t id, place at);
uint32_t stamp_check(uint32_t id, uint32_t tick);
float transform_x(const game *g, tw_transform at);
/* How far it has advanced, through its parents. */
float world_x(const game *g, const tw_world *world, tw_entity entity);
/* 0 unless the world turns. */
float world_facing(const game *g, const tw_world *world, tw_entity entity);
/* How far an entity advances while it turns so. */
float turn_between(float facing, float later);

/* A life, as one viewer has had it. */
typedef struct sighting {
    tw_entity entity; /* 0 while it is not displayed */
    bool is_new, has_gone, may_return;
    uint64_t frame, jumped_frame;
    float x, facing, sway;
    uint32_t stamp, teleports;
    uint32_t parent; /* a life */
    bool was_predicted;
    double catches_up_until;
    double carried;    /* the shown tick at which it last jumped while it had a parent */
    double since;      /* the shown tick at which it appeared or jumped */
    double changed;    /* or last changed its parent or its time */
    bool has_set_off;  /* it has been drawn moving since `first_tick` */
    double first_tick; /* that it is drawn from since it appeared or jumped */
    float mirror_x, mirror_sway;
    tw_tick swayed, longest_gap; /* the mirror's last change of that, and longest wait for one */
    uint32_t updates;            /* of the mirror since then */
    double known_at; /* the mirror's tick at the update that made them enough to go on from */
    bool is_astray;  /* in this frame, and so has to catch up */
} sighting;

typedef struct viewer {
    game *game;
    tw_client *client; /* NULL for a playback */
    tw_world *displayed;
    int number; /* among the players, or -1 */
    tw_type_id sprite;
    uint64_t frame;
    double shown, predicted, shown_step, predicted_step;
    double frame_ticks; /* the real time since the last frame */
    uint32_t world_number;
    bool has_world;  /* it shows more than what it predicts */
    uint32_t spawns; /* less despawns, as observers count them */

    sighting lives[MAX_LIVES];
    uint32_t last_order[MAX_LIVES]; /* by index */
    uint8_t marks[MAX_MARKS];
    uint8_t bangs[MAX_PLAYERS][MAX_SHOTS];
    double guessed, guessed_at; /* the most ticks past its newest snapshot, within a second */
    double held_at;             /* the first shown tick after the clock last stood still */
} viewer;

/* viewer.c */
void viewer_start(viewer *v, game *g, tw_world *displayed);
void viewer_check_match(viewer *v, tw_entity stand_in, tw_entity entity);
void viewer_check_frame(viewer *v, double shown, double predicted, double frame_ticks);
/* Once the server has rested for long enough. */
void viewer_check_rest(const viewer *v, bool exactly);
void viewer_check_events(const viewer *v);
/* Whether it is drawn with no error offset. */
bool viewer_is_steady(const viewer *v, tw_entity entity);

/* simulation.c */
void simulate(uint64_t seed, coverage *seen);

#endif
