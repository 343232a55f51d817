/* The yardstick: a bit-packer that writes an entity's index and every field, each in its own bits.
 * Like the codec, it follows a layout at run time and checks what it reads. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include <proto/row.h>

void plain_write(tw_bit_writer *writer, const tw_layout *layout, uint32_t index,
                 const uint32_t *row);
/* Returns the row's words. It leaves the generation, which is not sent. */
uint32_t plain_read(tw_bit_reader *reader, const tw_layout *layout, uint32_t *index, uint32_t *row);

#endif
