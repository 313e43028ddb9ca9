/* Compares a kernel's outputs with the reference. This runs after every trial, so a chunk is first tried by its bits.
 */
#include <string.h>

#include "base/integer.h"
#include "ops/reference/outputs.h"

enum { CHUNK_BYTES = 1024 };

/* Whether every element of a chunk lies between its ends, or is a NaN where it must be one. Bits are mapped to signed
 * integers that sort as the elements do: `flip` is applied to negative ones, and `bias` to all. `flip` also masks a
 * float's magnitude. The fixed count lets the compiler use vectors. */
#define DEFINE_BETWEEN(name, integer) \
    static bool name(const char *got, const char *low, const char *high, integer flip, integer bias, integer infinity) \
    { \
        integer outside = 0; \
        for (size_t at = 0; at < CHUNK_BYTES; at += sizeof(integer)) { \
            integer value, least, most; \
            memcpy(&value, got + at, sizeof value); \
            memcpy(&least, low + at, sizeof least); \
            memcpy(&most, high + at, sizeof most); \
            integer number = \
                (integer)(-((integer)(value & flip) <= infinity) | -((integer)(least & flip) <= infinity)); \
            value = (integer)(value ^ (value < 0 ? flip : 0) ^ bias); \
            least = (integer)(least ^ (least < 0 ? flip : 0) ^ bias); \
            most = (integer)(most ^ (most < 0 ? flip : 0) ^ bias); \
            outside = (integer)(outside | ((-(value < least) | -(value > most)) & number)); \
        } \
        return !outside; \
    }

DEFINE_BETWEEN(between8, int8_t)
DEFINE_BETWEEN(between16, int16_t)
DEFINE_BETWEEN(between32, int32_t)
DEFINE_BETWEEN(between64, int64_t)

/* May be false of a chunk that is right, if it is the last or has an element that may or may not be NaN. */
static bool is_plainly_right(const struct value *wanted, const char *got, size_t at, size_t bytes)
{
    const char *low = (const char *)wanted->low.data + at, *high = (const char *)value_high(wanted) + at;
    got += at;
    if ((!wanted->high || bytes < CHUNK_BYTES) && memcmp(got, low, bytes) == 0)
        return true;
    if (wanted->literal || bytes < CHUNK_BYTES)
        return false;
    switch (wanted->low.type) {
    case DTYPE_FLOAT16: return between16(got, low, high, INT16_MAX, 0, 0x7c00);
    case DTYPE_BFLOAT16: return between16(got, low, high, INT16_MAX, 0, 0x7f80);
    case DTYPE_FLOAT32: return between32(got, low, high, INT32_MAX, 0, 0x7f800000);
    case DTYPE_FLOAT64: return between64(got, low, high, INT64_MAX, 0, INT64_C(0x7ff) << 52);
    default: break;
    }
    bool natural = !dtype_is_signed(wanted->low.type);
    switch (dtype_bytes(wanted->low.type)) {
    case 1: return between8(got, low, high, 0, natural ? INT8_MIN : 0, 0);
    case 2: return between16(got, low, high, 0, natural ? INT16_MIN : 0, 0);
    case 4: return between32(got, low, high, 0, natural ? INT32_MIN : 0, 0);
    default: return between64(got, low, high, 0, natural ? INT64_MIN : 0, 0);
    }
}

static union item item_at(const struct value *value, int64_t index)
{
    union item item;
    value_read(value, (struct run){index, 1, 1}, &item);
    return item;
}

static uint64_t bits_at(const struct value *value, int64_t index)
{
    return (uint64_t)element_integer(dtype_integer(dtype_bytes(value->low.type), false), value->low.data, index);
}

static bool is_right(const struct value *wanted, const struct value *got, int64_t index)
{
    if (wanted->literal)
        return bits_at(got, index) == bits_at(wanted, index);
    union item set = item_at(wanted, index), member = item_at(got, index);
    if (dtype_is_float(wanted->low.type))
        return interval_contains(set.real, member.real.low);
    return member.integer.low >= set.integer.low && member.integer.low <= set.integer.high;
}

/* The number of wrong elements, and the first of them. */
static int64_t count_wrong(const struct value *wanted, const struct value *got, int64_t *first)
{
    size_t total = tensor_bytes(&wanted->low), width = (size_t)dtype_bytes(wanted->low.type);
    int64_t wrong = 0;
    for (size_t at = 0; at < total; at += CHUNK_BYTES) {
        size_t bytes = total - at < CHUNK_BYTES ? total - at : CHUNK_BYTES;
        if (is_plainly_right(wanted, got->low.data, at, bytes))
            continue;
        for (int64_t index = (int64_t)(at / width); index < (int64_t)((at + bytes) / width); index++)
            if (!is_right(wanted, got, index) && wrong++ == 0)
                *first = index;
    }
    return wrong;
}

static void print_integer(struct text *text, wide value)
{
    text_printf(text, "%s%llu", value < 0 ? "-" : "", (unsigned long long)(value < 0 ? -value : value));
}

