#include "ops/parse/sizes.h"

#include <string.h>

#include "base/integer.h"

/* A proof tries each term at each step. These bounds cover slices of slices, and a failed proof only costs a guard. */
enum { PROOF_STEPS = 3, PROOF_TERMS = 4 };

/* Definitions nest, and written out in full could double in length at each level. */
enum { LONGEST_TEXT = 120 };

static struct extent positive_part(struct arena *arena, struct extent extent)
{
    struct monomial *terms = ARENA_NEW(arena, struct monomial, extent.term_count);
    int count = 0;
    for (int i = 0; i < extent.term_count; i++)
        if (extent.terms[i].coefficient > 0)
            terms[count++] = extent.terms[i];
    return (struct extent){int_max(extent.constant, 0), terms, count, extent.overflowed};
}

void sizes_print_condition(struct text *text, struct extent at_least_zero, const char *const *names)
{
    struct extent larger = positive_part(text->arena, at_least_zero);
    struct extent smaller = extent_subtract(text->arena, larger, at_least_zero);
    bool flipped = extent_is_constant(larger);
    extent_print(text, flipped ? smaller : larger, names);
    text_printf(text, flipped ? " <= " : " >= ");
    extent_print(text, flipped ? larger : smaller, names);
}

void sizes_print_definition(struct text *text, const struct size *size, const char *const *names)
{
    bool minimum = size->kind == SIZE_MINIMUM, is_sum = size->a.term_count + (size->a.constant != 0) > 1;
    text_printf(text, "%s", minimum ? "min(" : is_sum ? "(" : "");
    extent_print(text, size->a, names);
    text_printf(text, "%s", minimum ? ", " : is_sum ? ") // " : " // ");
    extent_print(text, size->b, names);
    text_printf(text, "%s", minimum ? ")" : "");
}

static const char *describe(const struct sizes *sizes, const struct size *size)
{
    if (size->kind == SIZE_NAMED)
        return size->name;
    struct text text = {.arena = sizes->arena};
    sizes_print_definition(&text, size, sizes->texts);
    if (text.length > LONGEST_TEXT)
        return "(...)";
    return size->kind == SIZE_MINIMUM ? text_string(&text) : arena_format(sizes->arena, "(%s)", text_string(&text));
}

struct extent sizes_append(struct sizes *sizes, struct size size)
{
    int text_count = sizes->count;
    const char *text = describe(sizes, &size);
    ARENA_PUSH(sizes->arena, sizes->texts, text_count, text);
    ARENA_PUSH(sizes->arena, sizes->items, sizes->count, size);
    return extent_of_size(sizes->arena, sizes->count - 1);
}

int sizes_find(const struct sizes *sizes, const char *name)
{
    for (int i = 0; i < sizes->count && sizes->items[i].kind == SIZE_NAMED; i++)
        if (strcmp(sizes->items[i].name, name) == 0)
            return i;
    return -1;
}

static struct extent intern(struct sizes *sizes, enum size_kind kind, struct extent a, struct extent b)
{
    for (int i = 0; i < sizes->count; i++)
        if (sizes->items[i].kind == kind && extent_equal(sizes->items[i].a, a) && extent_equal(sizes->items[i].b, b))
            return extent_of_size(sizes->arena, i);
    if (sizes->count == MAX_SIZES)
        return (struct extent){.overflowed = true};
    return sizes_append(sizes, (struct size){.kind = kind, .a = a, .b = b});
}

static bool prove(const struct sizes *sizes, struct extent extent, int steps);

static struct extent add_multiple(struct arena *arena, struct extent sum, int64_t factor, struct extent extent)
{
    return extent_add(arena, sum, extent_multiply(arena, extent_of(factor), extent));
}

/* Proves `rest + factor * size >= 0` from the size's definition. */
static bool prove_by_definition(const struct sizes *sizes, struct extent rest, int64_t factor, const struct size *size,
                                int steps)
{
    struct arena *arena = sizes->arena;
    if (size->kind == SIZE_MINIMUM) {
        bool with_a = prove(sizes, add_multiple(arena, rest, factor, size->a), steps);
        if (with_a == (factor < 0))
            return with_a;
        return prove(sizes, add_multiple(arena, rest, factor, size->b), steps);
    }
    /* b * (a // b) lies in [a - (b - 1), a], and an integer is at least 0 if b times it is at least -(b - 1). */
    struct extent slack = extent_of(size->b.constant - 1);
    struct extent worst = factor < 0 ? size->a : extent_subtract(arena, size->a, slack);
    return prove(sizes, add_multiple(arena, add_multiple(arena, slack, size->b.constant, rest), factor, worst), steps);
}

