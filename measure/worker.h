/* The tuner's handle on a `tune-worker` process, which checks and times kernels so that a crash costs one trial.
 *
 *     struct worker *worker = worker_create(cores, NULL);
 *     bool ok = worker_prepare(worker, &(struct workload_setup){.graph = graph, .seed = 1}, error)
 *            && worker_trial(worker, &candidate, best_seconds, &trial, error);
 *     worker_destroy(worker);
 *
 * A kernel's fault is a status in its trial, and the worker goes on serving. A call is false only when no kernel is to
 * blame: ERROR_INTERRUPTED after worker_cancel, ERROR_INPUT for a workload too large for memory, and ERROR_FAILED for a
 * worker that can't be started, or is lost.
 *
 * A worker that dies or falls silent is restarted at once, and asked again. If that fails too, it is lost:
 *
 *     if (!worker_trial(worker, ...) && worker_is_lost(worker)) {
 *         give_the_candidate_to_another_worker();
 *         back = worker_reconnect(worker, &search_is_over, error);
 *     }
 *
 * Each call leases the cores that it needs, so the caller must hold no lease. One thread uses a worker at a time. */
#pragma once

#include "measure/cores.h"
#include "measure/trial.h"

struct worker;

struct workload_setup {
    const struct graph *graph; /* borrowed until the next worker_prepare */
    uint64_t seed;             /* of the inputs */
    enum cache_mode cache;
    double timeout; /* seconds for one check or timing; 0 for a limit that follows the workload and the time to beat */
    bool wants_deviation; /* from worker_verify, which costs a slow pass over the outputs */

    /* For a CPU. */
    bool may_abandon;  /* worker_trial may give up on a kernel that takes long and is far too slow */
    bool is_alone;     /* no other worker is being prepared on its machine, so it may take all the cores for that */
    const char *depot; /* or else, if not NULL, where workers on this machine share their reference; borrowed */
};

/* `command` is a program and its arguments, ending in NULL, or is NULL for the tune-worker beside the running program.
 * With NULL for `cores`, it finds its own. Both are borrowed. The process starts at the first call. */
struct worker *worker_create(struct cores *cores, const char *const *command);

/* A worker behind a shell command, such as "ssh board tune-worker". It leases `cores`, this machine's, only if it turns
 * out to run on them. Elsewhere the workers of a machine share out its cores among themselves, even those of different
 * tuners, so any number can be started there: they never time on one core, and a race excludes them all. */
struct worker *worker_create_remote(struct cores *cores, const char *command);

/* The worker of a GPU, behind such a command, or on this machine if that is NULL. `ordinal` counts the GPUs that it
 * sees from 0, and its host has their number. It leases no cores, and keeps one context for all workloads. */
struct worker *worker_create_gpu(const char *command, int ordinal);

/* Another handle on a GPU's worker, for another thread. Calls on different handles overlap but for their use of the
 * GPU, and share their references, so they should all have one workload. Cancelling one cancels all. */
struct worker *worker_share(struct worker *worker);
void worker_destroy(struct worker *worker);

/* For messages: its command. */
const char *worker_name(const struct worker *worker);

/* Whether the last call failed because the worker or its link did. Another worker may then take the same call.
 * A later call on this one tries once to start it afresh. */
bool worker_is_lost(const struct worker *worker);

/* Starts a lost worker again, with longer and longer pauses, for two minutes from its loss. It keeps its workload.
 * False with ERROR_INTERRUPTED as soon as `*enough` is true (it may be NULL), and a later call then carries on. False
 * with ERROR_FAILED if the worker is lost for good: out of time, garbled, or back as another kind of machine. */
bool worker_reconnect(struct worker *worker, const atomic_bool *enough, struct error *error);

/* Makes the call in progress, and all later ones, fail at once. For any thread, but not for a signal handler. */
void worker_cancel(struct worker *worker);

/* The machine as the worker sees it, or NULL with `error` set. The first call starts the worker, and may take a login's
 * time. */
const struct host *worker_host(struct worker *worker, struct error *error);

/* How many workers can hold this workload at once in the host's memory. 0, with `error` set, if not even one can. */
int worker_capacity(const struct host *host, const struct workload_setup *setup, struct error *error);

/* Makes this the workload of the calls below. The worker makes its inputs and their reference. */
bool worker_prepare(struct worker *worker, const struct workload_setup *setup, struct error *error);

/* Has a CPU's worker map the tensors that it times in, on one core. Otherwise the first trial does, which cold may take
 * a hundred times as long as the others. */
bool worker_prepare_timing(struct worker *worker, struct error *error);

/* Checks a candidate on one core, and if it is right, times it briefly on as many as it has threads. It stops early
 * when it is clearly slower than `to_beat` seconds, which is 0 if there is no time yet. */
bool worker_trial(struct worker *worker, const struct candidate *candidate, double to_beat, struct trial *trial,
                  struct error *error);

/* The finalists' check, with hostile data and pointers, and other named sizes. Gives a trial for each, without a
 * timing. Each reference is computed once for all of them. */
bool worker_verify(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                   struct error *error);

/* The final round: leases every core, and times the candidates in turn, over and over, for about `seconds` in all.
 * Gives a trial for each, to be compared with timing_beats. `busy` says whether other programs took the cores. */
bool worker_race(struct worker *worker, const struct candidate *candidates, int count, double seconds,
                 struct trial *trials, bool *busy, struct error *error);
