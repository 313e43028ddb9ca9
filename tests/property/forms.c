#include "tests/property/forms.h"

static const char *const size_names[SIZE_NAMES] = {"n", "m", "k"};

enum dtype any_type(struct generator *generator)
{
    return one_in(generator, 4) ? DTYPE_FLOAT32 : (enum dtype)below(generator, DTYPE_COUNT);
}

static enum dtype input_type(struct generator *generator)
{
    return generator->mixes_types && one_in(generator, 2) ? any_type(generator) : generator->usual_type;
}

static const char *named_size(struct generator *generator, int64_t value)
{
    struct draft *draft = &generator->draft;
    int size = (int)int_min(below(generator, SIZE_NAMES), draft->dim_count);
    if (size == draft->dim_count)
        draft->dims[draft->dim_count++] = FORMAT("%s=%lld", size_names[size], (long long)value);
    return size_names[size];
}

const char *new_extent(struct generator *generator)
{
    int64_t value = sample_size(generator->random);
    return generator->names_sizes && one_in(generator, 2) ? named_size(generator, value)
                                                          : FORMAT("%lld", (long long)value);
}

/* As a Python tuple, which is also a shape. */
const char *tuple(struct generator *generator, const char *const *items, int count)
{
    struct text text = {.arena = generator->arena};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", items[i] ? items[i] : "1");
    return FORMAT("(%s%s)", text_string(&text), count == 1 ? "," : "");
}

const char *shape_text(struct generator *generator, const struct term *term)
{
    return tuple(generator, term->extents, term->rank);
}

struct term new_shape(struct generator *generator, int least_rank)
{
    static const int ranks[] = {1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 0};
    int rank = PICK(ranks);
    struct term term = {.type = input_type(generator), .rank = rank < least_rank ? least_rank : rank};
    for (int axis = 0; axis < term.rank; axis++)
        term.extents[axis] = new_extent(generator);
    return term;
}

/* A shape that broadcasts to the term's. */
struct term shape_within(struct generator *generator, const struct term *term)
{
    struct term within = {.type = input_type(generator), .rank = term->rank};
    bool whole = one_in(generator, 2);
    within.rank -= whole ? 0 : below(generator, term->rank + 1);
    for (int axis = 0; axis < within.rank; axis++)
        within.extents[axis] = whole || !one_in(generator, 3) ? term->extents[axis + term->rank - within.rank] : "1";
    return within;
}

const char *new_input(struct generator *generator, struct term term)
{
    struct draft *draft = &generator->draft;
    term.name = FORMAT("x%d", draft->shape_count);
    term.is_input = term.is_used = true;
    draft->shapes[draft->shape_count++] =
        FORMAT("%s=%s:%s", term.name, shape_text(generator, &term), dtype_name(term.type));
    draft->terms[draft->term_count++] = term;
    return term.name;
}

struct term *any_term(struct generator *generator)
{
    return &generator->draft.terms[below(generator, generator->draft.term_count)];
}

const char *use(struct term *term)
{
    term->is_used = true;
    return term->name;
}

static const char *constant(struct generator *generator, enum dtype type)
{
    static const char *const integers[] = {"0", "1", "2", "2", "3", "7", "100", "(-1)", "(-3)", "True"};
    static const char *const reals[] = {"0.5", "0.5", "2.0", "0.1",    "(-1.5)", "1e-5",
                                        "1e4", "0.0", "inf", "(-inf)", "nan"};
    if (generator->names_sizes && one_in(generator, 6))
        return named_size(generator, sample_size(generator->random));
    return one_in(generator, dtype_is_float(type) ? 2 : 8) ? PICK(reals) : PICK(integers);
}

/* Something to combine with the term, element by element. */
const char *partner(struct generator *generator, const struct term *term)
{
    int draw = below(generator, 10);
    if (draw < 4)
        return use(any_term(generator));
    return draw < 7 ? new_input(generator, shape_within(generator, term)) : constant(generator, term->type);
}

int any_axis(struct generator *generator, const struct term *term)
{
    return term->rank ? below(generator, term->rank) : 0;
}

const char *any_axes(struct generator *generator, const struct term *term)
{
    const char *axes[MAX_RANK];
    int count = 0, sure = any_axis(generator, term);
    for (int axis = 0; axis < term->rank; axis++)
        if (axis == sure || one_in(generator, 4))
            axes[count++] = FORMAT("%d", one_in(generator, 4) ? axis - term->rank : axis);
    return count == 1 ? axes[0] : tuple(generator, axes, count);
}

