/* What a seed chooses before the match: rates, links and the schema. */
#include "simulation.h"

#define PICK(g, ...)                                                                               \
    ((const double[]){                                                                             \
        __VA_ARGS__}[game_below((g), sizeof((const double[]){__VA_ARGS__}) / sizeof(double))])

void choose_setup(game *g) {
    setup *s = &g->setup;
    s->tick_rate = (uint32_t)PICK(g, 20, 30, 30, 60, 60, 60, 128);
    s->send_rate = s->tick_rate / (uint32_t)PICK(g, 1, 1, 1, 2, 3, 5);
    s->players = 1 + (game_below(g, 3) == 0);
    s->has_spectator = game_below(g, 6) == 0;
    s->crowd = 4 + game_below(g, 14);
    s->fillers = (uint32_t)PICK(g, 1, 3, 8, 8, 40, MAX_FILLERS);
    s->is_relative = game_below(g, 2);
    s->turns = s->is_relative && game_below(g, 2);
    s->shares = game_below(g, 3) == 0;
    s->relays = s->shares && game_below(g, 3);
    s->relays_shots = s->relays && game_below(g, 2);
    if (s->relays) s->players = MAX_PLAYERS;
    s->meddlings = 14;
    s->records = game_below(g, 5) == 0;
    s->seconds = 4;
    s->prediction_radius = s->shares && s->crowd % 2 ? 300 : 0;
    s->step = s->turns ? 0.01f : (float)PICK(g, 0.015625, 0.01, 0.05);
    s->speed = s->step * tw_random_between(&g->random, 30, 60);

    s->link.latency_ms = PICK(g, 0, 30, 80, 150, 300);
    uint32_t kind = game_below(g, 6);
    s->is_punctual = kind < 2;
    s->has_outages = kind == 5;
    if (kind == 2 || (kind > 2 && game_below(g, 3) == 0))
        s->budget = 2000 + s->send_rate * (110 + game_below(g, 150));
    if (kind < 3) return;
    s->link.jitter_ms = PICK(g, 0, 10, 40);
    s->link.loss_percent = PICK(g, 0, 2, 5, 10);
    s->link.burst_length = PICK(g, 0, 0, 3);
    s->link.reorder_percent = PICK(g, 0, 5);
    s->link.duplicate_percent = PICK(g, 0, 5);
}

/* The game's own types are shuffled in among the fillers. */
void make_schema(game *g) {
    const setup *s = &g->setup;
    enum { OWN = 12, LINE = 200 };
    char lines[OWN + MAX_FILLERS][LINE] = {
        "",
        "component Life { u32 id }",
        "component Stamp { u32 tick  u32 check }",
        "component Gun [predicted] { u32 shots }",
        "component Fuse [predicted] { u32 ticks  u32 owned_ticks }",
        "",
        "component Noise { u32 words[6] }",
        "",
        "event Mark { entity subject  u32 number }",
        "event Bang { f32 y  u32 shot }",
        "component Sway [predicted, interpolated] { f32 by [min = -4e3, max = 4e3, step = 0.01] }"};
    snprintf(lines[0], LINE,
             "component Place [predicted, interpolated] { vec2 at [min = -8192, max = 8192, step = "
             "%g%s] %s }",
             s->step, s->is_relative ? ", position, relative" : "",
             s->turns ? "angle facing [rotation, bits = 24]" : "f32 facing [server_only]");
    snprintf(lines[7], LINE, "input Trigger%s { u32 shot [max = 255, momentary] }",
             s->relays_shots ? " [relayed]" : "");
    snprintf(lines[11], LINE, "input Pad%s { i8 steer }", s->relays ? " [relayed]" : "");
    snprintf(lines[5], LINE, "tag Shared%s", s->shares ? " [predicted_by_all]" : "");
    static const char *const fillers[] = {
        "tag F%u", "component F%u { u8 a  string b [max = 9] }",
        "component F%u [interpolated] { i32 a  quat b  f64 c[..2] }",
        ("component F%u [predicted] { angle a [interpolated]  f64 b [min = -1, max = 1, step = "
         "0.3, "
         "default = 0.1] }"),
        "component F%u [owner_only] { u16 a }"};
    for (uint32_t i = 0; i < s->fillers; i++) {
        const char *form = fillers[game_below(g, 5)], *gap = strchr(form, '%');
        snprintf(lines[OWN + i], LINE, "%.*s%u%s", (int)(gap - form), form, i, gap + 2);
    }

    char text[sizeof lines];
    size_t size = 0;
    for (uint32_t left = OWN + s->fillers; left > 0; left--) {
        char *line = lines[game_below(g, left)];
        size += (size_t)snprintf(text + size, sizeof text - size, "%s\n", line);
        memmove(line, lines[left - 1], LINE);
    }
    tw_error err;
    if (tw_schema_parse(text, size, "seeded", NULL, &g->schema, &err)) fail_msg("%s", err.message);

    static const char *const names[OWN] = {"Place", "Life",    "Stamp", "Gun",  "Fuse", "Shared",
                                           "Noise", "Trigger", "Mark",  "Bang", "Sway", "Pad"};
    types *t = &g->types;
    tw_type_id *ids[OWN] = {&t->place, &t->life,    &t->stamp, &t->gun,  &t->fuse, &t->shared,
                            &t->noise, &t->trigger, &t->mark,  &t->bang, &t->sway, &t->pad};
    for (int i = 0; i < OWN; i++) *ids[i] = tw_schema_find(g->schema, names[i]);
    for (uint32_t i = 0; i < s->fillers; i++) {
        snprintf(text, sizeof text, "F%u", i);
        t->fillers[i] = tw_schema_find(g->schema, text);
    }
}
