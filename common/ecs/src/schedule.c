/* The schedule: systems in order, cut into batches as they are added.
 *
 * A batch becomes tasks: one for each system, or several for one that is split. Neither cut looks
 * at the number of threads, and tasks' deferred changes are applied in the tasks' order, so threads
 * change only how long a tick takes. */
#include "query.h"
#include "state.h"
#include "task.h"

#include "base/memory.h"
#include "ecs/tick.h"

#include <tickwire/platform.h>

enum { MAX_SHARES = 32, DEFAULT_TICK_RATE = 60 };

typedef struct entry {
    tw_system_desc desc; /* it owns the name */
    tw_system_stats stats;
    bool starts_batch;
} entry;

struct tw_schedule {
    tw_allocator allocator;
    entry *systems;
    uint32_t system_count, system_capacity;
    tw_task *tasks;
    uint32_t task_capacity;
    uint32_t most_tasks;     /* if every system were in one batch */
    const tw_world *running; /* the world that it is stepping, or NULL */
};

/* One call of tw_schedule_run. */
typedef struct run {
    tw_schedule *schedule;
    tw_step step; /* what every system's step starts from */
    tw_jobs jobs;
    uint32_t task_count;
    tw_result result;
    tw_error *err;
} run;

tw_result tw_schedule_create(const tw_allocator *allocator, tw_schedule **out, tw_error *err) {
    *out = tw_alloc(allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    if (allocator) (*out)->allocator = *allocator;
    return TW_OK;
}

static void keep_first_systems(tw_schedule *schedule, uint32_t count) {
    while (schedule->system_count > count) {
        const entry *last = &schedule->systems[--schedule->system_count];
        tw_text_free(&schedule->allocator, (char *)last->desc.name);
    }
}

void tw_schedule_destroy(tw_schedule *schedule) {
    if (!schedule) return;
    if (schedule->running) {
        tw_log(&schedule->running->desc.logger, TW_LOG_ERROR,
               "cannot destroy a schedule while it runs");
        return;
    }

    tw_allocator allocator = schedule->allocator;
    keep_first_systems(schedule, 0);
    for (uint32_t i = 0; i < schedule->most_tasks; i++) tw_task_free(&schedule->tasks[i]);
    tw_free(&allocator, schedule->systems, schedule->system_capacity, sizeof *schedule->systems);
    tw_free(&allocator, schedule->tasks, schedule->task_capacity, sizeof *schedule->tasks);
    tw_free(&allocator, schedule, 1, sizeof *schedule);
}

static bool runs_alone(const tw_system_desc *desc) {
    return !desc->reads[0] && !desc->writes[0];
}

static bool conflicts_with(const tw_system_desc *writer, const tw_system_desc *other) {
    for (uint32_t i = 0; i < TW_SYSTEM_TERMS && writer->writes[i]; i++) {
        if (tw_listed(other->reads, TW_SYSTEM_TERMS, writer->writes[i]) ||
            tw_listed(other->writes, TW_SYSTEM_TERMS, writer->writes[i])) {
            return true;
        }
    }
    return false;
}

static bool joins_last_batch(const tw_schedule *schedule, const tw_system_desc *desc) {
    if (desc->barrier || runs_alone(desc)) return false;
    for (uint32_t i = schedule->system_count; i-- > 0;) {
        const tw_system_desc *other = &schedule->systems[i].desc;
        if (runs_alone(other) || conflicts_with(desc, other) || conflicts_with(other, desc))
            return false;
        if (schedule->systems[i].starts_batch) return true;
    }
    return false;
}

static tw_result check_system(const tw_schedule *schedule, const tw_system_desc *desc,
                              tw_error *err) {
    if (!desc->name || !*desc->name || !desc->run) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a system needs a name and a function to run");
    }
    if (schedule->running) {
        return tw_fail(err, TW_ERR_ARGUMENT, "cannot add system '%s' while the schedule runs",
                       desc->name);
    }
    if (desc->split && runs_alone(desc)) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "system '%s' is split, so it must declare its reads and writes", desc->name);
    }
    for (uint32_t i = 0; i < schedule->system_count; i++) {
        if (strcmp(schedule->systems[i].desc.name, desc->name) != 0) continue;
        return tw_fail(err, TW_ERR_EXISTS, "there is already a system named '%s'", desc->name);
    }
    return TW_OK;
}