const char *any_permutation(struct generator *generator, int rank)
{
    const char *axes[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        int other = below(generator, axis + 1);
        axes[axis] = axes[other];
        axes[other] = FORMAT("%d", axis);
    }
    return tuple(generator, axes, rank);
}

static const char *unary(struct generator *generator, const struct term *x)
{
    enum primitive primitive = (enum primitive)below(generator, PRIM_ADD);
    return primitive == PRIM_INVERT ? FORMAT("~%s", x->name) : FORMAT("%s(%s)", primitive_name(primitive), x->name);
}

static const char *binary(struct generator *generator, const struct term *x)
{
    static const char *const operators[] = {"+",  "+", "+", "-", "-",  "*",  "*",  "*",  "/", "/",  "//", "%",
                                            "**", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">",  ">="};
    static const char *const functions[] = {"maximum", "minimum"};
    const char *operands[] = {x->name, partner(generator, x)};
    int first = one_in(generator, 3);
    if (one_in(generator, 10))
        return FORMAT("%s(%s, %s)", PICK(functions), operands[first], operands[1 - first]);
    return FORMAT("%s %s %s", operands[first], PICK(operators), operands[1 - first]);
}

static const char *ternary(struct generator *generator, const struct term *x)
{
    const char *a = partner(generator, x), *b = partner(generator, x);
    switch (below(generator, 4)) {
    case 0: return FORMAT("clip(%s, %s, %s)", x->name, a, b);
    case 1: return FORMAT("where(%s, %s, %s)", x->name, a, b);
    case 2: return FORMAT("where(%s, %s, %s)", a, x->name, b);
    default: return FORMAT("where(%s > %s, %s, %s)", x->name, a, x->name, b);
    }
}

static const char *cast(struct generator *generator, const struct term *x)
{
    return FORMAT("astype(%s, %s)", x->name, dtype_name(any_type(generator)));
}

static const char *reduce(struct generator *generator, const struct term *x)
{
    enum reduction reduction = one_in(generator, 4) ? REDUCE_SUM : (enum reduction)below(generator, REDUCE_COUNT);
    const char *axis = one_in(generator, 5) ? "None" : any_axes(generator, x);
    const char *keepdims = one_in(generator, 2) ? ", keepdims=True" : "";
    const char *type =
        reduction <= REDUCE_MEAN && one_in(generator, 5) ? FORMAT(", dtype=%s", dtype_name(any_type(generator))) : "";
    return FORMAT("%s(%s, axis=%s%s%s)", reduction_name(reduction), x->name, axis, keepdims, type);
}

/* A reduction that is used again at the operand's shape. */
static const char *normalise(struct generator *generator, const struct term *x)
{
    int axis = any_axis(generator, x);
    switch (below(generator, 4)) {
    case 0: return FORMAT("softmax(%s, axis=%d)", x->name, axis);
    case 1: return FORMAT("log_softmax(%s, axis=%d)", x->name, axis);
    case 2: return FORMAT("%s - mean(%s, axis=%s, keepdims=True)", x->name, x->name, any_axes(generator, x));
    default: return FORMAT("%s * max(%s, axis=%s, keepdims=True)", x->name, x->name, any_axes(generator, x));
    }
}

static const char *bound(struct generator *generator, int64_t extent)
{
    if (one_in(generator, 2))
        return "";
    if (generator->names_sizes && one_in(generator, 4))
        return named_size(generator, below(generator, extent + 1));
    int64_t reach = one_in(generator, 2) ? 3 : extent + 1;
    return FORMAT("%lld", (long long)(below(generator, 2 * reach + 1) - reach));
}

static const char *subscript(struct generator *generator, int64_t extent)
{
    static const int steps[] = {1, 1, 1, 1, 2, 2, 3, 5, -1, -1, -2, -3};
    int draw = below(generator, 8), step = PICK(steps);
    if (draw < 3)
        return ":";
    if (draw == 3)
        return FORMAT("%lld", (long long)(below(generator, 2 * extent + 1) - extent));
    if (draw == 4 && generator->names_sizes) {
        const char *start = named_size(generator, below(generator, extent + 1));
        return FORMAT("%s:%s + 1", start, start);
    }
    const char *start = bound(generator, extent);
    return FORMAT("%s:%s:%d", start, bound(generator, extent), step);
}

