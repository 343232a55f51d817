/* Draws the map and the entities on it, from the floor up. */
#include "palette.h"
#include "scene.h"

#include <arena/map.h>
#include <arena/rules.h>

#define SHOWN_AREA (1440.0f * 810.0f)
#define OFF_SCREEN_MARGIN 160.0f
#define LEAST_ZOOM_FOR_LABELS 0.3f
#define RADIUS ARENA_FIGHTER_RADIUS

float field_zoom(const ui_canvas *canvas) {
    tw_vec2 size = canvas_size(canvas);
    return sqrtf(size.x * size.y / SHOWN_AREA);
}

static bool is_shown(const ui_canvas *canvas, const ui_scene *scene, tw_vec2 at) {
    tw_vec2 reach = tw_vec2_scale(canvas_size(canvas), 0.5f / scene->camera.zoom);
    return fabsf(at.x - scene->camera.centre.x) < reach.x + OFF_SCREEN_MARGIN &&
           fabsf(at.y - scene->camera.centre.y) < reach.y + OFF_SCREEN_MARGIN;
}

/* ---- The map ---- */

static box cell_box(int32_t x, int32_t y) {
    return (box){(float)x * ARENA_CELL_SIZE, (float)y * ARENA_CELL_SIZE, ARENA_CELL_SIZE,
                 ARENA_CELL_SIZE};
}

static void draw_wall_shadow(ui_canvas *canvas, const arena_map *map, int32_t x, int32_t y) {
    (void)map;
    box cell = cell_box(x, y);
    draw_box(canvas, (box){cell.x + 7, cell.y + 9, cell.width, cell.height}, SHADOW);
}

static void draw_wall(ui_canvas *canvas, const arena_map *map, int32_t x, int32_t y) {
    const float edge = 2.5f;
    const float side = ARENA_CELL_SIZE;
    box cell = cell_box(x, y);

    draw_box(canvas, cell, WALL);
    if (!arena_map_is_wall(map, x, y - 1))
        draw_box(canvas, (box){cell.x, cell.y, side, edge}, WALL_EDGE);
    if (!arena_map_is_wall(map, x, y + 1))
        draw_box(canvas, (box){cell.x, cell.y + side - edge, side, edge}, WALL_EDGE);
    if (!arena_map_is_wall(map, x - 1, y))
        draw_box(canvas, (box){cell.x, cell.y, edge, side}, WALL_EDGE);
    if (!arena_map_is_wall(map, x + 1, y))
        draw_box(canvas, (box){cell.x + side - edge, cell.y, edge, side}, WALL_EDGE);
}

typedef struct cell_range {
    int32_t left, top, right, bottom; /* all included */
} cell_range;

/* The cells on the screen, of the map and one ring of wall around it. */
static cell_range shown_cells(const ui_canvas *canvas, const ui_scene *scene) {
    tw_vec2 min = canvas_to_world(canvas, &scene->camera, (tw_vec2){0, 0});
    tw_vec2 max = canvas_to_world(canvas, &scene->camera, canvas_size(canvas));
    float cells = arena_map_size(scene->map) / ARENA_CELL_SIZE;
    return (cell_range){(int32_t)tw_clamp(min.x / ARENA_CELL_SIZE - 1, -1, cells),
                        (int32_t)tw_clamp(min.y / ARENA_CELL_SIZE - 1, -1, cells),
                        (int32_t)tw_clamp(max.x / ARENA_CELL_SIZE, -1, cells),
                        (int32_t)tw_clamp(max.y / ARENA_CELL_SIZE, -1, cells)};
}

static void draw_each_wall(ui_canvas *canvas, const arena_map *map, cell_range cells,
                           void (*draw)(ui_canvas *, const arena_map *, int32_t, int32_t)) {
    for (int32_t y = cells.top; y <= cells.bottom; y++)
        for (int32_t x = cells.left; x <= cells.right; x++)
            if (arena_map_is_wall(map, x, y)) draw(canvas, map, x, y);
}

