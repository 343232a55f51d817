/* Demo playback: plays a recording into a mirror world, as a connection would.
 *
 * A replay has no clock: the caller steps or seeks, at any speed. A recording that was cut short
 * plays up to its last whole chunk, and a damaged chunk is passed over. Neither is an error;
 * tw_replay_info tells of both. When a step or a seek fails for lack of memory or with TW_ERR_IO,
 * the mirror may be between two ticks, and every later one fails the same way. */
#ifndef TICKWIRE_REPLAY_H
#define TICKWIRE_REPLAY_H

#include <tickwire/recorder.h>

TW_BEGIN_API

typedef struct tw_replay tw_replay;

/* Gives the bytes of a recording. `read` returns how many it put in `out`, and is called again for
 * the rest; 0 is the end. With a `size` of 0 it is a stream: each read goes on from the last, and
 * the replay can only go forward. */
typedef struct tw_source {
    size_t (*read)(void *user, uint64_t offset, void *out, size_t size);
    void *user;
    uint64_t size;
} tw_source;

typedef struct tw_replay_desc {
    /* Give one of these three. A path may name a pipe; the bytes are borrowed. */
    const char *path;
    const void *bytes;
    size_t size;
    tw_source source;

    /* The mirror's schema; NULL selects the recording's own. Types, fields and enum values are
     * matched by name or by `was`, and a field that the recording lacks has its default. */
    const tw_schema *schema;

    /* What a recording may make the replay allocate; past it calls fail with TW_ERR_LIMIT.
     * 0 selects 192 MiB. */
    size_t memory_limit;
    tw_allocator allocator;
    /* Gets a warning for each thing that `schema` cannot migrate, and for each damaged part.
     * Without one, the former go to standard error. */
    tw_logger logger;

    /* Plays the match as this player saw it: only what it was sent, with the others where they were
     * shown as it made each tick's input. With 0 the mirror has every entity, and the events are
     * those that were public or, in a client's recording, all that the client got. */
    tw_player player;
    bool all_events;      /* the private ones too; each has its `audience` */
    bool hide_owner_only; /* leave out owners, and what is `owner_only` or `team_only` */
    /* The recording is still being written, and `source` has a size of 0. Where it has no more yet
     * a step gives TW_ERR_CLOSED, and can be tried again while the info says `truncated`. It then
     * reads again from where that step began. */
    bool follow;
    uint64_t reserved[6];
} tw_replay_desc;

typedef struct tw_replay_info {
    const tw_schema *schema; /* the recording's own */
    uint32_t format_version;
    uint32_t tick_rate;
    const tw_metadata *metadata;
    uint32_t metadata_count;

    /* Of a stream, these cover what has been read so far. */
    uint64_t ticks; /* how many are recorded: a client's recording may skip some */
    tw_tick first_tick, last_tick;
    uint64_t size;  /* in bytes */
    bool truncated; /* it was cut short, or is still being written */

    uint32_t damaged; /* the damaged parts met so far */
    uint32_t
        not_carried; /* not migrated: types and fields that the mirror's schema lost or changed */
    uint64_t reserved[6];
} tw_replay_info;

/* A player at some tick. A client's recording has only its own, and version 1 has none. */
typedef struct tw_recorded_player {
    tw_player id;
    const char *name;
    uint32_t team;
    uint32_t round_trip_ms; /* RTT, as it was up to a chunk earlier */
    bool away;
    bool is_recorder;  /* the recording holds only this player's view, and no shown ticks */
    double shown_tick; /* as in tw_player_info, to a sixteenth */
    uint64_t reserved[2];
} tw_recorded_player;

