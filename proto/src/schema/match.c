/* Compares the sent parts of two schemas, by the lines that they print. */
#include "schema/print.h"

#include "proto/layout.h"

#include <string.h>

/* Holds any line whole, but for the end of a long string that is a default. */
enum { LINE_SIZE = 2048 };

/* The sent type at or after `*index`, which moves past it. NULL at the end. */
static const tw_type *next_type(const tw_schema *schema, uint32_t *index) {
    while (*index < schema->type_count) {
        const tw_type *type = &schema->types[(*index)++];
        if (!(type->flags & TW_SERVER_ONLY)) return type;
    }
    return NULL;
}

static const tw_field *next_field(const tw_type *type, uint32_t *index) {
    while (*index < type->field_count) {
        const tw_field *field = &type->fields[(*index)++];
        if (!(field->flags & TW_SERVER_ONLY)) return field;
    }
    return NULL;
}

/* An empty text is something missing. */
static tw_result differ(const char *where, const char *ours, const char *theirs, tw_error *err) {
    const char *our_quote = *ours ? "'" : "";
    const char *their_quote = *theirs ? "'" : "";
    return tw_fail(err, TW_ERR_VERSION,
                   "the schemas differ%s%s: ours has %s%.160s%s where theirs has %s%.160s%s",
                   *where ? " in " : "", where, our_quote, *ours ? ours : "nothing", our_quote,
                   their_quote, *theirs ? theirs : "nothing", their_quote);
}

/* Our enums that have been compared. Each is compared once, with theirs of the same name. */
typedef struct seen_enums {
    const char *const *names[TW_SCHEMA_MAX_ENUMS];
    uint32_t count;
} seen_enums;

static tw_result match_enums(const tw_field *ours, const tw_field *theirs, seen_enums *seen,
                             tw_error *err) {
    for (uint32_t i = seen->count; i > 0; i--) {
        if (seen->names[i - 1] == ours->names) return TW_OK;
    }
    if (seen->count < TW_SCHEMA_MAX_ENUMS) seen->names[seen->count++] = ours->names;

    for (uint64_t i = 0; i <= ours->int_span || i <= theirs->int_span; i++) {
        const char *our_name = i <= ours->int_span ? ours->names[i] : "";
        const char *their_name = i <= theirs->int_span ? theirs->names[i] : "";
        if (strcmp(our_name, their_name) != 0) {
            return differ(ours->enum_name, our_name, their_name, err);
        }
    }
    return TW_OK;
}

static tw_result match_fields(const tw_type *ours, const tw_type *theirs, seen_enums *seen,
                              tw_error *err) {
    for (uint32_t our_index = 0, their_index = 0;;) {
        const tw_field *our = next_field(ours, &our_index);
        const tw_field *their = next_field(theirs, &their_index);
        char our_line[LINE_SIZE], their_line[LINE_SIZE];
        our_line[0] = their_line[0] = '\0';
        if (our) tw_print_field(ours, our, our_line, sizeof our_line);
        if (their) tw_print_field(theirs, their, their_line, sizeof their_line);

        if (!our && !their) return TW_OK;
        if (!our || !their || strcmp(our_line, their_line) != 0) {
            return differ(ours->name, our_line, their_line, err);
        }

        /* What a line can leave out. */
        if (our->kind == TW_KIND_ENUM && match_enums(our, their, seen, err) != TW_OK) {
            return TW_ERR_VERSION;
        }
        if (our->kind == TW_KIND_STRING &&
            strcmp((const char *)ours->defaults + our->offset,
                   (const char *)theirs->defaults + their->offset) != 0) {
            return differ(ours->name, our_line, their_line, err);
        }
    }
}

tw_result tw_schema_match(const tw_schema *ours, const tw_schema *theirs, tw_error *err) {
    seen_enums seen = {0};
    for (uint32_t our_index = 0, their_index = 0;;) {
        const tw_type *our = next_type(ours, &our_index);
        const tw_type *their = next_type(theirs, &their_index);
        char our_line[LINE_SIZE], their_line[LINE_SIZE];
        our_line[0] = their_line[0] = '\0';
        if (our) tw_print_heading(our, our_line, sizeof our_line);
        if (their) tw_print_heading(their, their_line, sizeof their_line);

        if (!our && !their) return TW_OK;
        if (!our || !their || strcmp(our_line, their_line) != 0) {
            return differ("", our_line, their_line, err);
        }

        tw_result result = match_fields(our, their, &seen, err);
        if (result != TW_OK) return result;
    }
}
