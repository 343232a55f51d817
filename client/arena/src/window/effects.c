/* Turns events into effects, and draws those that have not yet faded. */
#include "effects.h"

#include "palette.h"

#define TRACER_SECONDS 0.18
#define MARKER_SECONDS 0.3
#define HURT_SECONDS 0.35
#define KILL_SECONDS 6.0
#define CHAT_SECONDS 12.0

#define MUZZLE (ARENA_FIGHTER_RADIUS + 12)
#define MARGIN 16.0f
#define LINE 26.0f

/* A predicted shot knows only of walls. This ends it at the first fighter shown in its way. */
static tw_vec2 stop_at_fighters(const ui_scene *scene, tw_entity shooter, tw_vec2 from,
                                tw_vec2 to) {
    tw_vec2 direction = tw_vec2_normalize(tw_vec2_sub(to, from));
    float reach = tw_vec2_length(tw_vec2_sub(to, from));

    tw_query q =
        tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_HEALTH}});
    while (tw_query_next(&q)) {
        tw_vec2 at = arena_transform_of(&q)->at;
        float along = tw_vec2_dot(tw_vec2_sub(at, from), direction);
        float aside = tw_vec2_length(tw_vec2_sub(at, arena_advance(from, direction, along)));
        if (q.entity != shooter && along > 0 && aside < ARENA_FIGHTER_RADIUS)
            reach = fminf(reach, along);
    }
    return arena_advance(from, direction, reach);
}

static void add_tracer(effects *self, const ui_scene *scene, tw_entity shooter, tw_vec2 end,
                       bool predicted) {
    const arena_transform *body = arena_transform_get(scene->world, shooter);
    if (!body) return;

    if (predicted) end = stop_at_fighters(scene, shooter, body->at, end);
    tw_vec2 path = tw_vec2_sub(end, body->at);
    self->tracers[self->tracer_count++ % MOST_TRACERS] =
        (struct tracer){.from = arena_advance(body->at, tw_vec2_normalize(path),
                                              fminf(MUZZLE, tw_vec2_length(path))),
                        .to = end,
                        .until = scene->clock + TRACER_SECONDS};
}

static void add_event(effects *self, const ui_scene *scene, const tw_event *event) {
    /* The player's own shots were shown when they were predicted. */
    const arena_shot *shot = arena_shot_from(event);
    const arena_tracer *tracer = arena_tracer_from(event);
    if (shot) add_tracer(self, scene, shot->shooter, shot->end, true);
    if (tracer && !(scene->predicts && tracer->shooter == scene->focus))
        add_tracer(self, scene, tracer->shooter, tracer->end, false);

    const arena_hit *hit = arena_hit_from(event);
    if (hit && hit->source == scene->focus && hit->victim != scene->focus)
        self->markers[self->marker_count++ % MOST_MARKERS] =
            (struct marker){hit->victim, scene->clock + MARKER_SECONDS};

    const arena_kill *kill = arena_kill_from(event);
    if (kill)
        self->kills[self->kill_count++ % MOST_KILLS] =
            (struct kill_line){*kill, scene->clock + KILL_SECONDS};

    const arena_chat *chat = arena_chat_from(event);
    if (chat)
        self->chat[self->chat_count++ % MOST_CHAT_LINES] =
            (struct chat_line){*chat, scene->clock + CHAT_SECONDS};
}

void effects_gather(effects *self, const ui_scene *scene) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(scene->world, 0, &cursor, &event);)
        add_event(self, scene, &event);
}

/* 1 until the last `seconds`, over which it falls to 0. */
static float opacity(const ui_scene *scene, double until, double seconds) {
    return tw_clamp((float)((until - scene->clock) / seconds), 0, 1);
}

static void draw_tracers(const effects *self, ui_canvas *canvas, const ui_scene *scene) {
    for (const struct tracer *t = self->tracers; t < self->tracers + MOST_TRACERS; t++) {
        float left = opacity(scene, t->until, TRACER_SECONDS);
        if (left == 0) continue;

        draw_line(canvas, t->from, t->to, 2.2f, faded(AMMO, left * left * 0.6f), faded(TEXT, left));
        draw_glow(canvas, t->from, 16 * left, faded(AMMO, left));
        draw_glow(canvas, t->to, 13, faded(AMMO, left));
    }
}

static void draw_markers(const effects *self, ui_canvas *canvas, const ui_scene *scene) {
    for (const struct marker *m = self->markers; m < self->markers + MOST_MARKERS; m++) {
        float left = opacity(scene, m->until, MARKER_SECONDS);
        const arena_transform *body = arena_transform_get(scene->world, m->victim);
        if (left == 0 || !body) continue;

        tw_vec2 at = body->at;
        color tint = faded(TEXT, 2 * left);
        for (int arm = 0; arm < 4; arm++) {
            tw_vec2 out = tw_vec2_from_angle(TW_PI / 4 * (float)(2 * arm + 1));
            draw_line(canvas, arena_advance(at, out, 26 - 8 * left),
                      arena_advance(at, out, 38 - 8 * left), 3, tint, tint);
        }
    }
}

