#include "tuner/lab.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/integer.h"
#include "base/thread.h"
#include "codegen/llvm/llvm.h"

enum {
    LEAST_LANES_A_GPU = 2, /* so that one compiles while the other waits for the driver */
    HELPERS_A_STATION = 4, /* a build takes up to about so many trials' time, and more lanes would only wait */
    MOST_LOSSES = 6,       /* a link that comes back so often without lasting for a trial never will */
};

struct lab *lab_create(const struct lab_order *order)
{
    struct arena *arena = arena_create();
    struct lab *lab = ARENA_NEW(arena, struct lab, 1);
    lab->arena = arena;
    lab->order = *order;
    lab->cores = cores_create();
    lab->stencils = stencils_create();
    pthread_mutex_init(&lab->mutex, NULL);
    return lab;
}

void lab_destroy(struct lab *lab)
{
    if (!lab)
        return;
    for (int i = 0; i < lab->worker_count; i++)
        worker_destroy(lab->workers[i]);
    for (int i = 0; i < COUNT_OF(lab->compilers) && lab->compilers[i]; i++)
        compiler_destroy(lab->compilers[i]);
    stencils_destroy(lab->stencils);
    cores_destroy(lab->cores);
    pthread_mutex_destroy(&lab->mutex);
    arena_destroy(lab->arena);
}

static struct station *add_station(struct lab *lab, struct worker *worker, const char *command)
{
    pthread_mutex_lock(&lab->mutex);
    ARENA_PUSH(lab->arena, lab->workers, lab->worker_count, worker);
    if (atomic_load(&lab->interrupted))
        worker_cancel(worker);
    pthread_mutex_unlock(&lab->mutex);
    return arena_copy(lab->arena, &(struct station){.worker = worker, .command = command}, 1, sizeof(struct station));
}

static struct worker *create_cpu_worker(const struct lab *lab, const char *command)
{
    return command ? worker_create_remote(lab->cores, command) : worker_create(lab->cores, NULL);
}

static const char *make_uuid(struct arena *arena)
{
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != (ssize_t)sizeof bits) {
        bits[0] = hash_mix((uint64_t)time(NULL), (uint64_t)getpid());
        bits[1] = hash_mix(bits[0], (uint64_t)(clock_seconds() * 1e9));
    }
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