static void print_element(struct text *text, const struct value *value, int64_t index, bool with_bits)
{
    union item item = item_at(value, index);
    int digits = value->low.type == DTYPE_FLOAT64 ? 17 : 9;
    if (!dtype_is_float(value->low.type)) {
        print_integer(text, item.integer.low);
        if (item.integer.low != item.integer.high) {
            text_printf(text, " to ");
            print_integer(text, item.integer.high);
        }
    } else if (interval_is_nan(item.real)) {
        text_printf(text, "nan");
        if (with_bits)
            text_printf(text, " (bits 0x%llx)", (unsigned long long)bits_at(value, index));
    } else {
        text_printf(text, "%.*g", digits, item.real.low);
        if (item.real.low != item.real.high)
            text_printf(text, " to %.*g", digits, item.real.high);
        text_printf(text, "%s", item.real.nan ? " or nan" : "");
    }
}

static void print_position(struct text *text, const struct tensor *tensor, int64_t index)
{
    struct view view = view_of(tensor);
    for (int axis = 0; axis < view.rank; axis++)
        text_printf(text, "%s%lld%s", axis ? ", " : " at [",
                    (long long)(index / view.strides[axis] % view.extents[axis]), axis + 1 == view.rank ? "]" : "");
}

/* The kernel's data for an output, as a value. */
static struct value output_of(const struct reference *reference, int output, void *const *tensors)
{
    const struct graph *graph = reference->graph;
    struct value got = {.low = reference->outputs[output].low, .borrowed = true};
    got.low.data = tensors[output < graph->result_count ? graph->input_count + output
                                                        : graph->updated[output - graph->result_count]];
    return got;
}

static bool check_output(const struct reference *reference, int output, void *const *tensors, struct error *error)
{
    const struct graph *graph = reference->graph;
    const struct value *wanted = &reference->outputs[output];
    struct value got = output_of(reference, output, tensors);
    int64_t first = 0, wrong = count_wrong(wanted, &got, &first);
    if (wrong == 0)
        return true;
    struct text text = {.arena = arena_create()};
    if (output >= graph->result_count)
        text_printf(&text, "updated input %s", graph->inputs[graph->updated[output - graph->result_count]].name);
    else if (graph->result_count > 1)
        text_printf(&text, "result %d", output + 1);
    else
        text_printf(&text, "the result");
    print_position(&text, &wanted->low, first);
    text_printf(&text, " is ");
    print_element(&text, &got, first, wanted->literal);
    text_printf(&text, ", but should be ");
    print_element(&text, wanted, first, wanted->literal);
    error_format(error, ERROR_FAILED, "%s (%lld of %lld elements wrong)", text_string(&text), (long long)wrong,
                 (long long)tensor_elements(&wanted->low));
    arena_destroy(text.arena);
    return false;
}

bool reference_check(const struct reference *reference, void *const *tensors, bool bad_index, struct error *error)
{
    if (bad_index)
        return reference->may_fail
               || error_set(error, ERROR_FAILED, "the kernel reports an index out of range, but all are in range");
    if (reference->fails)
        return error_set(error, ERROR_FAILED, "an index is out of range, but the kernel does not report it");
    for (int output = 0; output < reference->output_count; output++)
        if (!check_output(reference, output, tensors, error))
            return false;
    return true;
}

static void add_deviation(struct deviation *deviation, const struct value *wanted, const struct value *got)
{
    union item sets[BLOCK_ITEMS], members[BLOCK_ITEMS];
    for (int64_t first = 0, total = tensor_elements(&wanted->low); first < total; first += BLOCK_ITEMS) {
        struct run run = {first, 1, int_min(BLOCK_ITEMS, total - first)};
        value_read(wanted, run, sets);
        value_read(got, run, members);
        for (int64_t i = 0; i < run.count; i++) {
            double radius = sets[i].real.high / 2 - sets[i].real.low / 2;
            double distance = fabs(members[i].real.low - (sets[i].real.low + radius));
            if (radius > 0 && isfinite(distance)) {
                deviation->absolute = fmax(deviation->absolute, distance);
                deviation->of_bound = fmax(deviation->of_bound, distance / radius);
            }
        }
    }
}

struct deviation reference_deviation(const struct reference *reference, void *const *tensors)
{
    struct deviation deviation = {0};
    for (int output = 0; output < reference->output_count; output++) {
        const struct value *wanted = &reference->outputs[output];
        struct value got = output_of(reference, output, tensors);
        if (wanted->high && dtype_is_float(wanted->low.type))
            add_deviation(&deviation, wanted, &got);
    }
    return deviation;
}

void reference_poison(const struct reference *reference, int result, void *data)
{
    const struct tensor *wanted = &reference->outputs[result].low;
    const unsigned char *from = wanted->data;
    unsigned char *to = data;
    size_t at = 0, total = tensor_bytes(wanted);
    for (uint64_t word; at + sizeof word <= total; at += sizeof word) {
        memcpy(&word, from + at, sizeof word);
        word = ~word;
        memcpy(to + at, &word, sizeof word);
    }
    for (; at < total; at++)
        to[at] = (unsigned char)~from[at];
}