/* Reddens the window's edge when the followed fighter loses health. */
static void draw_hurt(effects *self, ui_canvas *canvas, const ui_scene *scene) {
    const arena_health *health = arena_health_get(scene->world, scene->focus);
    int32_t hp = health ? health->hp : 0;
    if (scene->focus == self->watched && hp < self->watched_hp)
        self->hurt_until = scene->clock + HURT_SECONDS;
    self->watched = scene->focus;
    self->watched_hp = hp;

    color tint = faded(DANGER, 0.3f * opacity(scene, self->hurt_until, HURT_SECONDS));
    if (tint.a == 0) return;

    const float depth = 90;
    tw_vec2 size = canvas_size(canvas);
    float y = size.y / 2;
    draw_line(canvas, (tw_vec2){0, y}, (tw_vec2){depth, y}, size.y, tint, faded(tint, 0));
    draw_line(canvas, (tw_vec2){size.x, y}, (tw_vec2){size.x - depth, y}, size.y, tint,
              faded(tint, 0));
}

typedef struct phrase {
    const char *text;
    color color;
} phrase;

/* Three phrases on a panel of their own. `align` is as for text. */
static void draw_line_of_text(ui_canvas *canvas, tw_vec2 at, float align, float visibility,
                              const phrase phrases[3]) {
    const float padding = 9;
    float width = 2 * padding;
    for (int i = 0; i < 3; i++) width += text_width(canvas, FONT_NORMAL, phrases[i].text);

    at.x -= width * align;
    draw_box(canvas, (box){at.x, at.y, width, LINE - 2}, faded(PANEL, visibility));

    at = (tw_vec2){at.x + padding, at.y + LINE / 2 - 2};
    for (int i = 0; i < 3; i++) {
        text_style style = {FONT_NORMAL, faded(phrases[i].color, visibility), 0};
        at.x += draw_text(canvas, at, style, "%s", phrases[i].text);
    }
}

static void draw_kill_feed(const effects *self, ui_canvas *canvas, const ui_scene *scene) {
    tw_vec2 at = {canvas_size(canvas).x - MARGIN, top_beside_scores(canvas)};
    uint32_t shown = canvas_is_narrow(canvas) ? MOST_KILLS / 2 : MOST_KILLS;
    for (uint32_t i = MOST_KILLS - shown; i < MOST_KILLS; i++) {
        const struct kill_line *line = &self->kills[(self->kill_count + i) % MOST_KILLS];
        float visibility = opacity(scene, line->until, 1);
        if (visibility == 0) continue;

        const arena_kill *kill = &line->kill;
        phrase phrases[3] = {{kill->source_name, kill->source == scene->focus ? SELF : TEXT},
                             kill->cause == ARENA_CAUSE_ROCKET ? (phrase){" blew up ", FIRE}
                                                               : (phrase){" shot ", AMMO},
                             {kill->source == kill->victim ? "" : kill->victim_name,
                              kill->victim == scene->focus ? SELF : TEXT}};
        draw_line_of_text(canvas, at, 1, visibility, phrases);
        at.y += LINE;
    }
}

/* Wraps it upwards from `bottom`, and returns its top. */
static float draw_chat_line(ui_canvas *canvas, const arena_chat *chat, float bottom,
                            float visibility) {
    phrase speaker = chat->name[0] ? (phrase){chat->name, PLAYER} : (phrase){"Server", AMMO};
    float width = canvas_size(canvas).x - 4 * MARGIN;
    float room = fmaxf(width - text_width(canvas, FONT_NORMAL, speaker.text), width / 3);
    float top = bottom - LINE;
    for (const char *rest = chat->text;
         *(rest += text_first_line(canvas, FONT_NORMAL, rest, room));)
        top -= LINE;

    const char *rest = chat->text;
    tw_vec2 at = {MARGIN, top};
    do {
        char part[sizeof chat->text];
        int length = text_first_line(canvas, FONT_NORMAL, rest, room);
        tw_copy_text(part, (size_t)length + 1, rest);
        draw_line_of_text(canvas, at, 0, visibility,
                          (phrase[]){speaker, {*speaker.text ? ": " : "", QUIET}, {part, TEXT}});
        speaker.text = "";
        rest += length;
        at.y += LINE;
    } while (*rest);
    return top;
}

static void draw_chat(const effects *self, ui_canvas *canvas, const ui_scene *scene, float bottom,
                      bool typing) {
    for (uint32_t age = 1; age <= MOST_CHAT_LINES && age <= self->chat_count; age++) {
        const struct chat_line *line = &self->chat[(self->chat_count - age) % MOST_CHAT_LINES];
        float visibility = typing ? 1 : opacity(scene, line->until, 1);
        bottom = draw_chat_line(canvas, &line->chat, bottom, visibility);
    }
}

void effects_draw(effects *self, ui_canvas *canvas, const ui_scene *scene, float bottom,
                  bool typing) {
    canvas_set_camera(canvas, &scene->camera);
    draw_tracers(self, canvas, scene);
    draw_markers(self, canvas, scene);
    canvas_set_camera(canvas, NULL);

    draw_hurt(self, canvas, scene);
    draw_kill_feed(self, canvas, scene);
    draw_chat(self, canvas, scene, bottom, typing);
}
