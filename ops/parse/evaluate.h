/* Runs a program on symbolic tensors, which builds its nodes. */
#pragma once

#include "ops/parse/program.h"

struct binding {
    const char *name;
    struct value value;
};

/* What a program computes, in the builder's nodes. */
struct outline {
    struct input *inputs;
    const struct node **results;
    const struct node **first_updates; /* of each updated input, in order */
    int input_count, result_count, updated_count;
};

/* `outline` comes with its inputs. `bindings` gives the names that the program knows them by, in the same order, and
 * then the sizes. On failure, builder->blamed is the place. */
bool program_evaluate(struct builder *builder, const struct program *program, const struct binding *bindings,
                      int binding_count, struct outline *outline);
