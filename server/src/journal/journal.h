/* Where the server meets its journal. Each tw_journal_log call does nothing while none is being
 * written. In a rerun, the journal stands in for the network. */
#ifndef TW_SERVER_JOURNAL_JOURNAL_H
#define TW_SERVER_JOURNAL_JOURNAL_H

#include "player_table.h"

#include <tickwire/journal.h>

typedef struct tw_journal_writer tw_journal_writer;
typedef struct tw_rerun tw_rerun;

/* write.c */
void tw_journal_log_applicant(tw_server *server, const tw_applicant *applicant);
void tw_journal_log_connect(tw_server *server, const tw_player_slot *slot);
void tw_journal_log_ready(tw_server *server, const tw_player_slot *slot);
void tw_journal_log_disconnect(tw_server *server, tw_player player, const tw_ending *ending);
void tw_journal_log_remove(tw_server *server, tw_player player);
/* Its lanes are the codec's. One that is `stale` was sent in an earlier world. */
void tw_journal_log_message(tw_server *server, tw_player sender, const tw_part *part, bool stale);
void tw_journal_log_repeat(tw_server *server);
/* The first is followed by the second for each player that has a session. `input` may be NULL. */
void tw_journal_log_inputs(tw_server *server, tw_tick tick);
void tw_journal_log_input(tw_server *server, const tw_player_slot *slot, const uint32_t *input);
void tw_journal_log_checksum(tw_server *server);
/* Hands what there is to the disk, if that is due. */
void tw_journal_flush(tw_server *server);

/* rerun.c. The first three stand in for receiving and for the input buffers. */
void tw_rerun_receive(tw_server *server);
void tw_rerun_begin_inputs(tw_server *server, tw_tick tick);
bool tw_rerun_take_input(tw_server *server, const tw_player_slot *slot, uint32_t *input);
/* At a tick's end. TW_ERR_VERSION, once, if the rerun has departed from the journal. */
tw_result tw_rerun_check(tw_server *server, tw_error *err);
/* After the last session has ended. */
void tw_rerun_destroy(tw_server *server);

#endif
