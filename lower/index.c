/* Views as maps of indices. */
#include "base/integer.h"
#include "lower/draft.h"

static const struct affine **new_subscripts(struct pool *pool, int rank)
{
    const struct affine **subscripts = ARENA_NEW(pool->arena, const struct affine *, rank);
    const struct affine *zero = affine_constant(pool, extent_of(0));
    for (int i = 0; i < rank; i++)
        subscripts[i] = zero;
    return subscripts;
}

struct index index_from_subscripts(struct pool *pool, struct shape shape, const struct affine *const *subscripts)
{
    const struct affine *flat = affine_constant(pool, extent_of(0));
    for (int i = 0; i < shape.rank; i++)
        flat = affine_add(pool, subscripts[i], shape.extents[i], flat);
    return (struct index){flat, arena_copy(pool->arena, subscripts, (size_t)shape.rank, sizeof(void *))};
}

struct index index_over_axes(const struct draft *draft, uint32_t axes)
{
    const struct affine *flat = affine_constant(draft->pool, extent_of(0));
    FOR_AXES (axis, axes)
        flat = affine_add(draft->pool, affine_axis(draft->pool, axis), draft->axes[axis].extent, flat);
    return (struct index){.flat = flat};
}

static int skip_ones(struct shape shape, int i)
{
    while (i < shape.rank && extent_is(shape.extents[i], 1))
        i++;
    return i;
}

/* Subscripts survive a reshape that only adds and drops axes of size 1. */
struct index index_reshape(struct pool *pool, struct index index, struct shape from, struct shape to)
{
    struct index flat = {.flat = index.flat};
    if (!index.subscripts)
        return flat;
    const struct affine **subscripts = new_subscripts(pool, to.rank);
    int i = skip_ones(from, 0), j = skip_ones(to, 0);
    for (; i < from.rank && j < to.rank; i = skip_ones(from, i + 1), j = skip_ones(to, j + 1)) {
        if (!extent_equal(from.extents[i], to.extents[j]))
            return flat;
        subscripts[j] = index.subscripts[i];
    }
    return i == from.rank && j == to.rank ? index_from_subscripts(pool, to, subscripts) : flat;
}

/* From a position in a broadcast value to the one in its operand, whose shape is `to`. */
struct index index_broadcast(struct pool *pool, struct index index, struct shape from, struct shape to)
{
    const struct affine **subscripts = new_subscripts(pool, to.rank);
    for (int i = 0; i < to.rank; i++)
        if (!extent_is(to.extents[i], 1))
            subscripts[i] = index.subscripts[i + from.rank - to.rank];
    return index_from_subscripts(pool, to, subscripts);
}

struct index index_slice(struct pool *pool, struct index index, const struct slice *slices, struct shape to)
{
    const struct affine **subscripts = new_subscripts(pool, to.rank);
    for (int i = 0; i < to.rank; i++) {
        /* The step of a single element is irrelevant, and may be large enough to overflow. */
        struct extent step = extent_of(extent_is(slices[i].count, 1) ? 1 : slices[i].step);
        subscripts[i] = affine_add(pool, affine_constant(pool, slices[i].start), step, index.subscripts[i]);
    }
    return index_from_subscripts(pool, to, subscripts);
}

/* Whether `sign * extent` is at least 0 for all sizes. */
static bool has_sign(struct extent extent, int sign)
{
    bool holds = sign > 0 ? extent.constant >= 0 : extent.constant <= 0;
    for (int i = 0; i < extent.term_count; i++)
        holds &= (extent.terms[i].coefficient > 0) == (sign > 0);
    return holds && !extent.overflowed;
}

static struct extent term_extent(const struct draft *draft, const struct term *term)
{
    return term->value ? term->value->limit : draft->axes[term->axis].extent;
}

static bool stays_below(const struct draft *draft, const struct affine *subscript, struct extent limit)
{
    struct arena *arena = draft->pool->arena;
    struct extent least = subscript->offset, most = subscript->offset;
    for (int i = 0; i < subscript->term_count; i++) {
        const struct term *term = &subscript->terms[i];
        struct extent last = extent_subtract(arena, term_extent(draft, term), extent_of(1));
        struct extent reach = extent_multiply(arena, term->coefficient, last);
        if (has_sign(term->coefficient, 1))
            most = extent_add(arena, most, reach);
        else if (has_sign(term->coefficient, -1))
            least = extent_add(arena, least, reach);
        else
            return false;
    }
    return has_sign(least, 1) && has_sign(extent_subtract(arena, limit, extent_add(arena, most, extent_of(1))), 1);
}

/* Looks for an axis that runs through `limit` a whole number of times. */
static struct obstacle find_split(const struct draft *draft, const struct affine *subscript, struct extent limit)
{
    struct arena *arena = draft->pool->arena;
    for (int i = 0; i < subscript->term_count && draft->axis_count < MAX_AXES; i++) {
        const struct term *term = &subscript->terms[i];
        struct extent step = term->coefficient, inner, outer;
        if (has_sign(step, -1))
            step = extent_multiply(arena, step, extent_of(-1));
        if (!term->value && extent_divide(arena, limit, step, &inner) && !extent_is(inner, 1)
            && extent_divide(arena, term_extent(draft, term), inner, &outer) && !extent_is(outer, 1))
            return (struct obstacle){.kind = OBSTACLE_SPLIT, .axis = term->axis, .inner = inner};
    }
    return (struct obstacle){.kind = OBSTACLE_STORE};
}

/* Splits `flat` into quotient * extent + remainder, leaving in the remainder the terms that `extent` doesn't divide. */
static const struct affine *take_remainder(struct pool *pool, const struct affine **flat, struct extent extent)
{
    struct extent offset = (*flat)->offset, whole = extent_of(0), part = extent_of(0);
    if (extent_is_constant(offset) && extent_is_constant(extent))
        whole = extent_of(int_floor_div(offset.constant, extent.constant));
    else if (extent_divide(pool->arena, offset, extent, &part))
        whole = part;
    offset = extent_subtract(pool->arena, offset, extent_multiply(pool->arena, whole, extent));
    const struct affine *quotient = affine_constant(pool, whole), *remainder = affine_constant(pool, offset);
    for (int i = 0; i < (*flat)->term_count; i++) {
        struct term term = (*flat)->terms[i];
        bool divides = extent_divide(pool->arena, term.coefficient, extent, &part);
        if (divides)
            term.coefficient = part;
        const struct affine **sum = divides ? &quotient : &remainder;
        *sum = affine_add(pool, *sum, extent_of(1), affine_term(pool, term));
    }
    *flat = quotient;
    return remainder;
}

struct obstacle index_find_subscripts(const struct draft *draft, struct shape shape, struct index *index)
{
    if (index->subscripts)
        return (struct obstacle){0};
    const struct affine **subscripts = new_subscripts(draft->pool, shape.rank);
    const struct affine *rest = index->flat;
    int outermost = skip_ones(shape, 0);
    for (int i = shape.rank - 1; i > outermost; i--) {
        if (extent_is(shape.extents[i], 1))
            continue;
        subscripts[i] = take_remainder(draft->pool, &rest, shape.extents[i]);
        if (!stays_below(draft, subscripts[i], shape.extents[i]))
            return find_split(draft, subscripts[i], shape.extents[i]);
    }
    if (outermost < shape.rank)
        subscripts[outermost] = rest;
    index->subscripts = subscripts;
    return (struct obstacle){0};
}