const char *subscripts(struct generator *generator, const struct term *x, bool new_axes)
{
    struct text text = {.arena = generator->arena};
    for (int axis = 0; axis < x->rank; axis++) {
        const char *before = new_axes && one_in(generator, 8) ? "None, " : "";
        text_printf(&text, "%s%s, ", before, subscript(generator, x->tuned[axis]));
    }
    return FORMAT("%s[%s...]", x->name, text_string(&text));
}

const char *slice(struct generator *generator, const struct term *x)
{
    return subscripts(generator, x, true);
}

static const char *transpose(struct generator *generator, const struct term *x)
{
    return FORMAT("transpose(%s, %s)", x->name, any_permutation(generator, x->rank));
}

/* Deals the factors of the extents out to new axes, in their order or shuffled. */
static const char *reshape(struct generator *generator, const struct term *x)
{
    const char *extents[4] = {0};
    int rank = 1 + below(generator, COUNT_OF(extents)), to = 0;
    bool shuffled = one_in(generator, 2);
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t part = 2 + below(generator, 3);
        const char *factors[] = {x->extents[axis], NULL};
        if (x->extents[axis] && x->extents[axis][0] <= '9' && x->tuned[axis] % part == 0) {
            factors[0] = FORMAT("%lld", (long long)(x->tuned[axis] / part));
            factors[1] = FORMAT("%lld", (long long)part);
        }
        for (int i = 0; i < COUNT_OF(factors) && factors[i]; i++) {
            to = shuffled ? below(generator, rank) : (int)int_min(to + below(generator, 2), rank - 1);
            extents[to] = extents[to] ? FORMAT("%s * %s", extents[to], factors[i]) : factors[i];
        }
    }
    if (one_in(generator, 3))
        extents[below(generator, rank)] = "-1";
    return FORMAT("reshape(%s, %s)", x->name, tuple(generator, extents, rank));
}

static const char *broadcast(struct generator *generator, const struct term *x)
{
    const char *extents[MAX_RANK] = {0};
    int added = below(generator, 2);
    for (int axis = 0; axis < x->rank + added; axis++)
        extents[axis] = axis < added || x->tuned[axis - added] == 1 ? new_extent(generator) : x->extents[axis - added];
    return FORMAT("broadcast_to(%s, %s)", x->name, tuple(generator, extents, x->rank + added));
}

static const char *diagonal(struct generator *generator, const struct term *x)
{
    int offset = one_in(generator, 2) ? 0 : below(generator, 5) - 2, first = any_axis(generator, x);
    return FORMAT("diagonal(%s, offset=%d, axis1=%d, axis2=%d)", x->name, offset, first, any_axis(generator, x));
}

static const char *concatenate(struct generator *generator, const struct term *x)
{
    const char *parts[5];
    int axis = any_axis(generator, x), count = 1 + below(generator, COUNT_OF(parts));
    for (int i = 0; i < count; i++) {
        struct term part = *x;
        int draw = below(generator, 4);
        part.type = input_type(generator);
        part.extents[axis] = draw == 0 ? new_extent(generator) : part.extents[axis];
        parts[i] = draw < 2    ? new_input(generator, part)
                   : draw == 2 ? use(any_term(generator))
                               : FORMAT("%s * 2", x->name);
    }
    parts[below(generator, count)] = x->name;
    return FORMAT("concatenate(%s, axis=%d)", tuple(generator, parts, count), axis);
}

static const char *matmul(struct generator *generator, const struct term *x)
{
    if (x->rank == 0 || one_in(generator, 6))
        return FORMAT("%s @ %s.T", x->name, use(any_term(generator)));
    struct term other = shape_within(generator, x);
    bool on_left = x->rank > 1 && one_in(generator, 3), transposed = one_in(generator, 3);
    other.rank = transposed || other.rank < 2 ? 2 : other.rank;
    other.extents[other.rank - 1 - (on_left == transposed)] = x->extents[x->rank - 1 - on_left];
    other.extents[other.rank - 1 - (on_left != transposed)] = new_extent(generator);
    if (!on_left && one_in(generator, 6))
        other = (struct term){.type = other.type, .rank = 1, .extents = {x->extents[x->rank - 1]}};
    const char *factor = FORMAT("%s%s", new_input(generator, other), transposed ? ".T" : "");
    return on_left ? FORMAT("%s @ %s", factor, x->name) : FORMAT("%s @ %s", x->name, factor);
}

