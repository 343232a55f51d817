/* A schema goes through random changes, and each version reads what each earlier one stored.
 *
 * The model is a tree of types, their members and those members' own. A node keeps its place among
 * its siblings for good, whatever it is called, and that says where each value must arrive. */
#include "stored.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <tickwire/math.h>

#include <inttypes.h>
#include <math.h>

enum { VERSIONS = 4, WIDTH = 4, LONGEST = 3, PATH_SIZE = 64 };
enum { TYPES, MEMBERS, PARTS, VALUES };
typedef enum shape { SINGLE, ARRAY, LIST } shape;

static const struct {
    const char *type, *range;
    double min, max;
    bool whole;
} NUMBERS[] = {
    {"bool", "", 0, 1, true},
    {"u8", "", 0, 255, true},
    {"i8", "min = -9, max = 9,", -9, 9, true},
    {"u16", "max = 999,", 0, 999, true},
    {"i32", "", -0x1p31, 0x1p31 - 1, true},
    {"u64", "", 0, 0x1p64, true},
    {"i64", "max = 50,", -0x1p63, 50, true},
    {"f32", "", -INFINITY, INFINITY, false},
    {"f32", "min = -20, max = 300, step = 0.5,", -20, 300, false},
    {"f64", "min = -500, max = 8, step = 0.25,", -500, 8, false},
};

typedef enum family { NUMBER, TEXT, ENUM, STRUCT } family;

typedef struct node {
    bool present;
    uint32_t names[VERSIONS * 2], name_count; /* the oldest first */
    family family;
    uint32_t variant; /* which number, or how long a text */
    shape shape;
    uint32_t length;
} node;

typedef struct group {
    node nodes[WIDTH];
    uint32_t born, first_printed;
    uint32_t former, retired; /* a bit for each name */
} group;

typedef struct version {
    group types, values, members[WIDTH], parts[WIDTH][WIDTH];
} version;

static uint32_t name_of(const node *each) {
    return each->names[each->name_count - 1];
}

static bool has_had(const node *each, uint32_t name) {
    for (uint32_t i = 0; i < each->name_count; i++) {
        if (each->names[i] == name) return true;
    }
    return false;
}

/* Most often one that another has given up. */
static uint32_t free_name(const group *in, uint64_t *seed) {
    uint32_t taken = in->retired;
    for (uint32_t i = 0; i < in->born; i++) taken |= 1U << name_of(&in->nodes[i]);
    uint32_t name = tw_random_below(seed, 3);
    while (taken >> name & 1) name++;
    return name;
}

static void reshape(node *each, uint64_t *seed) {
    each->shape = (shape)tw_random_below(seed, 3);
    each->length = each->shape == SINGLE ? 1 : 1 + tw_random_below(seed, LONGEST);
}

static void add_node(group *in, int level, uint64_t *seed) {
    if (in->born == WIDTH) return;
    node added = {.present = true, .names = {free_name(in, seed)}, .name_count = 1, .length = 1};
    added.family = (family)tw_random_below(seed, level == MEMBERS ? 4 : 3);
    if (level == TYPES) added.family = STRUCT;
    added.variant = tw_random_below(seed, TW_COUNT(NUMBERS));
    if (level == MEMBERS || (level == PARTS && in->born > 0)) reshape(&added, seed);
    in->nodes[in->born++] = added;
}

static bool can_take(const group *in, const node *each, uint32_t name) {
    return each->present && !(in->former >> name_of(each) & 1) && !has_had(each, name);
}

static void take_name(group *in, node *each, uint32_t name) {
    in->former |= 1U << name_of(each);
    each->names[each->name_count++] = name;
}

/* The first node stays, and a struct's stays a single value, so that no element is ever empty. */
static void change_group(group *in, int level, uint64_t *seed) {
    node *each = &in->nodes[tw_random_below(seed, in->born)];
    node *other = &in->nodes[tw_random_below(seed, in->born)];
    uint32_t name = name_of(each), fresh = free_name(in, seed);
    switch (tw_random_below(seed, 8)) {
    case 0: add_node(in, level, seed); break;
    case 1:
        if (can_take(in, each, fresh)) take_name(in, each, fresh);
        break;
    case 2:
        if (!can_take(in, each, name_of(other)) || !can_take(in, other, name)) break;
        take_name(in, each, name_of(other));
        take_name(in, other, name);
        break;
    case 3:
        if (each == in->nodes || each->name_count > 1 || tw_random_below(seed, 2)) break;
        each->present = false;
        in->retired |= 1U << name;
        break;
    case 4: each->variant = tw_random_below(seed, TW_COUNT(NUMBERS)); break;
    case 5:
        if (level == MEMBERS || (level == PARTS && each != in->nodes)) reshape(each, seed);
        break;
    default: in->first_printed = tw_random_below(seed, WIDTH); break;
    }
}

