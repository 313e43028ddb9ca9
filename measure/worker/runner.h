/* The process that kernels run in: a fork of the worker, made after the reference is computed.
 *
 * It inherits the inputs and the reference, so replacing it after a crash costs a fork, and nothing that a kernel
 * scribbles on outlives it. It serves the requests that the worker passes on, and timers end it if a kernel hangs. */
#pragma once

#include <signal.h>
#include <stdnoreturn.h>

#include "measure/checker.h"
#include "measure/protocol.h"

/* In shared memory, for the worker to read when the runner has died. */
struct last_words {
    volatile sig_atomic_t candidate; /* the one that is running, or -1 */
    volatile sig_atomic_t signal;    /* a fault that it raised, or 0 */
    struct error place;              /* where that was, unless of kind ERROR_NONE */
};

/* What the worker has ready for its runner. */
struct stage {
    struct host host;
    int cpu_count;
    int cpus[HOST_MAX_CPUS]; /* all that it may use, in the order of a lease */
    const struct graph *graph;
    struct checker *usual;   /* ordinary data at the tuned sizes */
    struct checker *unusual; /* the last other case, or NULL */
    struct last_words *last_words;
};

noreturn void runner_serve(const struct stage *stage, int socket);
