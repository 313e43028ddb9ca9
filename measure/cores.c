#include "measure/cores.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#ifdef TENSORTUNE_HWLOC
#include <hwloc.h>
#endif

#include "base/arena.h"
#include "base/integer.h"
#include "runtime/runtime.h"

struct waiter {
    struct waiter *next;
};

struct cores {
    struct arena *arena;
    int count;
    struct core *list;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool *leased;
    int free_count;
    struct waiter *queue; /* in order of arrival; only the first may take cores */
};

#ifdef TENSORTUNE_HWLOC
/* Puts cores that share a cache or a memory node side by side, which the system's numbering need not do. */
static void order_by_topology(struct core *list, int count)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    /* Its x86 backend would visit every CPU, to learn what Linux already tells. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    int placed = 0;
    hwloc_obj_t cpu = NULL;
    bool loaded = hwloc_topology_load(topology) == 0;
    while (loaded && (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu))) {
        for (int i = placed; i < count; i++) {
            if (list[i].cpus[0] != (int)cpu->os_index)
                continue;
            struct core displaced = list[placed];
            list[placed++] = list[i];
            list[i] = displaced;
            break;
        }
    }
    hwloc_topology_destroy(topology);
}
#endif

/* The index of the core that the calling thread is on, or 0. */
static int current_core(const struct core *list, int count)
{
    int cpu = sched_getcpu();
    for (int i = 0; i < count; i++)
        for (int k = 0; k < list[i].cpu_count; k++)
            if (list[i].cpus[k] == cpu)
                return i;
    return 0;
}

struct cores *cores_create(void)
{
    struct core list[HOST_MAX_CPUS];
    int count = host_cores(list);
#ifdef TENSORTUNE_HWLOC
    if (count > 2)
        order_by_topology(list, count);
#endif
    /* Under a quota, take the cores around this one, lest all the containers of a machine choose its first few. */
    int usable = (int)int_min(count, tensortune_usable_cores());
    return cores_create_from(list + int_min(current_core(list, count), count - usable), usable);
}

struct cores *cores_create_from(const struct core *list, int count)
{
    struct arena *arena = arena_create();
    struct cores *cores = ARENA_NEW(arena, struct cores, 1);
    cores->arena = arena;
    cores->count = cores->free_count = count;
    cores->list = arena_copy(arena, list, count, sizeof *list);
    cores->leased = ARENA_NEW(arena, bool, count);
    pthread_mutex_init(&cores->lock, NULL);
    pthread_cond_init(&cores->changed, NULL);
    return cores;
}

void cores_destroy(struct cores *cores)
{
    if (!cores)
        return;
    pthread_cond_destroy(&cores->changed);
    pthread_mutex_destroy(&cores->lock);
    arena_destroy(cores->arena);
}

int cores_count(const struct cores *cores)
{
    return cores->count;
}

/* The link that points to `waiter`, which is NULL for the end of the queue. */
static struct waiter **find_link(struct cores *cores, const struct waiter *waiter)
{
    struct waiter **link = &cores->queue;
    while (*link && *link != waiter)
        link = &(*link)->next;
    return link;
}

static void take_cores(struct cores *cores, int count, struct lease *lease)
{
    /* One core is best where the thread already is. Several start from the first, so that they share a cache. */
    int start = count == 1 ? current_core(cores->list, cores->count) : 0;
    int taken[HOST_MAX_CPUS];
    lease->core_count = lease->cpu_count = 0;
    for (int i = start; lease->core_count < count; i = (i + 1) % cores->count) {
        if (!cores->leased[i])
            taken[lease->core_count++] = i;
        cores->leased[i] = true;
    }
    cores->free_count -= count;
    for (int k = 0; k < CORE_MAX_CPUS; k++)
        for (int i = 0; i < lease->core_count; i++)
            if (k < cores->list[taken[i]].cpu_count)
                lease->cpus[lease->cpu_count++] = cores->list[taken[i]].cpus[k];
}

bool cores_acquire(struct cores *cores, int count, const atomic_bool *cancelled, struct lease *lease)
{
    count = (int)int_max(int_min(count, cores->count), 1);
    struct waiter self = {NULL};
    pthread_mutex_lock(&cores->lock);
    *find_link(cores, NULL) = &self;
    bool wanted;
    while ((wanted = !cancelled || !atomic_load(cancelled)) && (cores->queue != &self || cores->free_count < count))
        pthread_cond_wait(&cores->changed, &cores->lock);
    *find_link(cores, &self) = self.next;
    if (wanted)
        take_cores(cores, count, lease);
    pthread_cond_broadcast(&cores->changed);
    pthread_mutex_unlock(&cores->lock);
    if (wanted)
        host_pin(lease->cpus, lease->cpu_count);
    return wanted;
}

void cores_release(struct cores *cores, const struct lease *lease)
{
    int cpus[HOST_MAX_CPUS], cpu_count = 0;
    for (int i = 0; i < cores->count; i++)
        for (int k = 0; k < cores->list[i].cpu_count; k++)
            cpus[cpu_count++] = cores->list[i].cpus[k];
    host_pin(cpus, cpu_count);

    pthread_mutex_lock(&cores->lock);
    for (int i = 0; i < cores->count; i++)
        for (int k = 0; k < lease->core_count; k++)
            if (cores->list[i].cpus[0] == lease->cpus[k])
                cores->leased[i] = false;
    cores->free_count += lease->core_count;
    pthread_cond_broadcast(&cores->changed);
    pthread_mutex_unlock(&cores->lock);
}

void cores_wake(struct cores *cores)
{
    pthread_mutex_lock(&cores->lock);
    pthread_cond_broadcast(&cores->changed);
    pthread_mutex_unlock(&cores->lock);
}

int cores_waiting(struct cores *cores)
{
    int count = 0;
    pthread_mutex_lock(&cores->lock);
    for (const struct waiter *waiter = cores->queue; waiter; waiter = waiter->next)
        count++;
    pthread_mutex_unlock(&cores->lock);
    return count;
}
