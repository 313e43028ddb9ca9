/* What the runtime's files share with each other and with their tests. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "runtime/runtime.h"

/* Exported libraries get the runtime as one translation unit, so that only versioned names leave it. */
#ifdef TENSORTUNE_ONE_UNIT
#define PRIVATE static
#else
#define PRIVATE extern
#endif

enum {
    MOST_THREADS = 256,
    /* Data that different threads write is this far apart, since CPUs fetch lines of 64 bytes in pairs. */
    APART_BYTES = 128,
};

/* Reads a decimal number, or returns -1. The C library's readers are tied to its version, and to the locale. */
static inline int64_t read_number(const char **text)
{
    int64_t number = -1;
    for (; **text >= '0' && **text <= '9' && number < INT64_MAX / 16; ++*text)
        number = (number < 0 ? 0 : number * 10) + (**text - '0');
    return number;
}
