/* tickwire-gen: a schema's declarations as a C header, and its descriptor tables as a C source.
 *
 * Every generated name is the prefix, then a declaration's name in snake case, then a suffix:
 * `component MaxSpeed` in game.schema gives game_max_speed, game_max_speed_get and GAME_MAX_SPEED.
 */
#ifndef GEN_H
#define GEN_H

#include "base/bytes.h"
#include "proto/declarations.h"

/* Holds three names in snake case, which can double their length, and a suffix. */
enum { C_NAME_SIZE = 8 * TW_NAME_MAX_BYTES };

typedef struct c_name {
    char text[C_NAME_SIZE];
} c_name;

typedef struct generator {
    tw_schema_text source;
    const tw_schema *schema;
    const char *stem; /* of the files that are written */
    c_name prefix;
} generator;

/* An inline function of the header. In its text, $ is the type's C name, @ its id, and % the
 * schema's descriptor. */
typedef struct accessor {
    uint32_t roles; /* a bit for each tw_role that has it */
    const char *result, *suffix, *parameters, *body;
} accessor;

/* Ended by one with no roles. */
extern const accessor accessors[];

/* game_health, and GAME_HEALTH or, with a `member`, GAME_TEAM_RED. */
c_name type_name(const generator *gen, const tw_declaration *declaration);
c_name constant_name(const generator *gen, const char *name, const char *member);

/* Sets the prefix, and refuses names that C or C++ could not compile. */
tw_result choose_names(generator *gen, tw_error *err);

void write_header(const generator *gen, tw_buffer *out);
void write_json(const generator *gen, tw_buffer *out);
void write_tables(const generator *gen, tw_buffer *out);

#endif
