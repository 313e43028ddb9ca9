/* Writes static libraries in the format of GNU ar: with an index of symbols, and no times, owners or paths. */
#pragma once

#include "base/text.h"

struct archive_member {
    const char *name;
    const void *bytes; /* a 64-bit little-endian ELF object of our own making */
    size_t length;
};

void archive_write(const struct archive_member *members, int count, struct text *out);
