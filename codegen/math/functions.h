/* The approximated functions, for float32 and float64. docs/math.md has their errors. Private to this folder. */
#pragma once

#include "codegen/math/series.h"

/* exponential.c */
ir_value math_exp(struct ir *ir, ir_value x);
ir_value math_sigmoid(struct ir *ir, ir_value x);
ir_value math_tanh(struct ir *ir, ir_value x);
ir_value math_erf(struct ir *ir, ir_value x);

/* logarithm.c */
ir_value math_log(struct ir *ir, ir_value x);
ir_value math_log1p(struct ir *ir, ir_value x);

/* trigonometric.c */
ir_value math_sin(struct ir *ir, ir_value x);
ir_value math_cos(struct ir *ir, ir_value x);

/* power.c */
ir_value math_power(struct ir *ir, ir_value x, ir_value y);

/* The steps of power, in float64. The `coarse` ones are good to 30 bits or so, which is enough for float32. The pair's
 * `low` is meaningless where its `high` is not finite. */
ir_value math_coarse_exp(struct ir *ir, ir_value x);
ir_value math_coarse_log(struct ir *ir, ir_value x);
ir_value math_exp_of_pair(struct ir *ir, struct pair x);
struct pair math_log_as_pair(struct ir *ir, ir_value x);
