/* Inputs that are known from their data, held against what was declared. */
#pragma once

#include "ops/parse/flags.h"
#include "ops/workload.h"

/* Declares an input of the known one's shape. */
bool known_declare(struct builder *builder, const struct known_input *known, const char *name,
                   struct declarations *inputs);

/* Checks that there is a known input that fits each declared one, and returns the value that they give each of the
 * builder's sizes, which is -1 where they give none. NULL on failure. */
const int64_t *known_match(struct builder *builder, const struct known_input *known, int count,
                           const struct declarations *inputs, const struct dims *dims);
