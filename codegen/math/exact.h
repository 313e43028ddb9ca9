/* The primitives that take more than an instruction and have one right answer. Private to this folder. */
#pragma once

#include "codegen/ir/ir.h"

/* A quotient rounded down, and a remainder with the divisor's sign. The IR drops whichever is not used. */
struct division {
    ir_value quotient, remainder;
};

/* integer.c */
struct division math_divide_integers(struct ir *ir, ir_value a, ir_value b);
ir_value math_integer_power(struct ir *ir, ir_value base, ir_value exponent);
ir_value math_repeated_product(struct ir *ir, ir_value base, int64_t count); /* one or more; of floats too */
ir_value math_shift_left(struct ir *ir, ir_value x, ir_value count);
ir_value math_shift_right(struct ir *ir, ir_value x, ir_value count);

/* rounding.c */
ir_value math_rint(struct ir *ir, ir_value x);
ir_value math_floor(struct ir *ir, ir_value x);
ir_value math_ceil(struct ir *ir, ir_value x);
struct division math_divide_floats(struct ir *ir, ir_value a, ir_value b);
