#include "ops/reference/needs.h"

#include <math.h>

enum {
    SINGLE_BITS = 24,
    SHORT_SUM_TERMS = 512, /* up to here a sum's error bound is less than any one term, so data keeps all its bits */
    LARGEST_EXPONENT = 6,  /* of an integer power: enough for every branch of squaring and multiplying */
};

static const struct need no_need = {.scale = 1, .bits = INFINITY, .reach = 1, .limit = INFINITY, .wraps = true};

static void merge(struct need *need, struct need other)
{
    need->sign = need->sign ? need->sign : other.sign;
    need->divisor |= other.divisor;
    need->small |= other.small;
    need->stepped |= other.stepped;
    need->indexes |= other.indexes;
    need->wraps &= other.wraps;
    need->scale = fmin(need->scale, other.scale);
    need->bits = fmin(need->bits, other.bits);
    need->limit = fmin(need->limit, other.limit);
    need->reach = fmax(need->reach, other.reach);
    need->rivals = fmax(need->rivals, other.rivals);
    need->factors = fmax(need->factors, other.factors);
    if (other.deciders > need->deciders) {
        need->stance = other.stance;
        need->threshold = other.threshold;
        need->deciders = other.deciders;
    }
}

/* What is left of a need behind a function that it can't be seen through. */
static struct need fresh(struct need need)
{
    struct need result = no_need;
    result.reach = need.reach;
    result.small = true;
    return result;
}

static struct need signed_as(struct need need, int sign)
{
    need.sign = sign;
    return need;
}

static struct need limited(struct need need, double limit, bool indexes)
{
    need = fresh(need);
    need.limit = limit;
    need.wraps = need.indexes = indexes;
    return need;
}

static struct need with_stance(struct need need, enum stance stance, double threshold, double deciders)
{
    need.stance = stance;
    need.threshold = threshold;
    need.deciders = stance == STANCE_FREE ? 0 : deciders;
    return need;
}

static bool constant_value(const struct node *node, double *value)
{
    if (node->kind == NODE_CONSTANT)
        *value = dtype_is_float(node->type) ? node->constant.real : (double)node->constant.integer;
    return node->kind == NODE_CONSTANT;
}

/* Of one of `terms` that are added up. */
static struct need of_term(struct need need, double terms)
{
    need.sign = need.sign ? need.sign : need.divisor;
    need.bits -= log2(terms);
    need.limit = ceil(need.limit / terms);
    need.wraps = false;
    /* A product of sums, as of 1 + x, stays moderate if the terms are small. */
    need.scale = fmin(need.scale, need.factors > 0 ? 4 / need.factors : 1);
    need.factors = 0;
    return with_stance(need, STANCE_FREE, 0, 0);
}

static struct need of_long_sum(struct need need, double terms, bool mean)
{
    need.bits = fmin(need.bits, terms > SHORT_SUM_TERMS ? SINGLE_BITS : INFINITY);
    need = of_term(need, terms);
    need.scale /= mean ? 1 : sqrt(terms);
    need.reach *= terms;
    need.rivals = 0;
    return need;
}

static struct need of_factor(struct need need, bool by_constant)
{
    need.bits /= by_constant ? 1 : 2;
    need.scale = by_constant ? need.scale : sqrt(need.scale);
    need.limit = ceil(sqrt(need.limit));
    need.wraps = false;
    return with_stance(need, STANCE_FREE, 0, 0);
}

static struct need of_compared(const struct node *node, int operand, struct need need)
{
    double threshold = 0;
    (void)constant_value(node->operands[1 - operand], &threshold);
    bool usually = need.stance == STANCE_UNEQUAL;
    enum stance stance;
    if (node->primitive == PRIM_EQUAL || node->primitive == PRIM_NOT_EQUAL) {
        stance = usually == (node->primitive == PRIM_EQUAL) ? STANCE_EQUAL : STANCE_UNEQUAL;
    } else {
        bool is_less = (node->primitive == PRIM_LESS || node->primitive == PRIM_LESS_EQUAL) == (operand == 0);
        stance = usually == is_less ? STANCE_BELOW : STANCE_ABOVE;
    }
    bool steered = need.stance != STANCE_FREE && isfinite(threshold);
    return with_stance(fresh(need), steered ? stance : STANCE_FREE, threshold, need.deciders);
}

static struct need of_power(const struct node *node, int operand, struct need need)
{
    double exponent = 0;
    if (operand == 1)
        return dtype_is_float(node->type) ? fresh(need) : limited(need, LARGEST_EXPONENT, false);
    if (!constant_value(node->operands[1], &exponent) || exponent != floor(exponent))
        return signed_as(fresh(need), dtype_is_float(node->type));
    return exponent == 2 ? signed_as(of_factor(need, false), 0) : signed_as(fresh(need), need.sign);
}

static struct need of_logic(const struct node *node, int operand, struct need need)
{
    if (node->type != DTYPE_BOOL) {
        need = fresh(need);
        need.small = false;
        return need;
    }
    if (node->primitive == PRIM_INVERT && need.stance != STANCE_FREE)
        need.stance = need.stance == STANCE_EQUAL ? STANCE_UNEQUAL : STANCE_EQUAL;
    /* One false operand makes an `and` false, and one true operand an `or` true. */
    bool first_decides = node->primitive == (need.stance == STANCE_EQUAL ? PRIM_AND : PRIM_OR);
    return operand == 1 && first_decides ? fresh(need) : need;
}

