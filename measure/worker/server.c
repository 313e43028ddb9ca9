#include "measure/worker/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/integer.h"
#include "base/thread.h"
#include "measure/cost.h"
#include "measure/cuda/service.h"
#include "measure/worker/claim.h"
#include "measure/worker/minder.h"
#include "measure/worker/pulse.h"

struct server {
    struct stage stage;
    struct process runner;
    struct claim claim;

    /* What the stage was set for. */
    struct arena *arena;
    const char *key;
    uint64_t seed;
    enum cache_mode cache;
    enum input_kind unusual_kind;
    int64_t *unusual_named;
};

static void forget_workload(struct server *server)
{
    minder_stop(&server->runner);
    checker_destroy(server->stage.usual);
    checker_destroy(server->stage.unusual);
    arena_destroy(server->arena);
    server->stage.usual = server->stage.unusual = NULL;
    server->arena = NULL;
}

/* The workers that share a depot all wait for the first, so it may use their cores. */
static struct checker *make_checker(const struct stage *stage, const struct request *request, struct check_case check,
                                    struct error *error)
{
    int cores = stage->host.target.threads;
    if (*request->depot && case_is_usual(check))
        return checker_create_shared(request->depot, cores, stage->graph, request->seed, error);
    if (request->cpu_count)
        host_pin(request->cpus, request->cpu_count);
    struct checker *checker = checker_create_on((int)int_max(int_min(request->core_count, cores), 1), stage->graph,
                                                check.named, check.kind, request->seed, error);
    host_pin(stage->cpus, stage->cpu_count);
    return checker;
}

static bool ensure_workload(struct server *server, const struct request *request, struct error *error)
{
    struct stage *stage = &server->stage;
    if (stage->usual && strcmp(server->key, request->key) == 0 && server->seed == request->seed
        && server->cache == request->cache)
        return true;
    forget_workload(server);
    server->arena = arena_create();
    server->key = arena_string(server->arena, request->key);
    server->seed = request->seed;
    server->cache = request->cache;
    stage->host.memory_bytes = host_available_memory();
    stage->graph = graph_from_key(server->arena, server->key, error);
    if (!stage->graph || cost_capacity(stage->graph, request->cache, &stage->host, error) == 0)
        return false;
    server->unusual_named = ARENA_NEW(server->arena, int64_t, stage->graph->named_size_count);
    stage->usual = make_checker(stage, request, (struct check_case){0}, error);
    return stage->usual != NULL;
}

static bool ensure_case(struct server *server, const struct request *request, struct error *error)
{
    struct stage *stage = &server->stage;
    struct check_case check = request->check;
    if (case_is_usual(check))
        return true;
    if (check.named && request->named_count != stage->graph->named_size_count)
        return error_set(error, ERROR_FAILED, "a request has %d sizes, but its workload has %d", request->named_count,
                         stage->graph->named_size_count);
    size_t named_bytes = (size_t)stage->graph->named_size_count * sizeof(int64_t);
    const int64_t *named = check.named ? check.named : stage->graph->tuned;
    if (stage->unusual && server->unusual_kind == check.kind
        && (named_bytes == 0 || memcmp(server->unusual_named, named, named_bytes) == 0))
        return true;
    minder_stop(&server->runner);
    checker_destroy(stage->unusual);
    server->unusual_kind = check.kind;
    if (named_bytes > 0)
        memcpy(server->unusual_named, named, named_bytes);
    stage->unusual = make_checker(stage, request, check, error);
    return stage->unusual != NULL;
}

static enum wire_status answer(struct server *server, struct arena *arena, const struct request *request,
                               struct reply *reply, struct error *error)
{
    *reply = (struct reply){.culprit = -1};
    if (!ensure_workload(server, request, &reply->error) || !ensure_case(server, request, &reply->error)
        || (request->candidate_count == 0 && request->kind != REQUEST_TIME))
        return WIRE_OK;
    return minder_ask(&server->runner, &server->stage, arena, request, reply, error);
}

static enum wire_status attend(struct server *server, const struct wire *tuner, struct arena *arena,
                               struct request *request, struct error *error)
{
    struct reply reply;
    pulse_start();
    claim_cores(&server->claim, request);
    enum wire_status status = answer(server, arena, request, &reply, error);
    claim_release(&server->claim);
    pulse_stop();
    return status == WIRE_OK ? protocol_send_reply(tuner, arena, &reply) : status;
}

static void list_cpus(struct stage *stage)
{
    struct core cores[HOST_MAX_CPUS];
    int count = host_cores(cores);
    for (int k = 0; k < CORE_MAX_CPUS; k++)
        for (int i = 0; i < count; i++)
            if (k < cores[i].cpu_count)
                stage->cpus[stage->cpu_count++] = cores[i].cpus[k];
}

static void set_up_process(void)
{
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < THREAD_STACK_BYTES) {
        stack.rlim_cur = stack.rlim_max < THREAD_STACK_BYTES ? stack.rlim_max : THREAD_STACK_BYTES;
        setrlimit(RLIMIT_STACK, &stack);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files holds for a depot too */
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the runner's cause of death would be lost */
}

static enum wire_status serve(struct server *server, struct error *error)
{
    const struct wire tuner = {.input = STDIN_FILENO, .output = STDOUT_FILENO, .watched = -1};
    struct arena *arena = arena_create();
    enum wire_status status = protocol_send_greeting(&tuner, arena, &server->stage.host);
    while (status == WIRE_OK) {
        arena_destroy(arena);
        arena = arena_create();
        struct request request;
        status = protocol_receive_request(&tuner, arena, &request, error);
        if (status == WIRE_OK && request.kind == REQUEST_GPU) {
            service_run(&tuner, &server->stage.host, request.gpu, error);
            status = WIRE_GARBLED;
        }
        if (status == WIRE_OK)
            status = attend(server, &tuner, arena, &request, error);
    }
    arena_destroy(arena);
    return status;
}

bool server_run(struct error *error)
{
    struct server server = {0};
    void *shared = mmap(NULL, sizeof(struct last_words), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(error, ERROR_FAILED, "can't map shared memory: %s", strerror(errno));
    server.stage.last_words = shared;
    host_describe(&server.stage.host);
    list_cpus(&server.stage);
    claim_init(&server.claim, &server.stage.host);
    set_up_process();

    enum wire_status status = serve(&server, error);
    forget_workload(&server);
    munmap(shared, sizeof(struct last_words));
    return status != WIRE_GARBLED;
}
