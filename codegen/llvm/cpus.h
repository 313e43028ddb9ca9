/* How a target is spelled to LLVM. The level alone gives the instructions, and the CPU only their choice and order. */
#pragma once

#include "base/target.h"

const char *cpus_triple(const struct target *target);
const char *cpus_base(const struct target *target);
const char *cpus_features(const struct target *target);

/* The target's CPU, or "generic" if it is newer than this LLVM. */
const char *cpus_tuning(const struct target *target);
