/* Calls, threads and memory. A test that waits for an event is ended by the suite's timeout if it never comes. */
#include <dlfcn.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/probe.h"
#include "tests/runtime/tests.h"

TestSuite(call, .timeout = 120);

static struct probe meeting_of(int threads)
{
    return (struct probe){.phases = 2, .threads = threads, .chunks = threads, .local_bytes = 100, .meet = true};
}

static bool meeting_succeeds(int threads)
{
    struct probe probe = meeting_of(threads);
    return probe_call(&probe) == TENSORTUNE_OK && probe_sound(&probe);
}

Test(call, runs_each_chunk_once_a_phase)
{
    static const int chunk_counts[] = {0, 1, 2, 3, 7, 33, 500}, byte_counts[] = {0, 1, 1000, 4096, 20000};
    for (int threads = 1; threads <= 5; threads++) {
        tensortune_set_threads(threads);
        for (int c = 0; c < 7; c++)
            for (int b = 0; b < 5; b++)
                cr_assert(probe_passes(4, chunk_counts[c], byte_counts[b]), "%d threads, %d chunks, %d bytes", threads,
                          chunk_counts[c], byte_counts[b]);
    }
    cr_assert(probe_passes(2, 2, 3 << 20));
}

Test(call, gives_each_thread_the_same_share_every_time)
{
    tensortune_set_threads(4);
    struct probe first = meeting_of(4), second = meeting_of(4);
    cr_assert(!probe_call(&first) && !probe_call(&second));
    cr_assert(pthread_equal(first.runners[0], pthread_self()));
    for (int chunk = 0; chunk < 4; chunk++)
        cr_assert(pthread_equal(first.runners[chunk], second.runners[chunk]));
}

Test(call, works_with_far_more_threads_than_cores)
{
    tensortune_set_threads(70);
    cr_assert(meeting_succeeds(70));
    cr_assert_eq(threads_started, 69);
    cr_assert(probe_passes(70, 500, 1000));
}

Test(call, starts_no_more_threads_than_the_kernel_or_the_user_allows)
{
    tensortune_set_threads(8);
    cr_assert(probe_passes(1, 100, 0) && probe_passes(8, 1, 0));
    cr_assert_eq(threads_started + allocations, 0);
    cr_assert(probe_passes(2, 100, 0));
    cr_assert_eq(threads_started, 1);
    tensortune_set_threads(3);
    cr_assert(probe_passes(8, 100, 0));
    cr_assert_eq(threads_started, 2);
}

Test(call, returns_the_status_of_the_plan_or_of_a_chunk)
{
    tensortune_set_threads(2);
    for (int threads = 1; threads <= 2; threads++) {
        struct probe refused = {.phases = 1, .threads = threads, .chunks = 8, .plan_status = TENSORTUNE_BAD_SIZE};
        cr_assert_eq(probe_call(&refused), TENSORTUNE_BAD_SIZE);
        cr_assert_eq(refused.runs[0], 0);

        struct probe failing = {.phases = 2, .threads = threads, .chunks = 8, .failing_chunk = 7};
        cr_assert_eq(probe_call(&failing), TENSORTUNE_BAD_INDEX);
        cr_assert_eq(failing.runs[0], 1, "no later phase runs");
        cr_assert(probe_passes(threads, 8, 0));
    }
}

Test(call, allocates_nothing_once_warm)
{
    tensortune_set_threads(3);
    cr_assert(probe_passes(3, 9, 50000));
    int warm = allocations + threads_started;
    for (int call = 0; call < 100; call++)
        cr_assert(probe_passes(1 + call % 3, 9, 500 * call));
    cr_assert_eq(allocations + threads_started, warm);
}

