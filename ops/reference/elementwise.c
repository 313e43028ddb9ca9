/* Nodes whose every element is computed on its own. */
#include "base/integer.h"
#include "ops/reference/evaluate.h"

enum { MAX_OPERANDS = 3 };

static union item leaf_item(const struct step *step, int64_t index)
{
    const struct node *node = step->node;
    if (node->kind == NODE_CONSTANT && dtype_is_float(node->type))
        return (union item){.real = interval_of(node->constant.real)};
    int64_t integer = node->kind == NODE_CONSTANT ? node->constant.integer
                      : node->kind == NODE_SIZE   ? extent_value(node->size, step->sizes)
                                                  : index;
    union item item = {.integer = span_of(integer)};
    items_convert(&item, 1, DTYPE_INT64, node->type);
    return item;
}

bool evaluate_leaf(struct step *step)
{
    if (!step_allocate(step, dtype_computed(step->node->type)))
        return false;
    union item items[BLOCK_ITEMS];
    for (int64_t first = 0, total = tensor_elements(&step->result->low); first < total; first += BLOCK_ITEMS) {
        int64_t count = int_min(BLOCK_ITEMS, total - first);
        for (int64_t i = 0; i < count; i++)
            items[i] = leaf_item(step, first + i);
        if (!value_write(step->result, first, count, items, step->error))
            return false;
    }
    return true;
}

/* The functions on blocks leave their results in place of the first operand. */
static void choose(enum dtype type, union item *conditions, const union item *a, const union item *b, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        struct span condition = conditions[i].integer;
        const union item *choices[] = {&b[i], &a[i]};
        conditions[i] = condition.low == condition.high ? *choices[(int)condition.low] : item_join(type, a[i], b[i]);
    }
}

static void multiply(const struct step *step, union item *a, const union item *b, int64_t count)
{
    intervals_multiply(format_of(step->node->operand_type), a, b, count, step->feeds_sum);
    /* Both factors of a square are the same member of their interval. */
    for (int64_t i = 0; step->node->operands[0] == step->node->operands[1] && i < count; i++)
        if (a[i].real.low <= 0)
            a[i].real.low = 0;
}

static void apply(const struct step *step, union item *a, const union item *b, int64_t count)
{
    const struct node *node = step->node;
    if (!dtype_is_float(node->type))
        spans_apply(node->primitive, node->operand_type, a, b, count);
    else if (node->primitive == PRIM_MULTIPLY)
        multiply(step, a, b, count);
    else
        intervals_apply(node->primitive, format_of(node->operand_type), a, b, count);
}

static struct reader read_operand(const struct step *step, int operand)
{
    const struct node *node = step->node;
    const struct value *value = step_operand(step, operand);
    enum dtype type = node->operand_type;
    if (node->primitive == PRIM_WHERE && operand == 0)
        type = DTYPE_BOOL;
    if (primitive_compares(node->primitive) && type == DTYPE_INT64 && value->low.type == DTYPE_UINT64)
        type = DTYPE_UINT64;
    struct view view = view_broadcast(&value->low, step->result->low.rank, step->result->low.extents);
    return reader_start(value, &view, type);
}

bool evaluate_elementwise(struct step *step)
{
    const struct node *node = step->node;
    if (!step_allocate(step, dtype_computed(node->type)))
        return false;
    struct reader readers[MAX_OPERANDS];
    union item items[MAX_OPERANDS][BLOCK_ITEMS] = {0};
    for (int operand = 0; operand < node->operand_count; operand++)
        readers[operand] = read_operand(step, operand);
    for (int64_t first = 0, total = tensor_elements(&step->result->low); first < total; first += BLOCK_ITEMS) {
        int64_t count = int_min(BLOCK_ITEMS, total - first);
        for (int operand = 0; operand < node->operand_count; operand++)
            reader_next(&readers[operand], count, items[operand]);
        if (node->primitive == PRIM_WHERE)
            choose(node->operand_type, items[0], items[1], items[2], count);
        else
            apply(step, items[0], items[1], count);
        if (!value_write(step->result, first, count, items[0], step->error))
            return false;
    }
    return true;
}