static struct need of_divided(int operand, struct need need)
{
    struct need result = signed_as(fresh(need), operand == 0 ? need.sign : need.sign != 0);
    result.divisor = operand == 1;
    result.factors = need.factors;
    result.stepped = need.stepped && operand == 0;
    return result;
}

static struct need of_elementwise(const struct node *node, int operand, struct need need)
{
    const struct node *other = node->operands[node->operand_count - 1 - operand];
    struct need behind = fresh(need);
    switch (node->primitive) {
    case PRIM_ABS: return signed_as(need, 0);
    case PRIM_NEGATIVE: return signed_as(need, -need.sign);
    case PRIM_EXP: behind.scale = need.factors > 0 ? fmin(4 / need.factors, 1) : 1; return behind;
    case PRIM_LOG:
    case PRIM_LOG1P:
    case PRIM_SQRT:
    case PRIM_RSQRT: behind.factors = need.factors; return signed_as(behind, 1);
    case PRIM_SIGN:
    case PRIM_TANH:
    case PRIM_ERF:
    case PRIM_SIN: return signed_as(behind, need.sign);
    case PRIM_FLOOR:
    case PRIM_CEIL:
    case PRIM_RINT: behind.stepped = true; return signed_as(behind, need.sign);
    case PRIM_ADD: return of_term(need, 2);
    case PRIM_SUBTRACT:
        need = of_term(need, 2);
        need.scale /= operand == 1 && need.sign ? 16 : 1;
        return need;
    case PRIM_MULTIPLY:
        need = of_factor(need, other->kind == NODE_CONSTANT);
        return signed_as(need, other == node->operands[operand] ? 0 : need.sign && operand ? 1 : need.sign);
    case PRIM_DIVIDE:
    case PRIM_FLOOR_DIVIDE:
    case PRIM_REMAINDER: return of_divided(operand, need);
    case PRIM_POWER: return of_power(node, operand, need);
    case PRIM_MAXIMUM:
    case PRIM_MINIMUM: need.small = true; return other->kind == NODE_CONSTANT ? signed_as(need, 0) : need;
    case PRIM_SHIFT_LEFT:
    case PRIM_SHIFT_RIGHT: return operand ? limited(need, 8 * dtype_bytes(node->type), false) : of_logic(node, 0, need);
    case PRIM_INVERT:
    case PRIM_AND:
    case PRIM_OR:
    case PRIM_XOR: return of_logic(node, operand, need);
    case PRIM_WHERE: return operand ? need : behind;
    default: return primitive_compares(node->primitive) ? of_compared(node, operand, need) : behind;
    }
}

static struct need of_reduced(const struct node *node, struct need need, double terms)
{
    enum reduction reduction = node->reduction;
    if (node->operand_type == DTYPE_BOOL || reduction == REDUCE_ALL || reduction == REDUCE_ANY) {
        bool seeks_false = reduction == REDUCE_ALL || reduction == REDUCE_PROD || reduction == REDUCE_MIN
                           || reduction == REDUCE_ARGMIN;
        double deciders = terms * fmax(need.deciders, 1);
        need = with_stance(fresh(need), seeks_false ? STANCE_UNEQUAL : STANCE_EQUAL, 0, deciders);
    } else if (reduction == REDUCE_SUM || reduction == REDUCE_MEAN) {
        return of_long_sum(need, terms, reduction == REDUCE_MEAN);
    } else if (reduction == REDUCE_PROD) {
        double factors = terms * fmax(need.factors, 1);
        need = signed_as(fresh(need), need.sign != 0);
        need.factors = factors;
    } else {
        need = reduction == REDUCE_MAX || reduction == REDUCE_MIN ? need : fresh(need);
        need.rivals = terms * fmax(need.rivals, 1);
        need.small = true;
    }
    need.reach *= terms;
    return need;
}

static struct need of_operand(const struct node *node, int operand, struct need need, const int64_t *sizes)
{
    struct shape shape = node->operands[0]->shape;
    switch (node->kind) {
    case NODE_ELEMENTWISE: return of_elementwise(node, operand, need);
    case NODE_REDUCE: {
        double results = fmax((double)shape_elements_at(node->shape, sizes), 1);
        return of_reduced(node, need, fmax((double)shape_elements_at(shape, sizes) / results, 1));
    }
    case NODE_MATMUL: {
        double terms = fmax((double)extent_value(shape.extents[shape.rank - 1], sizes), 1);
        return of_factor(of_long_sum(need, terms, false), false);
    }
    case NODE_TAKE: return operand ? limited(need, (double)extent_value(shape.extents[node->axis], sizes), true) : need;
    case NODE_CAST: need.stepped |= dtype_is_integer(node->type); return need;
    default: return need;
    }
}

const struct need *needs_find(struct arena *arena, const struct graph *graph, const int64_t *sizes)
{
    struct need *needs = ARENA_NEW(arena, struct need, graph->node_count);
    for (int id = 0; id < graph->node_count; id++)
        needs[id] = no_need;
    for (int id = graph->node_count - 1; id >= 0; id--) {
        const struct node *node = graph->nodes[id];
        for (int i = 0; i < node->operand_count; i++) {
            struct need need = of_operand(node, i, needs[id], sizes);
            need.small |= dtype_is_float(node->type);
            need.wraps |= isinf(need.limit);
            merge(&needs[node->operands[i]->id], need);
        }
    }
    return needs;
}
