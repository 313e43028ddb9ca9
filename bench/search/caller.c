/* A user's program: it calls exported libraries in turn, and prints the microseconds of each one's kernel. It shares no
 * timing code with the tuner.
 *
 *     caller hot|cold SECONDS TENSOR[,TENSOR...] LIBRARY.so...        a tensor is BYTES:ELEMENT_BYTES, of floats */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/sort.h"
#include "base/target.h"
#include "runtime/dispatch.h"

enum {
    MOST_TENSORS = 16,
    MOST_LIBRARIES = 16,
    ROUNDS = 41,
    BATCHES_A_TURN = 5,     /* after one to warm up */
    COLD_BYTES = 512 << 20, /* that the copies fill; make it larger for a larger cache */
};

struct tensors {
    void *pointers[MOST_TENSORS];
};

struct data {
    struct tensors *copies;
    size_t copy_count, next;
};

static _Noreturn void quit(const char *message)
{
    fprintf(stderr, "caller: %s\n", message);
    exit(1);
}

static void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(CACHE_LINE_BYTES, (bytes / CACHE_LINE_BYTES + 1) * CACHE_LINE_BYTES);
    if (!memory)
        quit("out of memory");
    return memory;
}

/* Floats of either sign, from 0.5 to 2. */
static void *make_tensor(size_t bytes, size_t element_bytes, struct random *random)
{
    uint64_t *words = allocate(bytes);
    for (size_t i = 0; i <= bytes / sizeof *words; i++)
        words[i] = element_bytes == 2 ? (random_next(random) & 0x87ff87ff87ff87ffU) | 0x3800380038003800U
                                      : (random_next(random) & 0x80ffffff80ffffffU) | 0x3f0000003f000000U;
    return words;
}

/* Returns their bytes. */
static size_t make_tensors(const char *list, struct random *random, struct tensors *tensors)
{
    size_t total = 0;
    for (int i = 0; *list && i < MOST_TENSORS; i++) {
        char *end = NULL;
        size_t bytes = strtoull(list, &end, 10);
        if (*end != ':' || bytes == 0)
            quit("a tensor is BYTES:ELEMENT_BYTES");
        tensors->pointers[i] = make_tensor(bytes, strtoull(end + 1, &end, 10), random);
        list = end + (*end == ',');
        total += bytes;
    }
    return total;
}

static struct data make_data(const char *list, bool cold)
{
    struct random random = {1};
    struct tensors first;
    size_t bytes = make_tensors(list, &random, &first);
    struct data data = {.copy_count = cold ? COLD_BYTES / (bytes + 1) + 1 : 1};
    data.copies = allocate(data.copy_count * sizeof *data.copies);
    data.copies[0] = first;
    for (size_t i = 1; i < data.copy_count; i++) {
        size_t place = (size_t)random_below(&random, (int64_t)i);
        data.copies[i] = data.copies[place];
        make_tensors(list, &random, &data.copies[place]);
    }
    return data;
}

static double median(double *values, size_t count)
{
    sort_doubles(values, count);
    return values[count / 2];
}

static double run_batch(const struct tensortune_kernel *kernel, struct data *data, double seconds)
{
    double start = clock_seconds(), elapsed = 0;
    int calls = 0;
    do {
        /* Reading the clock takes a tenth as long as the shortest kernels, and pushes some of their data out of L1. */
        for (int more = calls / 4 + 1; more > 0; more--, calls++) {
            if (kernel->call(data->copies[data->next].pointers, NULL) != 0)
                quit("a kernel returned an error");
            data->next = data->next + 1 < data->copy_count ? data->next + 1 : 0;
        }
    } while ((elapsed = clock_seconds() - start) < seconds);
    return elapsed / calls;
}

/* Each library has its own threads, and the lines through which they talk can be nearer or further by a twentieth of a
 * short call. So one is loaded at a time, and anew for each turn. */
static double take_turn(const char *path, struct data *data, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    const struct tensortune_kernel *kernel = library ? dlsym(library, "kernels_table") : NULL;
    if (!kernel)
        quit(dlerror());
    double batches[1 + BATCHES_A_TURN];
    for (int i = 0; i <= BATCHES_A_TURN; i++)
        batches[i] = run_batch(kernel, data, seconds / (1 + BATCHES_A_TURN));
    dlclose(library);
    return median(batches + 1, BATCHES_A_TURN);
}

/* Each kernel is compared with the mean of its own round, so that the machine's drift cancels. */
static void print_times(double times[][ROUNDS], int count)
{
    double means[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++)
            means[round] += times[i][round] / count;
        for (int i = 0; i < count; i++)
            times[i][round] /= means[round];
    }
    for (int i = 0; i < count; i++)
        printf("%.4f\n", 1e6 * median(times[i], ROUNDS) * median(means, ROUNDS));
}

int main(int argument_count, char **arguments)
{
    int count = argument_count - 4;
    if (count < 1 || count > MOST_LIBRARIES)
        quit("give hot or cold, the seconds, the tensors, and up to 16 libraries");
    struct data data = make_data(arguments[3], strcmp(arguments[1], "cold") == 0);
    double times[MOST_LIBRARIES][ROUNDS], turn = strtod(arguments[2], NULL) / ROUNDS / count;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++) {
            int which = round % 2 ? count - 1 - i : i;
            times[which][round] = take_turn(arguments[4 + which], &data, turn);
        }
    print_times(times, count);
    exit(0);
}