Test(call, reports_a_failed_allocation_and_recovers)
{
    tensortune_set_threads(2);
    for (int threads = 1; threads <= 2; threads++) {
        struct probe probe = {.phases = 1, .threads = threads, .chunks = 2, .scratch_bytes = 100000 * threads};
        allocations_fail = true;
        cr_assert_eq(probe_call(&probe), TENSORTUNE_NO_MEMORY);
        allocations_fail = false;
        cr_assert(probe_call(&probe) == TENSORTUNE_OK && probe_sound(&probe));

        probe.scratch_bytes = probe.local_bytes = INT64_MAX;
        cr_assert_eq(probe_call(&probe), TENSORTUNE_NO_MEMORY);
    }
}

Test(call, finishes_alone_if_no_thread_can_start)
{
    tensortune_set_threads(4);
    thread_starts_fail = true;
    cr_assert(probe_passes(4, 33, 1000));
    cr_assert_gt(threads_started, 0);
}

static void *call_repeatedly(void *failures)
{
    for (int call = 0; call < 300; call++)
        if (!probe_passes(1 + call % 4, call % 23, call * 40))
            ++*(atomic_int *)failures;
    return NULL;
}

Test(call, serves_many_threads_at_once_on_small_stacks)
{
    tensortune_set_threads(4);
    pthread_attr_t small;
    pthread_attr_init(&small);
#ifndef THREAD_SANITIZER /* which keeps its own state there */
    cr_assert_eq(pthread_attr_setstacksize(&small, 128 << 10), 0);
#endif
    atomic_int failures = 0;
    pthread_t callers[6];
    for (int i = 0; i < 6; i++)
        cr_assert_eq(pthread_create(&callers[i], &small, call_repeatedly, &failures), 0);
    for (int i = 0; i < 6; i++)
        pthread_join(callers[i], NULL);
    cr_assert_eq(failures, 0);
    cr_assert_leq(threads_started, 6 + 3, "the callers share one pool");
}

/* Runs in a child, and must not return to Criterion. */
static bool child_succeeds(bool (*body)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(!body());
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool calls_in_child(void)
{
#ifdef THREAD_SANITIZER /* which can't start threads after a fork */
    thread_starts_fail = true;
    return probe_passes(3, 9, 20000);
#else
    return meeting_succeeds(3);
#endif
}

static void fork_in_first_chunk(struct probe *probe, int64_t chunk)
{
    if (chunk == 0 && !child_succeeds(calls_in_child))
        probe->faults++;
}

Test(call, works_after_a_fork_even_in_the_middle_of_a_call)
{
    tensortune_set_threads(3);
    struct probe probe = meeting_of(3);
    probe.visit = fork_in_first_chunk;
    cr_assert(probe_call(&probe) == TENSORTUNE_OK && probe_sound(&probe));
    cr_assert(child_succeeds(calls_in_child) && meeting_succeeds(3));
}

static void note_a_third(struct probe *probe, int64_t chunk)
{
    volatile double one = 1, three = 3;
    probe->notes[chunk] = one / three;
}

static void check_rounding_reaches_every_thread(void)
{
    tensortune_set_threads(3);
    struct probe up = meeting_of(3), down = meeting_of(3);
    up.visit = down.visit = note_a_third;
    cr_assert(!fesetround(FE_UPWARD) && !probe_call(&up) && !fesetround(FE_DOWNWARD) && !probe_call(&down));
    fesetround(FE_TONEAREST);
    cr_assert_gt(up.notes[0], down.notes[0]);
    for (int chunk = 1; chunk < 3; chunk++)
        cr_assert(up.notes[chunk] == up.notes[0] && down.notes[chunk] == down.notes[0]);
}

Test(call, helpers_take_on_the_floating_point_mode)
{
    check_rounding_reaches_every_thread();
}

static void note_thread(struct probe *probe, int64_t chunk)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (chunk && (!sigismember(&blocked, SIGINT) || sigismember(&blocked, SIGSEGV)))
        probe->faults++;
    probe->notes[chunk] = gettid();
}

static bool is_asleep(int thread)
{
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(path, "r");
    cr_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return strstr(line, "(tensortune) S ");
}

