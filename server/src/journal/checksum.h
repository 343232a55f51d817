/* A checksum of a world that is quick enough for every tick. It reads whole columns, where
 * tw_world_hash goes field by field. It covers the active entities, their owners, parents and
 * teleports, and the schema's components. */
#ifndef TW_SERVER_JOURNAL_CHECKSUM_H
#define TW_SERVER_JOURNAL_CHECKSUM_H

#include <tickwire/world.h>

typedef struct tw_checksummer tw_checksummer;

/* Borrows both. NULL when out of memory. */
tw_checksummer *tw_checksummer_create(const tw_schema *schema, const tw_allocator *allocator);
void tw_checksummer_destroy(tw_checksummer *self);
uint32_t tw_checksummer_run(const tw_checksummer *self, const tw_world *world);

/* Of its text, with the server-only part. False when out of memory. */
bool tw_schema_checksum(const tw_schema *schema, const tw_allocator *allocator, uint32_t *out);

#endif
