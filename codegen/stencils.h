/* Objects that LLVM has compiled, kept by the hash of their code.
 *
 * Schedules that differ only in tiles, threads, chunks or the distance of a prefetch often have the same code, with
 * other values on its dials. A stencil gives each of them its object in microseconds. The oldest make room for new
 * ones. Any number of threads may share them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

struct stencils *stencils_create(void);
void stencils_destroy(struct stencils *stencils);

/* Appends the object to `out`, if it is there. */
bool stencils_find(struct stencils *stencils, uint64_t code, struct text *out);

/* Keeps a copy. */
void stencils_add(struct stencils *stencils, uint64_t code, const char *object, size_t size);
