/* A name alone cannot tell a file from before a swap from one written after it, so files hold their
 * schema's renames too. A rename that the file has as well is over and done with. Any other takes
 * what is stored under the former name, and a newcomer of that name then gets nothing. */
#include "schema/pairing.h"

#include "schema/renames.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No name has this byte. It keeps a list's count apart from a `count` in its first element. */
#define COUNT_MARK "\001"

enum { PATH_SIZE = TW_SCOPE_SIZE, KEY_SIZE = PATH_SIZE + 1 };

typedef struct stored_name {
    const char *key, *name; /* they differ only for fields */
    uint32_t index;
} stored_name;

/* What a file has in one scope, or a type in all of its scopes, sorted by key and then name. */
typedef struct stored_names {
    stored_name *names;
    uint32_t count;
} stored_names;

/* Where a name stands in each schema. */
typedef struct scope {
    tw_pairing *pairing;
    const stored_names *stored;
    const char *from, *to;
    const char *path; /* what the stored names start with here; NULL unless they are fields */
} scope;

static bool same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static int compare_stored(const void *left, const void *right) {
    const stored_name *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->name, b->name);
}

/* The first that does not sort before, or NULL. */
static const stored_name *seek(const stored_names *stored, const char *key, const char *name) {
    const stored_name wanted = {.key = key, .name = name};
    uint32_t low = 0;
    for (uint32_t high = stored->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (compare_stored(&stored->names[middle], &wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < stored->count ? &stored->names[low] : NULL;
}

static uint32_t find_exact(const stored_names *stored, const char *key, const char *name) {
    const stored_name *found = seek(stored, key, name);
    return found && same(found->key, key) && same(found->name, name) ? found->index + 1 : 0;
}

static uint32_t find(const stored_names *stored, const char *key, const char *name) {
    uint32_t exact = find_exact(stored, key, name);
    const stored_name *first = exact ? NULL : seek(stored, key, "");
    return first && same(first->key, key) ? first->index + 1 : exact;
}

/* A field's key is its name less every "[0]". */
static size_t write_key(const char *name, bool is_count, char *out) {
    size_t length = 0;
    while (*name) {
        if (*name == '[' && strncmp(name, "[0]", 3) == 0) {
            name += 3;
        } else {
            out[length++] = *name++;
        }
    }
    if (is_count) out[length++] = COUNT_MARK[0];
    out[length] = '\0';
    return length;
}

static bool is_stored(const scope *in, const char *name) {
    if (!in->path) return find_exact(in->stored, name, name) != 0;

    char path[PATH_SIZE] = "", key[KEY_SIZE];
    snprintf(path, sizeof path, "%s%s", in->path, name);
    size_t length = write_key(path, false, key);
    if (find(in->stored, key, "")) return true;

    memcpy(key + length, ".", 2);
    const stored_name *inner = seek(in->stored, key, "");
    return inner && strncmp(inner->key, key, length + 1) == 0;
}

/* Finds the one of its names under which the file shares a rename with it. */
static bool find_confirmed(const scope *in, const char *name, const char **out) {
    tw_rename_history ours = tw_rename_history_of(in->pairing->to, in->to, name);
    for (uint32_t i = 0; i < ours.count; i++) {
        *out = i == 0 ? name : ours.renames[i - 1].was;
        tw_rename_history theirs = tw_rename_history_of(in->pairing->from, in->from, *out);
        if (theirs.count && same(theirs.renames->was, ours.renames[i].was)) return true;
    }
    return false;
}

/* Finds the stored name that its renames lead to. A file that has none of them is older than all,
 * so the oldest name is tried first. */
static bool find_claimed(const scope *in, const char *name, const char **out) {
    if (find_confirmed(in, name, out)) return true;

    tw_rename_history ours = tw_rename_history_of(in->pairing->to, in->to, name);
    for (uint32_t i = ours.count; i > 0; i--) {
        const char *was = *out = ours.renames[i - 1].was, *its_own;
        if (same(was, name) || !is_stored(in, was)) continue;
        if (!find_confirmed(in, was, &its_own) || !same(its_own, was)) return true;
    }
    return false;
}

/* The marks of reused names sort last, where no search looks. */
static int compare_former_names(const void *left, const void *right) {
    const tw_rename *a = left, *b = right;
    int order = same(a->name, a->was) - same(b->name, b->was);
    if (order == 0) order = strcmp(a->scope, b->scope);
    return order ? order : strcmp(a->was, b->was);
}

/* What the file would call `name`. NULL if another has taken what is stored under it. */
static const char *stored_name_of(const scope *in, const char *name) {
    tw_pairing *pairing = in->pairing;
    const char *claimed;
    if (find_claimed(in, name, &claimed)) {
        pairing->renamed |= !same(claimed, name);
        return claimed;
    }

    const tw_rename *heir = bsearch(&(tw_rename){in->to, "", name}, pairing->by_former_name,
                                    pairing->to->rename_count, sizeof *heir, compare_former_names);
    return heir && find_claimed(in, heir->name, &claimed) && same(claimed, name) ? NULL : name;
}

bool tw_pairing_start(tw_pairing *pairing) {
    uint32_t count = pairing->to->rename_count;
    tw_rename *sorted = tw_alloc(pairing->allocator, count, sizeof *sorted);
    if (!sorted) return false;
    for (uint32_t i = 0; i < count; i++) sorted[i] = pairing->to->renames[i];
    qsort(sorted, count, sizeof *sorted, compare_former_names);
    pairing->by_former_name = sorted;
    return true;
}

void tw_pairing_free(tw_pairing *pairing) {
    tw_free(pairing->allocator, pairing->by_former_name, pairing->to->rename_count,
            sizeof(tw_rename));
}

static uint32_t find_plain(const scope *in, const char *name) {
    name = stored_name_of(in, name);
    return name ? find_exact(in->stored, name, name) : 0;
}

bool tw_pair_types(tw_pairing *pairing, uint32_t *out) {
    uint32_t count = pairing->from->type_count;
    stored_names stored = {tw_alloc(pairing->allocator, count, sizeof(stored_name)), count};
    if (!stored.names) return false;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = pairing->from->types[i].name;
        stored.names[i] = (stored_name){name, name, i};
    }
    qsort(stored.names, count, sizeof(stored_name), compare_stored);

    const scope in = {.pairing = pairing, .stored = &stored, .from = "", .to = ""};
    for (uint32_t i = 0; i < pairing->to->type_count; i++) {
        out[i] = find_plain(&in, pairing->to->types[i].name);
    }
    tw_free(pairing->allocator, stored.names, count, sizeof(stored_name));
    return true;
}

bool tw_pair_enum_values(tw_pairing *pairing, const tw_field *from, const tw_field *to,
                         uint32_t *out) {
    uint32_t count = (uint32_t)from->int_span + 1;
    stored_names stored = {tw_alloc(pairing->allocator, count, sizeof(stored_name)), count};
    if (!stored.names) return false;
    for (uint32_t i = 0; i < count; i++) {
        stored.names[i] = (stored_name){from->names[i], from->names[i], i};
    }
    qsort(stored.names, count, sizeof(stored_name), compare_stored);

    const scope in = {
        .pairing = pairing, .stored = &stored, .from = from->enum_name, .to = to->enum_name};
    for (uint32_t i = 0; i <= to->int_span; i++) out[i] = find_plain(&in, to->names[i]);
    tw_free(pairing->allocator, stored.names, count, sizeof(stored_name));
    return true;
}

void tw_mark_counts(const tw_type *type, tw_field_set *out) {
    memset(out->bits, 0, (type->field_count + 7) / 8);
    for (uint32_t i = 0; i < type->field_count; i++) {
        uint32_t list = type->fields[i].list;
        if (list) out->bits[(list - 1) / 8] |= (uint8_t)(1 << (list - 1) % 8);
    }
}

typedef struct type_scope {
    tw_pairing *pairing;
    stored_names stored;
    const tw_type *from, *to;
} type_scope;

/* What the file would call a flat field, segment by segment, since each has renames of its own.
 * False if it cannot have it. */
static bool stored_path_of(const type_scope *type, const char *name, bool is_count, char *path) {
    if (type->pairing->to->rename_count == 0) return snprintf(path, PATH_SIZE, "%s", name) > 0;

    char from[TW_SCOPE_SIZE], to[TW_SCOPE_SIZE], first_path[PATH_SIZE] = "";
    snprintf(from, sizeof from, "%s", type->from->name);
    snprintf(to, sizeof to, "%s", type->to->name);
    const scope in = {type->pairing, &type->stored, from, to, first_path};

    size_t length = 0;
    for (const char *rest = name; rest;) {
        tw_segment segment;
        rest = tw_segment_take(rest, &segment);
        const char *stored =
            is_count && !rest && length > 0 ? segment.name : stored_name_of(&in, segment.name);
        if (!stored) return false;

        length += (size_t)snprintf(path + length, PATH_SIZE - length, "%s%s%s", stored,
                                   segment.index, rest ? "." : "");
        if (length >= PATH_SIZE) return false;
        size_t end = strlen(first_path);
        snprintf(first_path + end, sizeof first_path - end, "%s.", stored);
        tw_scope_enter(from, stored);
        tw_scope_enter(to, segment.name);
    }
    return true;
}

/* `element` is the stored field of one of its elements, if it counts a list that has any. */
static uint32_t find_field(const type_scope *type, const char *name, bool is_count,
                           const tw_field *element) {
    char path[PATH_SIZE] = "", key[KEY_SIZE];
    if (!stored_path_of(type, name, is_count, path)) return 0;
    write_key(path, is_count, key);
    uint32_t found = find(&type->stored, key, path);
    if (found) return found;

    /* An imported table has a count beside an array. One that is in a single struct is no count. */
    const char *dot = strrchr(path, '.');
    if (element && dot && strncmp(element->name, path, (size_t)(dot - path) + 1) == 0) return 0;
    write_key(path, !is_count, key);
    return find_exact(&type->stored, key, path);
}

static void sort_fields(type_scope *type, char *keys) {
    tw_field_set counts;
    tw_mark_counts(type->from, &counts);
    for (uint32_t i = 0; i < type->stored.count; i++) {
        const char *name = type->from->fields[i].name;
        type->stored.names[i] = (stored_name){keys, name, i};
        keys += write_key(name, tw_field_set_has(&counts, i), keys) + 1;
    }
    qsort(type->stored.names, type->stored.count, sizeof(stored_name), compare_stored);
}

/* Backwards, so that a count's item holds the source of an element when its turn comes. */
static void find_fields(const type_scope *type, uint32_t *out) {
    tw_field_set counts;
    tw_mark_counts(type->to, &counts);
    for (uint32_t i = 0; i < type->to->field_count; i++) out[i] = 0;
    for (uint32_t i = type->to->field_count; i-- > 0;) {
        const tw_field *field = &type->to->fields[i];
        uint32_t element = out[i];
        out[i] = find_field(type, field->name, tw_field_set_has(&counts, i),
                            element ? &type->from->fields[element - 1] : NULL);
        if (field->list && (out[i] || element)) out[field->list - 1] = out[i] ? out[i] : element;
    }
}

bool tw_pair_fields(tw_pairing *pairing, const tw_type *from, const tw_type *to, uint32_t *out) {
    uint32_t count = from->field_count;
    size_t key_bytes = 0;
    for (uint32_t i = 0; i < count; i++) key_bytes += strlen(from->fields[i].name) + 2;
    char *keys = tw_alloc(pairing->allocator, key_bytes, 1);
    stored_name *names = tw_alloc(pairing->allocator, count, sizeof *names);

    bool allocated = keys && names;
    if (allocated) {
        type_scope type = {pairing, {names, count}, from, to};
        sort_fields(&type, keys);
        find_fields(&type, out);
    }
    tw_free(pairing->allocator, keys, key_bytes, 1);
    tw_free(pairing->allocator, names, count, sizeof *names);
    return allocated;
}
