/* Panels over the field: the followed fighter's state, the scores, and notices. */
#include "palette.h"
#include "scene.h"

#include <string.h>

#define MARGIN 16.0f
#define LINE 22.0f
#define HELP_GAP "    "

enum { LEADERS = 3 };

static void draw_gauge(ui_canvas *canvas, box area, const char *label, int value, int most,
                       color tint) {
    draw_text(canvas, (tw_vec2){area.x, area.y + 20}, (text_style){FONT_SMALL, QUIET, 0}, "%s",
              label);
    bool roomy = area.width >= 110;
    draw_text(canvas, (tw_vec2){area.x + area.width, area.y + (roomy ? 12.0f : 18.0f)},
              (text_style){roomy ? FONT_LARGE : FONT_NORMAL, value > 0 ? TEXT : DANGER, 1}, "%d",
              value);

    box bar = {area.x, area.y + 33, area.width, 5};
    draw_box(canvas, bar, TRACK);
    bar.width *= most > 0 ? tw_clamp((float)value / (float)most, 0, 1) : 0;
    draw_box(canvas, bar, tint);
}

void draw_status(ui_canvas *canvas, const ui_scene *scene, float bottom) {
    const arena_dead *dead = arena_dead_get(scene->world, scene->focus);
    const arena_health *health = arena_health_get(scene->world, scene->focus);
    const arena_weapon *weapon = arena_weapon_get(scene->world, scene->focus);
    if (!dead && !health) return;

    const float gap = canvas_is_narrow(canvas) ? 14 : 20;
    const float width = fminf(130, (canvas_size(canvas).x - 2 * MARGIN - gap) / 3 - gap);
    float gauges = weapon || dead ? 3 : 1;
    box panel = {.y = bottom - MARGIN - 64, .width = gauges * (width + gap) + gap, .height = 64};
    panel.x = (canvas_size(canvas).x - panel.width) / 2;
    draw_box(canvas, panel, PANEL);

    if (dead) {
        float seconds = fmaxf(0, scene_seconds_until(scene, dead->respawn_tick));
        draw_text(canvas, (tw_vec2){panel.x + panel.width / 2, panel.y + panel.height / 2},
                  (text_style){FONT_LARGE, DANGER, 0.5f}, "Respawn in %.1f", seconds);
        return;
    }

    box area = {panel.x + gap, panel.y + 13, width, 0};
    draw_gauge(canvas, area, "HEALTH", health->hp, health->full, HEALTH);
    if (!weapon) return;

    area.x += width + gap;
    draw_gauge(canvas, area, "AMMO", weapon->ammo, weapon->max_ammo, AMMO);
    area.x += width + gap;
    draw_gauge(canvas, area, "ROCKETS", weapon->rockets, weapon->max_rockets, FIRE);
}

/* `row` is the line's box, of no height. */
static void draw_standing(ui_canvas *canvas, box row, const char *name, unsigned kills,
                          unsigned deaths, color tint) {
    float right = row.x + row.width;
    draw_text(canvas, (tw_vec2){row.x + 26, row.y}, (text_style){FONT_NORMAL, tint, 0}, "%s", name);
    draw_text(canvas, (tw_vec2){right - 44, row.y}, (text_style){FONT_NORMAL, tint, 1}, "%u",
              kills);
    draw_text(canvas, (tw_vec2){right, row.y}, (text_style){FONT_NORMAL, QUIET, 1}, "%u", deaths);
}

static void draw_heading(ui_canvas *canvas, const ui_scene *scene, box row) {
    text_style left = {FONT_SMALL, QUIET, 0};
    text_style right = {FONT_SMALL, QUIET, 1};
    draw_text(canvas, (tw_vec2){row.x + row.width - 44, row.y}, right, "KILLS");
    draw_text(canvas, (tw_vec2){row.x + row.width, row.y}, right, "DIED");

    const arena_round *round = arena_round_get(scene->world);
    if (!round) return;
    row.x += draw_text(canvas, (tw_vec2){row.x, row.y}, left, "ROUND %u   ", round->number);
    if (round->end_tick == 0) return;

    long seconds = lroundf(tw_clamp(scene_seconds_until(scene, round->end_tick), 0, 1e9f));
    left.color = seconds > 10 ? TEXT : DANGER;
    draw_text(canvas, (tw_vec2){row.x, row.y}, left, "%ld:%02ld", seconds / 60, seconds % 60);
}

