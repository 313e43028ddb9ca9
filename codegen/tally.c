#include "codegen/tally.h"

#include <math.h>

static bool seeks_least(const struct reducer *reducer)
{
    return reducer->reduction == REDUCE_MIN || reducer->reduction == REDUCE_ARGMIN;
}

static ir_value identity_value(struct ir *ir, const struct reducer *reducer, struct ir_type type)
{
    bool is_float = dtype_is_float(type.element);
    if (reducer->reduction == REDUCE_SUM || reducer->reduction == REDUCE_PROD) {
        bool is_product = reducer->reduction == REDUCE_PROD;
        return is_float ? ir_float(ir, type, is_product) : ir_int(ir, type, is_product);
    }
    if (is_float)
        return ir_float(ir, type, seeks_least(reducer) ? INFINITY : -INFINITY);
    uint64_t lowest = dtype_is_signed(type.element) ? (uint64_t)1 << (8 * dtype_bytes(type.element) - 1) : 0;
    return ir_int(ir, type, (int64_t)(seeks_least(reducer) ? ~lowest : lowest));
}

/* Position 0 is right for the identity: it can only win if every value equals it. */
struct tally tally_identity(struct ir *ir, const struct reducer *reducer, enum dtype type, int lanes)
{
    ir_value position = reducer->position ? ir_int(ir, ir_vector(reducer->result->type, lanes), 0) : NULL;
    return (struct tally){identity_value(ir, reducer, ir_vector(type, lanes)), position};
}

/* The instruction keeps a NaN in `old`, and one in `new` is selected, or else made by setting every bit. */
static ir_value extreme(struct ir *ir, const struct reducer *reducer, ir_value old, ir_value new)
{
    struct ir_type type = ir_type_of(old), bits = ir_vector(dtype_integer(dtype_bytes(type.element), true), type.lanes);
    if (reducer->is_bitwise)
        return ir_binary(ir, seeks_least(reducer) ? IR_AND : IR_OR, old, new);
    if (type.element == DTYPE_FLOAT32 && ir_has(ir, IR_HAS_EXTREMES))
        return ir_binary(ir, seeks_least(reducer) ? IR_LEAST : IR_GREATEST, old, new);
    ir_value best = ir_binary(ir, seeks_least(reducer) ? IR_MIN : IR_MAX, new, old);
    if (!dtype_is_float(type.element) || reducer->may_skip_nan)
        return best;
    if (ir_has(ir, IR_HAS_MASKED_ARITHMETIC))
        return ir_select(ir, ir_binary(ir, IR_EQUAL, new, new), best, new);
    ir_value nan = ir_unary(ir, IR_NEGATE, ir_convert(ir, ir_binary(ir, IR_UNORDERED, new, new), bits.element));
    return ir_bitcast(ir, ir_binary(ir, IR_OR, ir_bitcast(ir, best, bits), nan), type);
}

ir_value tally_beats(struct ir *ir, const struct reducer *reducer, ir_value new, ir_value old)
{
    ir_value loses =
        seeks_least(reducer) ? ir_binary(ir, IR_LESS_EQUAL, old, new) : ir_binary(ir, IR_LESS_EQUAL, new, old);
    if (dtype_is_float(ir_type_of(old).element))
        loses = ir_binary(ir, IR_OR, loses, ir_binary(ir, IR_UNORDERED, old, old));
    return ir_unary(ir, IR_NOT, loses);
}

struct tally tally_choose(struct ir *ir, ir_value mask, struct tally a, struct tally b)
{
    ir_value value = ir_select(ir, mask, a.value, b.value);
    return (struct tally){value, a.position ? ir_select(ir, mask, a.position, b.position) : NULL};
}

struct tally tally_merge(struct ir *ir, const struct reducer *reducer, struct tally a, struct tally b)
{
    if (reducer->reduction == REDUCE_SUM || reducer->reduction == REDUCE_PROD)
        return (struct tally){ir_binary(ir, reducer->reduction == REDUCE_SUM ? IR_ADD : IR_MULTIPLY, a.value, b.value),
                              NULL};
    if (!reducer->position)
        return (struct tally){extreme(ir, reducer, a.value, b.value), NULL};
    ir_value is_earlier = ir_binary(ir, IR_LESS, b.position, a.position);
    ir_value holds_even = ir_unary(ir, IR_NOT, tally_beats(ir, reducer, a.value, b.value));
    ir_value wins = tally_beats(ir, reducer, b.value, a.value);
    return tally_choose(ir, ir_binary(ir, IR_OR, wins, ir_binary(ir, IR_AND, holds_even, is_earlier)), b, a);
}

int tallies_pack(const struct tally *tallies, int count, ir_value *values)
{
    int length = 0;
    for (int i = 0; i < count; i++) {
        values[length++] = tallies[i].value;
        if (tallies[i].position)
            values[length++] = tallies[i].position;
    }
    return length;
}

void tallies_unpack(struct tally *tallies, int count, const ir_value *values)
{
    for (int i = 0; i < count; i++) {
        tallies[i].value = *values++;
        if (tallies[i].position)
            tallies[i].position = *values++;
    }
}