tw_result tw_schedule_add(tw_schedule *schedule, const tw_system_desc *desc, tw_error *err) {
    tw_result result = check_system(schedule, desc, err);
    if (result != TW_OK) return result;

    const tw_allocator *allocator = &schedule->allocator;
    uint32_t tasks = schedule->most_tasks + (desc->split ? MAX_SHARES : 1);
    bool room =
        tw_reserve(allocator, &schedule->systems, &schedule->system_capacity,
                   schedule->system_count + 1, sizeof *schedule->systems) &&
        tw_reserve(allocator, &schedule->tasks, &schedule->task_capacity, tasks, sizeof(tw_task));
    const char *name = room ? tw_text_copy(allocator, desc->name) : NULL;
    if (!name) return tw_no_memory(err);

    entry added = {*desc, {.name = name}, !joins_last_batch(schedule, desc)};
    added.desc.name = name;
    schedule->systems[schedule->system_count++] = added;
    while (schedule->most_tasks < tasks) {
        schedule->tasks[schedule->most_tasks++].commands.allocator = allocator;
    }
    return TW_OK;
}

tw_result tw_schedule_add_all(tw_schedule *schedule, const tw_system_desc *systems, tw_error *err) {
    uint32_t count_before = schedule->system_count;
    tw_result result = TW_OK;
    for (; result == TW_OK && (systems->name || systems->run); systems++) {
        result = tw_schedule_add(schedule, systems, err);
    }
    if (result != TW_OK) keep_first_systems(schedule, count_before);
    return result;
}

bool tw_schedule_get_stats(const tw_schedule *schedule, uint32_t system, tw_system_stats *out) {
    if (system >= schedule->system_count) return false;
    *out = schedule->systems[system].stats;
    return true;
}

tw_query tw_step_query(const tw_step *step, const tw_query_desc *desc) {
    if (!step->task) return tw_query_begin(step->world, desc); /* a step that a test made */
    return tw_query_begin_range(step->world, desc, step->task->first_index, step->task->end_index);
}

static void add_task(run *self, uint32_t system, uint32_t first_index) {
    tw_task *task = &self->schedule->tasks[self->task_count++];
    task->system = system;
    task->first_index = first_index;
    task->end_index = TW_INDEX_END;
}

/* Cuts the index space so that each task has as many blocks that hold the `split` component. */
static void add_shares(run *self, uint32_t system) {
    const tw_world *world = self->step.world;
    tw_type_id split = self->schedule->systems[system].desc.split;
    add_task(self, system, 0);
    if (!tw_is_type(world, split)) return;

    const tw_directory *directory = &world->directory;
    const tw_block_bits *blocks = &tw_table_of(world, tw_store_of(split))->summary;
    uint32_t total = 0;
    for (uint32_t i = 0; i < blocks->capacity; i++) total += tw_count_bits(blocks->words[i]);
    if (total < 2) return;

    uint32_t share = (total + MAX_SHARES - 1) / MAX_SHARES;
    for (uint32_t i = 0, from = 0; i < total; i++) {
        uint32_t number = directory->blocks[tw_block_bits_find(blocks, directory, from)].number;
        from = number + 1;
        if (i == 0 || i % share) continue;
        self->schedule->tasks[self->task_count - 1].end_index = number * TW_BLOCK_ROWS;
        add_task(self, system, number * TW_BLOCK_ROWS);
    }
}

static const tw_system_desc *desc_of(const run *self, const tw_task *task) {
    return &self->schedule->systems[task->system].desc;
}

static void call(const run *self, tw_task *task, void (*function)(const tw_step *)) {
    tw_step step = self->step;
    step.task = task;
    step.user = desc_of(self, task)->user;

    uint64_t start_ns = tw_now_ns();
    function(&step);
    task->spent_ns = tw_now_ns() - start_ns;
}

/* A write through a pointer shows as a change in the hash of what the system only reads. */
static void call_strictly(const run *self, tw_task *task, void (*function)(const tw_step *)) {
    tw_world *world = self->step.world;
    const tw_system_desc *desc = desc_of(self, task);
    uint64_t hashes[TW_SYSTEM_TERMS];
    uint32_t count = 0;
    for (; count < TW_SYSTEM_TERMS && tw_is_type(world, desc->reads[count]); count++) {
        hashes[count] = tw_hash_store(world, tw_store_of(desc->reads[count]));
    }

    world->running_system = desc;
    call(self, task, function);
    for (uint32_t i = 0; i < count; i++) {
        bool changed = hashes[i] != tw_hash_store(world, tw_store_of(desc->reads[i]));
        if (changed) tw_check_access(world, desc->reads[i], true);
    }
    world->running_system = NULL;
}