static void evolve_group(group *in, int level, uint64_t *seed) {
    bool is_new = in->born == 0;
    for (int i = 0; i < 2; i++) (is_new ? add_node : change_group)(in, level, seed);
}

static void evolve(version *schema, uint64_t *seed) {
    evolve_group(&schema->types, TYPES, seed);
    evolve_group(&schema->values, VALUES, seed);
    for (uint32_t t = 0; t < WIDTH; t++) {
        evolve_group(&schema->members[t], MEMBERS, seed);
        for (uint32_t m = 0; m < WIDTH; m++) evolve_group(&schema->parts[t][m], PARTS, seed);
    }
}

static void put_was(const node *each, tw_buffer *out) {
    for (uint32_t i = each->name_count - 1; i > 0; i--) {
        tw_put_format(out, "%s\"n%" PRIu32 "\"%s", i == each->name_count - 1 ? "was = (" : "",
                      each->names[i - 1], i > 1 ? ", " : ")");
    }
    tw_put_format(out, "] ");
}

static void put_group(const group *in, int level, uint32_t type, tw_buffer *out) {
    tw_put_format(out, "{ ");
    for (uint32_t turn = 0; turn < WIDTH; turn++) {
        uint32_t i = (in->first_printed + turn) % WIDTH;
        const node *each = &in->nodes[i];
        if (!each->present) continue;

        family kind = each->family;
        if (level != VALUES) {
            const char *words[] = {NUMBERS[each->variant].type, "string", "E", "S"};
            tw_put_format(out, "%s", words[kind]);
            if (kind == STRUCT) tw_put_format(out, "%" PRIu32, type * WIDTH + i);
        }
        tw_put_format(out, " n%" PRIu32, name_of(each));
        if (each->shape != SINGLE) {
            tw_put_format(out, "[%s%" PRIu32 "]", each->shape == LIST ? ".." : "", each->length);
        }
        tw_put_format(out, " [%s",
                      level != VALUES && kind == NUMBER ? NUMBERS[each->variant].range : "");
        if (level != VALUES && kind == TEXT)
            tw_put_format(out, "max = %" PRIu32 ",", each->variant + 1);
        put_was(each, out);
    }
    tw_put_format(out, "}\n");
}

static tw_buffer print_version(const version *schema) {
    tw_buffer out = {0};
    tw_put_format(&out, "enum E ");
    put_group(&schema->values, VALUES, 0, &out);
    for (uint32_t turn = 0; turn < WIDTH; turn++) {
        uint32_t t = (schema->types.first_printed + turn) % WIDTH;
        if (!schema->types.nodes[t].present) continue;
        for (uint32_t m = 0; m < WIDTH; m++) {
            if (schema->members[t].nodes[m].family != STRUCT) continue;
            tw_put_format(&out, "struct S%" PRIu32 " ", t * WIDTH + m);
            put_group(&schema->parts[t][m], PARTS, t, &out);
        }
        tw_put_format(&out, "component n%" PRIu32 " [", name_of(&schema->types.nodes[t]));
        put_was(&schema->types.nodes[t], &out);
        put_group(&schema->members[t], MEMBERS, t, &out);
    }
    return out;
}

/* One walk of the model fills the old world, and a second checks the new. Each draws a value from
 * the same `key`, which follows from its place. */
typedef struct trial {
    const version *from, *to;
    stored file;
    bool checking;
    uint32_t written, kept;
    char about[64];
} trial;

static uint32_t draw(uint64_t key, uint32_t limit) {
    return tw_random_below(&key, limit);
}

static double drawn_number(const node *each, uint64_t key) {
    static const double pool[] = {0, 1, 1, 2, 2.5, -7, 8, 200, -300.5, 70000};
    double number = pool[draw(key, TW_COUNT(pool))];
    if (NUMBERS[each->variant].whole) number = round(number);
    return fmin(fmax(number, NUMBERS[each->variant].min), NUMBERS[each->variant].max);
}

/* The value that `old` holds, as `as` should hold it in `schema`. False if it differs. */
static bool value_text(const trial *run, const version *schema, const node *old, const node *as,
                       uint64_t key, char *out) {
    if (as->family == NUMBER) {
        double number = old ? drawn_number(old, key) : 0;
        double held = NUMBERS[as->variant].whole ? round(number) : number;
        held = fmin(fmax(held, NUMBERS[as->variant].min), NUMBERS[as->variant].max);
        snprintf(out, PATH_SIZE, "%g", held == 0 ? 0 : held);
        return held == number;
    }
    if (as->family == TEXT) {
        uint32_t length = old ? draw(key, old->variant + 2) : 0;
        snprintf(out, PATH_SIZE, "%.*s", (int)TW_MIN(length, as->variant + 1), "abcdefghijkl");
        return length <= as->variant + 1;
    }

    uint32_t value = draw(key, WIDTH);
    if (!run->from->values.nodes[value].present) value = 0;
    bool kept = old && schema->values.nodes[value].present;
    if (!kept) value = schema->values.first_printed;
    while (!schema->values.nodes[value].present) value = (value + 1) % WIDTH;
    snprintf(out, PATH_SIZE, "n%" PRIu32, name_of(&schema->values.nodes[value]));
    return kept;
}

