/* A user's program, which calls the kernels of kernels.yaml at sizes that they were not tuned for. Exits with 0 if
 * all is right, or else says what is not. It is valid as C99 and as C++11. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum { GUARD = 77 };

static int64_t n, m;

static void fail(const char *condition)
{
    fprintf(stderr, "with n=%ld and m=%ld, not %s\n", (long)n, (long)m, condition);
    exit(1);
}

/* With an element to spare at each end, so that the data is misaligned and a stray store shows. */
static void *guarded(int64_t count, size_t size)
{
    char *bytes = (char *)malloc((size_t)(count + 2) * size);
    REQUIRE(bytes);
    return (char *)memset(bytes, GUARD, (size_t)(count + 2) * size) + size;
}

static void release(void *data, int64_t count, size_t size)
{
    char *bytes = (char *)data - size;
    REQUIRE(bytes[size - 1] == GUARD && bytes[(size_t)(count + 1) * size] == GUARD);
    free(bytes);
}

static void check_join(void)
{
    int16_t *a = (int16_t *)guarded(8 * n * m, 2), *b = (int16_t *)guarded(6 * n * m, 2);
    int16_t *out = (int16_t *)guarded(14 * n * m, 2);
    for (int64_t i = 0; i < 14 * n * m; i++) {
        int64_t row = i / (7 * m), at = i % (7 * m);
        *(at < 4 * m ? &a[row * 4 * m + at] : &b[row * 3 * m + at - 4 * m]) = (int16_t)i;
    }
    REQUIRE(join(a, b, out, n, m) == TENSORTUNE_OK);
    for (int64_t i = 0; i < 14 * n * m; i++)
        REQUIRE(out[i] == (int16_t)i);
    release(a, 8 * n * m, 2);
    release(b, 6 * n * m, 2);
    release(out, 14 * n * m, 2);
}

/* Small whole numbers, whose sums are exact in any order. */
static float element(int64_t row, int64_t column)
{
    return (float)((row * 7 + column * 13) % 31 - 15);
}

static void check_center(void)
{
    float *x = (float *)guarded(n * m, 4), *centered = (float *)guarded(n * m, 4), *sums = (float *)guarded(m, 4);
    for (int64_t i = 0; i < n * m; i++)
        x[i] = element(i / m, i % m);
    REQUIRE(center(x, centered, sums, n, m) == TENSORTUNE_OK);
    for (int64_t row = 0; row < n; row++) {
        float largest = element(row, 0);
        for (int64_t column = 0; column < m; column++)
            largest = element(row, column) > largest ? element(row, column) : largest;
        for (int64_t column = 0; column < m; column++) {
            REQUIRE(centered[row * m + column] == element(row, column) - largest);
            sums[column] -= element(row, column);
        }
    }
    for (int64_t column = 0; column < m; column++)
        REQUIRE(sums[column] == 0);
    release(x, n * m, 4);
    release(centered, n * m, 4);
    release(sums, m, 4);
}

static void check_bad_sizes(void)
{
    REQUIRE(join(NULL, NULL, NULL, -1, 5) == TENSORTUNE_BAD_SIZE);
    REQUIRE(join(NULL, NULL, NULL, 3, INT64_MIN) == TENSORTUNE_BAD_SIZE);
    REQUIRE(join(NULL, NULL, NULL, INT64_MAX / 8, 1) == TENSORTUNE_BAD_SIZE);
    REQUIRE(join(NULL, NULL, NULL, (int64_t)1 << 32, (int64_t)1 << 32) == TENSORTUNE_BAD_SIZE);
    REQUIRE(center(NULL, NULL, NULL, 1, 0) == TENSORTUNE_BAD_SIZE); /* nothing has no maximum */
    REQUIRE(strstr(tensortune_status_text(TENSORTUNE_BAD_SIZE), "size"));
}

static void check_table(void)
{
    const struct tensortune_kernel *kernel = kernels_find("center");
    REQUIRE(kernel == &kernels_table[1] && !kernels_table[3].name && !kernels_find("centre"));
    REQUIRE(kernel->input_count == 1 && kernel->result_count == 2 && kernel->size_count == 2);
    REQUIRE(strstr(kernel->signature, "float32[n, m]"));

    int32_t totals[33] = {5}, step = 2;
    void *tensors[] = {totals, &step};
    REQUIRE(kernels_find("accumulate")->call(tensors, NULL) == TENSORTUNE_OK && accumulate(totals, &step) == 0);
    REQUIRE(totals[0] == 9 && totals[32] == 4);
}

int main(void)
{
    static const int64_t sizes[] = {0, 1, 2, 3, 5, 7, 8, 15, 16, 17, 33, 100, 257, 1025};
    enum { SIZE_COUNT = sizeof sizes / sizeof *sizes, MOST_ELEMENTS = 20000 };
    tensortune_set_threads(3);
    REQUIRE(tensortune_threads() == 3);
    for (int i = 0; i < SIZE_COUNT * SIZE_COUNT; i++) {
        n = sizes[i / SIZE_COUNT];
        m = sizes[i % SIZE_COUNT];
        if (n * m <= MOST_ELEMENTS / 8)
            check_join();
        if (n * m <= MOST_ELEMENTS && m > 0)
            check_center();
    }
    check_bad_sizes();
    check_table();
    return 0;
}
