/* Evaluates expressions in a block, a vector at a time and on demand, so that few values are live at once. Vectors that
 * must be equal are computed once, which is all the reuse that a register tile needs. */
#include "base/integer.h"
#include "codegen/cpu/emitter.h"
#include "codegen/idiom.h"
#include "codegen/math/math.h"
#include "runtime/kernel.h"

/* What a cursor knows of one expression. */
struct known {
    ir_value *vectors;
    struct place *place;
    struct cursor **pieces; /* a cursor for each piece that needs one */
};

static struct known *known_of(struct cursor *cursor, const struct expr *expr)
{
    void **slot = map_slot(&cursor->values, &expr->id, sizeof expr->id);
    if (!*slot) {
        struct known known = {.vectors = ARENA_NEW(cursor->values.arena, ir_value, cursor->layout->vector_count)};
        *slot = arena_copy(cursor->values.arena, &known, 1, sizeof known);
    }
    return *slot;
}

void value_define(struct cursor *cursor, const struct expr *expr, ir_value *vectors)
{
    known_of(cursor, expr)->vectors = vectors;
}

static ir_value widen(struct emitter *emitter, ir_value value, int lanes)
{
    return ir_type_of(value).lanes < lanes ? ir_splat(emitter->ir, value, lanes) : value;
}

ir_value value_in_lanes(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    return widen(emitter, value_of(emitter, cursor, expr, vector), cursor->layout->lanes);
}

static ir_value operand_of(struct emitter *emitter, struct cursor *cursor, const struct expr *user,
                           const struct expr *operand, int vector)
{
    return widen(emitter, value_of(emitter, cursor, operand, vector), cursor_lanes(cursor, user->axes));
}

ir_value value_at_origin(struct emitter *emitter, const struct cursor *cursor, const struct affine *index)
{
    ir_value sum = emit_extent(emitter, index->offset);
    FOR_AXES (axis, index->axes)
        sum = emit_add(emitter, sum,
                       ir_binary(emitter->ir, IR_MULTIPLY, cursor->origin[axis],
                                 emit_extent(emitter, affine_coefficient(index, axis))));
    return sum;
}

ir_value value_lane_offsets(struct emitter *emitter, const struct layout *layout, const struct affine *index,
                            int vector, struct ir_type type)
{
    struct ir *ir = emitter->ir;
    ir_value sum = ir_int(ir, type, 0);
    FOR_AXES (axis, index->axes & layout->axes) {
        int64_t coordinates[IR_MAX_LANES];
        for (int lane = 0; lane < type.lanes; lane++)
            coordinates[lane] = layout_coordinate(layout, vector, lane, axis);
        ir_value stride = ir_convert(ir, emit_extent(emitter, affine_coefficient(index, axis)), type.element);
        sum = emit_add(emitter, sum,
                       ir_binary(ir, IR_MULTIPLY, ir_ints(ir, type, coordinates), widen(emitter, stride, type.lanes)));
    }
    return sum;
}

static ir_value emit_index(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    const struct affine *index = expr->access.index;
    struct ir_type type = ir_vector(expr->type, cursor_lanes(cursor, expr->axes));
    ir_value origin = ir_convert(emitter->ir, value_at_origin(emitter, cursor, index), type.element);
    ir_value sum = emit_add(emitter, widen(emitter, origin, type.lanes),
                            value_lane_offsets(emitter, cursor->layout, index, vector, type));
    for (const struct term *term = index->terms; term && term < index->terms + index->term_count; term++) {
        if (!term->value)
            continue;
        ir_value factor = widen(emitter, emit_extent(emitter, term->coefficient), type.lanes);
        sum = emit_add(
            emitter, sum,
            ir_binary(emitter->ir, IR_MULTIPLY, operand_of(emitter, cursor, expr, term->value, vector), factor));
    }
    return sum;
}

static ir_value emit_checked(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    struct ir *ir = emitter->ir;
    ir_value index = value_of(emitter, cursor, expr->operands[0], vector);
    struct ir_type type = ir_vector(DTYPE_INT64, ir_type_of(index).lanes);
    ir_value is_bad = NULL;
    index = idiom_checked(ir, index, widen(emitter, emit_extent(emitter, expr->limit), type.lanes), &is_bad);
    ir_value used = type.lanes > 1 ? cursor_mask(ir, cursor, vector) : NULL;
    ir_if_begin(ir, ir_any(ir, used ? ir_binary(ir, IR_AND, is_bad, used) : is_bad), NULL, 0);
    ir_store(ir, emitter->status, ir_int(ir, ir_vector(DTYPE_INT32, 1), TENSORTUNE_BAD_INDEX), 1, IR_PLAIN);
    ir_if_end(ir, NULL);
    return index;
}

/* A kept value that differs between a table's pieces is only the first one's. */
static const struct kept *kept_of(const struct emitter *emitter, const struct cursor *cursor, const struct expr *expr)
{
    return emitter->loadable[expr->id] && !table_find(cursor->table, expr) ? emitter->loadable[expr->id] : NULL;
}

bool value_is_product(const struct emitter *emitter, const struct cursor *cursor, const struct expr *expr)
{
    return idiom_is_product(expr) && !kept_of(emitter, cursor, expr);
}

static ir_value emit_fused(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    struct ir *ir = emitter->ir;
    for (int side = 0; side < 2; side++) {
        if (!idiom_may_fuse(expr, side, emitter->uses) || kept_of(emitter, cursor, expr->operands[side]))
            continue;
        const struct expr *product = expr->operands[side];
        ir_value a = operand_of(emitter, cursor, expr, product->operands[0], vector);
        ir_value b = operand_of(emitter, cursor, expr, product->operands[1], vector);
        ir_value c = operand_of(emitter, cursor, expr, expr->operands[1 - side], vector);
        return idiom_fuse(ir, expr, side, a, b, c);
    }
    return NULL;
}

