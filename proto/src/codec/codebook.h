/* Inside a codebook, and the visitor by which the trainer and the bit counts follow a writer. */
#ifndef TW_CODEC_CODEBOOK_H
#define TW_CODEC_CODEBOOK_H

#include "codec/table.h"

enum { TW_CODEBOOK_VERSION = 2 }; /* version 1 is read too, for its recordings */
enum { TW_OPENING_FLAGS = 2 };    /* after an opening's escape: raw, and reshaped */

struct tw_codebook {
    tw_plan plan;
    tw_code_table **tables;     /* by slot; NULL where everything is written plainly */
    uint32_t *parts_using_tick; /* in spawns; as presence words */
    bool generation_uses_tick;
    uint8_t *bytes;
    size_t size;
    struct tw_fast_path *fast_path; /* or NULL. It does not travel, and changes no bit */
};

/* One thing that was written. */
typedef struct tw_coded_symbol {
    uint32_t slot;
    uint32_t key;  /* the header, mask or value */
    uint32_t old;  /* what a value had been */
    uint32_t bits; /* since the one before */
    bool escaped;  /* no table could have had a codeword for it */
} tw_coded_symbol;

typedef struct tw_symbol_visitor {
    void (*visit)(void *user, const tw_coded_symbol *symbol);
    void *user;
} tw_symbol_visitor;

/* Whether it is an update whose two rows hold the same parts. */
TW_INLINE bool tw_delta_is_aligned(const tw_layout *layout, const tw_delta *delta) {
    if (delta->spawn) return false;
    for (uint32_t word = 0; word < layout->presence_words; word++)
        if (delta->row[TW_ROW_PRESENCE + word] != delta->base[TW_ROW_PRESENCE + word]) return false;
    return true;
}

typedef enum tw_form { TW_FORM_CODED, TW_FORM_RAW } tw_form;

/* Goes through a delta in one form, for the visitor or for nobody, and writes it nowhere. Returns
 * whether tw_delta_write would choose the raw form, when asked about the coded one. */
bool tw_delta_visit(const tw_codebook *codebook, const tw_delta *delta, tw_form form,
                    const tw_symbol_visitor *visitor);
/* tw_delta_write, without the fast path. */
void tw_delta_write_general(tw_bit_writer *writer, const tw_codebook *codebook,
                            const tw_delta *delta);
size_t tw_delta_bits(const tw_codebook *codebook, const tw_delta *delta);
uint32_t tw_entry_header_bits(const tw_codebook *codebook, tw_entry_header header);

#endif
