/* The connection's last few seconds, as four small plots. Zeroed, it is empty. */
#ifndef ARENA_WINDOW_NET_GRAPH_H
#define ARENA_WINDOW_NET_GRAPH_H

#include "canvas.h"

enum { PLOT_ROUND_TRIP, PLOT_LOSS, PLOT_BYTES, PLOT_CORRECTIONS, PLOTS, PLOT_SAMPLES = 48 };

typedef struct net_reading {
    double clock; /* seconds */
    float round_trip_ms, loss_percent;
    uint64_t bytes, corrections; /* so far */
} net_reading;

typedef struct net_graph {
    float samples[PLOTS][PLOT_SAMPLES]; /* the newest last */
    net_reading last;
} net_graph;

/* Call it every frame: it keeps a few readings a second. */
void net_graph_add(net_graph *self, net_reading now);
/* At the right, just above `bottom`. */
void net_graph_draw(const net_graph *self, ui_canvas *canvas, float bottom);

#endif