static ir_value emit_apply(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    if (idiom_is_exp_of_negative(emitter->group, expr))
        return math_exp_of_negative(emitter->ir, value_of(emitter, cursor, expr->operands[0], vector));
    ir_value operands[3], fused = emit_fused(emitter, cursor, expr, vector);
    for (int i = 0; i < expr->operand_count && !fused; i++)
        operands[i] = operand_of(emitter, cursor, expr, expr->operands[i], vector);
    return fused ? fused : math_apply(emitter->ir, expr->primitive, operands);
}

static ir_value emit_load(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    const struct kept *kept = kept_of(emitter, cursor, expr);
    struct known *known = known_of(cursor, expr);
    if (!known->place) {
        const struct expr *const *likes = table_find(cursor->table, expr);
        struct place place = kept    ? place_of_kept(emitter, cursor, kept)
                             : likes ? place_of_table(emitter, cursor, likes)
                                     : place_of_access(emitter, cursor, expr->access);
        /* A buffer may span axes that its value does not vary along. */
        place.axes &= expr->axes;
        known->place = arena_copy(emitter->arena, &place, 1, sizeof place);
        if (!kept)
            place_prefetch(emitter, cursor, known->place);
    }
    place_load(emitter, cursor, known->place, vector, known->vectors);
    return known->vectors[vector];
}

/* Within a piece of a spanned axis, only that piece's points are in use, so that nothing is loaded for the others. */
static struct cursor *enter_piece(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int piece)
{
    struct known *known = known_of(cursor, expr);
    if (!known->pieces)
        known->pieces = ARENA_NEW(emitter->arena, struct cursor *, expr->operand_count);
    if (known->pieces[piece])
        return known->pieces[piece];
    struct cursor within = cursor_fresh(cursor, cursor->layout);
    int axis = expr->axis;
    within.outer = cursor;
    if (cursor->segment[axis] == SEGMENT_IN_TABLE) {
        within.table = emitter->piece_tables[expr->id];
    } else {
        within.low[axis] = (int)int_max(cursor->low[axis], expr->bounds[piece].constant);
        within.high[axis] = (int)int_min(cursor->high[axis], expr->bounds[piece + 1].constant);
    }
    return known->pieces[piece] = arena_copy(emitter->arena, &within, 1, sizeof within);
}

static ir_value emit_pieces(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    int axis = expr->axis, segment = cursor->segment[axis];
    if (segment >= 0)
        return operand_of(emitter, cursor, expr,
                          expr->operands[pieces_find(expr, &emitter->group->axes[axis], segment)], vector);
    int piece =
        segment == SEGMENT_SPANNED ? pieces_find_at(expr, layout_coordinate(cursor->layout, vector, 0, axis)) : 0;
    return operand_of(emitter, enter_piece(emitter, cursor, expr, piece), expr, expr->operands[piece], vector);
}

static ir_value emit_expr(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    struct ir *ir = emitter->ir;
    if (kept_of(emitter, cursor, expr))
        return emit_load(emitter, cursor, expr, vector);
    switch (expr->kind) {
    case EXPR_CONSTANT: return idiom_constant(ir, expr);
    case EXPR_INDEX: return emit_index(emitter, cursor, expr, vector);
    case EXPR_LOAD: return emit_load(emitter, cursor, expr, vector);
    case EXPR_APPLY: return emit_apply(emitter, cursor, expr, vector);
    case EXPR_CAST: return math_cast(ir, value_of(emitter, cursor, expr->operands[0], vector), expr->type);
    case EXPR_RANK: return math_rank(ir, value_of(emitter, cursor, expr->operands[0], vector), expr->type);
    case EXPR_CHECKED: return emit_checked(emitter, cursor, expr, vector);
    case EXPR_PIECES: return emit_pieces(emitter, cursor, expr, vector);
    default: /* a result, which the finals' cursor was given */ return value_of(emitter, cursor->outer, expr, vector);
    }
}

ir_value value_of(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector)
{
    vector = cursor_first_alike(cursor, vector, expr->axes);
    ir_value *vectors = known_of(cursor, expr)->vectors;
    if (!vectors[vector])
        vectors[vector] = emit_expr(emitter, cursor, expr, vector);
    /* A kept mask is loaded as bytes. */
    return ir_convert(emitter->ir, vectors[vector], expr->type);
}

void value_store_all(struct emitter *emitter, struct cursor *cursor, const struct output *outputs, int count,
                     void (*step)(struct emitter *, struct cursor *, int vector, void *context), void *context)
{
    ir_value **vectors = ARENA_NEW(emitter->arena, ir_value *, count);
    bool *is_prompt = ARENA_NEW(emitter->arena, bool, count);
    for (int i = 0; i < count; i++) {
        vectors[i] = ARENA_NEW(emitter->arena, ir_value, cursor->layout->vector_count);
        is_prompt[i] =
            outputs[i].place.access != IR_STREAMING && place_is_consecutive(emitter, cursor, &outputs[i].place);
    }
    FOR_VECTORS(vector, cursor)
    {
        if (step)
            step(emitter, cursor, vector, context);
        for (int i = 0; i < count; i++)
            vectors[i][vector] = value_in_lanes(emitter, cursor, outputs[i].value, vector);
        for (int i = 0; i < count; i++)
            if (is_prompt[i])
                place_store(emitter, cursor, &outputs[i].place, vector, vectors[i]);
    }
    for (int i = 0; i < count; i++)
        if (!is_prompt[i])
            place_store(emitter, cursor, &outputs[i].place, -1, vectors[i]);
}
