/* The bodies of the functions that return a tensor, written in the builder's nodes. functions.c has their parameters.
 */
#pragma once

#include "ops/parse/value.h"

enum { MAX_PARAMETERS = 4 };

struct call {
    struct builder *builder;
    const char *name;
    int variant;                            /* the primitive or the reduction */
    struct value arguments[MAX_PARAMETERS]; /* in the order of the parameters; None where left out */
    bool given[MAX_PARAMETERS];
};

const struct node *library_primitive(const struct call *call);
const struct node *library_reduce(const struct call *call);
const struct node *library_astype(const struct call *call);
const struct node *library_clip(const struct call *call);
const struct node *library_full(const struct call *call);
const struct node *library_arange(const struct call *call);
const struct node *library_concatenate(const struct call *call);
const struct node *library_reshape(const struct call *call);
const struct node *library_transpose(const struct call *call);
const struct node *library_broadcast_to(const struct call *call);
const struct node *library_diagonal(const struct call *call);
const struct node *library_take(const struct call *call);
const struct node *library_matmul(const struct call *call);
const struct node *library_softmax(const struct call *call);
const struct node *library_log_softmax(const struct call *call);