static void draw_map(ui_canvas *canvas, const ui_scene *scene) {
    cell_range cells = shown_cells(canvas, scene);
    box floor = cell_box(cells.left, cells.top);
    floor.width *= (float)(cells.right - cells.left + 1);
    floor.height *= (float)(cells.bottom - cells.top + 1);
    draw_box(canvas, floor, FLOOR);

    float hair = 1 / scene->camera.zoom;
    for (int32_t x = cells.left; x <= cells.right; x++)
        draw_box(canvas, (box){cell_box(x, 0).x, floor.y, hair, floor.height}, GRID);
    for (int32_t y = cells.top; y <= cells.bottom; y++)
        draw_box(canvas, (box){floor.x, cell_box(0, y).y, floor.width, hair}, GRID);

    draw_each_wall(canvas, scene->map, cells, draw_wall_shadow);
    draw_each_wall(canvas, scene->map, cells, draw_wall);
}

/* ---- Entities. Each function draws the query's current one, which is at `at`. ---- */

static void draw_pickup(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    const arena_pickup *pickup = arena_pickup_of(q);
    color tint = pickup->hp ? HEALTH : AMMO;
    if (scene_seconds_until(scene, pickup->ready_tick) > 0) {
        draw_ring(canvas, at, 17, 1.5f, faded(tint, 0.2f));
        return;
    }

    float pulse = (float)sin(scene->clock * 3);
    draw_glow(canvas, at, 40 + 4 * pulse, faded(tint, 0.3f));
    draw_disc(canvas, at, 17, FLOOR);
    draw_ring(canvas, at, 17, 2, tint);
    if (pickup->hp) {
        draw_line(canvas, (tw_vec2){at.x - 9, at.y}, (tw_vec2){at.x + 9, at.y}, 6, tint, tint);
        draw_line(canvas, (tw_vec2){at.x, at.y - 9}, (tw_vec2){at.x, at.y + 9}, 6, tint, tint);
        return;
    }
    for (int bullet = -1; bullet <= 1; bullet++) {
        float x = at.x + 6 * (float)bullet;
        draw_line(canvas, (tw_vec2){x, at.y - 7}, (tw_vec2){x, at.y + 7}, 3.5f, TEXT, tint);
    }
}

static color fighter_color(const ui_scene *scene, tw_entity body) {
    if (body == scene->focus) return SELF;
    const arena_profile *profile =
        arena_profile_get(scene->world, tw_entity_first_child(scene->world, body));
    return profile && !profile->npc ? PLAYER : NPC;
}

static void draw_corpse(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    float left = scene_seconds_until(scene, arena_dead_of(q)->respawn_tick);
    color tint = faded(fighter_color(scene, q->entity), 0.5f * tw_clamp(left, 0.2f, 1));

    draw_ring(canvas, at, RADIUS, 2, tint);
    draw_line(canvas, (tw_vec2){at.x - 6, at.y - 6}, (tw_vec2){at.x + 6, at.y + 6}, 3, tint, tint);
    draw_line(canvas, (tw_vec2){at.x - 6, at.y + 6}, (tw_vec2){at.x + 6, at.y - 6}, 3, tint, tint);
}

static void draw_fighter(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    color tint = fighter_color(scene, q->entity);
    tw_vec2 aim = tw_vec2_from_angle(arena_transform_of(q)->aim);

    draw_glow(canvas, at, RADIUS * 2.2f, faded(tint, 0.25f));
    draw_line(canvas, at, arena_advance(at, aim, RADIUS + 12), 7, TEXT, TEXT);
    draw_disc(canvas, at, RADIUS, tint);
    draw_disc(canvas, at, RADIUS - 4, faded(VOID, 0.45f));
    draw_disc(canvas, arena_advance(at, aim, 4), 5, tint);

    if (arena_invincible_has(scene->world, q->entity)) {
        float pulse = (float)sin(scene->clock * 12);
        draw_disc(canvas, at, RADIUS + 9, faded(TEXT, 0.12f));
        draw_ring(canvas, at, RADIUS + 9, 2, faded(TEXT, 0.7f + 0.3f * pulse));
    }
}

