/* Decides between 1.5 and 1,5. A number such as 1,234 reads both ways, so it is read as the table's
 * other numbers are, or else as is usual with its separator. */
#include "csv/survey.h"

#include "csv/cell.h"
#include "tool.h"

#include <stdlib.h>
#include <string.h>

typedef enum clue_kind {
    NEEDS_POINT,
    NEEDS_COMMA,
    EITHER_WITH_POINT,
    EITHER_WITH_COMMA,
    CLUE_KINDS
} clue_kind;

/* The first cell of its kind. */
typedef struct clue {
    uint64_t row; /* 0 while there is none */
    size_t column;
    char text[32];
} clue;

typedef struct column_clues {
    bool has_text; /* then its numbers are text too, and say nothing */
    clue clues[CLUE_KINDS];
} column_clues;

static void note_cell(const csv_table *table, size_t column, column_clues *seen) {
    const char *text = table->cells[column].text;
    if (seen->has_text || !text[strspn(text, "-0123456789 ")]) return;

    char with_point[NUMBER_SIZE], with_comma[NUMBER_SIZE];
    bool point = plain_number(text, '.', with_point);
    bool comma = plain_number(text, ',', with_comma);
    seen->has_text = !point && !comma;
    if (seen->has_text || (point && comma && strcmp(with_point, with_comma) == 0)) return;

    clue_kind kind = !comma              ? NEEDS_POINT
                     : !point            ? NEEDS_COMMA
                     : strchr(text, '.') ? EITHER_WITH_POINT
                                         : EITHER_WITH_COMMA;
    clue *first = &seen->clues[kind];
    if (first->row) return;
    *first = (clue){.row = table->row, .column = column};
    snprintf(first->text, sizeof first->text, "%s", text);
}

static void gather_clues(csv_table *table, clue out[CLUE_KINDS]) {
    column_clues *columns = allocate(table->column_count, sizeof *columns);
    progress_meter progress = {.verb = "reading numbers"};
    while (table_next(table)) {
        for (size_t i = 0; i < table->column_count; i++)
            if (*table->header[i]) note_cell(table, i, &columns[i]);
        progress_update(&progress, table->position, table->size);
    }
    progress_end(&progress);

    for (size_t i = 0; i < table->column_count; i++)
        for (int kind = 0; kind < CLUE_KINDS && !columns[i].has_text; kind++)
            if (!out[kind].row) out[kind] = columns[i].clues[kind];
    free(columns);
}

static char decide(csv_table *table, const clue clues[CLUE_KINDS]) {
    const clue *point = &clues[NEEDS_POINT];
    const clue *comma = &clues[NEEDS_COMMA];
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
    const clue *unusual = &clues[usual == '.' ? EITHER_WITH_COMMA : EITHER_WITH_POINT];
    if (!unusual->row) return usual;

    table->row = unusual->row;
    table_complain(table, unusual->column,
                   "'%s' is ambiguous, as a fraction or with thousands; give --decimal point or "
                   "--decimal comma",
                   unusual->text);
    return 0;
}

char find_decimal_mark(csv_table *table) {
    clue clues[CLUE_KINDS] = {0};
    gather_clues(table, clues);
    if (table->failed) return 0;

    char mark = decide(table, clues);
    table_rewind(table);
    return mark;
}
