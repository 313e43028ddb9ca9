/* The memory of a call. Each calling thread keeps the largest block that it has needed, until it ends or the library
 * is unloaded. */
#pragma once

#include "runtime/private.h"

struct block {
    size_t capacity;
    struct shelf *home; /* where it is kept between calls, or NULL */
    _Alignas(APART_BYTES) char bytes[];
};

/* Returns a block of at least `bytes` that no other call is using, or NULL. */
PRIVATE struct block *memory_borrow(size_t bytes);
PRIVATE void memory_return(struct block *block);
