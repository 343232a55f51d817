/* Schema migration: plans a step for each field once, and then converts struct after struct. */
#include "proto/migration.h"

#include "schema/convert.h"
#include "schema/pairing.h"

#include "base/memory.h"
#include "proto/field.h"

#include <stdio.h>
#include <stdlib.h>

/* How one field of the present schema gets its value. `from` is NULL if nothing is stored for it.
 */
typedef struct step {
    tw_conversion conversion;
    bool is_copy;
    tw_enum_value *own_values; /* the first of the steps that share them frees them */
    uint32_t own_value_count;
} step;

typedef enum fate { FATE_GONE, FATE_OTHER_KIND, FATE_CARRIED, FATE_NOT_NEEDED } fate;

typedef struct stored_field {
    fate fate;
    bool reported;
    bool in_use; /* in the value at hand: it is not past the count of a list */
} stored_field;

typedef struct type_plan {
    const tw_type *from, *to;
    tw_type_id target;
    const char *loss;     /* why there is no target, until that is reported */
    stored_field *fields; /* one for each of `from` */
    step *steps;          /* one for each of `to` */
} type_plan;

struct tw_migration {
    tw_migration_desc desc;
    type_plan *types; /* one for each of the stored schema */
    uint32_t type_count;
    uint32_t losses;
    bool renames;
};

static void write_to_stderr(void *user, tw_log_level level, const char *message) {
    (void)user, (void)level;
    fprintf(stderr, "tickwire: %s\n", message);
}

static void report_type(tw_migration *migration, type_plan *plan) {
    if (!plan->loss) return;
    tw_log(&migration->desc.logger, TW_LOG_WARNING, "the type %s %s", plan->from->name, plan->loss);
    plan->loss = NULL;
    migration->losses++;
}

/* `to` is NULL where it has become nothing. */
static void report_field(tw_migration *migration, type_plan *plan, const tw_field *from,
                         const tw_field *to) {
    stored_field *stored = &plan->fields[from - plan->from->fields];
    if (stored->reported) return;

    const char *why = stored->fate == FATE_GONE ? "is gone" : "is of another kind now";
    if (to && to->kind != TW_KIND_ENUM) {
        why = "is narrower now, and values are cut to fit";
    } else if (to && from->kind == TW_KIND_ENUM) {
        why = "has lost some of its names, which become its default";
    } else if (to) {
        why = "is an enum now, and a value that it lacks becomes its default";
    }
    tw_log(&migration->desc.logger, TW_LOG_WARNING, "the field %s.%s %s", plan->from->name,
           from->name, why);
    stored->reported = true;
    migration->losses++;
}

static bool is_dropped(const stored_field *field) {
    return field->fate == FATE_GONE || field->fate == FATE_OTHER_KIND;
}

static void plan_steps(const tw_migration *migration, type_plan *plan, const uint32_t *sources) {
    tw_field_set counts;
    tw_mark_counts(plan->from, &counts);
    for (uint32_t i = 0; i < plan->from->field_count; i++) {
        plan->fields[i].fate = tw_field_set_has(&counts, i) ? FATE_NOT_NEEDED : FATE_GONE;
    }

    tw_mark_counts(plan->to, &counts);
    for (uint32_t i = 0; i < plan->to->field_count; i++) {
        const tw_field *to = &plan->to->fields[i];
        tw_conversion *conversion = &plan->steps[i].conversion;
        *conversion = (tw_conversion){
            .to = to, .defaults = plan->to->defaults, .counts = tw_field_set_has(&counts, i)};
        if (!sources[i] || to->flags & migration->desc.without) continue;

        const tw_field *from = &plan->from->fields[sources[i] - 1];
        stored_field *stored = &plan->fields[sources[i] - 1];
        if (tw_kinds_convert(from, to)) conversion->from = from;
        if (stored->fate != FATE_CARRIED) {
            stored->fate = conversion->from ? FATE_CARRIED : FATE_OTHER_KIND;
        }
    }
}

static bool plan_type(tw_migration *migration, tw_pairing *pairing, type_plan *plan,
                      tw_type_id target) {
    const tw_allocator *allocator = migration->desc.allocator;
    const tw_type *from = plan->from, *to = tw_schema_type(migration->desc.to, target);
    if (to->flags & migration->desc.without) return true;
    if (to->role != from->role && !(tw_type_is_component(to) && tw_type_is_component(from))) {
        plan->loss = "has another role now";
        return true;
    }

    *plan = (type_plan){.from = from, .to = to, .target = target};
    plan->fields = tw_alloc(allocator, from->field_count, sizeof *plan->fields);
    plan->steps = tw_alloc(allocator, to->field_count, sizeof *plan->steps);
    uint32_t *sources = tw_alloc(allocator, to->field_count, sizeof *sources);
    bool made =
        plan->fields && plan->steps && sources && tw_pair_fields(pairing, from, to, sources);
    if (made) plan_steps(migration, plan, sources);
    tw_free(allocator, sources, to->field_count, sizeof *sources);
    return made;
}