static void draw_rocket(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    const arena_rocket *rocket = arena_rocket_of(q);
    bool own = scene->player && tw_entity_owner(scene->world, q->entity) == scene->player;
    double ticks = (own ? scene->own_tick : scene->tick) - (double)rocket->detonation_tick;
    float age = (float)(ticks / scene->tick_rate) * 1000 / ARENA_EXPLOSION_MS;

    if (age < 0) {
        tw_vec2 heading = tw_vec2_from_angle(arena_transform_of(q)->aim);
        draw_line(canvas, at, arena_advance(at, heading, -70), 6, FIRE, faded(DANGER, 0));
        draw_glow(canvas, at, 26, faded(FIRE, 0.5f));
        draw_line(canvas, arena_advance(at, heading, -10), at, 8, AMMO, TEXT);
        draw_disc(canvas, at, 4, TEXT);
    } else if (age < 1) {
        float left = 1 - age;
        float reach = (float)rocket->radius * (1 - 0.7f * left * left * left);
        draw_glow(canvas, at, reach * 1.2f, faded(FIRE, left));
        draw_glow(canvas, at, reach * 0.6f, faded(TEXT, left * left));
        draw_ring(canvas, at, reach, 3, faded(AMMO, 0.8f * left));
    }
}

static void draw_label(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    const arena_health *health = arena_health_of(q);
    float share = tw_clamp((float)health->hp / (float)health->full, 0, 1);
    box bar = {at.x - 20, at.y - RADIUS - 18, 40, 4};
    draw_box(canvas, bar, TRACK);
    bar.width *= share;
    draw_box(canvas, bar, share > 0.3f ? HEALTH : DANGER);

    const arena_profile *profile =
        arena_profile_get(scene->world, tw_entity_first_child(scene->world, q->entity));
    tw_vec2 above = {at.x, bar.y - 10 / scene->camera.zoom};
    if (profile)
        draw_text(canvas, above, (text_style){FONT_SMALL, TEXT, 0.5f}, "%s", profile->name);
}

static void draw_ghost(ui_canvas *canvas, const ui_scene *scene, const tw_query *q, tw_vec2 at) {
    (void)scene;
    if (arena_pickup_of(q)) return;
    draw_ring(canvas, at, arena_rocket_of(q) ? 7 : RADIUS, 1.5f, faded(TEXT, 0.8f));
}

/* `component` may be 0, for all that has a place. */
static void draw_each(ui_canvas *canvas, const ui_scene *scene, tw_type_id component,
                      void (*draw)(ui_canvas *, const ui_scene *, const tw_query *, tw_vec2)) {
    tw_query q =
        tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_TRANSFORM, component}});
    while (tw_query_next(&q)) {
        tw_vec2 at = arena_transform_of(&q)->at;
        if (is_shown(canvas, scene, at)) draw(canvas, scene, &q, at);
    }
}

void draw_field(ui_canvas *canvas, const ui_scene *scene) {
    canvas_set_camera(canvas, &scene->camera);
    draw_map(canvas, scene);
    draw_each(canvas, scene, ARENA_PICKUP, draw_pickup);
    draw_each(canvas, scene, ARENA_DEAD, draw_corpse);
    draw_each(canvas, scene, ARENA_HEALTH, draw_fighter);
    draw_each(canvas, scene, ARENA_ROCKET, draw_rocket);
    if (scene->camera.zoom > LEAST_ZOOM_FOR_LABELS)
        draw_each(canvas, scene, ARENA_HEALTH, draw_label);
    canvas_set_camera(canvas, NULL);
}

void draw_ghosts(ui_canvas *canvas, const ui_scene *scene, const tw_world *world) {
    ui_scene other = *scene;
    other.world = world;

    canvas_set_camera(canvas, &scene->camera);
    draw_each(canvas, &other, 0, draw_ghost);
    canvas_set_camera(canvas, NULL);
}
