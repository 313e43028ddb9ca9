/* Every element gets a usual value, and then a few get a rare one: a peak for max to find, a factor other than 1, the
 * element that decides an `any`, or a hostile value. */
#include "ops/reference/inputs.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "base/random.h"
#include "ops/reference/needs.h"
#include "ops/tensor.h"

enum {
    PALETTE_BITS = 12, /* a large tensor draws from this many bits' worth of values, which is much faster */
    PALETTE_SIZE = 1 << PALETTE_BITS,
    SMALL_INTEGER = 100, /* leaves room for peaks, even in int8 */
    PEAKS_PER_ROW = 8,   /* of four heights and two signs, so the extreme is often tied, and may be anywhere */
    PEAK_HEIGHTS = 4,
    FACTORS_PER_ROW = 12, /* from 1/2 to 2, so that not even a float16 product overflows */
    HOSTILE_SPACING = 6,  /* on average, at least, between hostile values */
};

struct filler {
    struct tensor tensor;
    struct need need;
    enum input_kind kind;
    struct random random;
    double unit;   /* floats lie between unit / 4 and 2 * unit, but for peaks */
    double levels; /* of a float's magnitude, or 0 if it has all its bits */
};

const char *input_kind_name(enum input_kind kind)
{
    static const char *const names[INPUTS_KIND_COUNT] = {"ordinary data", "data with NaNs", "data with extreme values",
                                                         "data with zeros and subnormals", "data with ties"};
    return names[kind];
}

static int64_t below(struct filler *filler, int64_t bound)
{
    return random_below(&filler->random, bound);
}

static int random_sign(struct filler *filler)
{
    if (filler->tensor.type == DTYPE_BOOL || dtype_is_unsigned(filler->tensor.type))
        return 1;
    return filler->need.sign ? filler->need.sign : (int)below(filler, 2) * 2 - 1;
}

static void set_number(struct filler *filler, int64_t index, double value)
{
    enum dtype type = filler->tensor.type;
    if (dtype_is_float(type))
        element_set_real(type, filler->tensor.data, index, value);
    else
        element_set_integer(
            type, filler->tensor.data, index,
            type == DTYPE_BOOL ? value > 0 : (int64_t)fmax(fmin(value, 0x1p62), dtype_is_signed(type) ? -0x1p62 : 0));
}

/* Never near zero, so that a term or a factor that goes missing is noticed. */
static double magnitude(struct filler *filler)
{
    if (!dtype_is_float(filler->tensor.type))
        return (double)(1 + below(filler, filler->kind == INPUTS_TIES ? 3 : SMALL_INTEGER));
    double share = 0.125 + 0.875 * random_unit(&filler->random);
    return 2 * filler->unit * (filler->levels > 0 ? ceil(share * filler->levels) / filler->levels : share);
}

static void set_stance(struct filler *filler, int64_t index, enum stance stance)
{
    double threshold = filler->need.threshold;
    double distance = magnitude(filler) * (dtype_is_float(filler->tensor.type) ? fmax(fabs(threshold), 1) : 1);
    int side = stance == STANCE_EQUAL   ? 0
               : stance == STANCE_BELOW ? -1
               : stance == STANCE_ABOVE ? 1
                                        : random_sign(filler);
    set_number(filler, index, threshold + side * distance);
}

static void set_index(struct filler *filler, int64_t index)
{
    enum dtype type = filler->tensor.type;
    double most = dtype_is_float(type) ? 0x1p62 : ldexp(1, 8 * dtype_bytes(type) - dtype_is_signed(type));
    int64_t limit = (int64_t)fmax(fmin(filler->need.limit, type == DTYPE_BOOL ? 2 : most), 1);
    bool from_end = filler->need.wraps && dtype_is_signed(type) && below(filler, 8) == 0;
    set_number(filler, index, (double)(below(filler, limit) - (from_end ? limit : 0)));
}

static void set_usual(struct filler *filler, int64_t index)
{
    const struct need *need = &filler->need;
    enum dtype type = filler->tensor.type;
    if (isfinite(need->limit))
        set_index(filler, index);
    else if (need->stance != STANCE_FREE)
        set_stance(filler, index, need->stance);
    else if (need->factors > 0)
        set_number(filler, index, random_sign(filler));
    else if (type == DTYPE_BOOL)
        set_number(filler, index, need->divisor || need->sign > 0 || below(filler, 2));
    else if (dtype_is_float(type) || need->small || filler->kind == INPUTS_TIES)
        set_number(filler, index, random_sign(filler) * magnitude(filler));
    else
        element_set_integer(type, filler->tensor.data, index, (int64_t)random_next(&filler->random));
}

