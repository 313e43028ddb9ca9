/* The machine's limit: loops that only move a workload's bytes, or only do its multiply-adds. limit.py builds this
 * with OpenMP for the CPU at hand. Both functions return a value that depends on all of their work, to keep it alive.
 */

#include <stdbool.h>
#include <stdint.h>

/* The accumulators are enough to hide a multiply-add's latency, and few enough to stay in registers. */
#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16, ACCUMULATORS = 24 };
#define STORE_PAST_CACHE(address, value) _mm512_stream_ps((float *)(address), value)
#elif defined(__AVX__)
#include <immintrin.h>
enum { LANES = 8, ACCUMULATORS = 12 };
#define STORE_PAST_CACHE(address, value) _mm256_stream_ps((float *)(address), value)
#else
enum { LANES = 4, ACCUMULATORS = 24 };
#define STORE_PAST_CACHE(address, value) (*(address) = (value))
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

float limit_move(const vector *source, int64_t read, vector *sink, int64_t written, bool past_cache, int threads);
float limit_multiply_add(int64_t count, float factor, int threads);

/* Several streams at once keep more cache misses in flight than one does. */
static vector read_all(const vector *source, int64_t count)
{
    int64_t quarter = count / 4;
    vector first = {0};
    vector second = {0};
    for (int64_t i = 0; i < quarter; i++) {
        first += source[i] + source[quarter + i];
        second += source[(2 * quarter) + i] + source[(3 * quarter) + i];
    }
    return first + second;
}

static void copy_all(const vector *source, vector *sink, int64_t count, bool past_cache)
{
    for (int64_t i = 0; i < count; i++) {
        vector value = -source[i];
        if (past_cache) {
            STORE_PAST_CACHE(&sink[i], value);
        } else {
            sink[i] = value;
        }
    }
}

/* Copies `written` bytes, and reads on up to `read`, which is no less. The sink may be the source. */
float limit_move(const vector *source, int64_t read, vector *sink, int64_t written, bool past_cache, int threads)
{
    int64_t copied = written / threads / (int64_t)sizeof(vector);
    int64_t rest = (read - written) / threads / (int64_t)sizeof(vector);
    float total = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : total)
    for (int part = 0; part < threads; part++) {
        copy_all(source + (part * copied), sink + (part * copied), copied, past_cache);
        total += read_all(source + (threads * copied) + (part * rest), rest)[0];
    }
    return total;
}

static float multiply_add(int64_t steps, float factor)
{
    vector sums[ACCUMULATORS];
    vector factors = factor + (vector){0};
    for (int i = 0; i < ACCUMULATORS; i++) {
        sums[i] = factors * (float)i;
    }
    for (int64_t step = 0; step < steps; step++) {
#pragma GCC unroll 24
        for (int i = 0; i < ACCUMULATORS; i++) {
            sums[i] = (sums[i] * factors) + factors;
        }
    }
    return read_all(sums, ACCUMULATORS)[0];
}

float limit_multiply_add(int64_t count, float factor, int threads)
{
    float total = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : total)
    for (int part = 0; part < threads; part++) {
        total += multiply_add(count / threads / LANES / ACCUMULATORS, factor);
    }
    return total;
}
