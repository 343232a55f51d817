/* --advertise: keeps the listener's replies to A2S queries up to date. */
#include "ops.h"

#include <tickwire/a2s.h>

#define REFRESH_NS (TW_SECOND / 2)

static void list_players(tw_ops *ops, tw_a2s_status *status, tw_a2s_player *list) {
    const tw_server *server = ops->match.server;
    for (uint32_t i = 0; i < tw_server_player_count(server); i++) {
        tw_player player = tw_server_player_at(server, i);
        tw_player_stats stats;
        if (!tw_server_get_player_stats(server, player, &stats) || stats.spectator) continue;

        tw_a2s_player *entry = &list[status->players++];
        *entry =
            (tw_a2s_player){.score = ops->desc->score ? ops->desc->score(&ops->match, player) : 0,
                            .seconds = (float)((double)stats.present_ns / (double)TW_SECOND)};
        tw_copy_text(entry->name, sizeof entry->name, stats.name);
        if (status->players == TW_A2S_MAX_PLAYERS) break; /* A2S counts no further */
    }
    status->list = list;
    status->list_count = status->players;
}

void tw_ops_advertise(tw_ops *ops, uint64_t now_ns) {
    const tw_options *options = &ops->options;
    if (now_ns < ops->next_advertise_ns) return;
    ops->next_advertise_ns = now_ns + REFRESH_NS;
    if (!options->advertise) {
        tw_enet_advertise(ops->transport, NULL, NULL);
        return;
    }

    const tw_server_desc *server = &options->server;
    tw_a2s_status status = {.max_players = server->max_clients,
                            .password =
                                server->admission.password || server->admission.token_issuer};
    tw_copy_text(status.name, sizeof status.name, options->advertise);
    tw_copy_text(status.map, sizeof status.map, ops->match.map ? ops->match.map : "");
    tw_copy_text(status.game, sizeof status.game, ops->desc->schema->name);
    tw_copy_text(status.version, sizeof status.version,
                 server->game_version ? server->game_version : "");
    tw_a2s_player list[TW_A2S_MAX_PLAYERS];
    list_players(ops, &status, list);

    /* Short of memory, the last replies stand. */
    tw_enet_advertise(ops->transport, &status, NULL);
}
