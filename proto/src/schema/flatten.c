/* Lays members out as a C compiler does, and spells each one out as flat fields. A list is laid
 * out as struct { count; items[length]; }. */
#include "schema/parser.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { HIDING_FLAGS = TW_SERVER_ONLY | TW_OWNER_ONLY | TW_TEAM_ONLY };

void tw_body_begin(tw_body *body, uint32_t type_flags, uint32_t allowed_flags) {
    body->member_count = body->field_count = body->names.count = body->former_names.count = 0;
    tw_buffer_clear(&body->defaults);
    body->align = 1;
    body->type_flags = type_flags;
    body->allowed_flags = allowed_flags;
}

/* Appends bytes to the struct, or zeros if `bytes` is NULL. */
static bool extend(tw_parser *parser, const void *bytes, size_t size, size_t at) {
    if (size == 0) return true;
    parser->total_bytes += size;
    if (parser->total_bytes > TW_SCHEMA_MAX_BYTES) {
        return tw_parser_fail(parser, at, "a schema's structs take at most %d bytes together",
                              TW_SCHEMA_MAX_BYTES);
    }

    uint8_t *added = tw_buffer_extend(&parser->body.defaults, size);
    if (!added) return tw_parser_allocated(parser, false);
    if (bytes) {
        memcpy(added, bytes, size);
    } else {
        memset(added, 0, size);
    }
    return true;
}

static bool pad(tw_parser *parser, uint32_t align, size_t at) {
    tw_body *body = &parser->body;
    body->align = TW_MAX(body->align, align);
    return extend(parser, NULL, (align - body->defaults.size % align) % align, at);
}

static bool check_flags(tw_parser *parser, const tw_field *field, size_t at) {
    if (field->flags & TW_POSITION && (field->kind != TW_KIND_FLOAT && field->kind != TW_KIND_INT &&
                                       field->kind != TW_KIND_UINT)) {
        return tw_parser_fail(parser, at, "a position is made of numbers, and '%s' is not one",
                              field->name);
    }
    if (field->flags & TW_VISIBLE_WITH && field->kind != TW_KIND_ENTITY) {
        return tw_parser_fail(parser, at, "visible_with is for an entity, and '%s' is not one",
                              field->name);
    }
    if (field->flags & TW_ROTATION && field->kind != TW_KIND_ANGLE && field->kind != TW_KIND_QUAT) {
        return tw_parser_fail(parser, at, "rotation is for an angle or a quat, and '%s' is neither",
                              field->name);
    }
    /* A struct's field may get its `position` from what holds the struct. */
    bool in_struct =
        parser->body.allowed_flags & TW_POSITION && parser->body.allowed_flags & TW_MOMENTARY;
    if (field->flags & TW_RELATIVE && !(field->flags & TW_POSITION) && !in_struct) {
        return tw_parser_fail(
            parser, at, "relative is for a position, and '%s' is not marked as one", field->name);
    }
    if (!field->list) return true;

    if (field->flags & (TW_POSITION | TW_VISIBLE_WITH | TW_ROTATION)) {
        return tw_parser_fail(parser, at,
                              "position, rotation and visible_with cannot be in a list");
    }
    if (field->flags & ~parser->body.fields[field->list - 1].flags & TW_RELAYED && !in_struct) {
        return tw_parser_fail(parser, at, "'%s' is relayed, but its list's count is not",
                              field->name);
    }
    if (parser->body.fields[field->list - 1].flags & ~field->flags & HIDING_FLAGS) {
        return tw_parser_fail(parser, at, "'%s' is sent where its list's count is not",
                              field->name);
    }
    return true;
}

/* The field comes with the end of its name, and its offset from the end of the struct so far. */
static bool add_field(tw_parser *parser, const char *prefix, tw_field field, size_t at) {
    tw_body *body = &parser->body;
    if (body->field_count == TW_TYPE_MAX_FIELDS || ++parser->total_fields > TW_SCHEMA_MAX_FIELDS) {
        return tw_parser_fail(parser, at,
                              "too many fields: with arrays and structs spelled out, a type has at "
                              "most %d and a schema %d",
                              TW_TYPE_MAX_FIELDS, TW_SCHEMA_MAX_FIELDS);
    }

    char name[TW_NAME_MAX_BYTES + 1];
    int length = snprintf(name, sizeof name, "%s%s%s", prefix, *field.name ? "." : "", field.name);
    if (length > TW_NAME_MAX_BYTES) {
        return tw_parser_fail(parser, at, "a field's whole name is at most %d bytes: '%.40s...'",
                              TW_NAME_MAX_BYTES, name);
    }
    field.name = tw_parser_keep(parser, name, (size_t)length + 1);
    field.offset += (uint32_t)body->defaults.size;
    field.flags = (field.flags & body->allowed_flags) | body->type_flags;
    if (!field.name || !check_flags(parser, &field, at)) return false;

    bool grown = tw_reserve(parser->allocator, &body->fields, &body->field_capacity,
                            body->field_count + 1, sizeof field);
    if (!tw_parser_allocated(parser, grown)) return false;
    body->fields[body->field_count++] = field;
    return tw_name_add(parser, &body->names,
                       (tw_name_entry){.name = field.name, .field = body->field_count}, at);
}