static const char *take(struct generator *generator, const struct term *x)
{
    int axis = any_axis(generator, x);
    struct term shape = new_shape(generator, 0);
    shape.type = (enum dtype)(DTYPE_INT8 + below(generator, DTYPE_UINT64));
    const char *indices = one_in(generator, 4) ? use(any_term(generator)) : new_input(generator, shape);
    if (x->extents[axis] && one_in(generator, 4))
        indices = FORMAT("(%s * 3) %% %s", indices, x->extents[axis]);
    return FORMAT("take(%s, %s, axis=%d)", x->name, indices, axis);
}

static const char *positional(struct generator *generator, const struct term *x)
{
    const char *last = x->rank > 0 && x->extents[x->rank - 1] ? x->extents[x->rank - 1] : "1";
    const char *rows = x->rank > 1 && x->extents[x->rank - 2] ? x->extents[x->rank - 2] : "1";
    const char *fill = constant(generator, x->type);
    switch (below(generator, 3)) {
    case 0: return FORMAT("%s + arange(%s)", x->name, last);
    case 1: return FORMAT("where(arange(%s)[:, None] >= arange(%s), %s, %s)", rows, last, x->name, fill);
    default: return FORMAT("%s - full(%s, %s, %s)", x->name, shape_text(generator, x), fill, dtype_name(x->type));
    }
}

/* Pieces that differ only in their tensors and lengths, mostly, since only those can be the rows of a table. */
static const char *concatenate_many(struct generator *generator, const struct term *x)
{
    static const char *const suffixes[] = {"", "", "", " * 2", "[::-1]", "[..., ::-1]"};
    const char *parts[MOST_PIECES], *suffix = PICK(suffixes);
    int axis = any_axis(generator, x), count = MOST_PIECES - below(generator, MOST_PIECES - LEAST_OF_MANY_PIECES + 1);
    bool is_ragged = !one_in(generator, 3);
    for (int i = 0; i < count; i++) {
        struct term part = *x;
        part.extents[axis] = is_ragged ? new_extent(generator) : part.extents[axis];
        const char *name = i == 0 && x->is_input ? x->name : new_input(generator, part);
        parts[i] = i > 0 && one_in(generator, 6) ? parts[below(generator, i)] : FORMAT("%s%s", name, suffix);
    }
    const char *joined = FORMAT("concatenate(%s, axis=%d)", tuple(generator, parts, count), axis);
    return x->is_input ? joined : FORMAT("concatenate((%s, %s), axis=%d)", x->name, joined, axis);
}

/* Two concatenations that cut one axis at different places. */
static const char *concatenate_both_ways(struct generator *generator, const struct term *x)
{
    struct term part = *x;
    int axis = any_axis(generator, x);
    part.extents[axis] = new_extent(generator);
    const char *other = new_input(generator, part);
    return FORMAT("concatenate((%s, %s), axis=%d) + concatenate((%s, %s), axis=%d)", x->name, other, axis, other,
                  x->name, axis);
}

/* Reductions of one tensor along its rows and across them, which share a pass. */
static const char *reduce_both_ways(struct generator *generator, const struct term *x)
{
    static const char *const names[] = {"sum", "sum", "mean", "max", "min", "any"};
    const char *along = PICK(names), *across = PICK(names);
    return FORMAT("%s(%s, axis=-1, keepdims=True) + %s(%s, axis=%s, keepdims=True)", along, x->name, across, x->name,
                  any_axes(generator, x));
}

statement_form any_form(struct generator *generator)
{
    static const statement_form loop_forms[] = {concatenate_both_ways,
                                                reduce_both_ways,
                                                reduce_both_ways,
                                                reduce,
                                                reduce,
                                                reduce,
                                                reduce,
                                                reduce,
                                                normalise,
                                                normalise,
                                                binary,
                                                binary,
                                                slice,
                                                slice,
                                                transpose,
                                                reshape,
                                                matmul,
                                                matmul,
                                                take,
                                                concatenate,
                                                concatenate_many,
                                                concatenate_many};
    if (generator->stresses_loops)
        return PICK(loop_forms);
    static const statement_form forms[] = {
        unary,   unary,     unary,    binary,      binary,      binary, binary, binary,    ternary,   cast,
        reduce,  reduce,    reduce,   reduce,      normalise,   slice,  slice,  transpose, transpose, reshape,
        reshape, broadcast, diagonal, concatenate, concatenate, matmul, matmul, take,      positional};
    return PICK(forms);
}