Test(call, idle_helpers_sleep_and_wake_again)
{
    tensortune_set_threads(2);
    for (int round = 0; round < 4; round++) {
        struct probe probe = meeting_of(2);
        probe.visit = note_thread;
        cr_assert(probe_call(&probe) == TENSORTUNE_OK && probe_sound(&probe));
        if (round % 2)
            tensortune_rest();
        while (!is_asleep((int)probe.notes[1]))
            usleep(200);
    }
}

static void note_cpu(struct probe *probe, int64_t chunk)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    probe->notes[chunk] = CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1;
}

Test(call, pins_threads_to_the_given_cores)
{
    cpu_set_t allowed;
    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    int first = -1, last = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            last = cpu, first = first < 0 ? cpu : first;
    for (const int *cpus = (int[]){first, last, last, first}, *end = cpus + 4; cpus < end; cpus += 2) {
        cr_assert_eq(tensortune_pin_threads(cpus, 2), 0);
        struct probe probe = meeting_of(2);
        probe.visit = note_cpu;
        cr_assert_eq(probe_call(&probe), TENSORTUNE_OK);
        cr_assert(probe.notes[0] == cpus[0] && probe.notes[1] == cpus[1]);
    }
}

struct errand {
    tensortune_task *task;
    void *argument;
    int64_t index;
};

static void *run_errand(void *pointer)
{
    const struct errand *errand = pointer;
    fesetround(FE_TOWARDZERO);
    errand->task(errand->argument, errand->index);
    return NULL;
}

static void on_new_threads(void *context, tensortune_task *task, void *argument, int64_t count)
{
    ++*(int *)context;
    pthread_t threads[3];
    struct errand errands[3];
    for (int i = 0; i < count; i++) {
        errands[i] = (struct errand){task, argument, i};
        pthread_create(&threads[i], NULL, run_errand, &errands[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* As a work-stealing scheduler may, it makes another call on this thread first. */
static void backwards_after_another_call(void *failures, tensortune_task *task, void *argument, int64_t count)
{
    *(int *)failures += !probe_passes(1, 3, 30000);
    while (count--)
        task(argument, count);
}

Test(call, uses_the_parallel_for_of_the_application)
{
    int uses = 0, failures = 0;
    tensortune_set_parallel_for(on_new_threads, &uses);
    check_rounding_reaches_every_thread();
    cr_assert(uses == 4 && threads_started == 3 * uses);

    tensortune_set_parallel_for(backwards_after_another_call, &failures);
    cr_assert(probe_passes(3, 33, 30000) && !failures);
    tensortune_set_parallel_for(NULL, NULL);
    cr_assert(meeting_succeeds(3));
}

static void *use_and_unload(void *unloaded)
{
    void *library = dlopen(RUNTIME_MODULE, RTLD_NOW);
    if (!library)
        return NULL;
    __typeof__(tensortune_call) *call;
    __typeof__(tensortune_set_threads) *set_threads;
    *(void **)&call = dlsym(library, "tensortune_call" TENSORTUNE_ABI);
    *(void **)&set_threads = dlsym(library, "tensortune_set_threads" TENSORTUNE_ABI);
    struct probe probe = meeting_of(3);
    set_threads(3);
    bool ran = call(&probe_code, (void *[]){&probe}, &probe.phases) == TENSORTUNE_OK && probe_sound(&probe);
    *(bool *)unloaded = !dlclose(library) && ran && !dlopen(RUNTIME_MODULE, RTLD_NOW | RTLD_NOLOAD);
    return NULL;
}

/* The calling thread ends after the library has gone, so it must leave no destructor behind either. */
Test(call, leaves_nothing_behind_when_unloaded)
{
    int before = 0;
    for (int round = 0; round < 5; round++) {
        bool unloaded = false;
        pthread_t caller;
        cr_assert(!pthread_create(&caller, NULL, use_and_unload, &unloaded) && !pthread_join(caller, NULL));
        cr_assert(unloaded);
        before = round ? before : count_process_threads();
    }
    while (count_process_threads() > before)
        usleep(200);
}
