/* Compiles LLVM's own assembly language, for the few lines of an exported library that are not kernels. */
#pragma once

#include "base/error.h"
#include "base/target.h"
#include "base/text.h"

/* Appends a position-independent ELF object to `out`, which uses only the architecture's baseline instructions. */
bool llvm_assemble(enum target_arch arch, const char *source, struct text *out, struct error *error);
