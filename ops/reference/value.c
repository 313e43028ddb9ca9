#include "ops/reference/value.h"

#include <stdlib.h>
#include <string.h>

#include "base/integer.h"

bool value_split(struct value *value, int64_t filled, struct error *error)
{
    if (value->high)
        return true;
    struct tensor high = value->low;
    if (!tensor_allocate(&high, error))
        return false;
    value->high = memcpy(high.data, value->low.data, (size_t)(filled * dtype_bytes(high.type)));
    value->literal = false;
    return true;
}

bool value_clone(const struct value *value, struct value *clone, struct error *error)
{
    *clone = (struct value){.low = value->low, .literal = value->literal};
    if (!tensor_allocate(&clone->low, error) || (value->high && !value_split(clone, 0, error)))
        return false;
    memcpy(clone->low.data, value->low.data, tensor_bytes(&value->low));
    if (clone->high)
        memcpy(clone->high, value_high(value), tensor_bytes(&value->low));
    return true;
}

void value_free(struct value *value)
{
    if (!value->borrowed)
        tensor_free(&value->low);
    free(value->high);
    *value = (struct value){0};
}

static inline void unpack_real(union item *item, double low, double high)
{
    bool nan = !(low <= high);
    item->real.low = nan ? high : low;
    item->real.high = nan ? low : high;
    item->real.nan = nan;
}

static inline void unpack_integer(union item *item, wide low, wide high)
{
    item->integer.low = low;
    item->integer.high = high;
}

static inline void unpack_float16(union item *item, uint16_t low, uint16_t high)
{
    unpack_real(item, float16_to_float(low), float16_to_float(high));
}

static inline void unpack_bfloat16(union item *item, uint16_t low, uint16_t high)
{
    unpack_real(item, bfloat16_to_float(low), bfloat16_to_float(high));
}

#define UNPACK(element, unpack) \
    for (int64_t i = 0, at = run.offset; i < run.count; i++, at += run.stride) \
    unpack(&items[i], ((const element *)low)[at], ((const element *)high)[at])

void value_read(const struct value *value, struct run run, union item *items)
{
    const void *low = value->low.data, *high = value_high(value);
    switch (value->low.type) {
    case DTYPE_INT8: UNPACK(int8_t, unpack_integer); break;
    case DTYPE_INT16: UNPACK(int16_t, unpack_integer); break;
    case DTYPE_INT32: UNPACK(int32_t, unpack_integer); break;
    case DTYPE_INT64: UNPACK(int64_t, unpack_integer); break;
    case DTYPE_UINT16: UNPACK(uint16_t, unpack_integer); break;
    case DTYPE_UINT32: UNPACK(uint32_t, unpack_integer); break;
    case DTYPE_UINT64: UNPACK(uint64_t, unpack_integer); break;
    case DTYPE_FLOAT16: UNPACK(uint16_t, unpack_float16); break;
    case DTYPE_BFLOAT16: UNPACK(uint16_t, unpack_bfloat16); break;
    case DTYPE_FLOAT32: UNPACK(float, unpack_real); break;
    case DTYPE_FLOAT64: UNPACK(double, unpack_real); break;
    default: UNPACK(uint8_t, unpack_integer); break;
    }
}

union packed {
    uint8_t bits8[BLOCK_ITEMS];
    uint16_t bits16[BLOCK_ITEMS];
    uint32_t bits32[BLOCK_ITEMS];
    uint64_t bits64[BLOCK_ITEMS];
    float singles[BLOCK_ITEMS];
    double doubles[BLOCK_ITEMS];
};

/* Swaps the ends of an element. Equal ends would look the same, so one of them first moves by a last place. */
static void mark_nan(enum dtype type, union packed *low, union packed *high, int64_t i)
{
    double first = element_real(type, low, i), last = element_real(type, high, i);
    if (first == last) {
        enum dtype bits = dtype_integer(dtype_bytes(type), false);
        element_set_real(type, low, i, first == 0 ? 0 : first);
        element_set_integer(bits, low, i, element_integer(bits, low, i) + (isinf(first) ? -1 : 1));
        double neighbour = element_real(type, low, i);
        first = first == 0 ? -0.0 : fmin(first, neighbour);
        last = fmax(last, neighbour);
    }
    element_set_real(type, low, i, last);
    element_set_real(type, high, i, first);
}

#define PACK(array, member, narrow) \
    for (int64_t i = 0; i < count; i++) \
    low->array[i] = narrow(items[i].member.low), high->array[i] = narrow(items[i].member.high)

