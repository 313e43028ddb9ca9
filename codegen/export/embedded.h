/* The runtime, compiled for each architecture that the build had a compiler for. See cmake/Runtime.cmake. */
#pragma once

#include <stddef.h>

#include "base/target.h"

/* Returns the object, whose `length` is 0 if there is none. */
const void *embedded_runtime(enum target_arch arch, size_t *length);
