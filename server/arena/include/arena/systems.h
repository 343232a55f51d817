/* The systems that only a server runs, in their order. */
#ifndef ARENA_SYSTEMS_H
#define ARENA_SYSTEMS_H

#include <arena/game.h>

enum { ARENA_RESPAWN_MS = 2000, ARENA_PROTECTION_MS = 1500, ARENA_CHAT_PAUSE_MS = 500 };

/* players.c */
/* NULL while the player has no fighter. */
arena_profile *arena_player_profile(const tw_world *world, tw_player player);
void arena_greet_players(const tw_step *step);
void arena_relay_chat(const tw_step *step);
void arena_publish_lag(const tw_step *step);

/* contacts.c: who touches what. Weapons end in Hit events. */
void arena_update_indices(const tw_step *step);
void arena_resolve_shots(const tw_step *step);
void arena_detonate_rockets(const tw_step *step);
void arena_collect_pickups(const tw_step *step);

/* combat.c */
void arena_remove_damage(const tw_step *step);
void arena_apply_damage(const tw_step *step);
void arena_deal_damage(const tw_step *step);
void arena_death(const tw_step *step);
void arena_respawn(const tw_step *step);
void arena_end_protection(const tw_step *step);

/* fighter.c */
void arena_run_brains(const tw_step *step);

/* scoreboard.c */
void arena_rank_fighters(const tw_step *step);

#endif
