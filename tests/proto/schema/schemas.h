/* Schemas from text, for the tests of this folder. */
#ifndef TESTS_SCHEMAS_H
#define TESTS_SCHEMAS_H

#include "support/support.h"

#include <tickwire/schema.h>

#define EVERY_SCHEMA_PATH SOURCE_DIR "/tests/proto/schema/every.schema"

/* Fails the test, with the message, if the text is no schema. */
tw_schema *parse(const char *text);
/* The caller frees it. */
char *print(const tw_schema *schema, uint32_t without);

#endif