static bool is_standing_of(const arena_standing *standing, const arena_profile *profile) {
    return profile && strcmp(standing->name, profile->name) == 0;
}

void draw_scores(ui_canvas *canvas, const ui_scene *scene, bool whole) {
    const arena_scoreboard *board = arena_scoreboard_get(scene->world);
    if (!board) return;

    const arena_profile *own =
        arena_profile_get(scene->world, tw_entity_first_child(scene->world, scene->focus));
    int shown = whole || board->best.count < LEADERS ? board->best.count : LEADERS;
    bool unlisted = own != NULL;
    float name_width = whole && !canvas_is_narrow(canvas) ? 260 : 100;
    for (int i = 0; i < shown; i++) {
        unlisted = unlisted && !is_standing_of(&board->best.items[i], own);
        name_width = fmaxf(name_width, text_width(canvas, FONT_NORMAL, board->best.items[i].name));
    }
    if (own) name_width = fmaxf(name_width, text_width(canvas, FONT_NORMAL, own->name));

    box panel = {MARGIN, MARGIN, name_width + 136, LINE * (float)(shown + unlisted) + 38};
    if (whole) {
        panel.x = (canvas_size(canvas).x - panel.width) / 2;
        panel.y = (canvas_size(canvas).y - panel.height) / 3;
    }
    draw_box(canvas, panel, PANEL);

    box row = {panel.x + 14, panel.y + 18, panel.width - 28, 0};
    draw_heading(canvas, scene, row);
    for (int i = 0; i < shown; i++) {
        const arena_standing *standing = &board->best.items[i];
        row.y += LINE;
        draw_text(canvas, (tw_vec2){row.x, row.y}, (text_style){FONT_NORMAL, QUIET, 0}, "%d",
                  i + 1);
        draw_standing(canvas, row, standing->name, standing->kills, standing->deaths,
                      is_standing_of(standing, own) ? SELF : TEXT);
    }
    row.y += LINE;
    if (unlisted) draw_standing(canvas, row, own->name, own->kills, own->deaths, SELF);
}

void draw_help(ui_canvas *canvas, tw_vec2 at, float align, float room, const char *help) {
    char text[256];
    tw_copy_text(text, sizeof text, help);
    while (*text && text_width(canvas, FONT_SMALL, text) > room) {
        char *last = text;
        for (char *gap = text; (gap = strstr(gap, HELP_GAP)); gap += strlen(HELP_GAP)) last = gap;
        *last = '\0';
    }
    draw_text(canvas, at, (text_style){FONT_SMALL, QUIET, align}, "%s", text);
}

void draw_notice(ui_canvas *canvas, const char *title, const char *detail, const char *hint) {
    tw_vec2 middle = tw_vec2_scale(canvas_size(canvas), 0.5f);
    float width = fminf(680, 2 * (middle.x - MARGIN)), room = width - 3 * MARGIN;
    int lines = *hint ? 1 : 0;
    for (const char *rest = detail; *rest; lines++)
        rest += text_first_line(canvas, FONT_NORMAL, rest, room);

    box panel = {.x = middle.x - width / 2, .width = width, .height = 96 + LINE * (float)lines};
    panel.y = middle.y - panel.height / 2;
    draw_box(canvas, panel, PANEL);
    draw_box(canvas, (box){panel.x, panel.y, panel.width, 2}, SELF);

    tw_vec2 at = {middle.x, panel.y + 40};
    draw_text(canvas, at, (text_style){FONT_LARGE, TEXT, 0.5f}, "%s", title);
    at.y += 38;
    for (const char *rest = detail; *rest;) {
        int length = text_first_line(canvas, FONT_NORMAL, rest, room);
        draw_text(canvas, at, (text_style){FONT_NORMAL, TEXT, 0.5f}, "%.*s", length, rest);
        rest += length;
        at.y += LINE;
    }
    draw_text(canvas, (tw_vec2){at.x, at.y + 6}, (text_style){FONT_SMALL, QUIET, 0.5f}, "%s", hint);
}
