/* Gives the inline functions of the public headers their symbols. */
#define TW_BASE_INLINE
#include <tickwire/math.h>
