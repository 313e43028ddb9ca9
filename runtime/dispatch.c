#include "runtime/dispatch.h"

#include <string.h>

#include "runtime/cpu.h"

__attribute__((cold)) static const struct tensortune_version *choose_version(struct tensortune_function *function)
{
    int level = tensortune_cpu_level(), vendor = cpu_vendor(), best_rank = -1;
    const struct tensortune_version *best = NULL;
    for (int i = 0; i < function->version_count; i++) {
        const struct tensortune_version *version = &function->versions[i];
        int rank =
            4 * version->level + 2 * (version->model && cpu_is_model(version->model)) + (version->vendor == vendor);
        if (version->level <= level && rank > best_rank) {
            best = version;
            best_rank = rank;
        }
    }
    atomic_store_explicit(&function->chosen, best, memory_order_relaxed);
    return best;
}

/* Kept as a fraction, since a division would be much of a small call's time. */
struct ratio {
    double larger, smaller;
};

/* The product of each size's ratio to its tuned value. An empty size counts as 1. */
static struct ratio size_distance(const int64_t *sizes, const int64_t *tuned, int count)
{
    struct ratio ratio = {1, 1};
    for (int i = 0; i < count; i++) {
        int64_t a = sizes[i] > 1 ? sizes[i] : 1, b = tuned[i] > 1 ? tuned[i] : 1;
        ratio.larger *= (double)(a > b ? a : b);
        ratio.smaller *= (double)(a > b ? b : a);
    }
    return ratio;
}

static const struct tensortune_variant *choose_variant(const struct tensortune_version *version, const int64_t *sizes,
                                                       int size_count)
{
    const struct tensortune_variant *best = version->variants;
    if (version->variant_count == 1)
        return best;
    struct ratio least = {1, 0};
    for (int64_t i = 0; i < version->variant_count; i++) {
        struct ratio distance = size_distance(sizes, version->variants[i].tuned_sizes, size_count);
        if (distance.larger * least.smaller < least.larger * distance.smaller) {
            best = &version->variants[i];
            least = distance;
        }
    }
    return best;
}

int32_t tensortune_dispatch(struct tensortune_function *function, void *const *tensors, const int64_t *sizes)
{
    const struct tensortune_version *version = atomic_load_explicit(&function->chosen, memory_order_relaxed);
    if (!version && !(version = choose_version(function)))
        return TENSORTUNE_UNSUPPORTED_CPU;
    return tensortune_call(&choose_variant(version, sizes, function->size_count)->code, tensors, sizes);
}

const struct tensortune_kernel *tensortune_find(const struct tensortune_kernel *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

const char *tensortune_status_text(int status)
{
    switch (status) {
    case TENSORTUNE_OK: return "success";
    case TENSORTUNE_BAD_SIZE: return "a size is negative, overflows, or puts an access out of range";
    case TENSORTUNE_BAD_INDEX: return "an index is out of range";
    case TENSORTUNE_NO_MEMORY: return "out of memory";
    case TENSORTUNE_UNSUPPORTED_CPU: return "the library has no variant for this CPU; export it without --no-portable";
    default: return "not a status of TensorTune's";
    }
}