/* The tick that the mirror shows. */
typedef struct tw_replay_tick {
    tw_tick tick;
    bool complete; /* otherwise some entities may be from earlier ticks */
    /* The mirror did not come here by a step within one world: drop what was derived from earlier
     * ticks, such as interpolation and effects. */
    bool jumped;

    uint32_t world;    /* counts the changes of world, from 0 */
    const void *level; /* that world's level data */
    size_t level_size;

    const tw_event *events; /* those stored with this tick; none after a seek */
    uint32_t event_count;
    uint32_t private_events; /* left out for want of `player` or `all_events` */

    const tw_recorded_player *players; /* in the order of their ids */
    uint32_t player_count;
    uint64_t reserved[2];
} tw_replay_tick;

/* The mirror starts empty, before the first tick. What is no recording, or has a damaged or
 * incomplete header, is TW_ERR_FORMAT; an unknown version of the format is TW_ERR_VERSION; a
 * `player` who is not in it is TW_ERR_NOT_FOUND, unless it is a stream. */
tw_result tw_replay_open(const tw_replay_desc *desc, tw_replay **out, tw_error *err);
void tw_replay_close(tw_replay *replay);

/* These two pointers last as long as the replay, and what they point to follows it. A game may add
 * local components and entities to the mirror. */
const tw_replay_info *tw_replay_get_info(const tw_replay *replay);
tw_world *tw_replay_mirror(const tw_replay *replay);

/* NULL before the first tick. Valid until the next step or seek. */
const tw_replay_tick *tw_replay_current(const tw_replay *replay);

/* Goes to the next recorded tick. At the end it returns TW_ERR_CLOSED and the mirror stays. */
tw_result tw_replay_step(tw_replay *replay, tw_error *err);

/* Goes to the last recorded tick at or before `tick`, or else to the first. The time that it takes
 * does not grow with the recording. TW_ERR_CLOSED when there are no ticks; TW_ERR_ARGUMENT when a
 * stream would have to go back. */
tw_result tw_replay_seek(tw_replay *replay, tw_tick tick, tw_error *err);

/* Calls `visit` for every event that steps would give, in order, without decoding ticks or moving
 * the mirror: for the marks on a timeline. So with a `player`, it includes those for the viewers of
 * entities that were out of sight. An event is valid during the call. TW_ERR_ARGUMENT for a stream.
 */
tw_result tw_replay_list_events(tw_replay *replay, void (*visit)(void *user, const tw_event *event),
                                void *user, tw_error *err);

typedef struct tw_world_summary {
    uint32_t world;
    tw_tick first_tick, last_tick;
    uint64_t ticks;
} tw_world_summary;

typedef struct tw_player_summary {
    tw_player id;
    char name[TW_NAME_SIZE]; /* the last that it had, */
    uint32_t team;           /* and the last */
    double round_trip_ms;    /* the mean */
    tw_tick first_tick, last_tick;
    uint64_t ticks; /* at which it was there and not away */
} tw_player_summary;

typedef struct tw_replay_contents {
    const tw_world_summary *worlds;
    const tw_player_summary *players; /* in the order of their ids */
    uint32_t world_count, player_count;
    uint64_t reserved[4];
} tw_replay_contents;

/* Lists the worlds and the players. The first call goes through the file, but decodes no tick. Of a
 * stream it lists what has been read so far, and the lists last until the next step or seek. */
tw_result tw_replay_get_contents(tw_replay *replay, tw_replay_contents *out, tw_error *err);

/* Finds a player by its id, or else its name, or else its name in any letter case, among those of
 * tw_replay_get_contents. TW_ERR_NOT_FOUND when there is none, or more than one. */
tw_result tw_replay_find_player(tw_replay *replay, const char *text, tw_player *out, tw_error *err);

/* Writes the replay's present tick as it shows it, with its events, players and their views, to a
 * recorder that has its mirror's schema. With `all_events` and no `player`, nothing is lost. The
 * caller begins the worlds. Fails as tw_recorder_write does. */
tw_result tw_recorder_copy(tw_recorder *recorder, const tw_replay *replay, tw_error *err);

TW_END_API
#endif
