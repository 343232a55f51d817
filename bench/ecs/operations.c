/* Times each operation on every contender. The contenders take turns within a round, and each one's
 * best round counts, in processor time of this thread. */
#include "benchmarks.h"

#include "base/memory.h"
#include "base/os.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TICKWIRE, BY_ENTITY, ARRAYS, HASH_MAP, ENTT_VIEW, ENTT_GROUP };

static const contender *const contenders[] = {
    &tickwire_contender,  &tickwire_by_entity_contender, &arrays_contender, &hash_map_contender,
#ifdef WITH_ENTT
    &entt_view_contender, &entt_group_contender,
#endif
};

enum {
    CONTENDERS = TW_COUNT(contenders),
    ROUNDS = 5,
    CHURN_ROUNDS = 3,
    MATCHES_A_SAMPLE =
        200000 /* a short join is repeated, so that reading the clock is lost in it */
};

/* Every contender, holding the same entities. */
typedef struct field {
    void *states[CONTENDERS];
    uint32_t size;
    uint32_t *numbers; /* each number once; the first so many are selected */
    uint64_t random;
} field;

static field open_field(uint32_t size, uint32_t tables) {
    field self = {.size = size, .numbers = allocate(size, sizeof(uint32_t)), .random = size};
    for (size_t i = 0; i < CONTENDERS; i++) self.states[i] = contenders[i]->open(size, tables);
    return self;
}

static void close_field(field *self) {
    for (size_t i = 0; i < CONTENDERS; i++) contenders[i]->close(self->states[i]);
    free(self->numbers);
}

static void select_some(field *self, uint32_t count, bool at_random) {
    for (size_t i = 0; i < CONTENDERS; i++) contenders[i]->select(self->states[i], NULL, 0);

    for (uint32_t i = 0; i < self->size; i++) {
        uint32_t other = at_random ? tw_random_below(&self->random, i + 1) : i;
        self->numbers[i] = self->numbers[other];
        self->numbers[other] = i;
    }
    for (size_t i = 0; i < CONTENDERS; i++)
        contenders[i]->select(self->states[i], self->numbers, count);
}

typedef enum operation { CREATE, CREATE_IN_BULK, DESTROY, ADD, REMOVE, GET } operation;

/* `best` may be NULL. */
static void run_on_all(const field *self, operation what, double best[CONTENDERS]) {
    uint32_t sums[CONTENDERS] = {0};
    for (size_t i = 0; i < CONTENDERS; i++) {
        const contender *one = contenders[i];
        uint64_t start_ns = tw_thread_cpu_ns();
        switch (what) {
        case CREATE: one->create(self->states[i]); break;
        case CREATE_IN_BULK: one->create_in_bulk(self->states[i]); break;
        case DESTROY: one->destroy(self->states[i]); break;
        case ADD: one->add(self->states[i]); break;
        case REMOVE: one->remove(self->states[i]); break;
        case GET: sums[i] = one->get(self->states[i]); break;
        }
        if (best) keep_best(&best[i], (double)(tw_thread_cpu_ns() - start_ns) / self->size);

        if (sums[i] == sums[0]) continue;
        fprintf(stderr, "%s and %s disagree about the positions\n", contenders[0]->name, one->name);
        exit(EXIT_FAILURE);
    }
}

static void print_heading(const char *what, uint32_t size) {
    printf("\n%u entities, ns for each %s\n%-24s", size, what, "");
    for (size_t i = 0; i < CONTENDERS; i++) printf("%11s", contenders[i]->name);
    printf("%9s%s\n", "/arrays", TW_COUNT(contenders) > ENTT_VIEW ? "    /view   /group" : "");
}

static void print_line(const char *name, const double *best, score *total) {
    printf("%-24s", name);
    for (size_t i = 0; i < CONTENDERS; i++) printf("%11.2f", best[i]);
    printf("%9.2f", best[TICKWIRE] / best[ARRAYS]);

    double worst = 0;
    for (size_t i = ENTT_VIEW; i < CONTENDERS; i++) {
        printf("%9.2f", best[TICKWIRE] / best[i]);
        worst = fmax(worst, best[TICKWIRE] / best[i]);
    }
    printf("\n");
    if (worst == 0) return;
    total->log_sum += log(worst);
    total->lines++;
}

void time_changes(uint32_t size, score *total) {
    static const char *const names[] = {"create", "create in bulk", "destroy",
                                        "add",    "remove",         "random get"};
    double best[TW_COUNT(names)][CONTENDERS] = {{0}};
    field self = open_field(size, 2);

    select_some(&self, size, false);
    for (int round = 0; round < ROUNDS; round++) {
        for (operation way = CREATE; way <= CREATE_IN_BULK; way++) {
            run_on_all(&self, way, best[way]);
            run_on_all(&self, DESTROY, best[DESTROY]);
        }
    }

    run_on_all(&self, CREATE, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        select_some(&self, size, true);
        run_on_all(&self, GET, best[GET]);
        run_on_all(&self, REMOVE, best[REMOVE]);
        run_on_all(&self, ADD, best[ADD]);
    }
    close_field(&self);

    print_heading("operation", size);
    for (size_t i = 0; i < TW_COUNT(names); i++) print_line(names[i], best[i], total);
}

typedef struct shape {
    const char *name;
    uint32_t percent_missing; /* so many, at random, lose the last table, or after churn die */
    bool churned;
} shape;

/* Half the entities die and are replaced, and half lose and regain a component, again and again. */
static void churn(field *self) {
    for (int round = 0; round < CHURN_ROUNDS; round++) {
        select_some(self, self->size / 2, true);
        run_on_all(self, DESTROY, NULL);
        run_on_all(self, CREATE, NULL);
        select_some(self, self->size / 2, true);
        run_on_all(self, REMOVE, NULL);
        run_on_all(self, ADD, NULL);
    }
}

static void time_join(uint32_t size, uint32_t tables, shape form, score *total) {
    field self = open_field(size, tables);
    select_some(&self, size, false);
    run_on_all(&self, CREATE, NULL);
    if (form.churned) churn(&self);

    uint32_t missing = (uint32_t)((uint64_t)size * form.percent_missing / 100);
    select_some(&self, missing, true);
    run_on_all(&self, form.churned ? DESTROY : REMOVE, NULL);

    double best[CONTENDERS] = {0};
    uint32_t matches = size - missing;
    uint32_t repeats = 1 + MATCHES_A_SAMPLE / TW_MAX(matches, size / 10);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CONTENDERS; i++) {
            contenders[i]->join(self.states[i], !missing); /* warms the caches */
            uint64_t start_ns = tw_thread_cpu_ns();
            for (uint32_t j = 0; j < repeats; j++) contenders[i]->join(self.states[i], !missing);
            keep_best(&best[i], (double)(tw_thread_cpu_ns() - start_ns) / repeats / matches);
        }
    }

    select_some(&self, size, false);
    run_on_all(&self, GET, NULL); /* all must have moved the same entities */
    close_field(&self);

    char name[32];
    snprintf(name, sizeof name, "join of %u, %s", tables, form.name);
    print_line(name, best, total);
}

void time_joins(uint32_t size, score *total) {
    static const shape shapes[] = {{"dense", 0, false},
                                   {"10% holes", 10, false},
                                   {"50% holes", 50, false},
                                   {"after churn", 10, true},
                                   {"1% rare", 99, false}};
    print_heading("match", size);
    for (size_t i = 0; i < TW_COUNT(shapes); i++) {
        for (uint32_t tables = 1; tables <= MAX_TABLES; tables++) {
            time_join(size, tables, shapes[i], total);
        }
    }
}
