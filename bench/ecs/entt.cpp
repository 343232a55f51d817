// EnTT, with views and with owning groups. Storages are looked up once for each loop, which is its
// fastest use. A group needs two types, so for one table both contenders are the same.
#include "contender.h"

#include <entt/entity/registry.hpp>

#include <vector>

namespace {

struct state {
    entt::registry registry;
    uint32_t tables;
    std::vector<entt::entity> ids, selected;
    const uint32_t *numbers;
};

state &self_of(void *context) {
    return *static_cast<state *>(context);
}

template <bool grouped> void *open_registry(uint32_t size, uint32_t tables) {
    auto *self = new state{{}, tables, std::vector<entt::entity>(size), {}, nullptr};
    if (grouped && tables == 2) self->registry.group<bench_position, bench_velocity>();
    if (grouped && tables == 3) self->registry.group<bench_position, bench_velocity, bench_drift>();
    return self;
}

void close_registry(void *context) {
    delete &self_of(context);
}

void select_entities(void *context, const uint32_t *numbers, uint32_t count) {
    state &self = self_of(context);
    for (size_t i = 0; i < self.selected.size(); i++) self.ids[self.numbers[i]] = self.selected[i];
    self.selected.resize(count);
    for (size_t i = 0; i < count; i++) self.selected[i] = self.ids[numbers[i]];
    self.numbers = numbers;
}

void create(void *context) {
    state &self = self_of(context);
    auto &positions = self.registry.storage<bench_position>();
    auto *velocities = self.tables > 1 ? &self.registry.storage<bench_velocity>() : nullptr;
    auto *drifts = self.tables > 2 ? &self.registry.storage<bench_drift>() : nullptr;
    for (entt::entity &entity : self.selected) {
        entity = self.registry.create();
        positions.emplace(entity, 1.0F, 1.0F);
        if (velocities) velocities->emplace(entity, 1.0F, 1.0F);
        if (drifts) drifts->emplace(entity, 1.0F, 1.0F);
    }
}

void create_in_bulk(void *context) {
    state &self = self_of(context);
    auto first = self.selected.begin(), end = self.selected.end();
    self.registry.create(first, end);
    self.registry.insert(first, end, bench_position{1, 1});
    if (self.tables > 1) self.registry.insert(first, end, bench_velocity{1, 1});
    if (self.tables > 2) self.registry.insert(first, end, bench_drift{1, 1});
}

void destroy(void *context) {
    state &self = self_of(context);
    for (entt::entity entity : self.selected) self.registry.destroy(entity);
}

template <typename Function> void for_last_storage(state &self, Function function) {
    auto run = [&](auto &storage) {
        for (entt::entity entity : self.selected) function(storage, entity);
    };
    if (self.tables == 1) run(self.registry.storage<bench_position>());
    if (self.tables == 2) run(self.registry.storage<bench_velocity>());
    if (self.tables == 3) run(self.registry.storage<bench_drift>());
}

void add_last(void *context) {
    for_last_storage(self_of(context), [](auto &storage, entt::entity entity) {
        storage.emplace(entity, 1.0F, 1.0F);
    });
}

void remove_last(void *context) {
    for_last_storage(self_of(context),
                     [](auto &storage, entt::entity entity) { storage.remove(entity); });
}

uint32_t get(void *context) {
    state &self = self_of(context);
    auto &positions = self.registry.storage<bench_position>();
    uint32_t sum = 0;
    for (entt::entity entity : self.selected) {
        if (positions.contains(entity)) sum += bits_of(&positions.get(entity));
    }
    return sum;
}

template <bool grouped, typename... Types> auto joined(entt::registry &registry) {
    if constexpr (grouped && sizeof...(Types) > 1) {
        return registry.group<Types...>();
    } else {
        return registry.view<Types...>();
    }
}

template <bool grouped> void join(void *context, bool) {
    state &self = self_of(context);
    if (self.tables == 1) {
        joined<grouped, bench_position>(self.registry).each([](bench_position &position) {
            move_1(&position);
        });
    } else if (self.tables == 2) {
        joined<grouped, bench_position, bench_velocity>(self.registry)
            .each([](bench_position &position, bench_velocity &velocity) {
                move_2(&position, &velocity);
            });
    } else {
        joined<grouped, bench_position, bench_velocity, bench_drift>(self.registry)
            .each([](bench_position &position, bench_velocity &velocity, bench_drift &drift) {
                move_3(&position, &velocity, &drift);
            });
    }
}

template <bool grouped> constexpr contender contender_named(const char *name) {
    return {name,           open_registry<grouped>,
            close_registry, select_entities,
            create,         create_in_bulk,
            destroy,        add_last,
            remove_last,    get,
            join<grouped>};
}

} // namespace

const contender entt_view_contender = contender_named<false>("EnTT view");
const contender entt_group_contender = contender_named<true>("EnTT group");
