/* Reducers as identity, step and merge.
 *
 * While it accumulates, a position leaves out its lane's own offset within the block, so that one broadcast of the
 * block's position serves every lane. */
#include <math.h>

#include "codegen/cpu/emitter.h"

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

/* The instruction keeps a NaN in `old`, and setting every bit makes one of a NaN in `new`. */
static ir_value extreme(struct ir *ir, const struct reducer *reducer, ir_value old, ir_value new)
{
    struct ir_type type = ir_type_of(old), bits = ir_vector(dtype_integer(dtype_bytes(type.element), true), type.lanes);
    ir_value best = ir_binary(ir, seeks_least(reducer) ? IR_MIN : IR_MAX, new, old);
    if (!dtype_is_float(type.element) || reducer->may_skip_nan)
        return best;
    ir_value nan = ir_unary(ir, IR_NEGATE, ir_convert(ir, ir_binary(ir, IR_UNORDERED, new, new), bits.element));
    return ir_bitcast(ir, ir_binary(ir, IR_OR, ir_bitcast(ir, best, bits), nan), type);
}

/* Strictly, with NaN beating every number. */
static ir_value beats(struct ir *ir, const struct reducer *reducer, ir_value new, ir_value old)
{
    ir_value loses =
        seeks_least(reducer) ? ir_binary(ir, IR_LESS_EQUAL, old, new) : ir_binary(ir, IR_LESS_EQUAL, new, old);
    if (dtype_is_float(ir_type_of(old).element))
        loses = ir_binary(ir, IR_OR, loses, ir_binary(ir, IR_UNORDERED, old, old));
    return ir_unary(ir, IR_NOT, loses);
}

static struct tally choose(struct ir *ir, ir_value mask, struct tally a, struct tally b)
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
    ir_value holds_even = ir_unary(ir, IR_NOT, beats(ir, reducer, a.value, b.value));
    ir_value wins = beats(ir, reducer, b.value, a.value);
    return choose(ir, ir_binary(ir, IR_OR, wins, ir_binary(ir, IR_AND, holds_even, is_earlier)), b, a);
}

/* Each reducer has a value, and perhaps a position, for each accumulator. */
static int state_index(const struct emitter *emitter, const struct stage *stage, int reducer, int own)
{
    int index = 0;
    for (int i = 0; i < reducer; i++)
        index += emitter->accumulators.vector_count * (stage->reducers[i].position ? 2 : 1);
    return own ? index + own * (stage->reducers[reducer].position ? 2 : 1) : index;
}

static ir_value own_offsets(struct emitter *emitter, const struct reducer *reducer, int own)
{
    struct ir_type type = ir_vector(reducer->result->type, emitter->layout.lanes);
    return value_lane_offsets(emitter, &emitter->accumulators, reducer->position, own, type);
}

ir_value *reducers_start(struct emitter *emitter, const struct stage *stage, int *count)
{
    *count = state_index(emitter, stage, stage->reducer_count, 0);
    ir_value *state = ARENA_NEW(emitter->arena, ir_value, *count), *next = state;
    for (const struct reducer *reducer = stage->reducers; reducer < stage->reducers + stage->reducer_count; reducer++)
        for (int own = 0; own < emitter->accumulators.vector_count; own++) {
            *next++ = tally_identity(emitter->ir, reducer, reducer->operand->type, emitter->layout.lanes).value;
            if (reducer->position)
                *next++ = ir_unary(emitter->ir, IR_NEGATE, own_offsets(emitter, reducer, own));
        }
    return state;
}

struct tally *reducer_accumulators(struct emitter *emitter, const struct stage *stage, int index, const ir_value *state)
{
    const struct reducer *reducer = &stage->reducers[index];
    struct tally *tallies = ARENA_NEW(emitter->arena, struct tally, emitter->accumulators.vector_count);
    for (int own = 0; own < emitter->accumulators.vector_count; own++) {
        const ir_value *values = state + state_index(emitter, stage, index, own);
        tallies[own].value = values[0];
        if (reducer->position)
            tallies[own].position = emit_add(emitter, values[1], own_offsets(emitter, reducer, own));
    }
    return tallies;
}

/* An accumulator meets positions in increasing order, unless the block spans several of an outer reduced axis. */
static bool steps_in_order(const struct emitter *emitter)
{
    uint32_t reduced = emitter->group->reduced;
    return !(emitter->layout.axes & reduced & ~axis_bit(axes_last(reduced)));
}

static struct tally step(struct emitter *emitter, struct cursor *cursor, const struct reducer *reducer, int vector,
                         struct tally old)
{
    struct ir *ir = emitter->ir;
    const struct expr *operand = reducer->operand;
    if (reducer->reduction == REDUCE_SUM && value_is_product(emitter, cursor, operand)) {
        ir_value a = value_in_lanes(emitter, cursor, operand->operands[0], vector);
        return (struct tally){
            ir_multiply_add(ir, a, value_in_lanes(emitter, cursor, operand->operands[1], vector), old.value), NULL};
    }
    struct tally new = {value_in_lanes(emitter, cursor, operand, vector), NULL};
    if (!reducer->position)
        return tally_merge(ir, reducer, old, new);
    struct ir_type type = ir_type_of(old.position);
    ir_value origin =
        ir_splat(ir, ir_convert(ir, value_at_origin(emitter, cursor, reducer->position), type.element), type.lanes);
    ir_value offsets = value_lane_offsets(emitter, cursor->layout, reducer->position, vector, type);
    offsets = ir_binary(ir, IR_SUBTRACT, offsets,
                        own_offsets(emitter, reducer, layout_wrap(cursor->layout, vector, &emitter->accumulators)));
    new.position = emit_add(emitter, origin, offsets);
    return steps_in_order(emitter) ? choose(ir, beats(ir, reducer, new.value, old.value), new, old)
                                   : tally_merge(ir, reducer, old, new);
}

void reducers_step(struct emitter *emitter, struct cursor *cursor, const struct stage *stage, int vector,
                   ir_value *state)
{
    int own = layout_wrap(cursor->layout, vector, &emitter->accumulators);
    /* A lane that is out of use only along parallel axes is never read, so it needs no mask. */
    ir_value used =
        cursor->layout->block.lanes & emitter->group->reduced ? cursor_mask(emitter->ir, cursor, vector) : NULL;
    for (int i = 0; i < stage->reducer_count; i++) {
        const struct reducer *reducer = &stage->reducers[i];
        ir_value *values = state + state_index(emitter, stage, i, own);
        struct tally old = {values[0], reducer->position ? values[1] : NULL};
        struct tally new = step(emitter, cursor, reducer, vector, old);
        new = used ? choose(emitter->ir, used, new, old) : new;
        values[0] = new.value;
        if (reducer->position)
            values[1] = new.position;
    }
}
