#include "schemas.h"

tw_schema *parse(const char *text) {
    tw_schema *schema;
    tw_error err;
    if (tw_schema_parse(text, strlen(text), "test.schema", NULL, &schema, &err) != TW_OK) {
        fail_msg("%s", err.message);
    }
    return schema;
}

char *print(const tw_schema *schema, uint32_t without) {
    size_t length = tw_schema_print(schema, without, NULL, 0);
    char *text = malloc(length + 1);
    assert_non_null(text);
    assert_int_equal(tw_schema_print(schema, without, text, length + 1), length);
    assert_int_equal(strlen(text), length);
    return text;
}
