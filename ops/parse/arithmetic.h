/* Elementwise operations, with NumPy 2's type promotion.
 *
 * Python's numbers are weak: in `x * 2.0` the constant takes x's type. Operators on nothing but Python numbers follow
 * Python and stay weak, whether they fold (`1 / 3`), give a size (`2 * n`) or are left for the call (`1 / n`). NumPy's
 * functions never give a weak result, so `sqrt(2.0)` is a float64. */
#pragma once

#include "ops/parse/value.h"

/* A Python operator. `operands` has as many as the primitive takes. */
bool arithmetic_operator(struct builder *builder, enum primitive primitive, const struct value *operands,
                         struct value *result);

/* A NumPy function. A tensor operand whose node is NULL gives NULL. */
const struct node *arithmetic_function(struct builder *builder, enum primitive primitive, const struct value *operands);

/* Python's meaning of an operator on literals. */
bool arithmetic_fold(struct builder *builder, enum primitive primitive, const struct value *operands,
                     struct value *result);
