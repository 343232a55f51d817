/* Each plot is a row of bars, scaled to its highest. */
#include "net_graph.h"

#include "palette.h"

#include <string.h>

#define SAMPLE_SECONDS 0.25
#define BAR_WIDTH 3.0f
#define ROW_HEIGHT 40.0f
#define PADDING 10.0f
#define MARGIN 16.0f

void net_graph_add(net_graph *self, net_reading now) {
    float seconds = (float)(now.clock - self->last.clock);
    if (seconds < SAMPLE_SECONDS) return;

    const float values[PLOTS] = {
        [PLOT_ROUND_TRIP] = now.round_trip_ms,
        [PLOT_LOSS] = now.loss_percent,
        [PLOT_BYTES] = (float)(now.bytes - self->last.bytes) / 1000 / seconds,
        [PLOT_CORRECTIONS] = (float)(now.corrections - self->last.corrections) / seconds};
    for (int plot = 0; plot < PLOTS; plot++) {
        float *samples = self->samples[plot];
        memmove(samples, samples + 1, (PLOT_SAMPLES - 1) * sizeof *samples);
        samples[PLOT_SAMPLES - 1] = values[plot];
    }
    self->last = now;
}

typedef struct plot_style {
    const char *title, *unit;
    int decimals;
    float least_top; /* so that small values look small */
    color color;
} plot_style;

static void draw_plot(ui_canvas *canvas, box area, const float *samples, const plot_style *style) {
    draw_text(canvas, (tw_vec2){area.x, area.y + 5}, (text_style){FONT_SMALL, QUIET, 0}, "%s",
              style->title);
    draw_text(canvas, (tw_vec2){area.x + area.width, area.y + 5}, (text_style){FONT_SMALL, TEXT, 1},
              "%.*f%s", style->decimals, samples[PLOT_SAMPLES - 1], style->unit);

    float top = style->least_top;
    for (int i = 0; i < PLOT_SAMPLES; i++) top = fmaxf(top, samples[i]);

    float floor = area.y + area.height;
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        float height = 1 + samples[i] / top * (area.height - 17);
        box bar = {area.x + BAR_WIDTH * (float)i, floor - height, BAR_WIDTH, height};
        draw_box(canvas, bar, samples[i] > 0 ? faded(style->color, 0.7f) : TRACK);
    }
}

void net_graph_draw(const net_graph *self, ui_canvas *canvas, float bottom) {
    const plot_style styles[PLOTS] = {[PLOT_ROUND_TRIP] = {"round trip", " ms", 0, 100, SELF},
                                      [PLOT_LOSS] = {"loss", "%", 1, 10, DANGER},
                                      [PLOT_BYTES] = {"received", " kB/s", 1, 8, HEALTH},
                                      [PLOT_CORRECTIONS] = {"corrections", "/s", 0, 20, AMMO}};

    box panel = {.width = BAR_WIDTH * PLOT_SAMPLES + 2 * PADDING,
                 .height = ROW_HEIGHT * PLOTS + PADDING};
    panel.x = canvas_size(canvas).x - MARGIN - panel.width;
    panel.y = bottom - MARGIN - panel.height;
    draw_box(canvas, panel, PANEL);

    for (int plot = 0; plot < PLOTS; plot++) {
        box area = {panel.x + PADDING, panel.y + PADDING + ROW_HEIGHT * (float)plot,
                    BAR_WIDTH * PLOT_SAMPLES, ROW_HEIGHT - PADDING + 2};
        draw_plot(canvas, area, self->samples[plot], &styles[plot]);
    }
}
