/* Tells whether other programs used the cores during a race, from the time that the system says the cores worked and
 * the time that this process did. A hypervisor's theft counts as another program. */
#pragma once

#include <stdbool.h>

/* Seconds, each since its own fixed moment. */
struct load {
    double wall, own, worked;
};

struct load load_read(const int *cpus, int count);
bool load_was_busy(struct load before, struct load after, int cpu_count);
