#include "measure/worker/load.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* The columns of a CPU's line in /proc/stat, which count hundredths of a second. */
enum column { USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPT, SOFT_INTERRUPT, STOLEN, COLUMN_COUNT };
static const double TICK_SECONDS = 0.01;

/* The share of the cores' time that daemons and interrupts may take on a quiet machine. */
static const double QUIET_SHARE = 0.1;

static double worked_seconds(const char *line, const int *cpus, int count)
{
    if (strncmp(line, "cpu", 3) != 0 || !isdigit((unsigned char)line[3]))
        return 0;
    char *rest;
    long cpu = strtol(line + 3, &rest, 10);
    double ticks = 0;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        double value = strtod(rest, &rest);
        ticks += column == IDLE || column == IO_WAIT ? 0 : value;
    }
    for (int i = 0; i < count; i++)
        if (cpus[i] == cpu)
            return ticks * TICK_SECONDS;
    return 0;
}

struct load load_read(const int *cpus, int count)
{
    struct timespec own;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    struct load load = {.wall = clock_seconds(), .own = (double)own.tv_sec + (double)own.tv_nsec * 1e-9};
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return load;
    char line[512];
    while (fgets(line, sizeof line, file))
        load.worked += worked_seconds(line, cpus, count);
    fclose(file);
    return load;
}

bool load_was_busy(struct load before, struct load after, int cpu_count)
{
    double others = (after.worked - before.worked) - (after.own - before.own);
    return others > cpu_count * (QUIET_SHARE * (after.wall - before.wall) + TICK_SECONDS);
}
