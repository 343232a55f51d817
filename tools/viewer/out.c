#include "out.h"

#include <emscripten.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SHOWN_FIELDS = 512 };

/* clang-format off */
EM_JS(void, out_js_begin, (void), {
    const open = Module.openArrays || (Module.openArrays = []), array = [];
    if (open.length) open[open.length - 1].push(array);
    open.push(array);
})

EM_JS(void, out_js_end, (void), {
    Module.answer = Module.openArrays.pop();
})

EM_JS(void, out_js_add, (const char* text, double number), {
    Module.openArrays[Module.openArrays.length - 1].push(text ? UTF8ToString(text) : number);
})
/* clang-format on */

void out_begin(void) {
    out_js_begin();
}

void out_end(void) {
    out_js_end();
}

void out_number(double number) {
    out_js_add(NULL, number);
}

void out_text(const char *text) {
    out_js_add(text ? text : "", 0);
}

void out_entity(tw_entity entity) {
    char text[32];
    snprintf(text, sizeof text, "%" PRIu32 ":%" PRIu32, tw_entity_index(entity),
             tw_entity_generation(entity));
    out_text(text);
}

/* Not if it is a slot past the end of a list. */
static bool is_in_use(const tw_type *type, const tw_field *field, const void *value) {
    for (; field->list; field = &type->fields[field->list - 1]) {
        char count[32];
        tw_field_print(&type->fields[field->list - 1], value, count, sizeof count);
        if (field->list_slot >= strtoul(count, NULL, 10)) return false;
    }
    return true;
}

static void out_pair(const char *name, const char *text) {
    out_begin();
    out_text(name);
    out_text(text);
    out_end();
}

void out_value(const tw_type *type, const void *value) {
    out_begin();
    out_text(type->name);
    out_begin();
    uint32_t shown = 0;
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (!is_in_use(type, field, value) || shown++ >= MAX_SHOWN_FIELDS) continue;
        char text[TW_STRING_MAX_BYTES + 1];
        tw_field_print(field, value, text, sizeof text);
        out_pair(field->name, text);
    }
    if (shown > MAX_SHOWN_FIELDS) {
        char rest[32];
        snprintf(rest, sizeof rest, "%" PRIu32, shown - MAX_SHOWN_FIELDS);
        out_pair("fields not shown", rest);
    }
    out_end();
    out_end();
}
