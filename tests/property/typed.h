/* Random schedules as a user might type them: anything that parses, whether or not the space would offer it. */
#pragma once

#include "base/random.h"
#include "space/schedule.h"

const char *typed_schedule(struct arena *arena, struct random *random, const struct program *program,
                           const struct target *target);
