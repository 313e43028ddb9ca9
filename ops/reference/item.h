/* An element while it is being computed: the set of values that a right kernel may hold for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of floats. -0 comes before +0. */
struct interval {
    double low, high; /* both NaN if there is no other member */
    bool nan;         /* NaN is a member */
};

/* Holds the true value of an int64 and of a uint64, and their sums. */
__extension__ typedef __int128 wide;

/* Of integers. A bool is 0 or 1. */
struct span {
    wide low, high;
};

union item {
    struct interval real;
    struct span integer;
};

/* Field by field: a copy of the whole struct reads it back from memory in other widths, which stalls an inner loop. */
static inline void item_set_real(union item *item, struct interval real)
{
    item->real.low = real.low;
    item->real.high = real.high;
    item->real.nan = real.nan;
}
