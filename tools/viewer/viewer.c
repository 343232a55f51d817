/* What the page calls. A call that returns false has left [message] as its answer. */
#include "viewer.h"

#include "out.h"

#include <emscripten.h>
#include <stdlib.h>

EMSCRIPTEN_KEEPALIVE void *viewer_reserve(size_t size);
EMSCRIPTEN_KEEPALIVE bool viewer_open(size_t size);
EMSCRIPTEN_KEEPALIVE bool viewer_show(double tick);
EMSCRIPTEN_KEEPALIVE void viewer_inspect(uint32_t index, uint32_t generation);
EMSCRIPTEN_KEEPALIVE void viewer_event(uint32_t index);
EMSCRIPTEN_KEEPALIVE uint32_t viewer_damaged(void);

static struct {
    void *bytes;
    tw_replay *replay;
    tw_playback *playback;
    event_list events;
    position_source positions;
} self;

static bool refuse(const tw_error *err) {
    out_begin();
    out_text(err->message);
    out_end();
    return false;
}

/* Closes what is open, and gives room for the bytes of the next recording, or NULL. */
void *viewer_reserve(size_t size) {
    events_free(&self.events);
    tw_playback_destroy(self.playback);
    tw_replay_close(self.replay);
    free(self.bytes);
    self.playback = NULL;
    self.replay = NULL;
    self.bytes = malloc(size ? size : 1);
    return self.bytes;
}

static void out_info(const tw_replay_info *info, const tw_replay_contents *contents) {
    const tw_schema *schema = tw_world_schema(tw_replay_mirror(self.replay));
    out_begin();
    out_number(info->tick_rate);
    out_number((double)info->first_tick);
    out_number((double)info->last_tick);
    out_number(info->truncated);
    out_number(self.positions.axes);
    out_number((double)self.events.left_out);

    out_begin();
    for (tw_type_id id = 1; id <= schema->type_count; id++)
        out_text(tw_schema_type(schema, id)->name);
    out_end();

    out_begin();
    for (uint32_t i = 0; i < contents->player_count; i++) {
        out_begin();
        out_number((double)contents->players[i].id);
        out_text(contents->players[i].name);
        out_end();
    }
    out_end();

    events_out_all(&self.events);
    out_end();
}

bool viewer_open(size_t size) {
    tw_error err;
    tw_replay_contents contents;
    tw_replay_desc desc = {.bytes = self.bytes, .size = size};
    if (tw_replay_open(&desc, &self.replay, &err) != TW_OK ||
        tw_replay_get_contents(self.replay, &contents, &err) != TW_OK ||
        events_load(&self.events, self.replay, &err) != TW_OK ||
        tw_playback_create(self.replay, NULL, &self.playback, &err) != TW_OK)
        return refuse(&err);

    const tw_replay_info *info = tw_replay_get_info(self.replay);
    if (info->ticks == 0) {
        tw_fail(&err, TW_ERR_FORMAT, "it holds no whole tick");
        return refuse(&err);
    }
    self.positions = world_find_positions(tw_world_schema(tw_replay_mirror(self.replay)));
    out_info(info, &contents);
    return true;
}

bool viewer_show(double tick) {
    tw_error err;
    tw_result result = tw_playback_show(self.playback, tick, &err);
    if (result != TW_OK && result != TW_ERR_CLOSED) return refuse(&err);
    world_out_entities(tw_playback_displayed(self.playback), tw_replay_mirror(self.replay),
                       &self.positions);
    return true;
}

void viewer_inspect(uint32_t index, uint32_t generation) {
    const tw_world *world = tw_playback_displayed(self.playback);
    tw_entity entity = tw_entity_at(world, index);
    world_out_components(world, tw_entity_generation(entity) == generation ? entity : 0);
}

void viewer_event(uint32_t index) {
    events_out_one(&self.events, index);
}

uint32_t viewer_damaged(void) {
    return tw_replay_get_info(self.replay)->damaged;
}
