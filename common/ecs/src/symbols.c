/* Gives the inline functions of the public headers their symbols. */
#define TW_ECS_INLINE
#include <tickwire/ecs.h>