static bool add_element(tw_parser *parser, const char *prefix, const tw_element *element,
                        uint32_t list, uint32_t slot, size_t at) {
    uint32_t first = parser->body.field_count;
    for (uint32_t i = 0; i < element->type.field_count; i++) {
        tw_field field = element->type.fields[i];
        field.flags |= element->flags;
        if (field.list) {
            field.list += first; /* in a list of the struct's own, whose count is in ours */
        } else {
            field.list = list;
            field.list_slot = slot;
        }
        if (!add_field(parser, prefix, field, at)) return false;
    }
    return extend(parser, element->type.defaults, element->type.size, at);
}

static bool add_count(tw_parser *parser, const tw_member *member, const tw_element *element) {
    tw_field count = {.name = "count",
                      .kind = TW_KIND_UINT,
                      .flags = element->flags & (HIDING_FLAGS | TW_PREDICTED | TW_PREDICTED_BY_ALL |
                                                 TW_MOMENTARY | TW_RELAYED),
                      .size = member->count_size,
                      .int_span = member->length};
    size_t at = member->name.at;
    return add_field(parser, member->name.text, count, at) &&
           extend(parser, NULL, count.size, at) && pad(parser, element->type.align, at);
}

static bool lay_out(tw_parser *parser, tw_member *member, const tw_element *element) {
    size_t at = member->name.at;
    uint32_t align = TW_MAX(element->type.align, member->count_size);
    if (!pad(parser, align, at)) return false;
    member->offset = (uint32_t)parser->body.defaults.size;
    if (!member->length) {
        return add_element(parser, member->name.text, element, element->list, element->list_slot,
                           at);
    }

    if (member->count_size && !add_count(parser, member, element)) return false;
    uint32_t list = member->count_size ? parser->body.field_count : 0;
    for (uint32_t i = 0; i < member->length; i++) {
        char prefix[TW_NAME_MAX_BYTES + sizeof "[4294967295]"];
        snprintf(prefix, sizeof prefix, "%s[%" PRIu32 "]", member->name.text, i);
        if (!add_element(parser, prefix, element, list, list ? i : 0, at)) return false;
    }
    return pad(parser, align, at);
}

bool tw_body_add(tw_parser *parser, tw_member member, const tw_element *element) {
    tw_body *body = &parser->body;
    bool names_a_field = element && !member.length && !*element->type.fields[0].name;
    tw_name_entry entry = {.name = member.name.text};
    if (!names_a_field && !tw_name_add(parser, &body->names, entry, member.name.at)) return false;
    if (element && !lay_out(parser, &member, element)) return false;

    bool grown = tw_reserve(parser->allocator, &body->members, &body->member_capacity,
                            body->member_count + 1, sizeof member);
    if (grown) body->members[body->member_count++] = member;
    return tw_parser_allocated(parser, grown);
}

/* The rules that span a type's fields. */
static bool check_type(tw_parser *parser, const tw_name *name) {
    uint32_t axes = 0;
    uint32_t references = 0, rotations = 0, relative_axes = 0;
    uint32_t hidden_from_some = 0;
    uint32_t hidden_from_all = HIDING_FLAGS;
    for (uint32_t i = 0; i < parser->body.field_count; i++) {
        uint32_t flags = parser->body.fields[i].flags;
        references += (flags & TW_VISIBLE_WITH) != 0;
        rotations += (flags & TW_ROTATION) != 0;
        if (!(flags & TW_POSITION)) continue;
        axes++;
        relative_axes += (flags & TW_RELATIVE) != 0;
        hidden_from_some |= flags & HIDING_FLAGS;
        hidden_from_all &= flags;
    }

    if (axes == 1 || axes > 3) {
        return tw_parser_fail(parser, name->at, "expected 2 or 3 position fields, found %" PRIu32,
                              axes);
    }
    if (axes && hidden_from_some != hidden_from_all) {
        return tw_parser_fail(parser, name->at,
                              "a position's fields must agree on server_only, owner_only and "
                              "team_only");
    }
    if (relative_axes && relative_axes != axes) {
        return tw_parser_fail(parser, name->at, "a position's fields must agree on relative");
    }
    if (rotations > 1)
        return tw_parser_fail(parser, name->at, "expected at most one rotation field");
    if (parser->body.type_flags & TW_PREDICTED_BY_ALL && parser->body.type_flags & HIDING_FLAGS) {
        return tw_parser_fail(parser, name->at,
                              "'%s' is predicted_by_all, so it must be sent to all", name->text);
    }
    return references <= 1 ||
           tw_parser_fail(parser, name->at, "expected at most one visible_with field");
}

bool tw_body_finish(tw_parser *parser, tw_declaration *declaration) {
    const tw_body *body = &parser->body;
    tw_type *type = &declaration->type;
    size_t at = declaration->name.at;
    if (declaration->what == TW_DECLARED_TYPE) {
        bool needs_filler = body->field_count == 0 && type->role != TW_ROLE_TAG; /* as C does */
        if (!check_type(parser, &declaration->name)) return false;
        if (needs_filler && !extend(parser, NULL, 1, at)) return false;
    }
    if (!pad(parser, body->align, at)) return false;

    type->size = (uint32_t)body->defaults.size;
    type->align = body->align;
    type->defaults = tw_parser_keep(parser, body->defaults.data, type->size);
    type->field_count = body->field_count;
    type->fields = tw_parser_keep(parser, body->fields, body->field_count * sizeof(tw_field));
    declaration->member_count = body->member_count;
    declaration->members =
        tw_parser_keep(parser, body->members, body->member_count * sizeof(tw_member));
    return parser->result == TW_OK;
}
