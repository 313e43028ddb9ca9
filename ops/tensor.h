/* A dense, row-major tensor in this machine's memory.
 *
 *     struct tensor x = tensor_of_node(graph_tensor(graph, 0), graph->tuned);
 *     if (!tensor_allocate(&x, error))
 *         return false;
 *     tensor_free(&x);
 *
 * `data` may also point to memory that the caller owns, and then tensor_free is not called. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "ops/graph.h"

struct tensor {
    enum dtype type;
    int rank;
    int64_t extents[MAX_RANK];
    void *data;
};

/* The node's type and extents, with no data. `sizes` is graph->tuned, or comes from graph_bind. */
struct tensor tensor_of_node(const struct node *node, const int64_t *sizes);

int64_t tensor_elements(const struct tensor *tensor);
size_t tensor_bytes(const struct tensor *tensor);

/* Gives it uninitialised data, aligned to a cache line and not NULL even if empty. Fails if memory is short. */
bool tensor_allocate(struct tensor *tensor, struct error *error);
void tensor_free(struct tensor *tensor);

/* "float32[8, 36]" */
const char *tensor_describe(struct arena *arena, const struct tensor *tensor);

/* Element `index` of a float array. Storing rounds once, to nearest and ties to even. */
double element_real(enum dtype type, const void *data, int64_t index);
void element_set_real(enum dtype type, void *data, int64_t index, double value);

/* Element `index` of a bool or integer array, extended by its sign if it has one. Storing keeps the low bits. */
int64_t element_integer(enum dtype type, const void *data, int64_t index);
void element_set_integer(enum dtype type, void *data, int64_t index, int64_t value);

/* The bits of the half types. Narrowing rounds once, to nearest and ties to even, and gives a quiet NaN for a NaN. */
uint16_t float16_from_double(double value);
uint16_t bfloat16_from_double(double value);

static inline float tensor_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float16_to_float(uint16_t bits)
{
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = bits & 0x7fff;
    if (magnitude >= 0x7c00)
        return tensor_float_of_bits(sign | 0x7f800000 | magnitude << 13);
    if (magnitude >= 0x400)
        return tensor_float_of_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
    return (float)magnitude * (sign ? -0x1p-24F : 0x1p-24F);
}

static inline float bfloat16_to_float(uint16_t bits)
{
    return tensor_float_of_bits((uint32_t)bits << 16);
}