/* Narrowing is slow enough to be worth skipping for the second end of a point. */
static void pack_halves(uint16_t (*narrow)(double), const union item *items, int64_t count, union packed *low,
                        union packed *high)
{
    for (int64_t i = 0; i < count; i++) {
        const struct interval *item = &items[i].real;
        low->bits16[i] = narrow(item->low);
        high->bits16[i] = item->low == item->high && item->low != 0 ? low->bits16[i] : narrow(item->high);
    }
}

static void pack_reals(enum dtype type, const union item *items, int64_t count, union packed *low, union packed *high)
{
    switch (type) {
    case DTYPE_FLOAT16: pack_halves(float16_from_double, items, count, low, high); break;
    case DTYPE_BFLOAT16: pack_halves(bfloat16_from_double, items, count, low, high); break;
    case DTYPE_FLOAT32: PACK(singles, real, (float)); break;
    default: PACK(doubles, real, (double)); break;
    }
    for (int64_t i = 0; i < count; i++)
        if (items[i].real.nan && !interval_is_nan(items[i].real))
            mark_nan(type, low, high, i);
}

static void pack_integers(int bytes, const union item *items, int64_t count, union packed *low, union packed *high)
{
    switch (bytes) {
    case 1: PACK(bits8, integer, (uint8_t)); break;
    case 2: PACK(bits16, integer, (uint16_t)); break;
    case 4: PACK(bits32, integer, (uint32_t)); break;
    default: PACK(bits64, integer, (uint64_t)); break;
    }
}

bool value_write(struct value *value, int64_t first, int64_t count, const union item *items, struct error *error)
{
    union packed low, high;
    int width = dtype_bytes(value->low.type);
    if (dtype_is_float(value->low.type))
        pack_reals(value->low.type, items, count, &low, &high);
    else
        pack_integers(width, items, count, &low, &high);
    size_t bytes = (size_t)(count * width);
    if (!value->high && memcmp(low.bits8, high.bits8, bytes) != 0 && !value_split(value, first, error))
        return false;
    memcpy((char *)value->low.data + first * width, low.bits8, bytes);
    if (value->high)
        memcpy((char *)value->high + first * width, high.bits8, bytes);
    return true;
}

void items_convert(union item *items, int64_t count, enum dtype from, enum dtype to)
{
    if (dtype_is_float(from) && !dtype_is_float(to)) {
        for (int64_t i = 0; i < count; i++)
            items[i].integer = span_from_interval(items[i].real, to);
    } else if (from == DTYPE_FLOAT64 && to != DTYPE_FLOAT64) {
        for (int64_t i = 0; i < count; i++)
            items[i].real = (struct interval){(float)items[i].real.low, (float)items[i].real.high, items[i].real.nan};
    } else if (!dtype_is_float(from) && dtype_is_float(to)) {
        for (int64_t i = 0; i < count; i++)
            items[i].real = span_to_interval(items[i].integer, to);
    } else if (!dtype_is_float(from) && from != to && from != DTYPE_BOOL) {
        for (int64_t i = 0; i < count; i++)
            items[i].integer = span_cast(items[i].integer, to);
    }
}

struct reader reader_start(const struct value *value, const struct view *view, enum dtype type)
{
    return (struct reader){value, cursor_start(view), type};
}

void reader_next(struct reader *reader, int64_t count, union item *items)
{
    for (int64_t done = 0; done < count;) {
        struct run run = cursor_next(&reader->cursor, count - done);
        value_read(reader->value, run, items + done);
        done += run.count;
    }
    items_convert(items, count, reader->value->low.type, reader->type);
}

bool value_cast(const struct value *value, enum dtype type, struct value *result, struct error *error)
{
    *result = (struct value){.low = value->low};
    result->low.type = type;
    if (!tensor_allocate(&result->low, error))
        return false;
    struct view view = view_of(&value->low);
    /* Rounding to a half type by way of float32 would round twice. */
    struct reader reader = reader_start(value, &view, dtype_is_half(type) ? DTYPE_FLOAT64 : type);
    union item items[BLOCK_ITEMS] = {0};
    for (int64_t first = 0, total = tensor_elements(&value->low); first < total; first += BLOCK_ITEMS) {
        int64_t count = int_min(BLOCK_ITEMS, total - first);
        reader_next(&reader, count, items);
        if (!value_write(result, first, count, items, error))
            return false;
    }
    return true;
}
