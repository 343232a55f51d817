/* Decides between 1.5 and 1,5. A number such as 1,234 reads both ways, so it is read as the table's
 * other numbers are, or else as is usual with its separator. */
#include "csv/infer.h"

#include "csv/cell.h"
#include "tool.h"

#include <stdlib.h>
#include <string.h>

typedef enum evidence_kind {
    NEEDS_POINT,
    NEEDS_COMMA,
    EITHER_WITH_POINT,
    EITHER_WITH_COMMA,
    EVIDENCE_KINDS
} evidence_kind;

/* The first cell of its kind. */
typedef struct evidence {
    uint64_t row; /* 0 while there is none */
    size_t column;
    char text[32];
} evidence;

typedef struct column_evidence {
    bool has_text; /* then its numbers are text too, and say nothing */
    evidence found[EVIDENCE_KINDS];
} column_evidence;

static void note_cell(const csv_table *table, size_t column, column_evidence *seen) {
    const char *text = table->cells[column].text;
    if (seen->has_text || !text[strspn(text, "-0123456789 ")]) return;

    char with_point[NUMBER_SIZE], with_comma[NUMBER_SIZE];
    bool point = plain_number(text, '.', with_point);
    bool comma = plain_number(text, ',', with_comma);
    seen->has_text = !point && !comma;
    if (seen->has_text || (point && comma && strcmp(with_point, with_comma) == 0)) return;

    evidence_kind kind = !comma              ? NEEDS_POINT
                         : !point            ? NEEDS_COMMA
                         : strchr(text, '.') ? EITHER_WITH_POINT
                                             : EITHER_WITH_COMMA;
    evidence *first = &seen->found[kind];
    if (first->row) return;
    *first = (evidence){.row = table->row, .column = column};
    snprintf(first->text, sizeof first->text, "%s", text);
}

static void gather_evidence(csv_table *table, evidence out[EVIDENCE_KINDS]) {
    column_evidence *columns = allocate(table->column_count, sizeof *columns);
    progress_meter progress = {.verb = "reading numbers"};
    while (table_next(table)) {
        for (size_t i = 0; i < table->column_count; i++)
            if (*table->header[i]) note_cell(table, i, &columns[i]);
        progress_update(&progress, table->position, table->size);
    }
    progress_end(&progress);

    for (size_t i = 0; i < table->column_count; i++)
        for (int kind = 0; kind < EVIDENCE_KINDS && !columns[i].has_text; kind++)
            if (!out[kind].row) out[kind] = columns[i].found[kind];
    free(columns);
}

static char decide(csv_table *table, const evidence found[EVIDENCE_KINDS]) {
    const evidence *point = &found[NEEDS_POINT];
    const evidence *comma = &found[NEEDS_COMMA];
    if (point->row && comma->row) {
        table->row = comma->row;
        table_complain(table, comma->column,
                       "'%s' has a decimal comma, but '%s' in row %" PRIu64 " has a decimal point; "
                       "choose one with --decimal",
                       comma->text, point->text, point->row);
        return 0;
    }
    if (point->row || comma->row) return point->row ? '.' : ',';

    char usual = table->separator == ';' ? ',' : '.';
    const evidence *unusual = &found[usual == '.' ? EITHER_WITH_COMMA : EITHER_WITH_POINT];
    if (!unusual->row) return usual;

    table->row = unusual->row;
    table_complain(table, unusual->column,
                   "'%s' is ambiguous, as a fraction or with thousands; give --decimal point or "
                   "--decimal comma",
                   unusual->text);
    return 0;
}

char find_decimal_mark(csv_table *table) {
    evidence found[EVIDENCE_KINDS] = {0};
    gather_evidence(table, found);
    if (table->failed) return 0;

    char mark = decide(table, found);
    table_rewind(table);
    return mark;
}