static bool plan_types(tw_migration *migration, tw_pairing *pairing) {
    for (uint32_t i = 0; i < migration->type_count; i++) {
        migration->types[i] =
            (type_plan){.from = &migration->desc.from->types[i], .loss = "is gone"};
    }

    uint32_t sources[TW_SCHEMA_MAX_TYPES];
    bool made = tw_pair_types(pairing, sources);
    for (uint32_t i = 0; made && i < migration->desc.to->type_count; i++) {
        type_plan *plan = sources[i] ? &migration->types[sources[i] - 1] : NULL;
        if (plan && !plan->to) made = plan_type(migration, pairing, plan, i + 1);
    }
    return made;
}

static bool map_enum(tw_pairing *pairing, step *first) {
    tw_conversion *conversion = &first->conversion;
    const tw_field *from = conversion->from, *to = conversion->to;
    uint32_t count = (uint32_t)(from->kind == TW_KIND_ENUM ? from : to)->int_span + 1;
    if (to->kind == TW_KIND_STRING) {
        for (uint32_t i = 0; i < count; i++) {
            conversion->longest_name = TW_MAX(conversion->longest_name, strlen(from->names[i]));
        }
        return true;
    }

    tw_enum_value *values = tw_alloc(pairing->allocator, count, sizeof *values);
    if (!values) return false;
    conversion->values = first->own_values = values;
    first->own_value_count = count;

    if (from->kind == TW_KIND_STRING) {
        for (uint32_t i = 0; i < count; i++) values[i] = (tw_enum_value){to->names[i], i};
        qsort(values, count, sizeof *values, tw_enum_value_compare);
        return true;
    }

    uint32_t sources[TW_ENUM_MAX_NAMES];
    if (!tw_pair_enum_values(pairing, from, to, sources)) return false;
    for (uint32_t i = 0; i <= to->int_span; i++) {
        if (sources[i]) values[sources[i] - 1] = (tw_enum_value){to->names[i], i};
    }
    conversion->keeps_names = true;
    conversion->keeps_numbers = from->int_span == to->int_span;
    for (uint32_t i = 0; i < count; i++) {
        conversion->keeps_names &= values[i].name != NULL;
        conversion->keeps_numbers &= values[i].name && values[i].number == i;
    }
    return true;
}

typedef struct enum_use {
    uintptr_t from, to; /* their names */
    step *step;
} enum_use;

