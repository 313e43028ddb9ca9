#include "measure/workset.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/integer.h"
#include "base/target.h"
#include "ops/tensor.h"
#include "runtime/runtime.h"

/* What aligned_alloc(64, ...) does in glibc: small blocks follow each other, a header apart, and a large one has its
 * own mapping. So large tensors share their offset in a page, and a kernel that suffers from that does here too. */
enum { OWN_MAPPING_BYTES = 128 << 10 };

/* Inputs are restored in blocks, so that appending a row to a large cache does not cost a copy of the cache. */
enum { BLOCK_BYTES = 1024 };

/* A product of three floats in this range is still normal. */
static const double LEAST_SANE = 0x1p-40, GREATEST_SANE = 0x1p40;
enum { SANITY_ELEMENTS = 1 << 14, LEAST_SANITY_ELEMENTS_A_BLOCK = 2 };

/* A part of an updated input. */
struct block {
    size_t offset, bytes; /* within a copy */
    const char *original;
    enum dtype type;
};

struct workset {
    struct arena *arena;
    const struct graph *graph;
    void *const *inputs;
    size_t *offsets;                   /* of each tensor within a copy */
    void **tensors;                    /* of the copy in use */
    char *places[WORKSET_MOST_PLACES]; /* each has all the copies, or is NULL until it is first used */
    int place;
    int64_t copy_bytes, copy_count, copy, copy_step;

    struct block *blocks; /* those that calls change come first */
    int64_t block_count, changed_count;
    bool calibrated;
    int64_t period, calls_left; /* calls between restorations, and until the next */
    double clock_overhead;
};

static int64_t bytes_of(const struct graph *graph, int tensor)
{
    const struct node *node = graph_tensor(graph, tensor);
    return shape_elements_at(node->shape, graph->tuned) * dtype_bytes(node->type);
}

static void lay_out(struct workset *workset)
{
    int64_t end = 0, alignment = CACHE_LINE_BYTES;
    for (int i = 0; i < graph_tensor_count(workset->graph); i++) {
        int64_t bytes = bytes_of(workset->graph, i);
        bool large = bytes >= OWN_MAPPING_BYTES;
        alignment = large ? PAGE_BYTES : alignment;
        end = int_round_up(end, large ? PAGE_BYTES : CACHE_LINE_BYTES) + CACHE_LINE_BYTES;
        workset->offsets[i] = (size_t)end;
        end += bytes;
    }
    workset->copy_bytes = int_round_up(int_max(end, 1), alignment);
}

