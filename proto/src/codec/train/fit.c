/* Chooses keys, drops the classes that do not pay for their entries, and runs Huffman's method. */
#include "codec/train/fit.h"

#include "base/memory.h"

enum {
    CLASS_ENTRY_BITS = TW_LENGTH_BITS + 2,
    MASK_ESCAPE_COST = 3 * TW_BIT, /* a guess, until it is known which masks have keys */
    KEY_MARGIN = TW_BIT * 3 / 4,   /* what a key must save on each use, as it costs time */
    MIN_KEYS_GAIN = TW_BIT / 8,    /* of all of a table's keys, for each observation */
    MAX_VALUE_KEYS = 31,
    UNSEEN_WEIGHT =
        8 /* the observations that the escape is given for all that the samples missed */
};

/* A line between the powers of two is close enough. */
static uint32_t log2_of(uint32_t number) {
    uint32_t whole = tw_bit_length(number) - 1;
    return whole * TW_BIT + (uint32_t)(((uint64_t)number * TW_BIT >> whole) - TW_BIT);
}

uint32_t tw_symbol_cost(uint32_t count, uint32_t total) {
    return log2_of(total) - log2_of(count);
}

static uint32_t place_of_key(tw_fitting *fitting, uint32_t key, uint32_t bucket_mask) {
    for (uint32_t at = tw_hash_key(key);; at++) {
        uint16_t *bucket = &fitting->buckets[at & bucket_mask];
        if (!*bucket) {
            fitting->keys[fitting->key_count++] = (tw_key_count){.key = key};
            *bucket = (uint16_t)fitting->key_count;
        }
        if (fitting->keys[*bucket - 1].key == key) return *bucket - 1u;
    }
}

/* Returns whether any observation has a class. */
static bool count_keys(tw_fitting *fitting) {
    const uint32_t total = fitting->observation_count;
    uint32_t counts[TW_SYMBOL_KEYS] = {0}, costs[TW_SYMBOL_KEYS];
    for (uint32_t i = 0; i < total; i++) counts[fitting->observations[i].class]++;
    for (uint32_t class = 0; class < TW_SYMBOL_KEYS; class ++)
        costs[class] = counts[class] ? tw_symbol_cost(counts[class], total) : 0;

    bool classes = counts[TW_SYMBOL_ESCAPE] < total;
    if (!classes) costs[TW_SYMBOL_ESCAPE] = MASK_ESCAPE_COST;

    uint32_t bucket_count = UINT32_C(2) << tw_bit_length(total - 1);
    memset(fitting->buckets, 0, bucket_count * sizeof *fitting->buckets);
    fitting->key_count = fitting->time_buckets = 0;
    for (uint32_t i = 0; i < total; i++) {
        const tw_slot_observation *seen = &fitting->observations[i];
        fitting->places[i] = (uint16_t)place_of_key(fitting, seen->key, bucket_count - 1);
        fitting->time_buckets |= UINT32_C(1) << seen->time_bucket;
        if (seen->escaped) continue;

        tw_key_count *key = &fitting->keys[fitting->places[i]];
        uint32_t bits = seen->class == TW_SYMBOL_ESCAPE ? seen->plain_bits : seen->extra_bits;
        key->count++;
        key->cost += costs[seen->class] + bits * TW_BIT;
        key->time_buckets |= UINT32_C(1) << seen->time_bucket;
    }
    return classes;
}

static uint32_t count_ones(uint32_t bits) {
    uint32_t count = 0;
    for (; bits; bits &= bits - 1) count++;
    return count;
}

uint64_t tw_fitting_future(const tw_fitting *fitting, uint32_t time_buckets, uint64_t amount) {
    uint64_t future = amount * fitting->worth / TW_BIT;
    uint32_t count = count_ones(time_buckets);
    return fitting->forecast && count ? future - future / count : future;
}

/* What a key would save in the table's life, less its entry. */
static uint64_t key_gain(const tw_fitting *fitting, const tw_key_count *key) {
    if (key->count < 2) return 0;

    uint32_t each = TW_MAX(tw_symbol_cost(key->count, fitting->observation_count), TW_BIT / 2);
    uint32_t keyed = key->count * (each + KEY_MARGIN);
    if (key->cost <= keyed || each > TW_MAX_CODE_BITS * TW_BIT) return 0;

    uint64_t saved = tw_fitting_future(fitting, key->time_buckets, key->cost - keyed);
    uint64_t entry = (uint64_t)(tw_bit_length(key->key) + 2 * TW_LENGTH_BITS) * TW_BIT;
    return saved > entry ? saved - entry : 0;
}

