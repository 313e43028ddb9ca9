/* Extents: polynomials with integer coefficients in a workload's sizes, such as `4*n*m + 1`.
 *
 * An extent is an immutable value in normal form, so equal polynomials have equal terms. A constant needs no arena. A
 * zeroed struct is 0. Arithmetic that overflows gives an extent with `overflowed` set, which spreads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

/* Beyond either, arithmetic counts as overflowing. */
enum { EXTENT_MAX_DEGREE = 16, EXTENT_MAX_TERMS = 256 };

struct monomial {
    int64_t coefficient;               /* never 0 */
    int degree;                        /* at least 1 */
    uint16_t sizes[EXTENT_MAX_DEGREE]; /* ascending indices into graph->sizes, repeated for a power */
};

struct extent {
    int64_t constant;
    const struct monomial *terms;
    int term_count;
    bool overflowed;
};

static inline struct extent extent_of(int64_t constant)
{
    return (struct extent){.constant = constant};
}

static inline bool extent_is_constant(struct extent extent)
{
    return extent.term_count == 0;
}

static inline bool extent_is(struct extent extent, int64_t constant)
{
    return extent.term_count == 0 && extent.constant == constant;
}

struct extent extent_of_size(struct arena *arena, int size);
struct extent extent_add(struct arena *arena, struct extent a, struct extent b);
struct extent extent_subtract(struct arena *arena, struct extent a, struct extent b);
struct extent extent_multiply(struct arena *arena, struct extent a, struct extent b);

/* Whether `a` is exactly `b` times a polynomial, which is then put in `quotient`. */
bool extent_divide(struct arena *arena, struct extent a, struct extent b, struct extent *quotient);
bool extent_equal(struct extent a, struct extent b);

/* A total order, as strcmp's. */
int extent_compare(struct extent a, struct extent b);

/* `values` has one for each of graph->sizes, from graph_bind, which has ruled out overflow for the graph's extents. */
int64_t extent_value(struct extent extent, const int64_t *values);

/* For values that nothing has checked: false on overflow. */
bool extent_try_value(struct extent extent, const int64_t *values, int64_t *value);

/* The polynomial with size i replaced by `replacements[i]`. */
struct extent extent_substitute(struct arena *arena, struct extent extent, const struct extent *replacements);

/* Writes it as Python, "4 * n * m - 1", with `names[i]` for size i. */
void extent_print(struct text *text, struct extent extent, const char *const *names);

/* Appends bytes that are equal exactly for extents that differ at most in their constant: a key for a map. */
void extent_write_terms(struct text *bytes, struct extent extent);
