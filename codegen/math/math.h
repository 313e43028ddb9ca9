/* The language's primitives and casts, written out inline in the kernel IR, for any number of lanes.
 *
 * A lane's result depends on that lane alone, and is the same for every number of lanes. Nothing is called. */
#pragma once

#include "codegen/ir/ir.h"
#include "ops/primitive.h"

/* The operands have equal lanes and one type, which is not a half type, but for these: the condition of PRIM_WHERE is a
 * mask; PRIM_WHERE, PRIM_ABS and PRIM_NEGATIVE also take half types; a comparison also takes an int64 with a uint64. */
ir_value math_apply(struct ir *ir, enum primitive primitive, const ir_value *operands);

/* PRIM_EXP in fewer instructions, where x is known to be at most 0, or NaN. */
ir_value math_exp_of_negative(struct ir *ir, ir_value x);

/* astype, between any two types. Rounds once, to nearest even. Float to integer saturates, with NaN giving 0. */
ir_value math_cast(struct ir *ir, ir_value value, enum dtype type);

/* From a half type to an integer that sorts as it does, or back. An int16 rises with the value and a uint16 falls. In
 * both, every NaN is above all numbers, and the lowest integer is an infinity. */
ir_value math_rank(struct ir *ir, ir_value value, enum dtype type);
