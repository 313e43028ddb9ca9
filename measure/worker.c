#include "measure/worker.h"

#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/integer.h"
#include "measure/cost.h"
#include "measure/cuda/switchboard.h"

/* A worker enforces the timeouts of kernels itself. These are for a worker that is stuck though its heart beats, so
 * they allow for a wait for cores, or for the reference evaluator under an emulator. */
static const double REPLY_SECONDS = 300, REPLY_SECONDS_AN_OPERATION = 10e-6;
enum { REPLY_TIMEOUTS_A_CANDIDATE = 20 };

/* How much longer than a real CPU an emulator may take over vector arithmetic. */
enum { EMULATED_SLOWDOWN = 30 };

struct worker {
    struct arena *arena;
    struct link *link;
    struct switchboard *board; /* of a GPU's worker, which then owns the link */
    bool is_lost;              /* with a board: whether this handle's last call lost the link */
    struct cores *cores;
    const struct host *here; /* this machine, if the worker may be on another */
    struct workload_setup setup;
    atomic_bool cancelled;
};

static const char *const *command_beside_this_program(struct arena *arena)
{
    char path[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    const char **command = ARENA_NEW(arena, const char *, 2);
    command[0] = arena_format(arena, "%.*stune-worker", slash ? (int)(slash + 1 - path) : 0, path);
    return command;
}

static struct worker *allocate(struct cores *cores)
{
    struct arena *arena = arena_create();
    struct worker *worker = ARENA_NEW(arena, struct worker, 1);
    worker->arena = arena;
    worker->cores = cores;
    return worker;
}

struct worker *worker_create(struct cores *cores, const char *const *command)
{
    struct worker *worker = allocate(cores);
    worker->link = link_create(command ? command : command_beside_this_program(worker->arena));
    return worker;
}

struct worker *worker_create_remote(struct cores *cores, const char *command)
{
    struct worker *worker = allocate(cores);
    struct host *here = ARENA_NEW(worker->arena, struct host, 1);
    host_describe(here);
    worker->here = here;
    worker->link = link_create_remote(command);
    return worker;
}

struct worker *worker_create_gpu(const char *command, int ordinal)
{
    struct worker *worker = allocate(NULL);
    worker->link = command ? link_create_remote(command) : link_create(command_beside_this_program(worker->arena));
    link_choose_gpu(worker->link, ordinal);
    worker->board = switchboard_create(worker->link);
    return worker;
}

struct worker *worker_share(struct worker *worker)
{
    assert(worker->board);
    struct worker *handle = allocate(NULL);
    handle->link = worker->link;
    handle->board = switchboard_share(worker->board);
    handle->setup = worker->setup;
    return handle;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    if (worker->board)
        switchboard_release(worker->board);
    else
        link_destroy(worker->link);
    arena_destroy(worker->arena);
}

const char *worker_name(const struct worker *worker)
{
    return link_name(worker->link);
}

bool worker_is_lost(const struct worker *worker)
{
    return worker->board ? worker->is_lost : link_is_lost(worker->link);
}

bool worker_reconnect(struct worker *worker, const atomic_bool *enough, struct error *error)
{
    if (!worker->board)
        return link_reopen(worker->link, enough, error);
    worker->is_lost = !switchboard_reopen(worker->board, enough, error);
    return !worker->is_lost;
}

void worker_cancel(struct worker *worker)
{
    atomic_store(&worker->cancelled, true);
    link_cancel(worker->link);
    if (worker->cores)
        cores_wake(worker->cores);
}

const struct host *worker_host(struct worker *worker, struct error *error)
{
    return worker->board ? switchboard_open(worker->board, &worker->is_lost, error) : link_open(worker->link, error);
}

int worker_capacity(const struct host *host, const struct workload_setup *setup, struct error *error)
{
    return cost_capacity(setup->graph, setup->cache, host, error);
}

static double usual_timeout(const struct graph *graph, const struct host *host, const struct request *request)
{
    bool race = request->kind == REQUEST_RACE;
    double seconds = cost_timeout(graph, host, race ? 0 : request->seconds);
    return seconds * (host->emulated ? EMULATED_SLOWDOWN : 1) + (race ? request->seconds : 0);
}

/* Adds what every request says. */
static void complete_request(const struct worker *worker, const struct host *host, struct request *request)
{
    const struct workload_setup *setup = &worker->setup;
    request->key = setup->graph->key;
    request->seed = setup->seed;
    request->depot = setup->depot;
    request->cache = setup->cache;
    request->named_count = request->check.named ? setup->graph->named_size_count : 0;
    request->timeout = setup->timeout > 0 ? setup->timeout : usual_timeout(setup->graph, host, request);
}

static double patience(const struct worker *worker, const struct request *request)
{
    const struct graph *graph = worker->setup.graph;
    return REPLY_SECONDS + REPLY_SECONDS_AN_OPERATION * cost_operations(graph, graph->tuned)
           + REPLY_TIMEOUTS_A_CANDIDATE * request->candidate_count * (request->timeout + request->seconds);
}

static bool runs_on_our_cores(const struct worker *worker, const struct host *host)
{
    const struct host *here = worker->here;
    return worker->cores && (!here || (host->machine == here->machine && host->affinity == here->affinity));
}

static enum wire_status exchange(struct worker *worker, const struct host *host, struct arena *arena,
                                 struct request request, struct reply *reply, struct error *error)
{
    struct lease lease;
    lease.cpu_count = 0;
    bool leases = runs_on_our_cores(worker, host);
    if (leases && !cores_acquire(worker->cores, request.core_count, &worker->cancelled, &lease))
        return WIRE_ABANDONED;
    complete_request(worker, host, &request);
    request.cpus = lease.cpus;
    request.cpu_count = lease.cpu_count;
    enum wire_status status = link_exchange(worker->link, arena, &request, patience(worker, &request), reply, error);
    if (leases)
        cores_release(worker->cores, &lease);
    return status;
}

static bool ask_gpu(struct worker *worker, struct arena *arena, struct request request, struct reply *reply,
                    struct error *error)
{
    const struct host *host = worker_host(worker, error);
    if (!host)
        return false;
    complete_request(worker, host, &request);
    return switchboard_ask(worker->board, arena, request, patience(worker, &request), reply, &worker->is_lost, error);
}

/* Kernels run in a child of the worker, so none is to blame if the worker itself is lost. It gets a second chance. */
static bool ask_cpu(struct worker *worker, struct arena *arena, struct request request, struct reply *reply,
                    struct error *error)
{
    const struct host *host = link_open(worker->link, error);
    for (bool restarted = false; host; restarted = true) {
        enum wire_status status = exchange(worker, host, arena, request, reply, error);
        if (status == WIRE_OK)
            return true;
        link_fail(worker->link, status, error);
        host = restarted || status == WIRE_ABANDONED ? NULL : link_retry(worker->link, error);
    }
    return false;
}

static bool ask(struct worker *worker, struct arena *arena, struct request request, int cores, struct reply *reply,
                struct error *error)
{
    assert(worker->setup.graph);
    request.core_count = cores;
    return (worker->board ? ask_gpu : ask_cpu)(worker, arena, request, reply, error)
           && (reply->error.kind == ERROR_NONE || error_set(error, reply->error.kind, "%s", reply->error.message));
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
    return ask_about(worker, (struct request){.kind = REQUEST_CHECK}, setup->is_alone ? HOST_MAX_CPUS : 1, NULL, error);
}

bool worker_prepare_timing(struct worker *worker, struct error *error)
{
    return worker->board || ask_about(worker, (struct request){.kind = REQUEST_TIME}, 1, NULL, error);
}

bool worker_trial(struct worker *worker, const struct candidate *candidate, double to_beat, struct trial *trial,
                  struct error *error)
{
    struct request request = {.kind = REQUEST_CHECK, .candidates = candidate, .seconds = to_beat};
    if (!(to_beat > 0 && to_beat < INT_MAX))
        request.seconds = 0;
    request.may_abandon = worker->setup.may_abandon;
    if (!ask_about(worker, request, 1, trial, error))
        return false;
    request.kind = REQUEST_TIME;
    return trial->status != TRIAL_OK || trial->is_abandoned
           || ask_about(worker, request, candidate->threads, trial, error);
}

/* Checks on one case a candidate that has passed the earlier ones. It takes all cores, for the reference. */
static bool verify_case(struct worker *worker, struct arena *arena, struct request request, struct trial *trial,
                        struct error *error)
{
    struct trial outcome;
    if (!ask_about(worker, request, HOST_MAX_CPUS, &outcome, error))
        return false;
    if (outcome.status != TRIAL_OK)
        trial_fail(trial, outcome.status, "%s, %s", case_describe(arena, worker->setup.graph, request.check),
                   outcome.reason);
    else if (request.wants_deviation)
        trial->deviation = outcome.deviation;
    return true;
}

static bool verify_in_turn(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                           struct error *error)
{
    struct arena *arena = arena_create();
    struct case_list list = cases_plan(arena, worker->setup.graph);
    for (int i = 0; i < count; i++)
        trials[i] = (struct trial){.status = TRIAL_OK};
    bool ok = true;
    for (int k = 0; ok && k < list.count; k++) {
        struct request request = {.kind = REQUEST_CHECK, .check = list.cases[k]};
        request.wants_deviation = worker->setup.wants_deviation && case_is_usual(request.check);
        for (int i = 0; ok && i < count; i++) {
            request.candidates = &candidates[i];
            ok = trials[i].status != TRIAL_OK || verify_case(worker, arena, request, &trials[i], error);
        }
    }
    arena_destroy(arena);
    return ok;
}

/* Some of the candidates, with a handle of their own. */
struct party {
    struct worker *worker;
    const struct candidate *candidates;
    int count;
    struct trial *trials;
    pthread_t thread;
    bool has_thread, ok;
    struct error error;
};

static void *verify_party(void *argument)
{
    struct party *party = argument;
    party->ok = verify_in_turn(party->worker, party->candidates, party->count, party->trials, &party->error);
    return NULL;
}

/* Most of a GPU's check is the driver compiling, which it can do for all the candidates at once. */
static bool verify_at_once(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                           struct error *error)
{
    struct arena *arena = arena_create();
    int party_count = (int)int_min(count, COST_REQUESTS_A_GPU);
    struct party *parties = ARENA_NEW(arena, struct party, party_count);
    for (int i = 0; i < party_count; i++) {
        int first = count * i / party_count, end = count * (i + 1) / party_count;
        parties[i] = (struct party){worker_share(worker), candidates + first, end - first, .trials = trials + first};
        parties[i].has_thread = pthread_create(&parties[i].thread, NULL, verify_party, &parties[i]) == 0;
    }
    bool ok = true;
    for (struct party *party = parties; party < parties + party_count; party++) {
        if (party->has_thread)
            pthread_join(party->thread, NULL);
        else
            verify_party(party);
        if (ok && !party->ok) {
            ok = error_set(error, party->error.kind, "%s", party->error.message);
            worker->is_lost = party->worker->is_lost;
        }
        worker_destroy(party->worker);
    }
    arena_destroy(arena);
    return ok;
}

bool worker_verify(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                   struct error *error)
{
    return (worker->board ? verify_at_once : verify_in_turn)(worker, candidates, count, trials, error);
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
