/* Which entities are shown ahead, and so must not be shown again as the past reaches them. */
#include "client_state.h"

/* A deeper chain of parents, or a cycle, is shown in the past. */
enum { MAX_ANCESTORS = 64 };

bool tw_is_shown_ahead(const tw_client *client, tw_entity entity) {
    const tw_world *predicted = client->predictor.world;
    for (uint32_t i = 0; i <= MAX_ANCESTORS; i++) {
        entity = tw_entity_parent(predicted, entity);
        if (!tw_entity_exists(predicted, entity)) return !tw_entity_exists(client->mirror, entity);
    }
    return false;
}

static uint32_t place_of(const tw_screen *screen, uint32_t index) {
    return tw_seek_entity(screen->claims, screen->claim_count, sizeof(tw_claim),
                          tw_entity_make(index, 0));
}

const tw_claim *tw_claims_find(const tw_screen *screen, uint32_t index) {
    uint32_t at = place_of(screen, index);
    bool found = at < screen->claim_count && tw_entity_index(screen->claims[at].entity) == index;
    return found ? &screen->claims[at] : NULL;
}

static bool hold(tw_client *client, tw_entity entity) {
    tw_screen *screen = &client->screen;
    uint32_t at = place_of(screen, tw_entity_index(entity));
    if (!tw_claims_find(screen, tw_entity_index(entity))) {
        if (!tw_reserve(&client->allocator, &screen->claims, &screen->claim_capacity,
                        screen->claim_count + 1, sizeof(tw_claim)))
            return false;
        memmove(&screen->claims[at + 1], &screen->claims[at],
                (screen->claim_count++ - at) * sizeof(tw_claim));
    }
    screen->claims[at] = (tw_claim){.entity = entity, .held = true};
    return true;
}

/* An entity that lives on unpredicted goes back to the past at once. */
static void drop_spent(tw_client *client) {
    tw_screen *screen = &client->screen;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < screen->claim_count; i++) {
        tw_claim claim = screen->claims[i];
        if (claim.held ||
            (client->shown.tick < claim.until && !tw_entity_exists(client->mirror, claim.entity)))
            screen->claims[kept++] = claim;
    }
    screen->claim_count = kept;
}

bool tw_claims_update(tw_client *client, const tw_moment *present) {
    tw_screen *screen = &client->screen;
    for (uint32_t i = 0; i < screen->claim_count; i++) {
        if (screen->claims[i].held) screen->claims[i].until = client->clock.newest;
        screen->claims[i].held = false;
    }

    /* These are predicted to have gone already, or have yet to be matched with their stand-ins. */
    const tw_moment *confirmed = &client->predictor.confirmed;
    for (uint32_t i = 0; i < confirmed->count; i++) {
        tw_entity entity = confirmed->poses[i].entity;
        if (!tw_moment_find(present, entity) && !hold(client, entity)) return false;
    }
    for (uint32_t i = 0; i < present->count; i++) {
        tw_entity entity = present->poses[i].entity;
        if (!tw_is_local(entity) && tw_is_shown_ahead(client, entity) && !hold(client, entity))
            return false;
    }

    drop_spent(client);
    return true;
}