static const char *now_text(struct arena *arena)
{
    time_t now = time(NULL);
    struct tm parts;
    char text[sizeof "2026-01-31T12:00:00Z"] = "";
    (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    return arena_string(arena, text);
}

/* NULL, with `error` set, for a machine that there is no target for. */
static struct site *create_site(struct arena *arena, const struct station *first, struct error *error)
{
    struct site *site = ARENA_NEW(arena, struct site, 1);
    site->host = first->host;
    const struct host *host = &site->host;
    site->model = host->target.gpu ? host->gpu.name : host->model;
    site->is_this_cpu = !first->command && !host->target.gpu;
    site->identity = (struct db_campaign){
        .uuid = make_uuid(arena),
        .started = now_text(arena),
        .tensortune_version = TENSORTUNE_VERSION,
        .llvm_version = llvm_version(),
        .machine = site->model,
        .host = host->name,
        .emulated = host->emulated,
    };
    return llvm_parse_target(host_target_text(arena, host), &host->target, &site->target, error) ? site : NULL;
}

static bool join_site(struct arena *arena, struct sites *sites, struct station *station, struct error *error)
{
    struct site *site = NULL;
    for (int i = 0; i < sites->count && !site; i++)
        site = host_same_kind(&sites->items[i]->host, &station->host) ? sites->items[i] : NULL;
    if (!site) {
        if (!(site = create_site(arena, station, error)))
            return false;
        ARENA_PUSH(arena, sites->items, sites->count, site);
    }
    ARENA_PUSH(arena, site->stations, site->station_count, station);
    site->original_count++;
    return true;
}

struct greeting {
    struct station *station;
    pthread_t thread;
    bool has_thread;
    struct error error;
};

static void *greet(void *argument)
{
    struct greeting *greeting = argument;
    struct error error;
    const struct host *host = worker_host(greeting->station->worker, &error);
    if (host)
        greeting->station->host = *host;
    else
        greeting->error = error;
    return NULL;
}

/* All at once, since each may take a login's time. */
static bool enlist(struct arena *arena, struct station *const *stations, int count, struct sites *sites,
                   struct error *error)
{
    struct greeting *greetings = ARENA_NEW(arena, struct greeting, count);
    for (int i = 0; i < count; i++) {
        greetings[i].station = stations[i];
        greetings[i].has_thread = thread_start(&greetings[i].thread, greet, &greetings[i], &greetings[i].error);
    }
    for (int i = 0; i < count; i++)
        if (greetings[i].has_thread)
            pthread_join(greetings[i].thread, NULL);
    for (int i = 0; i < count; i++) {
        *error = greetings[i].error;
        if (error->kind != ERROR_NONE || !join_site(arena, sites, stations[i], error))
            return false;
    }
    return true;
}

/* A station for each command, or else one on this machine. NULL with `error` set. */
static struct station **enlist_machines(struct lab *lab, bool gpu, struct sites *sites, int *count, struct error *error)
{
    *count = (int)int_max(lab->order.command_count, 1);
    struct station **stations = ARENA_NEW(lab->arena, struct station *, *count);
    for (int i = 0; i < *count; i++) {
        const char *command = lab->order.command_count ? lab->order.commands[i] : NULL;
        stations[i] = add_station(lab, gpu ? worker_create_gpu(command, 0) : create_cpu_worker(lab, command), command);
    }
    return enlist(lab->arena, stations, *count, sites, error) ? stations : NULL;
}

/* The worker of a machine's first GPU tells how many more there are. That of a CPU tells of none. */
static bool discover(struct lab *lab, bool gpu, struct sites *sites, struct error *error)
{
    int machines = 0;
    struct station **firsts = enlist_machines(lab, gpu, sites, &machines, error);
    if (!firsts)
        return false;
    struct station **others = NULL;
    int count = 0;
    for (int i = 0; i < machines; i++)
        for (int ordinal = 1; ordinal < firsts[i]->host.gpu.count; ordinal++)
            ARENA_PUSH(lab->arena, others, count,
                       add_station(lab, worker_create_gpu(firsts[i]->command, ordinal), firsts[i]->command));
    return enlist(lab->arena, others, count, sites, error);
}

bool lab_find_sites(struct lab *lab, bool gpu, struct sites *sites, struct error *error)
{
    struct sites *known = gpu ? &lab->gpus : &lab->cpus;
    *sites = *known;
    if (known->count == 0 && !discover(lab, gpu, sites, error))
        return false;
    *known = *sites;
    return true;
}

bool site_runs(const struct site *site, const struct target *target)
{
    const struct target *own = &site->target;
    return target->arch == own->arch && target->level <= own->level && target->gpu <= own->gpu
           && !target->gpu == !own->gpu;
}

/* For each command or GPU. A command gets just one unless more are asked for, since it may well start a job. */
static int stations_wanted(const struct lab *lab, const struct site *site, const struct settings *settings)
{
    if (settings->workers)
        return settings->workers;
    if (site->target.gpu)
        return (int)int_max(cores_count(lab->cores) / site->original_count, LEAST_LANES_A_GPU);
    return site->is_this_cpu ? cores_count(lab->cores) : 1;
}

static void add_copy(struct lab *lab, struct site *site)
{
    const struct station *original = site->stations[site->station_count % site->original_count];
    struct worker *worker =
        site->target.gpu ? worker_share(original->worker) : create_cpu_worker(lab, original->command);
    struct station *station = add_station(lab, worker, original->command);
    station->host = original->host;
    ARENA_PUSH(lab->arena, site->stations, site->station_count, station);
}

bool lab_equip(struct lab *lab, struct site *site, const struct problem *problem, int most_lanes, struct crew *crew,
               struct error *error)
{
    struct workload_setup setup = problem_setup(problem);
    int64_t each = int_min(stations_wanted(lab, site, problem->settings), worker_capacity(&site->host, &setup, error));
    if (each == 0)
        return false;
    most_lanes = (int)int_min(int_max(most_lanes, site->original_count), COUNT_OF(lab->compilers));
    int count = (int)int_min(each * site->original_count, most_lanes);
    while (site->station_count < count)
        add_copy(lab, site);
    bool is_apart = !site->is_this_cpu && !site->target.gpu;
    int helpers = is_apart ? (int)int_min(cores_count(lab->cores), (int64_t)HELPERS_A_STATION * count) : 0;
    *crew = (struct crew){site, site->stations, count, (int)int_min(count + helpers, most_lanes)};
    for (int i = 0; i < crew->lanes; i++)
        lab->compilers[i] = lab->compilers[i] ? lab->compilers[i] : compiler_create_with(lab->stencils);
    return lab_may_continue(lab, error);
}

static void give_up(const struct lab *lab, struct station *station, const struct error *cause)
{
    station->is_gone = true;
    if (lab->order.note)
        lab->order.note("giving up on a worker: %s", cause->message);
}

bool lab_notice_loss(const struct lab *lab, struct station *station, const struct error *cause)
{
    if (cause->kind != ERROR_FAILED || !worker_is_lost(station->worker))
        return false;
    station->is_lost = true;
    if (++station->losses >= MOST_LOSSES)
        give_up(lab, station, cause);
    else if (lab->order.note && station->losses == 1)
        lab->order.note("%s; no kernel is blamed, and it is being reconnected", cause->message);
    return true;
}

bool lab_prepare(const struct lab *lab, struct station *station, const struct workload_setup *setup,
                 const atomic_bool *enough, struct error *error)
{
    while (!station->is_gone) {
        if (station->is_lost && !worker_reconnect(station->worker, enough, error)) {
            if (error->kind != ERROR_INTERRUPTED)
                give_up(lab, station, error);
            return false;
        }
        station->is_lost = false;
        if (worker_prepare(station->worker, setup, error))
            return true;
        if (!lab_notice_loss(lab, station, error))
            return false;
    }
    return error_set(error, ERROR_FAILED, "the worker %s is lost; when it is back, go on with --resume",
                     worker_name(station->worker));
}

void lab_interrupt(struct lab *lab)
{
    pthread_mutex_lock(&lab->mutex);
    atomic_store(&lab->interrupted, true);
    for (int i = 0; i < lab->worker_count; i++)
        worker_cancel(lab->workers[i]);
    pthread_mutex_unlock(&lab->mutex);
    cores_wake(lab->cores);
}

bool lab_may_continue(const struct lab *lab, struct error *error)
{
    return !atomic_load(&lab->interrupted) || error_set(error, ERROR_INTERRUPTED, "interrupted; all trials are saved");
}