static bool prove(const struct sizes *sizes, struct extent extent, int steps)
{
    bool plain = extent.constant >= 0 && !extent.overflowed;
    for (int i = 0; i < extent.term_count; i++)
        plain &= extent.terms[i].coefficient > 0;
    if (plain || steps == 0 || extent.term_count > PROOF_TERMS)
        return plain;
    for (int i = 0; i < extent.term_count; i++) {
        const struct monomial *term = &extent.terms[i];
        const struct size *size = &sizes->items[term->sizes[0]];
        if (term->degree > 1 || size->kind == SIZE_NAMED)
            continue;
        struct extent rest = extent_subtract(sizes->arena, extent, (struct extent){.terms = term, .term_count = 1});
        if (prove_by_definition(sizes, rest, term->coefficient, size, steps - 1))
            return true;
    }
    return false;
}

bool sizes_prove_at_least(const struct sizes *sizes, struct extent a, struct extent b)
{
    return prove(sizes, extent_subtract(sizes->arena, a, b), PROOF_STEPS);
}

/* The size min(k, N), with a constant k, if `extent` is that plus a constant. */
static const struct size *find_clamp(const struct sizes *sizes, struct extent extent)
{
    if (extent.term_count != 1 || extent.terms[0].coefficient != 1 || extent.terms[0].degree != 1)
        return NULL;
    const struct size *size = &sizes->items[extent.terms[0].sizes[0]];
    return size->kind == SIZE_MINIMUM && extent_is_constant(size->a) ? size : NULL;
}

/* Of two polynomials with positive coefficients and no term in common. Clamps of clamps merge, so that x[1:][1:] has
 * the extent of x[2:]. */
static struct extent minimum_of_parts(struct sizes *sizes, struct extent a, struct extent b)
{
    struct extent parts[] = {a, b};
    for (int i = 0; i < 2; i++) {
        struct extent part = parts[i], other = parts[1 - i];
        const struct size *clamp = find_clamp(sizes, part);
        if (clamp && extent_equal(clamp->b, other))
            return sizes_minimum(sizes, extent_add(sizes->arena, clamp->a, extent_of(part.constant)), other);
        if (clamp && part.constant == 0 && extent_is_constant(other))
            return sizes_minimum(sizes, extent_of(int_min(clamp->a.constant, other.constant)), clamp->b);
    }
    int first = extent_compare(a, b) > 0;
    return intern(sizes, SIZE_MINIMUM, parts[first], parts[1 - first]);
}

struct extent sizes_minimum(struct sizes *sizes, struct extent a, struct extent b)
{
    if (sizes_prove_at_least(sizes, b, a))
        return a;
    if (sizes_prove_at_least(sizes, a, b))
        return b;
    struct arena *arena = sizes->arena;
    struct extent difference = extent_subtract(arena, a, b);
    struct extent only_a = positive_part(arena, difference), only_b = extent_subtract(arena, only_a, difference);
    if (only_b.overflowed)
        return only_b;
    return extent_add(arena, extent_subtract(arena, a, only_a), minimum_of_parts(sizes, only_a, only_b));
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static struct extent floor_coefficients(struct arena *arena, struct extent a, int64_t divisor)
{
    struct monomial *terms = ARENA_NEW(arena, struct monomial, a.term_count);
    int count = 0;
    for (int i = 0; i < a.term_count; i++) {
        terms[count] = a.terms[i];
        terms[count].coefficient = int_floor_div(a.terms[i].coefficient, divisor);
        count += terms[count].coefficient != 0;
    }
    return (struct extent){int_floor_div(a.constant, divisor), terms, count, a.overflowed};
}

struct extent sizes_floor_divide(struct sizes *sizes, struct extent a, int64_t divisor)
{
    struct arena *arena = sizes->arena;
    struct extent whole = floor_coefficients(arena, a, divisor), rest = add_multiple(arena, a, -divisor, whole);
    if (extent_is_constant(rest))
        return rest.overflowed ? rest : whole;
    int64_t common = divisor;
    for (int i = 0; i < rest.term_count; i++)
        common = greatest_common_divisor(common, rest.terms[i].coefficient);
    struct extent fraction =
        intern(sizes, SIZE_FLOOR_DIVIDE, floor_coefficients(arena, rest, common), extent_of(divisor / common));
    return extent_add(arena, whole, fraction);
}

const char *sizes_extent_text(const struct sizes *sizes, struct extent extent)
{
    struct text text = {.arena = sizes->arena};
    extent_print(&text, extent, sizes->texts);
    return text_string(&text);
}

const char *sizes_shape_text(const struct sizes *sizes, struct shape shape)
{
    bool constant = true;
    for (int i = 0; i < shape.rank; i++)
        constant &= extent_is_constant(shape.extents[i]);
    struct text text = {.arena = sizes->arena};
    for (int i = 0; i < shape.rank; i++) {
        text_printf(&text, "%s", i == 0 ? "" : constant ? "x" : ", ");
        extent_print(&text, shape.extents[i], sizes->texts);
    }
    if (shape.rank == 0)
        return "scalar";
    return constant ? text_string(&text) : arena_format(sizes->arena, "(%s)", text_string(&text));
}