static void set_decider(struct filler *filler, int64_t index)
{
    static const enum stance opposite[] = {[STANCE_EQUAL] = STANCE_UNEQUAL,
                                           [STANCE_UNEQUAL] = STANCE_EQUAL,
                                           [STANCE_BELOW] = STANCE_ABOVE,
                                           [STANCE_ABOVE] = STANCE_BELOW};
    set_stance(filler, index, opposite[filler->need.stance]);
}

/* An integer factor is odd, or a long product would wrap to zero. */
static void set_factor(struct filler *filler, int64_t index)
{
    double factor = (double)(2 * below(filler, 4) + 1);
    if (dtype_is_float(filler->tensor.type)) {
        factor = 1 + random_unit(&filler->random);
        factor = below(filler, 2) ? factor : 1 / factor;
    }
    set_number(filler, index, random_sign(filler) * factor);
}

static void set_peak(struct filler *filler, int64_t index)
{
    double height = (double)(1 + below(filler, PEAK_HEIGHTS));
    bool real = dtype_is_float(filler->tensor.type);
    /* Where all have one sign, the least is found among values near zero. */
    if ((filler->need.sign || dtype_is_unsigned(filler->tensor.type)) && below(filler, 2))
        height = real ? filler->unit * height / 32 : filler->need.sign != 0;
    else
        height = real ? filler->unit * (2 + height / 2) : SMALL_INTEGER + height;
    set_number(filler, index, random_sign(filler) * height);
}

static uint64_t hostile_float(struct filler *filler)
{
    enum dtype type = filler->tensor.type;
    int fraction_bits = type == DTYPE_FLOAT16 ? 10 : type == DTYPE_BFLOAT16 ? 7 : type == DTYPE_FLOAT32 ? 23 : 52;
    uint64_t sign = UINT64_C(1) << (8 * dtype_bytes(type) - 1), normal = UINT64_C(1) << fraction_bits;
    uint64_t infinity = sign - normal, one = infinity / 2 & infinity;
    uint64_t fraction = 1 + (uint64_t)below(filler, (int64_t)normal - 1);
    uint64_t large = one + (uint64_t)below(filler, (int64_t)(infinity - one));
    const uint64_t choices[][4] = {
        [INPUTS_NAN] = {infinity | normal / 2, infinity | normal / 2, infinity | fraction, infinity | 1},
        [INPUTS_EXTREME] = {infinity, infinity, below(filler, 2) ? infinity - 1 : large,
                            one + fraction + normal * (uint64_t)below(filler, 10)},
        [INPUTS_TINY] = {0, 0, below(filler, 2) ? fraction : 1, large - one},
    };
    uint64_t choice = choices[filler->kind][below(filler, 4)];
    return below(filler, 2) ? choice | sign : choice;
}

static uint64_t hostile_integer(struct filler *filler)
{
    uint64_t top = UINT64_C(1) << (8 * dtype_bytes(filler->tensor.type) - 1), any = random_next(&filler->random);
    const uint64_t extreme[] = {top, top - 1, top + 1, UINT64_MAX, any, any}, tiny[] = {0, 1, UINT64_MAX};
    if (filler->tensor.type == DTYPE_BOOL)
        return any & 1;
    if (filler->kind == INPUTS_TINY)
        return tiny[below(filler, COUNT_OF(tiny))];
    return extreme[below(filler, COUNT_OF(extreme))];
}

static void set_hostile(struct filler *filler, int64_t index)
{
    enum dtype type = filler->tensor.type;
    uint64_t bits = dtype_is_float(type) ? hostile_float(filler) : hostile_integer(filler);
    element_set_integer(dtype_integer(dtype_bytes(type), false), filler->tensor.data, index, (int64_t)bits);
}

/* Sets about one element in `spacing`, from `first` on. */
static void sprinkle(struct filler *filler, void (*set)(struct filler *, int64_t), int64_t first, double spacing)
{
    int64_t room = tensor_elements(&filler->tensor) - first;
    for (int64_t left = (int64_t)((double)room / spacing + random_unit(&filler->random)); left > 0; left--)
        set(filler, first + below(filler, room));
}

static inline void draw_elements(struct filler *filler, const char *palette, size_t bytes)
{
    char *data = filler->tensor.data;
    struct random random = {random_next(&filler->random)};
    uint64_t bits = 0;
    for (size_t i = 0, count = (size_t)tensor_elements(&filler->tensor); i < count; i++, bits >>= PALETTE_BITS) {
        if (i % 4 == 0)
            bits = random_next(&random);
        memcpy(data + i * bytes, palette + bits % PALETTE_SIZE * bytes, bytes);
    }
}

