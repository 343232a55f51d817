/* The sent part of a schema, as 32-bit lanes.
 *
 * Each sent field is one or more lanes, and each sent type is a *part*: a run of lanes, in the
 * order of declaration. Server-only fields and types have neither. Components come first among the
 * parts, led by part 0, which holds what belongs to the entity itself.
 *
 * Most fields take one lane. A reference takes its index, then its generation; a double, or an
 * integer whose range passes 32 bits, its low word, then its high; a quaternion, which part is
 * largest, then the other three; a string, one lane for each four bytes.
 *
 * A *row* is one entity as words: its generation, `presence_words` of one bit for each component
 * part, then the lanes of the parts that are present. Equal entities have equal rows. */
#ifndef TW_PROTO_LAYOUT_H
#define TW_PROTO_LAYOUT_H

#include <tickwire/schema.h>

TW_BEGIN_API

/* Part 0 is present only when one of its lanes is not zero. The first counts teleports in its low
 * byte, and activations in the next. */
enum { TW_LANE_TELEPORTS, TW_LANE_PARENT_INDEX, TW_LANE_PARENT_GENERATION, TW_ENTITY_LANES };
enum { TW_ROW_GENERATION, TW_ROW_PRESENCE };

/* What has one of these is *private*: not every client that sees the entity is sent it. */
enum { TW_PRIVATE_FLAGS = TW_OWNER_ONLY | TW_TEAM_ONLY };

typedef enum tw_lane_kind {
    TW_LANE_NUMBER,   /* counts from the bottom of the field's range, up to `max` */
    TW_LANE_CIRCULAR, /* wraps at max + 1, a power of two: angles, teleports, whole words */
    TW_LANE_FLOAT,    /* the bits of an exact float */
    TW_LANE_BYTES     /* up to four bytes of a string, zero after its end */
} tw_lane_kind;

typedef struct tw_lane {
    const tw_field *field; /* NULL in part 0 */
    tw_lane_kind kind;
    uint32_t flags; /* the field's */
    uint32_t bits;  /* enough for `max` */
    uint32_t max;
} tw_lane;

typedef struct tw_part {
    const tw_type *type; /* NULL for part 0 */
    tw_type_id id;
    uint32_t flags;     /* the type's */
    uint32_t any_flags; /* the type's, and those of any sent field */
    uint32_t first_lane, lane_count;
    uint32_t raw_bits; /* the sum of its lanes' bits */
    uint32_t first_packing, packing_count;
} tw_part;

typedef struct tw_layout {
    tw_allocator allocator;
    const tw_schema *schema;
    tw_part *parts;
    uint32_t component_count; /* parts that rows can hold; inputs and events follow */
    uint32_t part_count;
    uint32_t presence_words;
    bool has_team_only;
    tw_lane *lanes;
    uint32_t *defaults; /* one for each lane */
    uint32_t lane_count;
    uint32_t max_row_words;
    struct tw_packing *packings; /* how each sent field becomes lanes */
    uint32_t packing_count;
    uint32_t *part_of_type; /* by type id: an index into `parts`, or 0 when it is not sent */
} tw_layout;

/* The schema must outlive the layout, which is immutable. */
tw_result tw_layout_create(const tw_schema *schema, const tw_allocator *allocator, tw_layout **out,
                           tw_error *err);
/* For a layout that is not in use yet, to read rows from before activations were counted. */
void tw_layout_drop_activations(tw_layout *layout);
void tw_layout_destroy(tw_layout *layout);

/* NULL for a type that is not sent. */
const tw_part *tw_layout_part(const tw_layout *layout, tw_type_id id);

/* Quantises a struct into the part's lanes. Unused list slots take their defaults. A value out of
 * range is clamped, and counted in `clamps` (one for each lane of the layout, or NULL) at its
 * field's first lane. */
void tw_part_pack(const tw_layout *layout, const tw_part *part, const void *value, uint32_t *lanes,
                  uint64_t *clamps);
/* Writes the sent fields of a struct and leaves the others. Any lanes give valid values, and if
 * they came from tw_part_pack, packing those values gives them again. */
void tw_part_unpack(const tw_layout *layout, const tw_part *part, const uint32_t *lanes,
                    void *value);

/* Brings the fields of a struct that have one of `flags` into their ranges, as packing would, but
 * does not round them. Angles wrap, and rotations keep their length. `clamps` is as for
 * tw_part_pack. */
void tw_part_clamp(const tw_layout *layout, const tw_part *part, uint32_t flags, void *value,
                   uint64_t *clamps);

/* One of a part's sent fields, which are numbered from 0 up to its `packing_count`. */
typedef struct tw_sent_field {
    const tw_field *field;
    uint32_t lane, lane_count; /* among the part's lanes */
    bool counts_list;
} tw_sent_field;

tw_sent_field tw_part_field(const tw_layout *layout, const tw_part *part, uint32_t number);
/* Writes that field's own bytes from the part's lanes. False, with nothing written, for an unused
 * slot of a list. */
bool tw_field_unpack(const tw_layout *layout, const tw_part *part, uint32_t number,
                     const uint32_t *lanes, void *out);

/* TW_ERR_VERSION, naming the first difference, unless the sent parts of the two are the same. */
tw_result tw_schema_match(const tw_schema *ours, const tw_schema *theirs, tw_error *err);

TW_END_API
#endif
