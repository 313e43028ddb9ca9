/* The named operators. Each is shorthand for an expression, which it writes from its flags and its inputs' shapes.
 *
 *     --op sum --shape 8x36 --axis 1   ->   sum(x0, axis=1, dtype=float32)
 *
 * The expression calls the inputs x0, x1, ... and the named sizes n0, n1, ..., whatever the user's names are. */
#pragma once

#include "ops/parse/flags.h"
#include "ops/workload.h"

/* The expression for spec->op, or NULL. `inputs` come with their types, and leave as the expression's inputs, named. */
const char *catalogue_expand(struct builder *builder, const struct workload_spec *spec, struct declarations *inputs);

/* Refuses an unknown spec->op, and flags that do not apply to it. With no op, none of them apply. */
bool catalogue_check_flags(struct builder *builder, const struct workload_spec *spec);

/* All but the expression. */
struct operator_description catalogue_describe(struct arena *arena, int index);
