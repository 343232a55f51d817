/* Spatial queries on points that have moved a bounded way from where the index has them. */
#ifndef TW_ECS_REWOUND_H
#define TW_ECS_REWOUND_H

#include <tickwire/spatial.h>

TW_BEGIN_API

typedef struct tw_rewound_points {
    float reach; /* the farthest that any has moved; may be infinite */
    /* Moves `at`, the position in an entity's `component`. False leaves the entity out. */
    bool (*move)(const void *user, tw_entity entity, tw_type_id component, float at[3]);
    const void *user;
} tw_rewound_points;

/* As tw_spatial_radius and tw_spatial_ray, which a NULL `rewound` selects. */
uint32_t tw_rewound_radius(const tw_spatial *spatial, const tw_rewound_points *rewound,
                           tw_vec3 centre, float radius, tw_spatial_hit *hits, uint32_t capacity);
uint32_t tw_rewound_ray(const tw_spatial *spatial, const tw_rewound_points *rewound, tw_vec3 from,
                        tw_vec3 to, float radius, tw_spatial_hit *hits, uint32_t capacity);

TW_END_API
#endif
