/* Values as text for a terminal, and as JSON. */
#include "print.h"

#include "tool.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *field_text(const tw_field *field, const void *value, char out[FIELD_TEXT_SIZE]) {
    float number = 0;
    if (field->kind == TW_KIND_FLOAT && field->size == sizeof number && field->step == 0)
        memcpy(&number, (const char *)value + field->offset, sizeof number);

    bool short_whole = fabsf(number) < 1e9f && number == truncf(number);
    if (isfinite(number) && !short_whole)
        snprintf(out, FIELD_TEXT_SIZE, "%.*g", FLT_DECIMAL_DIG, (double)number);
    else
        tw_field_print(field, value, out, FIELD_TEXT_SIZE);
    return out;
}

bool field_is_text(const tw_field *field) {
    return field->kind == TW_KIND_STRING || field->kind == TW_KIND_ENUM ||
           field->kind == TW_KIND_QUAT;
}

bool is_folded(const char *name, size_t length) {
    enum { LISTED_ELEMENTS = 16 };
    for (size_t i = 0; i + 1 < length; i++)
        if (name[i] == '[' && strtoul(name + i + 1, NULL, 10) >= LISTED_ELEMENTS) return true;
    return false;
}

const char *audience_text(const tw_audience *to, char out[AUDIENCE_TEXT_SIZE]) {
    if (!tw_audience_is_private(to)) {
        if (to->reach == TW_REACH_LOCAL) return "";
        return to->reach == TW_REACH_VIEWERS ? "viewers"
               : to->reach == TW_REACH_NEAR  ? "near"
                                             : "everyone";
    }
    if (to->reach == TW_REACH_PLAYER)
        snprintf(out, AUDIENCE_TEXT_SIZE, "player %" PRIu64, to->player);
    else if (to->reach == TW_REACH_TEAM)
        snprintf(out, AUDIENCE_TEXT_SIZE, "team %" PRIu32, to->team);
    else
        snprintf(out, AUDIENCE_TEXT_SIZE, "group %" PRIu32, to->group);
    return out;
}

void print_entity(tw_entity entity) {
    printf("%" PRIu32 ":%" PRIu32, tw_entity_index(entity), tw_entity_generation(entity));
}

void print_text(const char *text) {
    char shown[4 * FIELD_TEXT_SIZE];
    fputs(tw_printable(text, shown, sizeof shown), stdout);
}

void print_field(const tw_field *field, const void *value) {
    char text[FIELD_TEXT_SIZE];
    field_text(field, value, text);
    if (field->kind == TW_KIND_STRING || field->kind == TW_KIND_QUAT)
        print_json_string(text);
    else
        print_text(text);
}

/* Whether it is a slot past the end of its list. */
static bool is_unused(const tw_type *type, const tw_field *field, const void *value) {
    if (!field->list) return false;
    char count[FIELD_TEXT_SIZE];
    return field->list_slot >=
           strtoumax(field_text(&type->fields[field->list - 1], value, count), NULL, 10);
}

void print_value(const tw_type *type, const void *value) {
    putchar(' ');
    print_text(type->name);
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        if (is_unused(type, field, value)) continue;
        putchar(' ');
        print_text(field->name);
        putchar('=');
        print_field(field, value);
    }
}

/* Control characters and direction overrides, which JSON would let through to a terminal. */
static bool is_unsafe(const char *character, size_t size) {
    char plain[sizeof(uint32_t) + 1] = {0};
    char shown[4 * sizeof plain];
    memcpy(plain, character, size);
    return strcmp(tw_printable(plain, shown, sizeof shown), plain) != 0;
}

void print_json_string(const char *text) {
    putchar('"');
    for (size_t size; *text; text += size ? size : 1) {
        uint32_t code = 0;
        size = tw_utf8_next(text, &code);
        if (size == 0)
            fputs("\\ufffd", stdout);
        else if (code == '"' || code == '\\')
            printf("\\%c", *text);
        else if ((code < ' ' || code > '~') && code <= UINT16_MAX && is_unsafe(text, size))
            printf("\\u%04" PRIx32, code);
        else
            fwrite(text, 1, size, stdout);
    }
    putchar('"');
}

static void print_json_field(const tw_field *field, const void *value) {
    char text[FIELD_TEXT_SIZE];
    field_text(field, value, text);

    if (field->kind == TW_KIND_BOOL) {
        fputs(text[0] == '1' ? "true" : "false", stdout);
    } else if (field->kind == TW_KIND_QUAT) {
        for (char *space; (space = strchr(text, ' '));) *space = ',';
        printf("[%s]", text);
    } else if (field_is_text(field) || field->kind == TW_KIND_ENTITY || strchr(text, 'n')) {
        print_json_string(text); /* JSON has no number for nan and inf */
    } else {
        fputs(text, stdout);
    }
}

void print_json_value(const tw_type *type, const void *value) {
    if (type->role == TW_ROLE_TAG) {
        fputs("true", stdout);
        return;
    }

    const char *separator = "";
    putchar('{');
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        if (is_unused(type, field, value)) continue;
        fputs(separator, stdout);
        print_json_string(field->name);
        putchar(':');
        print_json_field(field, value);
        separator = ",";
    }
    putchar('}');
}