/* Takes the `most` best that gain anything. */
static void choose_keys(tw_fitting *fitting, tw_table_spec *spec, uint32_t most) {
    uint64_t gains[TW_MAX_KEYS + 1];
    tw_key_count *best[TW_MAX_KEYS + 1];
    uint32_t count = 0;
    for (tw_key_count *key = fitting->keys; key < fitting->keys + fitting->key_count; key++) {
        uint64_t gain = key_gain(fitting, key);
        if (!gain) continue;

        uint32_t at = count;
        for (; at > 0 && gains[at - 1] < gain; at--) {
            gains[at] = gains[at - 1];
            best[at] = best[at - 1];
        }
        gains[at] = gain;
        best[at] = key;
        count += count < most;
    }

    /* Looking for a key takes time at every value, found or not. */
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) total += gains[i];
    if (total < MIN_KEYS_GAIN * fitting->observation_count * fitting->worth / TW_BIT) count = 0;

    spec->key_count = count;
    for (uint32_t i = 0; i < count; i++) {
        spec->keys[i] = best[i]->key;
        best[i]->symbol = TW_SYMBOL_KEYS + i;
    }
}

/* Counts the uses of each symbol, and returns the bits that follow the codewords. */
static uint64_t count_symbols(const tw_fitting *fitting, uint32_t *counts) {
    uint32_t extra[TW_SYMBOL_COUNT] = {0}, plain[TW_SYMBOL_COUNT] = {0};
    for (uint32_t i = 0; i < fitting->observation_count; i++) {
        const tw_slot_observation *seen = &fitting->observations[i];
        uint32_t symbol = fitting->keys[fitting->places[i]].symbol;
        if (!symbol || seen->escaped) symbol = seen->class;
        counts[symbol]++;
        extra[symbol] += seen->extra_bits;
        plain[symbol] += seen->plain_bits;
    }

    uint64_t bits = plain[TW_SYMBOL_ESCAPE];
    for (uint32_t class = 0; class < TW_SYMBOL_ESCAPE; class ++) {
        uint32_t saved = plain[class] - TW_MIN(plain[class], extra[class]);
        if (saved * fitting->worth > CLASS_ENTRY_BITS * TW_BIT) {
            bits += extra[class];
        } else {
            bits += plain[class];
            counts[TW_SYMBOL_ESCAPE] += counts[class];
            counts[class] = 0;
        }
    }
    return bits;
}

typedef struct tree_node {
    uint32_t weight;
    uint16_t symbol, parent;
} tree_node;

/* Joins the two lightest, again and again. The leaves are in order of weight, and the joins come
 * out so, after them. Returns the longest length. */
static uint32_t huffman(tree_node *nodes, uint32_t leaves, uint8_t *lengths) {
    uint32_t leaf = 0, join = leaves, root = 2 * leaves - 2;
    for (uint32_t parent = leaves; parent <= root; parent++) {
        nodes[parent].weight = 0;
        for (int children = 0; children < 2; children++) {
            bool take_leaf =
                leaf < leaves && (join == parent || nodes[leaf].weight <= nodes[join].weight);
            tree_node *child = &nodes[take_leaf ? leaf++ : join++];
            child->parent = (uint16_t)parent;
            nodes[parent].weight += child->weight;
        }
    }

    uint32_t longest = 0;
    for (leaf = 0; leaf < leaves; leaf++) {
        uint8_t length = 0;
        for (uint32_t node = leaf; node != root; node = nodes[node].parent) length++;
        lengths[nodes[leaf].symbol] = length;
        longest = TW_MAX(longest, length);
    }
    return longest;
}

/* False when only the escape is left, which needs no code. */
static bool choose_lengths(const uint32_t *counts, uint8_t *lengths) {
    tree_node nodes[2 * TW_SYMBOL_COUNT];
    uint32_t leaves = 0;
    for (uint32_t symbol = 0; symbol < TW_SYMBOL_COUNT; symbol++) {
        uint32_t weight = counts[symbol] + (symbol == TW_SYMBOL_ESCAPE ? UNSEEN_WEIGHT : 0);
        if (!weight) continue;

        uint32_t at = leaves++;
        for (; at > 0 && nodes[at - 1].weight > weight; at--) nodes[at] = nodes[at - 1];
        nodes[at] = (tree_node){.weight = weight, .symbol = (uint16_t)symbol};
    }
    if (leaves < 2) return false;

    /* Lifting the lightest leaves flattens the tree, and keeps them in order. */
    for (uint32_t least = 2; huffman(nodes, leaves, lengths) > TW_MAX_CODE_BITS; least *= 2)
        for (uint32_t i = 0; i < leaves; i++) nodes[i].weight = TW_MAX(nodes[i].weight, least);
    return true;
}

uint64_t tw_fit(tw_fitting *fitting, tw_table_spec *spec) {
    bool classes = count_keys(fitting);
    choose_keys(fitting, spec, classes ? MAX_VALUE_KEYS : TW_MAX_KEYS);

    uint32_t counts[TW_SYMBOL_COUNT] = {0};
    uint64_t bits = count_symbols(fitting, counts);
    memset(spec->lengths, 0, sizeof spec->lengths);
    if (!choose_lengths(counts, spec->lengths)) return bits;

    for (uint32_t symbol = 0; symbol < TW_SYMBOL_COUNT; symbol++)
        bits += (uint64_t)counts[symbol] * spec->lengths[symbol];
    return bits;
}
