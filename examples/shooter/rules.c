/* Puts the rules together: the order of the systems, and the prefabs that they draw on. */
#include "rules.h"

#include "built_in_prefabs.h"

#include <tickwire/storage.h>

/* Each client runs the predicted ones too, for its own ship and shots. */
static const tw_system_desc systems[] = {
    {.name = "seat players", .run = seat_players},
    {.name = "launch ships", .run = launch_ships},
    {.name = "run spawners", .run = run_spawners},
    {.name = "steer ships", .run = steer_ships, .predicted = true},
    {.name = "fire guns", .run = fire_guns, .predicted = true},
    {.name = "move", .run = move, .predicted = true},
    {.name = "collide", .run = collide},
    {.name = "take damage", .run = take_damage},
    {.name = "run tweens", .run = run_tweens},
    {.name = "expire", .run = expire, .predicted = true},
    {.name = "remove off screen", .run = remove_off_screen, .predicted = true},
    {0},
};

static tw_result load_prefabs(const char *path, tw_prefabs **out, tw_error *err) {
    if (path) return tw_prefabs_load(&shooter_schema, path, NULL, out, err);
    return tw_prefabs_parse(&shooter_schema, (const char *)built_in_prefabs,
                            sizeof built_in_prefabs - 1, "shooter.prefabs", NULL, out, err);
}

/* Prefabs name each other in strings, which only the game knows to be names. */
static tw_result check_names(const tw_prefabs *prefabs, tw_error *err) {
    for (uint32_t i = 0; i < tw_prefabs_count(prefabs); i++) {
        const tw_prefab *prefab = tw_prefabs_at(prefabs, i);
        const shooter_seat *seat = tw_prefab_get(prefab, SHOOTER_SEAT);
        const shooter_gun *gun = tw_prefab_get(prefab, SHOOTER_GUN);
        const shooter_spawner *spawner = tw_prefab_get(prefab, SHOOTER_SPAWNER);
        const shooter_health *health = tw_prefab_get(prefab, SHOOTER_HEALTH);
        const char *names[] = {seat ? seat->ship : "", gun ? gun->shot : "",
                               spawner ? spawner->prefab : "", health ? health->remains : ""};

        for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
            if (!names[n][0] || tw_prefabs_find(prefabs, names[n])) continue;
            return tw_fail(err, TW_ERR_NOT_FOUND, "the prefab [%s] names [%s], which is missing",
                           tw_prefab_name(prefab), names[n]);
        }
    }
    return TW_OK;
}

tw_result rules_load(rules *self, const char *prefab_path, tw_error *err) {
    *self = (rules){0};
    tw_spatial_desc hitboxes = {.schema = &shooter_schema, .filter.all = {SHOOTER_HITBOX}};

    tw_result result = load_prefabs(prefab_path, &self->prefabs, err);
    if (result == TW_OK) result = check_names(self->prefabs, err);
    if (result == TW_OK) result = tw_spatial_create(&hitboxes, &self->hitboxes, err);
    if (result == TW_OK) result = tw_schedule_create(NULL, &self->schedule, err);
    if (result == TW_OK) result = tw_schedule_add_all(self->schedule, systems, err);
    return result;
}

void rules_free(rules *self) {
    tw_schedule_destroy(self->schedule);
    tw_spatial_destroy(self->hitboxes);
    tw_prefabs_destroy(self->prefabs);
}
