/* Named sizes at the call: their values, the extents and memory that follow from them, and whether they are sane. */
#include <math.h>

#include "base/integer.h"
#include "codegen/cpu/emitter.h"
#include "runtime/kernel.h"

/* Of all the graph's values together. It is below the graph's own limit for one, and leaves room to count bytes. */
static const double MOST_ELEMENTS_IN_ALL = 0x1p54;

ir_value emit_extent(struct emitter *emitter, struct extent extent)
{
    ir_value sum = ir_index(emitter->ir, 0);
    for (const struct monomial *term = extent.terms; term && term < extent.terms + extent.term_count; term++) {
        ir_value product = emitter->sizes[term->sizes[0]];
        for (int i = 1; i < term->degree; i++)
            product = ir_binary(emitter->ir, IR_MULTIPLY, product, emitter->sizes[term->sizes[i]]);
        sum = emit_add(emitter, sum, emit_times(emitter, product, term->coefficient));
    }
    return emit_add(emitter, sum, ir_index(emitter->ir, extent.constant));
}

ir_value emit_ceil_div(struct emitter *emitter, ir_value a, int64_t b)
{
    struct ir *ir = emitter->ir;
    return ir_binary(ir, IR_DIVIDE, emit_add(emitter, a, ir_index(ir, b - 1)), ir_index(ir, b));
}

static ir_value derived_size(struct emitter *emitter, const struct size *size)
{
    struct ir *ir = emitter->ir;
    ir_value a = emit_extent(emitter, size->a), b = emit_extent(emitter, size->b);
    if (size->kind == SIZE_MINIMUM)
        return ir_binary(ir, IR_MIN, a, b);
    ir_value rounds_up = ir_binary(ir, IR_LESS, ir_binary(ir, IR_REMAINDER, a, b), ir_index(ir, 0));
    return ir_binary(ir, IR_SUBTRACT, ir_binary(ir, IR_DIVIDE, a, b), ir_convert(ir, rounds_up, DTYPE_INT64));
}

void sizes_load(struct emitter *emitter, ir_value named)
{
    struct ir *ir = emitter->ir;
    emitter->sizes = ARENA_NEW(emitter->arena, ir_value, emitter->graph->size_count);
    for (int i = 0; i < emitter->graph->size_count; i++) {
        const struct size *size = &emitter->graph->sizes[i];
        if (size->kind != SIZE_NAMED) {
            emitter->sizes[i] = derived_size(emitter, size);
            continue;
        }
        emitter->sizes[i] = ir_load(ir, IR_INDEX, ir_offset(ir, named, ir_index(ir, 8 * i)), 1, IR_READ_ONLY);
        ir_name(ir, emitter->sizes[i], size->name);
    }
}

struct region region_take(struct emitter *emitter, bool is_shared, struct extent bytes)
{
    struct memory *memory = is_shared ? &emitter->scratch : &emitter->local;
    struct region region = {is_shared, *memory};
    if (extent_is_constant(bytes))
        memory->fixed_bytes += int_round_up(bytes.constant, TENSORTUNE_SCRATCH_ALIGNMENT);
    else
        ARENA_PUSH(emitter->arena, memory->named_bytes, memory->named_count, bytes);
    return region;
}

ir_value memory_bytes(struct emitter *emitter, const struct memory *memory)
{
    ir_value bytes = ir_index(emitter->ir, 0);
    for (int i = 0; i < memory->named_count; i++) {
        ir_value lines =
            emit_ceil_div(emitter, emit_extent(emitter, memory->named_bytes[i]), TENSORTUNE_SCRATCH_ALIGNMENT);
        bytes = emit_add(emitter, bytes, emit_times(emitter, lines, TENSORTUNE_SCRATCH_ALIGNMENT));
    }
    return emit_add(emitter, bytes, ir_index(emitter->ir, memory->fixed_bytes));
}

ir_value region_pointer(struct emitter *emitter, struct region region)
{
    ir_value base = region.is_shared ? emitter->scratch_base : emitter->local_base;
    return ir_offset(emitter->ir, base, memory_bytes(emitter, &region.before));
}

/* What the sizes must satisfy. Every polynomial adds its terms' magnitudes to `total`, so one bound on that rules out
 * overflow in all of them. */
struct demands {
    struct extent total;
    ir_value refused;
};