static void fill_usual(struct filler *filler)
{
    int64_t count = tensor_elements(&filler->tensor);
    /* Indices from a palette would keep the table in cache, and flatter the timing. */
    bool direct = count <= 4 * (int64_t)PALETTE_SIZE || (isfinite(filler->need.limit) && filler->need.limit > 64);
    for (int64_t index = 0; index < (direct ? count : PALETTE_SIZE); index++)
        set_usual(filler, index);
    if (direct)
        return;
    char palette[PALETTE_SIZE * sizeof(double)];
    memcpy(palette, filler->tensor.data, (size_t)PALETTE_SIZE * (size_t)dtype_bytes(filler->tensor.type));
    switch (dtype_bytes(filler->tensor.type)) {
    case 1: draw_elements(filler, palette, 1); break;
    case 2: draw_elements(filler, palette, 2); break;
    case 4: draw_elements(filler, palette, 4); break;
    default: draw_elements(filler, palette, 8); break;
    }
}

static void fill_rare(struct filler *filler)
{
    const struct need *need = &filler->need;
    int64_t count = tensor_elements(&filler->tensor);
    if (need->stance != STANCE_FREE) {
        /* Half of the rows have a decider. A lone row has it near the end, or its time would depend on the seed. */
        int64_t tail = need->deciders >= (double)count ? int_ceil_div(count, 64) : count;
        sprinkle(filler, set_decider, count - tail, fmin(need->deciders, (double)tail) * 1.44);
    } else if (need->factors > 0) {
        sprinkle(filler, set_factor, 0, fmax(need->factors / FACTORS_PER_ROW, 0.5));
    } else if (need->rivals > 0 && filler->tensor.type != DTYPE_BOOL) {
        sprinkle(filler, set_peak, 0, fmax(need->rivals / PEAKS_PER_ROW, 4));
    }
}

/* Sets the element that lies at the end of a random axis from this one. */
static void set_hostile_at_edge(struct filler *filler, int64_t index)
{
    const struct tensor *tensor = &filler->tensor;
    int64_t stride = 1;
    for (int axis = tensor->rank - 1, chosen = (int)below(filler, int_max(tensor->rank, 1)); axis >= chosen; axis--) {
        if (axis == chosen)
            index += (tensor->extents[axis] - 1 - index / stride % tensor->extents[axis]) * stride;
        stride *= tensor->extents[axis];
    }
    set_hostile(filler, index);
}

/* Tails are where kernels go wrong, and a long sum of inexact terms shows a lost term only if that is a NaN. */
static void fill_hostile(struct filler *filler)
{
    int64_t count = tensor_elements(&filler->tensor);
    double spacing = fmax(4 * filler->need.reach, 2 * HOSTILE_SPACING);
    set_hostile(filler, filler->kind == INPUTS_NAN ? count - 1 : below(filler, count));
    /* In a lone sum, a second NaN would hide the first. */
    if (filler->kind == INPUTS_NAN && filler->need.reach >= (double)count && filler->need.rivals == 0)
        return;
    sprinkle(filler, set_hostile_at_edge, 0, spacing);
    sprinkle(filler, set_hostile, 0, spacing);
}

static void fill(struct filler *filler)
{
    const struct need *need = &filler->need;
    if (tensor_elements(&filler->tensor) == 0)
        return;
    /* A power of two keeps sums exact, and the least one keeps float16 normal. */
    int exponent;
    (void)frexp(fmax(need->scale, dtype_is_half(filler->tensor.type) ? 0x1p-7 : 0x1p-20), &exponent);
    filler->unit = need->stepped && need->scale == 1 ? 8 : ldexp(0.5, exponent);
    if (filler->kind == INPUTS_TIES)
        filler->levels = 4;
    if (isfinite(need->bits) && (filler->kind == INPUTS_ORDINARY || (filler->kind == INPUTS_TIES && need->bits < 2)))
        filler->levels = ldexp(1, (int)fmax(need->bits, 0));
    fill_usual(filler);
    if (isinf(need->limit))
        fill_rare(filler);
    if (filler->kind != INPUTS_ORDINARY && filler->kind != INPUTS_TIES && !need->indexes)
        fill_hostile(filler);
}

void inputs_fill(const struct graph *graph, const int64_t *sizes, enum input_kind kind, uint64_t seed,
                 void *const *inputs)
{
    struct arena *arena = arena_create();
    const struct need *needs = needs_find(arena, graph, sizes);
    for (int input = 0; input < graph->input_count; input++) {
        const struct node *node = graph->inputs[input].node;
        struct filler filler = {.tensor = tensor_of_node(node, sizes), .need = needs[node->id], .kind = kind};
        filler.tensor.data = inputs[input];
        filler.random.state = hash_mix(hash_mix(seed, kind), (uint64_t)input);
        fill(&filler);
    }
    arena_destroy(arena);
}
