/* The client again, in a page: the arrow keys steer, and a canvas shows the field. */
#include "walk.h"

#include <tickwire/browser.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>

#include <emscripten.h>

/* index.html has these. */
/* clang-format off */
EM_JS(int, is_down, (const char* key), { return Module.keys.has(UTF8ToString(key)); })
EM_JS(void, begin, (uint32_t coins), { Module.begin(coins); })
EM_JS(void, mark, (float x, float y, const char* color), { Module.mark(x, y, UTF8ToString(color)); })
EM_JS(void, end, (const char* message), { Module.end(UTF8ToString(message)); })
/* clang-format on */

static bool frame(void *client) {
    coins_controls controls = {{(float)(is_down("ArrowRight") - is_down("ArrowLeft")),
                                (float)(is_down("ArrowDown") - is_down("ArrowUp"))}};
    tw_client_set_input(client, COINS_CONTROLS, &controls);
    const tw_world *world = tw_client_displayed(client);
    tw_error err;
    if (tw_client_update(client, tw_now_ns(), &err) != TW_OK) {
        end(err.message);
        return false;
    }

    tw_entity me = tw_player_entity(world, tw_client_player(client), COINS_PURSE);
    if (!me) return true;
    begin(coins_purse_get(world, me)->coins);
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {COINS_PLACE}});
    while (tw_query_next(&q)) {
        tw_vec2 at = tw_vec2_scale(coins_place_of(&q)->at, 1.0f / FIELD_SIZE);
        bool is_coin = coins_coin_has(world, q.entity);
        mark(at.x, at.y, q.entity == me ? "skyblue" : is_coin ? "gold" : "salmon");
    }
    return true;
}

int main(void) {
    tw_client_desc desc = {.schema = &coins_schema};
    tw_client *client = NULL;
    tw_error err;

    tw_result result = tw_schedule_create(NULL, &desc.prediction.schedule, &err);
    if (result == TW_OK) result = tw_schedule_add(desc.prediction.schedule, &walk_system, &err);
    if (result == TW_OK) result = tw_browser_connect(&(tw_browser_desc){0}, &desc.transport, &err);
    if (result == TW_OK) result = tw_client_create(&desc, &client, &err);
    if (result == TW_OK) tw_run_frames(frame, client); /* in a browser, it never returns */
    end(err.message);
    return 1;
}
