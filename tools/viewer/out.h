/* How the viewer answers its page: as nested arrays of numbers and strings, which a call leaves in
 * `Module.answer`. tickwire-viewer.d.ts has their shapes. */
#ifndef VIEWER_OUT_H
#define VIEWER_OUT_H

#include <tickwire/ecs.h>

void out_begin(void);
void out_end(void);
void out_number(double number);
void out_text(const char *text);
/* As "index:generation". */
void out_entity(tw_entity entity);
/* As [type, [[field, value]...]]. */
void out_value(const tw_type *type, const void *value);

#endif
