/* Constants, tables and dials. A constant whose lanes are all equal keeps only one. */
#include <string.h>

#include "codegen/ir/builder.h"

static uint64_t wrap(enum dtype element, uint64_t bits)
{
    int width = element == DTYPE_BOOL ? 1 : 8 * dtype_bytes(element);
    uint64_t sign = (uint64_t)1 << (width - 1);
    bits &= sign | (sign - 1);
    return dtype_is_signed(element) ? (bits ^ sign) - sign : bits;
}

static ir_value number_constant(struct ir *ir, struct ir_type type, const uint64_t *bits, int count)
{
    assert(!type.pointer && type.lanes >= 1);
    struct ir_node draft = {.kind = NODE_CONSTANT, .type = type, .data = bits, .size = (size_t)count * sizeof *bits};
    return builder_number(ir, &draft);
}

ir_value builder_constant(struct ir *ir, struct ir_type type, const uint64_t *lanes)
{
    assert(type.lanes >= 1 && type.lanes <= IR_MAX_LANES);
    uint64_t bits[IR_MAX_LANES];
    bool uniform = true;
    for (int i = 0; i < type.lanes; i++) {
        bits[i] = wrap(type.element, lanes[i]);
        uniform &= bits[i] == bits[0];
    }
    return number_constant(ir, type, bits, uniform ? 1 : type.lanes);
}

static bool is_full_float(enum dtype element)
{
    return element == DTYPE_FLOAT32 || element == DTYPE_FLOAT64;
}

uint64_t builder_float_bits(enum dtype element, double value)
{
    assert(is_full_float(element));
    if (element == DTYPE_FLOAT32) {
        float single = (float)value;
        uint32_t bits;
        memcpy(&bits, &single, sizeof bits);
        return bits;
    }
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

double ir_lane_float(ir_value constant, int lane)
{
    assert(is_full_float(constant->type.element));
    uint64_t bits = ir_lane_bits(constant, lane);
    if (constant->type.element == DTYPE_FLOAT32) {
        uint32_t low = (uint32_t)bits;
        float single;
        memcpy(&single, &low, sizeof single);
        return single;
    }
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ir_value ir_int(struct ir *ir, struct ir_type type, int64_t value)
{
    assert(!is_full_float(type.element));
    uint64_t bits = wrap(type.element, (uint64_t)value);
    return number_constant(ir, type, &bits, 1);
}

ir_value ir_float(struct ir *ir, struct ir_type type, double value)
{
    uint64_t bits = builder_float_bits(type.element, value);
    return number_constant(ir, type, &bits, 1);
}

ir_value ir_index(struct ir *ir, int64_t value)
{
    return ir_int(ir, IR_INDEX, value);
}

ir_value ir_ints(struct ir *ir, struct ir_type type, const int64_t *lanes)
{
    assert(!is_full_float(type.element));
    return builder_constant(ir, type, (const uint64_t *)lanes);
}

ir_value ir_table(struct ir *ir, const void *bytes, size_t size)
{
    struct ir_node draft = {.kind = NODE_TABLE, .type = IR_POINTER, .data = size ? bytes : "", .size = size};
    return builder_number(ir, &draft);
}

ir_value ir_dial(struct ir *ir, const char *name, int64_t value)
{
    assert(!ir->target.gpu);
    struct ir_node draft = {.kind = NODE_DIAL, .type = IR_INDEX, .number = value, .data = name, .size = strlen(name)};
    ir_value dial = builder_number(ir, &draft);
    ir_name(ir, dial, name);
    return dial;
}

static bool is_uniform_constant(ir_value value)
{
    return builder_is_constant(value) && value->size == sizeof(uint64_t);
}

bool ir_is_int(ir_value value, int64_t *constant)
{
    if (!is_uniform_constant(value) || dtype_is_float(value->type.element))
        return false;
    *constant = (int64_t)ir_lane_bits(value, 0);
    return true;
}

bool ir_is_float(ir_value value, double *constant)
{
    if (!is_uniform_constant(value) || !is_full_float(value->type.element))
        return false;
    *constant = ir_lane_float(value, 0);
    return true;
}
