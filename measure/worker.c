#include "measure/worker.h"

#include <assert.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/integer.h"
#include "measure/cost.h"
#include "measure/process.h"
#include "measure/protocol.h"

/* A worker enforces the timeouts of kernels itself. These are for a worker that is stuck, so they allow for a slow
 * login, or for the reference evaluator under an emulator. */
static const double GREETING_SECONDS = 60, REPLY_SECONDS = 60, REPLY_SECONDS_AN_OPERATION = 10e-6;
enum { REPLY_TIMEOUTS_A_CANDIDATE = 20 };

struct worker {
    struct arena *arena;
    struct cores *cores;
    const char *const *command;
    struct process process;
    struct host host;
    struct workload_setup setup;
    atomic_bool cancelled;
    int alarm[2]; /* sockets: hanging up the first wakes a thread that watches the second */
};

static const char *const *command_beside_this_program(struct arena *arena)
{
    char path[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    const char **command = ARENA_NEW(arena, const char *, 2);
    command[0] = arena_format(arena, "%.*stune-worker", slash ? (int)(slash + 1 - path) : 0, path);
    return command;
}

struct worker *worker_create(struct cores *cores, const char *const *command)
{
    struct arena *arena = arena_create();
    struct worker *worker = ARENA_NEW(arena, struct worker, 1);
    worker->arena = arena;
    worker->cores = cores;
    worker->command = command ? command : command_beside_this_program(arena);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, worker->alarm) != 0)
        worker->alarm[0] = worker->alarm[1] = -1;
    return worker;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    process_stop(&worker->process);
    if (worker->alarm[0] >= 0) {
        close(worker->alarm[0]);
        close(worker->alarm[1]);
    }
    arena_destroy(worker->arena);
}

void worker_cancel(struct worker *worker)
{
    atomic_store(&worker->cancelled, true);
    if (worker->alarm[0] >= 0)
        shutdown(worker->alarm[0], SHUT_WR);
    if (worker->cores)
        cores_wake(worker->cores);
}

static struct wire wire_for(const struct worker *worker, double seconds)
{
    return (struct wire){worker->process.socket, worker->process.socket, worker->alarm[1], clock_seconds() + seconds};
}

/* Stops the process, says what went wrong with it, and is false. */
static bool give_up(struct worker *worker, enum wire_status status, struct error *error)
{
    char end[32];
    process_describe_end(process_stop(&worker->process), end, sizeof end);
    const char *name = worker->command[0];
    if (status == WIRE_ABANDONED)
        return error_set(error, ERROR_INTERRUPTED, "interrupted");
    if (status == WIRE_LATE)
        return error_set(error, ERROR_FAILED, "the worker %s does not answer", name);
    if (status == WIRE_CLOSED)
        return error_set(error, ERROR_FAILED, "the worker %s ended unexpectedly, with %s", name, end);
    struct error cause = *error;
    return error_set(error, ERROR_FAILED,
                     "can't understand the worker %s: %s; it must be this release's tune-worker, and nothing else may "
                     "write to its standard output",
                     name, cause.message);
}

/* A process inherits its parent's affinity, so this must not be called under a lease. */
static bool ensure_started(struct worker *worker, struct error *error)
{
    if (atomic_load(&worker->cancelled))
        return give_up(worker, WIRE_ABANDONED, error);
    if (worker->process.id)
        return true;
    if (worker->alarm[0] < 0)
        return error_set(error, ERROR_FAILED, "can't make a socket for a worker; use fewer workers");
    if (!process_start(&worker->process, worker->command, error)) {
        error_prefix(error, "kernels are measured by tune-worker, which is installed beside tune, but ");
        return false;
    }
    struct arena *arena = arena_create();
    struct wire wire = wire_for(worker, GREETING_SECONDS);
    enum wire_status status = protocol_receive_greeting(&wire, arena, &worker->host, error);
    arena_destroy(arena);
    return status == WIRE_OK || give_up(worker, status, error);
}

const struct host *worker_host(struct worker *worker, struct error *error)
{
    return ensure_started(worker, error) ? &worker->host : NULL;
}

int worker_capacity(const struct host *host, const struct workload_setup *setup, struct error *error)
{
    return cost_capacity(setup->graph, setup->cache, host, error);
}

/* Adds what every request says. */
static void complete_request(const struct worker *worker, struct request *request)
{
    const struct workload_setup *setup = &worker->setup;
    request->key = setup->graph->key;
    request->seed = setup->seed;
    request->cache = setup->cache;
    request->named_count = request->check.named ? setup->graph->named_size_count : 0;
    request->timeout = setup->timeout;
    if (request->timeout <= 0 && request->kind == REQUEST_RACE)
        request->timeout = cost_timeout(setup->graph, &worker->host, 0) + request->seconds;
    else if (request->timeout <= 0)
        request->timeout = cost_timeout(setup->graph, &worker->host, request->seconds);
}

static double patience(const struct worker *worker, const struct request *request)
{
    const struct graph *graph = worker->setup.graph;
    return REPLY_SECONDS + REPLY_SECONDS_AN_OPERATION * cost_operations(graph, graph->tuned)
           + REPLY_TIMEOUTS_A_CANDIDATE * request->candidate_count * (request->timeout + request->seconds);
}

static bool answers(const struct reply *reply, const struct request *request)
{
    int expected = reply->culprit >= 0 ? 1 : request->candidate_count;
    return reply->error.kind != ERROR_NONE
           || (reply->culprit < request->candidate_count && reply->trial_count == expected);
}