static void require_sign(struct emitter *emitter, ir_value value, struct demands *demands)
{
    struct ir *ir = emitter->ir;
    demands->refused = ir_binary(ir, IR_OR, demands->refused, ir_binary(ir, IR_LESS, value, ir_index(ir, 0)));
}

/* Returns whether the extent could be negative. */
static bool require_bound(struct emitter *emitter, struct extent extent, struct demands *demands)
{
    bool has_minus = extent.constant < 0;
    for (int t = 0; t < extent.term_count; t++) {
        struct extent term = {.terms = &extent.terms[t], .term_count = 1};
        has_minus |= term.terms->coefficient < 0;
        demands->total =
            (term.terms->coefficient < 0 ? extent_subtract : extent_add)(emitter->arena, demands->total, term);
    }
    return has_minus;
}

static void require_count(struct emitter *emitter, struct extent count, struct demands *demands)
{
    if (require_bound(emitter, count, demands))
        require_sign(emitter, emit_extent(emitter, count), demands);
}

/* In floating point, where it can't overflow. */
static ir_value is_huge(struct emitter *emitter, struct extent total)
{
    struct ir *ir = emitter->ir;
    struct ir_type real = ir_vector(DTYPE_FLOAT64, 1);
    ir_value sum = ir_float(ir, real, total.overflowed ? INFINITY : 0);
    for (int t = 0; t < total.term_count; t++) {
        ir_value product = ir_float(ir, real, (double)total.terms[t].coefficient);
        for (int i = 0; i < total.terms[t].degree; i++)
            product = ir_binary(ir, IR_MULTIPLY, product,
                                ir_convert(ir, emitter->sizes[total.terms[t].sizes[i]], DTYPE_FLOAT64));
        sum = ir_binary(ir, IR_ADD, sum, product);
    }
    return ir_unary(ir, IR_NOT, ir_binary(ir, IR_LESS, sum, ir_float(ir, real, MOST_ELEMENTS_IN_ALL)));
}

static ir_value has_bad_size(struct emitter *emitter)
{
    const struct graph *graph = emitter->graph;
    struct demands demands = {.refused = ir_int(emitter->ir, ir_vector(DTYPE_BOOL, 1), 0)};
    for (int i = 0; i < graph->size_count; i++) {
        require_sign(emitter, emitter->sizes[i], &demands);
        require_bound(emitter, graph->sizes[i].a, &demands);
        require_bound(emitter, graph->sizes[i].b, &demands);
    }
    for (int i = 0; i < graph->guard_count; i++)
        require_count(emitter, graph->guards[i].at_least_zero, &demands);
    for (int i = 0; i < graph->node_count && graph->size_count; i++) {
        struct shape shape = graph->nodes[i]->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            require_count(emitter, shape.extents[axis], &demands);
        require_bound(emitter, shape_elements(emitter->arena, shape), &demands);
    }
    return ir_binary(emitter->ir, IR_OR, demands.refused, is_huge(emitter, demands.total));
}

/* Every index into an empty table is out of range, and there is no row to read in its place. */
static ir_value takes_from_nothing(struct emitter *emitter)
{
    struct ir *ir = emitter->ir;
    ir_value refused = ir_int(ir, ir_vector(DTYPE_BOOL, 1), 0), zero = ir_index(ir, 0);
    for (int i = 0; i < emitter->graph->node_count; i++) {
        const struct node *node = emitter->graph->nodes[i];
        if (node->kind != NODE_TAKE)
            continue;
        ir_value rows = emit_extent(emitter, node->operands[0]->shape.extents[node->axis]);
        ir_value taken = emit_extent(emitter, shape_elements(emitter->arena, node->shape));
        ir_value is_bad =
            ir_binary(ir, IR_AND, ir_binary(ir, IR_EQUAL, rows, zero), ir_binary(ir, IR_LESS, zero, taken));
        refused = ir_binary(ir, IR_OR, refused, is_bad);
    }
    return refused;
}

ir_value sizes_check(struct emitter *emitter)
{
    struct ir *ir = emitter->ir;
    struct ir_type type = ir_vector(DTYPE_INT32, 1);
    ir_value status = ir_select(ir, takes_from_nothing(emitter), ir_int(ir, type, TENSORTUNE_BAD_INDEX),
                                ir_int(ir, type, TENSORTUNE_OK));
    return ir_select(ir, has_bad_size(emitter), ir_int(ir, type, TENSORTUNE_BAD_SIZE), status);
}
