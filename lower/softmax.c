/* What follows from the form exp(t - max(t)), however it was written. */
#include "lower/draft.h"

static const struct node *operand_if(const struct node *node, enum primitive primitive, int operand)
{
    return node && node->kind == NODE_ELEMENTWISE && node->primitive == primitive ? node->operands[operand] : NULL;
}

/* The max(t) of a sum(exp(t - max(t))) over the same axes, or NULL. */
static const struct node *maximum_under(const struct node *sum)
{
    if (!sum || sum->kind != NODE_REDUCE || sum->reduction != REDUCE_SUM || !dtype_is_float(sum->type))
        return NULL;
    const struct node *shifted = operand_if(sum->operands[0], PRIM_EXP, 0),
                      *top = operand_if(shifted, PRIM_SUBTRACT, 1);
    bool matches = top && top->kind == NODE_REDUCE && top->reduction == REDUCE_MAX && dtype_is_float(top->type)
                   && top->keepdims && top->axes == sum->axes && top->operands[0] == shifted->operands[0];
    return matches ? top : NULL;
}

bool softmax_is_sum(const struct node *node)
{
    return maximum_under(node) != NULL;
}

/* Whether the node is the sum of its row, or is NaN wherever that is. */
static bool takes_in_sum(const struct node *node, const struct node *top)
{
    const struct node *sum = operand_if(node, PRIM_DIVIDE, 1);
    sum = sum ? sum : operand_if(operand_if(node, PRIM_SUBTRACT, 1), PRIM_LOG, 0);
    return maximum_under(node) == top || (maximum_under(sum) == top && sum->keepdims);
}

/* Whether it is max(t), t - max(t) or the exp of that. */
static bool is_step(const struct node *node, const struct node *top)
{
    const struct node *shifted = operand_if(node, PRIM_EXP, 0) ? node->operands[0] : node;
    return node == top || (operand_if(shifted, PRIM_SUBTRACT, 1) == top && shifted->operands[0] == top->operands[0]);
}

bool softmax_subtracts_maximum(const struct graph *graph, const struct node *top)
{
    for (int i = top->id + 1; i < graph->node_count; i++)
        if (is_step(graph->nodes[i], top))
            return true;
    return false;
}

bool softmax_hides_maximum(const struct graph *graph, const struct node *top)
{
    if (top->kind != NODE_REDUCE || top->reduction != REDUCE_MAX)
        return false;
    for (int i = 0; i < graph->result_count; i++)
        if (is_step(graph->results[i], top))
            return false;
    for (int i = top->id + 1; i < graph->node_count; i++) {
        const struct node *user = graph->nodes[i];
        for (int j = 0; j < user->operand_count; j++)
            if (is_step(user->operands[j], top) && !is_step(user, top) && !takes_in_sum(user, top))
                return false;
    }
    return true;
}