static void visit(trial *run, const char *path, const char *text) {
    if (!run->checking) {
        stored_set(&run->file, path, text);
        return;
    }
    const char *found = stored_get(&run->file, path);
    if (!found || strcmp(found, text) != 0) {
        fail_msg("%s: %s is '%s', not '%s'", run->about, path, found ? found : "missing", text);
    }
}

/* `old` is NULL where nothing was stored. */
static void walk(trial *run, const char *parent, const node *old, const node *as,
                 const group *old_parts, const group *parts, uint64_t key) {
    uint32_t count = !old ? 0 : old->shape == LIST ? draw(key, old->length + 1) : old->length;
    char path[PATH_SIZE], text[PATH_SIZE];
    int end = snprintf(path, sizeof path, "%s.n%" PRIu32, parent, name_of(as));
    size_t room = sizeof path - (size_t)end;
    count = TW_MIN(count, as->length);
    if (as->shape == LIST) {
        snprintf(path + end, room, ".count");
        snprintf(text, sizeof text, "%" PRIu32, count);
        visit(run, path, text);
    }

    for (uint32_t i = 0; i < (as->shape == LIST ? count : as->length); i++) {
        if (as->shape != SINGLE) snprintf(path + end, room, "[%" PRIu32 "]", i);
        uint64_t element = key * 16 + i + 1;
        for (uint32_t p = 0; as->family == STRUCT && p < WIDTH; p++) {
            const node *part =
                i < count && old_parts->nodes[p].present ? &old_parts->nodes[p] : NULL;
            if (parts->nodes[p].present)
                walk(run, path, part, &parts->nodes[p], old_parts, parts, element * 16 + p);
        }
        if (as->family == STRUCT) continue;

        const version *schema = run->checking ? run->to : run->from;
        bool same = value_text(run, schema, i < count ? old : NULL, as, element, text);
        *(run->checking ? &run->kept : &run->written) += same && i < count;
        visit(run, path, text);
    }
}

static void walk_types(trial *run, uint64_t key) {
    const version *schema = run->checking ? run->to : run->from;
    for (uint32_t t = 0; t < WIDTH; t++) {
        if (!schema->types.nodes[t].present) continue;
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "n%" PRIu32, name_of(&schema->types.nodes[t]));
        if (!run->from->types.nodes[t].present) {
            if (stored_get(&run->file, path))
                fail_msg("%s: %s came from nowhere", run->about, path);
            continue;
        }

        visit(run, path, "");
        *(run->checking ? &run->kept : &run->written) += 1;
        for (uint32_t m = 0; m < WIDTH; m++) {
            const node *old = &run->from->members[t].nodes[m], *as = &schema->members[t].nodes[m];
            if (!as->present) continue;
            walk(run, path, old->present ? old : NULL, as, &run->from->parts[t][m],
                 &schema->parts[t][m], (key * 16 + t) * 16 + m);
        }
    }
}

static void try_pair(const version *versions, uint32_t from, uint32_t to, uint64_t seed) {
    trial run = {.from = &versions[from], .to = &versions[to]};
    tw_buffer old = print_version(run.from), new = print_version(run.to);
    stored_begin(&run.file, (const char *)old.data, (const char *)new.data);
    walk_types(&run, seed);

    run.checking = true;
    for (medium through = SAVE; through < MEDIUM_COUNT; through++) {
        snprintf(run.about, sizeof run.about,
                 "seed %" PRIu64 ", %" PRIu32 " to %" PRIu32 ", medium %d", seed, from, to,
                 through);
        run.kept = 0;
        stored_read(&run.file, through);
        walk_types(&run, seed);

        /* A replay warns of what could be lost, and a load only of what was. */
        bool lost = run.kept < run.written, warned = run.file.log.text[0] != '\0';
        if (lost ? !warned : warned && (through == SAVE || from == to)) {
            fail_msg("%s: %" PRIu32 " of %" PRIu32 " kept, and the log has '%s'", run.about,
                     run.kept, run.written, run.file.log.text);
        }
    }
    stored_end(&run.file);
    tw_buffer_free(&old);
    tw_buffer_free(&new);
}

TEST(every_later_version_keeps_what_it_can_hold_and_reports_the_rest) {
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 25);
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        version versions[VERSIONS] = {0};
        uint64_t random = seed;
        for (uint32_t to = 0; to < VERSIONS; to++) {
            if (to > 0) versions[to] = versions[to - 1];
            evolve(&versions[to], &random);
            for (uint32_t from = 0; from <= to; from++) try_pair(versions, from, to, seed);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_later_version_keeps_what_it_can_hold_and_reports_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