static void log_spawns_of(const run *self, const tw_task *task) {
    tw_world *world = self->step.world;
    world->logs_spawns = task && world->spawn_log.wanted && desc_of(self, task)->predicted;
}

static void call_here(const run *self, tw_task *task, void (*function)(const tw_step *)) {
    log_spawns_of(self, task);
    if (self->step.world->desc.strict) {
        call_strictly(self, task, function);
    } else {
        call(self, task, function);
    }
    log_spawns_of(self, NULL);
}

static void run_unpinned(void *context, uint32_t index) {
    const run *self = context;
    tw_task *task = &self->schedule->tasks[index];
    if (!desc_of(self, task)->pinned) call(self, task, desc_of(self, task)->run);
}

static void run_tasks(run *self) {
    bool threaded = self->jobs.run && self->task_count > 1 && !self->step.world->desc.strict;
    for (uint32_t i = 0; i < self->task_count; i++) {
        tw_task *task = &self->schedule->tasks[i];
        if (!threaded || desc_of(self, task)->pinned)
            call_here(self, task, desc_of(self, task)->run);
    }
    if (threaded) self->jobs.run(self->jobs.user, run_unpinned, self, self->task_count);
}

static void finish_tasks(run *self) {
    for (uint32_t i = 0; i < self->task_count; i++) {
        tw_task *task = &self->schedule->tasks[i];
        tw_system_stats *stats = &self->schedule->systems[task->system].stats;
        stats->last_ns += task->spent_ns;
        stats->total_ns += task->spent_ns;

        log_spawns_of(self, task);
        tw_result result = tw_task_flush(task, self->step.world);
        log_spawns_of(self, NULL);
        if (result == TW_OK || self->result != TW_OK) continue;
        self->result =
            tw_fail(self->err, result, "system '%s' lost a deferred change: %s", stats->name,
                    result == TW_ERR_LIMIT ? "the world is full" : "out of memory");
    }
    self->task_count = 0;
}

static void run_hook(run *self, uint32_t system, void (*hook)(const tw_step *)) {
    if (!hook) return;
    add_task(self, system, 0);
    call_here(self, &self->schedule->tasks[0], hook);
    finish_tasks(self);
}

static bool is_due(const run *self, uint32_t system) {
    return self->step.mode == TW_MODE_AUTHORITY || self->schedule->systems[system].desc.predicted;
}

static void run_batch(run *self, uint32_t first, uint32_t end) {
    entry *systems = self->schedule->systems;
    for (uint32_t i = first; i < end; i++) {
        if (!is_due(self, i)) continue;
        systems[i].stats.runs++;
        systems[i].stats.last_ns = 0;
        run_hook(self, i, systems[i].desc.before);
    }

    for (uint32_t i = first; i < end; i++) {
        if (is_due(self, i)) add_shares(self, i);
    }
    self->step.world->lock = runs_alone(&systems[first].desc) ? TW_UNLOCKED : TW_LOCK_BATCH;
    run_tasks(self);
    self->step.world->lock = TW_UNLOCKED;
    finish_tasks(self);

    for (uint32_t i = first; i < end; i++) {
        if (is_due(self, i)) run_hook(self, i, systems[i].desc.after);
    }
}

tw_result tw_schedule_run(tw_schedule *schedule, tw_world *world, const tw_run_desc *desc,
                          tw_error *err) {
    const tw_run_desc defaults = {0};
    if (!desc) desc = &defaults;
    tw_result result = tw_world_require_idle(world, "step a world", err);
    if (result != TW_OK) return result;
    if (schedule && schedule->running) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the schedule is already running another world");
    }

    if (schedule) schedule->running = world;
    tw_world_begin_tick(world);
    run self = {.schedule = schedule,
                .step = {.world = world,
                         .context = desc->context ? desc->context : world,
                         .tick = world->tick,
                         .dt = desc->dt != 0 ? desc->dt : 1.0F / DEFAULT_TICK_RATE,
                         .mode = desc->mode,
                         .game = desc->game},
                .jobs = desc->jobs,
                .err = err};

    uint32_t count = schedule ? schedule->system_count : 0;
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && !schedule->systems[end].starts_batch) end++;
        run_batch(&self, first, end);
    }
    tw_world_end_tick(world);
    if (schedule) schedule->running = NULL;
    return self.result;
}