/* A step that visits every copy, and so far from the last that no prefetcher follows. */
static int64_t scattering_step(int64_t count)
{
    for (int64_t step = (int64_t)((double)count * 0.618) + 1;; step++) {
        int64_t a = count, b = step;
        while (b) {
            int64_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return step % count;
    }
}

static void use_copy(struct workset *workset, int64_t copy)
{
    workset->copy = copy;
    for (int i = 0; i < graph_tensor_count(workset->graph); i++)
        workset->tensors[i] = workset->places[workset->place] + copy * workset->copy_bytes + workset->offsets[i];
}

static void use_next_copy(struct workset *workset)
{
    int64_t next = workset->copy + workset->copy_step;
    use_copy(workset, next < workset->copy_count ? next : next - workset->copy_count);
}

static void list_blocks(struct workset *workset)
{
    const struct graph *graph = workset->graph;
    for (int i = 0; i < graph->updated_count; i++) {
        int input = graph->updated[i];
        int64_t bytes = bytes_of(graph, input);
        for (int64_t at = 0; at < bytes; at += BLOCK_BYTES)
            ARENA_PUSH(workset->arena, workset->blocks, workset->block_count,
                       (struct block){workset->offsets[input] + at, int_min(BLOCK_BYTES, bytes - at),
                                      (const char *)workset->inputs[input] + at, graph->inputs[input].node->type});
    }
}

static double measure_clock_overhead(void)
{
    enum { READINGS = 32 };
    double least = INFINITY;
    for (int i = 0; i < READINGS; i++) {
        double start = clock_seconds();
        least = fmin(least, clock_seconds() - start);
    }
    return least;
}

static size_t place_bytes(const struct workset *workset)
{
    return (size_t)(workset->copy_count * workset->copy_bytes);
}

/* Maps a place, fills it and goes there. False, with errno set, if memory is short. */
static bool open_place(struct workset *workset, int place)
{
    char *memory =
        mmap(NULL, place_bytes(workset), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    workset->places[workset->place = place] = memory;
    for (int64_t copy = 0; copy < workset->copy_count; copy++) {
        use_next_copy(workset);
        for (int i = 0; i < workset->graph->input_count; i++)
            memcpy(workset->tensors[i], workset->inputs[i], (size_t)bytes_of(workset->graph, i));
    }
    return true;
}

struct workset *workset_create(const struct graph *graph, void *const *inputs, int64_t rotation_bytes,
                               struct error *error)
{
    struct arena *arena = arena_create();
    struct workset *workset = ARENA_NEW(arena, struct workset, 1);
    *workset = (struct workset){
        .arena = arena,
        .graph = graph,
        .inputs = inputs,
        .offsets = ARENA_NEW(arena, size_t, graph_tensor_count(graph)),
        .tensors = ARENA_NEW(arena, void *, graph_tensor_count(graph)),
        .period = INT64_MAX,
        .calls_left = INT64_MAX,
        .clock_overhead = measure_clock_overhead(),
    };
    lay_out(workset);
    workset->copy_count = int_max(int_ceil_div(rotation_bytes, workset->copy_bytes), 1);
    workset->copy_step = scattering_step(workset->copy_count);
    if (!open_place(workset, 0)) {
        error_format(error, ERROR_FAILED, "can't map %zu bytes to time kernels in: %s", place_bytes(workset),
                     strerror(errno));
        arena_destroy(arena);
        return NULL;
    }
    list_blocks(workset);
    return workset;
}

void workset_destroy(struct workset *workset)
{
    if (!workset)
        return;
    for (int i = 0; i < WORKSET_MOST_PLACES && workset->places[i]; i++)
        munmap(workset->places[i], place_bytes(workset));
    arena_destroy(workset->arena);
}

static char *block_data(const struct workset *workset, const struct block *block)
{
    return workset->places[workset->place] + workset->copy * workset->copy_bytes + block->offset;
}

/* Goes through the copies in the order of the calls, so the next to be used has been out of use the longest. */
static void restore(struct workset *workset)
{
    for (int64_t copy = 0; copy < workset->copy_count; copy++) {
        use_next_copy(workset);
        for (int64_t i = 0; i < workset->changed_count; i++)
            memcpy(block_data(workset, &workset->blocks[i]), workset->blocks[i].original, workset->blocks[i].bytes);
    }
    workset->calls_left = workset->period;
}

int workset_place_count(double copy_bytes)
{
    return (int)fmax(fmin(WORKSET_PLACES_BYTES / fmax(copy_bytes, 1), WORKSET_MOST_PLACES), 1);
}

void workset_move(struct workset *workset)
{
    int count = workset->copy_count > 1 ? 1 : workset_place_count((double)workset->copy_bytes);
    int next = (workset->place + 1) % count;
    if (next == workset->place || (!workset->places[next] && !open_place(workset, next)))
        return;
    workset->place = next;
    restore(workset);
}

static void find_changed_blocks(struct workset *workset)
{
    for (int64_t i = workset->changed_count; i < workset->block_count; i++) {
        struct block block = workset->blocks[i];
        if (memcmp(block_data(workset, &block), block.original, block.bytes) == 0)
            continue;
        workset->blocks[i] = workset->blocks[workset->changed_count];
        workset->blocks[workset->changed_count++] = block;
    }
}

bool workset_is_sane(enum dtype type, const void *data, const void *original, size_t bytes, int64_t few)
{
    int64_t count = dtype_is_float(type) ? (int64_t)bytes / dtype_bytes(type) : 0;
    for (int64_t i = 0; i < count && few > 0; i++) {
        double value = element_real(type, data, i);
        if (value == element_real(type, original, i))
            continue;
        if (value != 0 && !(fabs(value) >= LEAST_SANE && fabs(value) <= GREATEST_SANE))
            return false;
        few--;
    }
    return true;
}

static bool inputs_are_sane(const struct workset *workset)
{
    int64_t few = int_max(SANITY_ELEMENTS / int_max(workset->changed_count, 1), LEAST_SANITY_ELEMENTS_A_BLOCK);
    for (int64_t i = 0; i < workset->changed_count; i++) {
        const struct block *block = &workset->blocks[i];
        if (!workset_is_sane(block->type, block_data(workset, block), block->original, block->bytes, few))
            return false;
    }
    return true;
}

void workset_calibrate(struct workset *workset, const struct tensortune_code *code)
{
    if (workset->calibrated || workset->block_count == 0)
        return;
    double start = clock_seconds();
    int64_t calls = 0, sane_calls = 1;
    bool sane = true;
    for (int64_t goal = 1; sane && goal <= WORKSET_LONGEST_PERIOD; goal *= 2) {
        for (; calls < goal; calls++)
            sane &= tensortune_call(code, workset->tensors, workset->graph->tuned) == TENSORTUNE_OK;
        find_changed_blocks(workset);
        sane = sane && inputs_are_sane(workset);
        sane_calls = sane ? calls : sane_calls;
        if (clock_seconds() - start > WORKSET_CALIBRATION_SECONDS)
            break;
    }
    workset->calibrated = true;
    workset->period = sane_calls * workset->copy_count;
    restore(workset);
}

static double run_without_restoring(struct workset *workset, const struct tensortune_code *code, int64_t calls)
{
    const int64_t *sizes = workset->graph->tuned;
    bool rotates = workset->copy_count > 1, starved = false;
    double start = clock_seconds();
    for (int64_t i = 0; i < calls; i++) {
        if (rotates)
            use_next_copy(workset);
        starved |= tensortune_call(code, workset->tensors, sizes) == TENSORTUNE_NO_MEMORY;
    }
    double seconds = clock_seconds() - start;
    /* A coarse clock may not have ticked, and no call takes no time. */
    return starved ? -1 : fmax(seconds - workset->clock_overhead, 1e-9);
}

double workset_run(struct workset *workset, const struct tensortune_code *code, int64_t calls)
{
    double total = 0;
    while (calls > 0) {
        if (workset->calls_left == 0)
            restore(workset);
        int64_t now = int_min(calls, workset->calls_left);
        double seconds = run_without_restoring(workset, code, now);
        if (seconds < 0)
            return seconds;
        total += seconds;
        calls -= now;
        workset->calls_left -= now;
    }
    return total;
}
