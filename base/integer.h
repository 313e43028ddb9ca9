/* Small integer arithmetic. Divisors are positive. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(__typeof__((array)[0]))))

static inline int64_t int_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t int_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t int_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t int_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

static inline int64_t int_round_up(int64_t a, int64_t b)
{
    return int_ceil_div(a, b) * b;
}

/* The least power of two that is at least `a`. */
static inline int64_t int_power_above(int64_t a)
{
    int64_t power = 1;
    while (power < a)
        power *= 2;
    return power;
}

/* The largest power of two that divides it, or 0 for 0. */
static inline int64_t int_power_dividing(int64_t a)
{
    return a & -a;
}
