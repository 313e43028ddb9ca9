#include "ops/dtype.h"

#include <strings.h>

enum { MAX_SPELLINGS = 5 };

static const char *const SPELLINGS[DTYPE_COUNT][MAX_SPELLINGS] = {
    [DTYPE_BOOL] = {"bool", "bool_", "boolean"},
    [DTYPE_INT8] = {"int8", "i8", "s8"},
    [DTYPE_INT16] = {"int16", "i16", "s16"},
    [DTYPE_INT32] = {"int32", "i32", "s32"},
    [DTYPE_INT64] = {"int64", "i64", "s64"},
    [DTYPE_UINT8] = {"uint8", "u8"},
    [DTYPE_UINT16] = {"uint16", "u16"},
    [DTYPE_UINT32] = {"uint32", "u32"},
    [DTYPE_UINT64] = {"uint64", "u64"},
    [DTYPE_FLOAT16] = {"float16", "f16", "fp16", "half"},
    [DTYPE_BFLOAT16] = {"bfloat16", "bf16"},
    [DTYPE_FLOAT32] = {"float32", "f32", "fp32", "single"},
    [DTYPE_FLOAT64] = {"float64", "f64", "fp64", "double"},
};

const char *dtype_name(enum dtype type)
{
    return SPELLINGS[type][0];
}

bool dtype_parse(const char *name, enum dtype *type)
{
    for (int candidate = 0; candidate < DTYPE_COUNT; candidate++)
        for (int i = 0; i < MAX_SPELLINGS && SPELLINGS[candidate][i]; i++)
            if (strcasecmp(name, SPELLINGS[candidate][i]) == 0) {
                *type = (enum dtype)candidate;
                return true;
            }
    return false;
}

enum dtype dtype_as_float(enum dtype type)
{
    if (dtype_is_float(type))
        return type;
    return dtype_bytes(type) == 1 ? DTYPE_FLOAT16 : dtype_bytes(type) == 2 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

static enum dtype wider(enum dtype a, enum dtype b)
{
    return dtype_bytes(b) > dtype_bytes(a) ? b : a;
}

static enum dtype promote_mixed_signs(enum dtype with_sign, enum dtype without)
{
    if (without == DTYPE_UINT64)
        return DTYPE_FLOAT64;
    return wider(with_sign, dtype_integer(2 * dtype_bytes(without), true));
}

enum dtype dtype_promote(enum dtype a, enum dtype b)
{
    if (a == b || b == DTYPE_BOOL)
        return a;
    if (a == DTYPE_BOOL)
        return b;
    if (dtype_is_half(a) && dtype_is_half(b))
        return DTYPE_FLOAT32;
    if (dtype_is_float(a))
        return wider(a, dtype_as_float(b));
    if (dtype_is_float(b))
        return wider(b, dtype_as_float(a));
    if (dtype_is_signed(a) == dtype_is_signed(b))
        return wider(a, b);
    return dtype_is_signed(a) ? promote_mixed_signs(a, b) : promote_mixed_signs(b, a);
}