static enum wire_status exchange(struct worker *worker, struct arena *arena, struct request request, int cores,
                                 struct reply *reply, struct error *error)
{
    struct lease lease;
    lease.cpu_count = 0;
    if (worker->cores && !cores_acquire(worker->cores, cores, &worker->cancelled, &lease))
        return WIRE_ABANDONED;
    complete_request(worker, &request);
    request.cpus = lease.cpus;
    request.cpu_count = lease.cpu_count;
    struct wire wire = wire_for(worker, patience(worker, &request));
    enum wire_status status = protocol_send_request(&wire, arena, &request);
    if (status == WIRE_OK)
        status = protocol_receive_reply(&wire, arena, reply, error);
    if (worker->cores)
        cores_release(worker->cores, &lease);
    if (status != WIRE_OK || answers(reply, &request))
        return status;
    error_format(error, ERROR_FAILED, "its reply does not fit the request");
    return WIRE_GARBLED;
}

/* Kernels run in a child of the worker, so none is to blame if the worker itself is lost. It gets a second chance. */
static bool ask(struct worker *worker, struct arena *arena, struct request request, int cores, struct reply *reply,
                struct error *error)
{
    assert(worker->setup.graph);
    for (bool restarted = false; ensure_started(worker, error); restarted = true) {
        enum wire_status status = exchange(worker, arena, request, cores, reply, error);
        if (status == WIRE_OK)
            return reply->error.kind == ERROR_NONE || error_set(error, reply->error.kind, "%s", reply->error.message);
        if (restarted || status == WIRE_ABANDONED || status == WIRE_GARBLED)
            return give_up(worker, status, error);
        process_stop(&worker->process);
    }
    return false;
}

/* A request about one candidate, or about none if `trial` is NULL. */
static bool ask_about(struct worker *worker, struct request request, int cores, struct trial *trial,
                      struct error *error)
{
    struct arena *arena = arena_create();
    struct reply reply;
    request.candidate_count = trial != NULL;
    bool ok = ask(worker, arena, request, cores, &reply, error);
    if (ok && trial)
        *trial = reply.trials[0];
    arena_destroy(arena);
    return ok;
}

bool worker_prepare(struct worker *worker, const struct workload_setup *setup, struct error *error)
{
    worker->setup = *setup;
    return ask_about(worker, (struct request){.kind = REQUEST_CHECK}, 1, NULL, error);
}

bool worker_trial(struct worker *worker, const struct candidate *candidate, double to_beat, struct trial *trial,
                  struct error *error)
{
    struct request request = {.kind = REQUEST_CHECK, .candidates = candidate, .seconds = to_beat};
    if (!(to_beat > 0 && to_beat < INT_MAX))
        request.seconds = 0;
    if (!ask_about(worker, request, 1, trial, error))
        return false;
    request.kind = REQUEST_TIME;
    return trial->status != TRIAL_OK || ask_about(worker, request, candidate->threads, trial, error);
}

/* Checks on one case a candidate that has passed the earlier ones. */
static bool verify_case(struct worker *worker, struct arena *arena, struct request request, struct trial *trial,
                        struct error *error)
{
    struct trial outcome;
    if (!ask_about(worker, request, request.check.thorough ? request.candidates->threads : 1, &outcome, error))
        return false;
    if (outcome.status != TRIAL_OK)
        trial_fail(trial, outcome.status, "%s, %s", case_describe(arena, worker->setup.graph, request.check),
                   outcome.reason);
    else if (request.wants_deviation)
        trial->deviation = outcome.deviation;
    return true;
}

bool worker_verify(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                   struct error *error)
{
    struct arena *arena = arena_create();
    struct case_list list = cases_plan(arena, worker->setup.graph);
    for (int i = 0; i < count; i++)
        trials[i] = (struct trial){.status = TRIAL_OK};
    bool ok = true;
    for (int k = 0; ok && k < list.count; k++) {
        struct request request = {.kind = REQUEST_CHECK, .check = list.cases[k]};
        request.wants_deviation = count == 1 && case_is_usual(request.check);
        for (int i = 0; ok && i < count; i++) {
            request.candidates = &candidates[i];
            ok = trials[i].status != TRIAL_OK || verify_case(worker, arena, request, &trials[i], error);
        }
    }
    arena_destroy(arena);
    return ok;
}

bool worker_race(struct worker *worker, const struct candidate *candidates, int count, double seconds,
                 struct trial *trials, bool *busy, struct error *error)
{
    struct arena *arena = arena_create();
    struct candidate *field = arena_copy(arena, candidates, count, sizeof *field);
    int *entry = ARENA_NEW(arena, int, count); /* field[i] is candidates[entry[i]] */
    for (int i = 0; i < count; i++)
        entry[i] = i;
    struct request request = {.kind = REQUEST_RACE, .candidates = field, .seconds = seconds > 0 ? seconds : 0};
    struct reply reply = {0};
    bool ok = true;
    /* One that fails ends the race, which is run again without it. */
    while ((request.candidate_count = count) > 0 && (ok = ask(worker, arena, request, HOST_MAX_CPUS, &reply, error))
           && reply.culprit >= 0) {
        trials[entry[reply.culprit]] = reply.trials[0];
        count--;
        field[reply.culprit] = field[count];
        entry[reply.culprit] = entry[count];
    }
    for (int i = 0; ok && i < count; i++)
        trials[entry[i]] = reply.trials[i];
    *busy = ok && reply.busy;
    arena_destroy(arena);
    return ok;
}