static int compare_uses(const void *left, const void *right) {
    const enum_use *a = left, *b = right;
    if (a->from != b->from) return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

static uint32_t step_count(const type_plan *plan) {
    return plan->to && plan->steps ? plan->to->field_count : 0;
}

/* Each pair of enums is mapped once, however many fields have it. */
static bool map_enums(tw_migration *migration, tw_pairing *pairing) {
    size_t capacity = 0, count = 0;
    for (uint32_t t = 0; t < migration->type_count; t++)
        capacity += step_count(&migration->types[t]);
    enum_use *uses = tw_alloc(migration->desc.allocator, capacity, sizeof *uses);
    if (!uses) return false;

    for (uint32_t t = 0; t < migration->type_count; t++) {
        for (uint32_t i = 0; i < step_count(&migration->types[t]); i++) {
            step *each = &migration->types[t].steps[i];
            const tw_field *from = each->conversion.from, *to = each->conversion.to;
            if (from && tw_is_text(from) && tw_is_text(to) && (from->names || to->names)) {
                uses[count++] = (enum_use){(uintptr_t)from->names, (uintptr_t)to->names, each};
            }
        }
    }
    qsort(uses, count, sizeof *uses, compare_uses);

    bool made = true;
    for (size_t i = 0; made && i < count; i++) {
        if (i == 0 || compare_uses(&uses[i - 1], &uses[i]) != 0) {
            made = map_enum(pairing, uses[i].step);
            continue;
        }
        const tw_conversion *before = &uses[i - 1].step->conversion;
        tw_conversion *conversion = &uses[i].step->conversion;
        conversion->values = before->values;
        conversion->longest_name = before->longest_name;
        conversion->keeps_names = before->keeps_names;
        conversion->keeps_numbers = before->keeps_numbers;
    }
    tw_free(migration->desc.allocator, uses, capacity, sizeof *uses);
    return made;
}

static void finish_plan(tw_migration *migration, type_plan *plan) {
    bool reports =
        migration->desc.report_ahead && plan->from->role != TW_ROLE_INPUT; /* not stored */
    if (reports) report_type(migration, plan);
    for (uint32_t i = 0; reports && plan->to && i < plan->from->field_count; i++) {
        if (is_dropped(&plan->fields[i]))
            report_field(migration, plan, &plan->from->fields[i], NULL);
    }

    for (uint32_t i = 0; i < step_count(plan); i++) {
        const tw_conversion *conversion = &plan->steps[i].conversion;
        if (!conversion->from) continue;
        plan->steps[i].is_copy = tw_conversion_is_copy(conversion);
        if (reports && !tw_conversion_is_lossless(conversion)) {
            report_field(migration, plan, conversion->from, conversion->to);
        }
    }
}

tw_result tw_migration_create(const tw_migration_desc *desc, tw_migration **out, tw_error *err) {
    *out = NULL;
    tw_migration *migration = tw_alloc(desc->allocator, 1, sizeof *migration);
    if (!migration) return tw_no_memory(err);
    migration->desc = *desc;
    if (!desc->logger.write) migration->desc.logger.write = write_to_stderr;
    migration->type_count = desc->from->type_count;
    migration->types = tw_alloc(desc->allocator, migration->type_count, sizeof *migration->types);

    tw_pairing pairing = {.allocator = desc->allocator, .from = desc->from, .to = desc->to};
    bool made = migration->types && tw_pairing_start(&pairing) && plan_types(migration, &pairing) &&
                map_enums(migration, &pairing);
    migration->renames = pairing.renamed;
    tw_pairing_free(&pairing);
    if (!made) {
        tw_migration_destroy(migration);
        return tw_no_memory(err);
    }

    for (uint32_t i = 0; i < migration->type_count; i++)
        finish_plan(migration, &migration->types[i]);
    *out = migration;
    return TW_OK;
}

void tw_migration_destroy(tw_migration *migration) {
    if (!migration) return;
    const tw_allocator *allocator = migration->desc.allocator;
    for (uint32_t t = 0; migration->types && t < migration->type_count; t++) {
        const type_plan *plan = &migration->types[t];
        if (!plan->to) continue;
        for (uint32_t i = 0; i < step_count(plan); i++) {
            const step *each = &plan->steps[i];
            tw_free(allocator, each->own_values, each->own_value_count, sizeof(tw_enum_value));
        }
        tw_free(allocator, plan->steps, plan->to->field_count, sizeof *plan->steps);
        tw_free(allocator, plan->fields, plan->from->field_count, sizeof *plan->fields);
    }
    tw_free(allocator, migration->types, migration->type_count, sizeof *migration->types);
    tw_free(allocator, migration, 1, sizeof *migration);
}

uint32_t tw_migration_losses(const tw_migration *migration) {
    return migration->losses;
}

bool tw_migration_renames(const tw_migration *migration) {
    return migration->renames;
}

tw_type_id tw_migration_target(const tw_migration *migration, tw_type_id type) {
    return migration->types[type - 1].target;
}

/* A count comes before its list. */
static void mark_used_fields(tw_migration *migration, type_plan *plan, const void *from) {
    for (uint32_t i = 0; i < plan->from->field_count; i++) {
        const tw_field *field = &plan->from->fields[i];
        stored_field *stored = &plan->fields[i];
        stored->in_use =
            !field->list ||
            (plan->fields[field->list - 1].in_use &&
             field->list_slot < tw_field_bits(&plan->from->fields[field->list - 1], from));
        if (stored->in_use && is_dropped(stored)) report_field(migration, plan, field, NULL);
    }
}

/* A list with no stored count, which was an array or one value, reaches as far as its values do. */
static void lengthen_lists(const type_plan *plan, const tw_field *field, void *to) {
    while (field->list) {
        const tw_conversion *count = &plan->steps[field->list - 1].conversion;
        if (!count->from && tw_field_bits(count->to, to) <= field->list_slot) {
            tw_field_set_bits(count->to, to, field->list_slot + 1);
        }
        field = count->to;
    }
}

static void take_step(tw_migration *migration, type_plan *plan, const step *each,
                      const uint8_t *from, uint8_t *to) {
    const tw_conversion *conversion = &each->conversion;
    const tw_field *old = conversion->from, *field = conversion->to;
    if (!old && !conversion->counts) return;

    /* What is past a count is kept only while it stays so. */
    bool in_use = old && plan->fields[old - plan->from->fields].in_use;
    bool stays_unused = old && field->list && plan->steps[field->list - 1].conversion.from;
    if (!in_use && !stays_unused) {
        const uint8_t *defaults = conversion->defaults;
        memcpy(to + field->offset, defaults + field->offset, field->size);
    } else if (each->is_copy) {
        memcpy(to + field->offset, from + old->offset, field->size);
    } else if (!tw_convert(conversion, from, to) && in_use) {
        report_field(migration, plan, old, field);
    }
    if (in_use) lengthen_lists(plan, field, to);
}

void tw_migration_value(tw_migration *migration, tw_type_id type, const void *from, void *to) {
    type_plan *plan = &migration->types[type - 1];
    report_type(migration, plan);
    if (!plan->to) return;

    mark_used_fields(migration, plan, from);
    for (uint32_t i = 0; to && i < plan->to->field_count; i++) {
        take_step(migration, plan, &plan->steps[i], from, to);
    }
}
