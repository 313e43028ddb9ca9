#include "measure/cores.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

/* Four cores of two hardware threads, which need not exist. */
static const struct core FOUR_CORES[] = {{2, {0, 4}}, {2, {1, 5}}, {2, {2, 6}}, {2, {3, 7}}};

static struct cores *cores;
static atomic_int grants;

static void set_up(void)
{
    cores = cores_create_from(FOUR_CORES, 4);
}

static void tear_down(void)
{
    cores_destroy(cores);
}

TestSuite(cores, .init = set_up, .fini = tear_down, .timeout = 120);

struct claim {
    int count;
    atomic_bool cancelled;
    int turn; /* from 1, or 0 if it got no lease */
    pthread_t thread;
};

static void *claim_and_release(void *argument)
{
    struct claim *claim = argument;
    struct lease lease;
    if (cores_acquire(cores, claim->count, &claim->cancelled, &lease)) {
        claim->turn = atomic_fetch_add(&grants, 1) + 1;
        cores_release(cores, &lease);
    }
    return NULL;
}

static void join_queue(struct claim *claim)
{
    int before = cores_waiting(cores);
    pthread_create(&claim->thread, NULL, claim_and_release, claim);
    while (cores_waiting(cores) == before)
        usleep(100);
}

Test(cores, leases_never_share_a_core)
{
    struct lease one, three;
    cr_assert(cores_acquire(cores, 1, NULL, &one) && cores_acquire(cores, 3, NULL, &three));
    cr_assert(one.cpu_count == 2 && three.cpu_count == 6);
    unsigned seen = 1U << one.cpus[0] | 1U << one.cpus[1];
    for (int i = 0; i < three.cpu_count; i++) {
        seen |= 1U << three.cpus[i];
        cr_expect_eq(three.cpus[i] < 4, i < 3, "threads must fill the cores before they share one");
    }
    cr_expect_eq(seen, 0xff);
}

Test(cores, a_request_for_too_many_gets_all)
{
    struct lease lease;
    cr_assert(cores_acquire(cores, 1000, NULL, &lease));
    cr_expect_eq(lease.core_count, 4);
}

Test(cores, a_small_request_does_not_overtake_a_large_one)
{
    struct lease held;
    struct claim large = {.count = 4}, small = {.count = 1};
    cr_assert(cores_acquire(cores, 1, NULL, &held));
    join_queue(&large);
    join_queue(&small);
    cores_release(cores, &held);
    pthread_join(large.thread, NULL);
    pthread_join(small.thread, NULL);
    cr_expect(large.turn == 1 && small.turn == 2);
}

Test(cores, a_cancelled_request_lets_the_next_through)
{
    struct lease held;
    struct claim large = {.count = 4}, small = {.count = 1};
    cr_assert(cores_acquire(cores, 1, NULL, &held));
    join_queue(&large);
    join_queue(&small);
    atomic_store(&large.cancelled, true);
    cores_wake(cores);
    pthread_join(large.thread, NULL);
    pthread_join(small.thread, NULL);
    cr_expect(large.turn == 0 && small.turn == 1);
}

Test(cores, a_lease_pins_its_thread_until_it_is_released)
{
    cores_destroy(cores);
    cores = cores_create();
    struct lease lease;
    cpu_set_t mask;
    cr_assert(cores_acquire(cores, 1, NULL, &lease));
    sched_getaffinity(0, sizeof mask, &mask);
    cr_expect(CPU_COUNT(&mask) == lease.cpu_count && CPU_ISSET(lease.cpus[0], &mask));
    cores_release(cores, &lease);
    sched_getaffinity(0, sizeof mask, &mask);
    cr_expect_geq(CPU_COUNT(&mask), cores_count(cores));
}

Test(cores, stay_within_the_affinity_mask)
{
    int cpu = sched_getcpu();
    host_pin(&cpu, 1);
    cores_destroy(cores);
    cores = cores_create();
    struct lease lease;
    cr_assert(cores_acquire(cores, 2, NULL, &lease));
    cr_expect(lease.cpu_count == 1 && lease.cpus[0] == cpu);
}
