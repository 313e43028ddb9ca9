#include "measure/worker/siblings.h"

#include "base/clock.h"
#include "runtime/runtime.h"

/* A look takes about 50 us. */
enum { STEPS = 4000, OTHERS_LOOPS = 4 };
static const double SECONDS_BETWEEN_LOOKS = 5e-3;

/* The loop takes up to twice as long beside a sibling, and no longer beside another core. */
static const double SHARED_SLOWDOWN = 1.4;

/* Enough independent multiplications to leave a sibling no room. */
static double time_loop(void)
{
    uint64_t a = 3, b = 3, c = 3, d = 3, e = 3, f = 3, g = 3, h = 3, i = 3, j = 3;
    double start = clock_seconds();
    for (int step = 0; step < STEPS; step++) {
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j));
        a *= a, b *= b, c *= c, d *= d, e *= e, f *= f, g *= g, h *= h, i *= i, j *= j;
    }
    return clock_seconds() - start;
}

/* The loop as a kernel. Its one size is the threads, and its one tensor is the time. */
static int32_t plan(const int64_t *threads, struct tensortune_needs *needs)
{
    *needs = (struct tensortune_needs){.phases = 1, .threads = *threads};
    return TENSORTUNE_OK;
}

static int64_t chunks(const int64_t *threads, int64_t phase)
{
    (void)phase;
    return *threads;
}

/* The first chunk is the caller's. It gives the others time to start, and they outlast it. */
static int32_t run(void *const *tensors, const int64_t *threads, void *scratch, void *local, int64_t phase,
                   int64_t chunk)
{
    (void)threads, (void)scratch, (void)local, (void)phase;
    for (int loop = 0; loop < (chunk == 0 ? 1 : OTHERS_LOOPS); loop++)
        time_loop();
    if (chunk == 0)
        *(double *)tensors[0] = time_loop();
    return TENSORTUNE_OK;
}

void siblings_look(struct siblings *siblings, int threads)
{
    static const struct tensortune_code code = {plan, chunks, run};
    if (clock_seconds() - siblings->looked_at < SECONDS_BETWEEN_LOOKS)
        return;
    double alone = time_loop(), together = 0;
    tensortune_call(&code, (void *[]){&together}, &(int64_t){threads});
    siblings_count(siblings, alone, together);
    siblings->looked_at = clock_seconds();
}

void siblings_count(struct siblings *siblings, double alone, double together)
{
    siblings->looks++;
    siblings->shared_looks += together > SHARED_SLOWDOWN * alone;
}

bool siblings_swayed_race(const struct siblings *siblings, const struct timing *timings, const int *threads, int count)
{
    int fastest = 0, widest = 0;
    for (int i = 1; i < count; i++) {
        fastest = timings[i].seconds < timings[fastest].seconds ? i : fastest;
        widest = threads[i] > threads[widest] ? i : widest;
    }
    return 2 * siblings->shared_looks > siblings->looks && threads[fastest] < threads[widest];
}
