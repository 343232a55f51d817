/* Inside a code set, and the hook by which the tuner and the tally follow a writer. */
#ifndef TW_CODEC_SET_H
#define TW_CODEC_SET_H

#include "codec/table.h"

enum { TW_CODES_VERSION = 1 };

struct tw_codes {
    tw_plan plan;
    tw_table **tables; /* by slot; NULL where everything is written plainly */
    uint8_t *bytes;
    size_t size;
};

/* One thing that was written. */
typedef struct tw_utterance {
    uint32_t slot;
    uint32_t key;  /* the step, mask or value */
    uint32_t old;  /* what a value had been */
    uint32_t bits; /* since the one before */
    bool escaped;  /* no table could have had a codeword for it */
} tw_utterance;

typedef struct tw_listener {
    void (*hear)(void *user, const tw_utterance *utterance);
    void *user;
} tw_listener;

typedef enum tw_form { TW_FORM_CODED, TW_FORM_RAW } tw_form;

/* Goes through a record in one form, for the listener or for nobody, and writes it nowhere. Returns
 * whether tw_record_write would choose the raw form, when asked about the coded one. */
bool tw_record_recite(const tw_codes *codes, const tw_record *record, tw_form form,
                      const tw_listener *listener);
size_t tw_record_bits(const tw_codes *codes, const tw_record *record);
uint32_t tw_step_bits(const tw_codes *codes, tw_record_step step);

#endif
