/* The names in generated code, and the check that each is legal and stands for one thing. */
#include "gen.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keywords of C and C++, and names that compilers or common headers take. */
static const char TAKEN[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " EOF HUGE_VAL INFINITY M_E M_PI NAN NULL SIZE_MAX errno linux math_errhandling unix"
    " size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t ";
static const char *const TAKEN_STARTS[] = {"__",     "tw_",     "TW_",     "TICKWIRE_",
                                           "INT8_",  "INT16_",  "INT32_",  "INT64_",
                                           "UINT8_", "UINT16_", "UINT32_", "UINT64_"};

/* A name at file scope, and the one in the schema that it comes from. */
typedef struct global {
    char *text;
    tw_name from;
} global;

typedef struct checker {
    const generator *gen;
    global *globals;
    uint32_t count, capacity;
    tw_result result; /* the first failure */
    tw_error *err;
} checker;

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

/* A word starts at a capital that follows a small letter or comes before one: HTTPServer is
 * http_server, and Position3D is position3d. */
static void append_snake_case(c_name *to, const char *name) {
    size_t length = strlen(to->text);
    if (length > 0) to->text[length++] = '_';
    for (const char *c = name; *c; c++) {
        bool inside = c > name && c[-1] != '_';
        if (inside && is_upper(*c) && (is_lower(c[-1]) || is_lower(c[1]))) to->text[length++] = '_';
        to->text[length++] = (char)(is_upper(*c) ? *c - 'A' + 'a' : *c);
    }
    to->text[length] = '\0';
}

c_name type_name(const generator *gen, const tw_declaration *declaration) {
    c_name name = gen->prefix;
    append_snake_case(&name, declaration->name.text);
    return name;
}

c_name constant_name(const generator *gen, const char *name, const char *member) {
    c_name constant = gen->prefix;
    append_snake_case(&constant, name);
    if (member) append_snake_case(&constant, member);
    for (char *c = constant.text; *c; c++) {
        if (is_lower(*c)) *c = (char)(*c - 'a' + 'A');
    }
    return constant;
}

TW_PRINTF(3, 4) static void refuse(checker *check, tw_name name, const char *format, ...) {
    if (check->result != TW_OK) return;

    va_list arguments;
    va_start(arguments, format);
    check->result =
        tw_schema_text_fail(&check->gen->source, name.at, check->err, format, arguments);
    va_end(arguments);
}

static bool is_taken(const char *name) {
    for (size_t i = 0; i < TW_COUNT(TAKEN_STARTS); i++) {
        if (strncmp(name, TAKEN_STARTS[i], strlen(TAKEN_STARTS[i])) == 0) return true;
    }
    for (const char *word = strstr(TAKEN, name); word; word = strstr(word + 1, name)) {
        if (word[-1] == ' ' && word[strlen(name)] == ' ') return true;
    }
    return name[0] == '_' && is_upper(name[1]);
}

/* `text` is what the name becomes in C. */
static void check_legal(checker *check, tw_name name, const char *text) {
    if (name.quoted) {
        refuse(check, name, "expected a name without quotes, since it becomes a name in C");
    } else if (is_taken(text)) {
        refuse(check, name, "'%s' is a keyword or a reserved name in C or C++", text);
    }
}

static void add_global(checker *check, tw_name from, const char *start, const char *suffix) {
    char text[C_NAME_SIZE + sizeof "_defaults"];
    snprintf(text, sizeof text, "%s%s", start, suffix);
    check_legal(check, from, text);
    if (check->result != TW_OK) return;

    bool grown = tw_reserve(NULL, &check->globals, &check->capacity, check->count + 1,
                            sizeof *check->globals);
    char *copy = grown ? tw_text_copy(NULL, text) : NULL;
    if (copy) {
        check->globals[check->count++] = (global){copy, from};
    } else {
        check->result = tw_no_memory(check->err);
    }
}

static void add_globals(checker *check, const tw_declaration *declaration) {
    tw_name name = declaration->name;
    c_name type = type_name(check->gen, declaration);
    add_global(check, name, type.text, "");

    if (declaration->what == TW_DECLARED_ENUM) {
        for (uint32_t i = 0; i < declaration->member_count; i++) {
            tw_name member = declaration->members[i].name;
            c_name constant = constant_name(check->gen, name.text, member.text);
            add_global(check, member, constant.text, "");
        }
    } else if (declaration->what == TW_DECLARED_TYPE) {
        c_name id = constant_name(check->gen, name.text, NULL);
        add_global(check, name, id.text, "");
        for (const accessor *each = accessors; each->roles; each++) {
            if (each->roles >> declaration->type.role & 1) {
                add_global(check, name, type.text, each->suffix);
            }
        }
    }
}

static int by_text(const void *a, const void *b) {
    return strcmp(((const global *)a)->text, ((const global *)b)->text);
}

static void check_collisions(checker *check) {
    qsort(check->globals, check->count, sizeof *check->globals, by_text);
    for (uint32_t i = 1; i < check->count; i++) {
        const global *a = &check->globals[i - 1];
        const global *b = &check->globals[i];
        if (by_text(a, b) != 0) continue;

        tw_name first = a->from.at <= b->from.at ? a->from : b->from;
        tw_name second = a->from.at <= b->from.at ? b->from : a->from;
        refuse(check, second, "'%s' collides with '%s': both make the C name %s", second.text,
               first.text, a->text);
    }
}

/* In C++, a member would hide a type of the same name. */
static void check_members(checker *check, const tw_declaration *declaration) {
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        tw_name name = declaration->members[i].name;
        check_legal(check, name, name.text);

        global key = {.text = (char *)name.text};
        const global *same = bsearch(&key, check->globals, check->count, sizeof key, by_text);
        if (same) {
            refuse(check, name, "'%s' collides with the C name made from '%s'", name.text,
                   same->from.text);
        }
    }
}

static tw_result choose_prefix(generator *gen, tw_error *err) {
    char name[TW_NAME_MAX_BYTES + 1];
    int length = snprintf(name, sizeof name, "%s", gen->schema->name);
    for (char *c = name; *c; c++) {
        if (strchr("-. ", *c)) *c = '_';
    }
    if (length > TW_NAME_MAX_BYTES || !tw_is_identifier(name) || name[0] == '_') {
        return tw_fail(err, TW_ERR_FORMAT,
                       "%s: '%s' cannot start a C name; begin the file with a line such as "
                       "'schema game'",
                       gen->source.origin, name);
    }

    append_snake_case(&gen->prefix, name);
    return TW_OK;
}

tw_result choose_names(generator *gen, tw_error *err) {
    checker check = {.gen = gen, .result = choose_prefix(gen, err), .err = err};
    tw_name schema = tw_schema_declared_name(gen->schema);
    schema.text = "the schema itself";
    c_name guard = constant_name(gen, "schema", "h");
    add_global(&check, schema, gen->prefix.text, "_schema");
    add_global(&check, schema, guard.text, "");

    const tw_declaration *first = tw_schema_declarations(gen->schema);
    for (const tw_declaration *each = first; each; each = each->next) add_globals(&check, each);
    if (check.result == TW_OK) check_collisions(&check);
    for (const tw_declaration *each = first; each && check.result == TW_OK; each = each->next) {
        if (each->what != TW_DECLARED_ENUM) check_members(&check, each);
    }

    for (uint32_t i = 0; i < check.count; i++) tw_text_free(NULL, check.globals[i].text);
    tw_free(NULL, check.globals, check.capacity, sizeof *check.globals);
    return check.result;
}
