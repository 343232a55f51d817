#include "replication/rounding.h"

#include "ecs/blocks.h"

#include <tickwire/query.h>

static void round_entity(tw_world *world, const tw_layout *layout, tw_entity entity,
                         uint64_t *clamps) {
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!(part->any_flags & TW_PREDICTED) || !tw_has(world, entity, part->id)) continue;
        tw_part_round(layout, part, TW_PREDICTED, tw_get(world, entity, part->id), clamps);
    }
}

void tw_round_predicted(tw_world *world, const tw_layout *layout, uint64_t *clamps) {
    tw_player scratch[TW_BLOCK_ROWS];
    tw_block_view block;
    for (uint32_t from = 0; tw_block_find(world, from, &block); from = block.number + 1) {
        if (!tw_block_may_have_builtin(&block, TW_BUILTIN_OWNER)) continue;
        uint64_t owned = tw_block_builtin(world, &block, TW_BUILTIN_OWNER, scratch).present;
        while (owned) {
            uint32_t row = tw_pop_row(&owned);
            uint32_t index = block.number * TW_BLOCK_ROWS + row;
            round_entity(world, layout, tw_entity_make(index, block.generations[row]), clamps);
        }
    }
}
