#include "tuner/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "base/sort.h"
#include "codegen/llvm/llvm.h"

/* What each difference counts for, in doublings of a size. A schedule suits another machine worse than it suits a
 * somewhat larger tensor, and the cache mode changes least. */
static const double TARGET_DISTANCE = 2;
static const double CACHE_DISTANCE = 0.5;
static const double WORKLOAD_DISTANCE = 0.01; /* so that another workload with the same sizes is not the same */

/* The distance up to which a shape is near. */
static const double NEAR = 3;

/* Rows start to evict each other from L1 above the first power of two, in elements, and all do at the second. */
enum { LEAST_ALIGNMENT = 128, MOST_ALIGNMENT = 4096 };

static const char *sizes_text(struct arena *arena, const struct graph *graph)
{
    struct text text = {.arena = arena};
    for (int i = 0; i < graph->input_count; i++) {
        struct shape shape = graph->inputs[i].node->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            text_printf(&text, " %lld", (long long)extent_value(shape.extents[axis], graph->tuned));
    }
    for (int i = 0; i < graph->named_size_count; i++)
        text_printf(&text, " %lld", (long long)graph->tuned[i]);
    return text_string(&text) + (text.length > 0);
}

/* With the named sizes' values, which tell a workload's records apart. */
static const char *signature_text(struct arena *arena, const struct graph *graph)
{
    struct text text = {.arena = arena};
    text_printf(&text, "%s", graph->signature);
    for (int i = 0; i < graph->named_size_count; i++)
        text_printf(&text, "%s%s=%lld", i ? ", " : " at ", graph->sizes[i].name, (long long)graph->tuned[i]);
    return text_string(&text);
}

struct db_key records_key(struct arena *arena, const struct graph *graph, const struct target *target, bool cold)
{
    return (struct db_key){
        .workload = graph->key,
        .target = llvm_target_text(arena, target),
        .threads = target->threads,
        .cold = cold,
        .family = graph->family,
        .op = graph->operator,
        .signature = signature_text(arena, graph),
        .sizes = sizes_text(arena, graph),
    };
}

bool records_is_gpu(const struct db_key *key)
{
    return strncmp(key->target, "cuda", strlen("cuda")) == 0;
}

double records_doublings(double a, double b)
{
    return fabs(log2(fmax(a, 0.5) / fmax(b, 0.5)));
}

static double alignment_of(int64_t size)
{
    return (double)int_min(int_max(int_power_dividing(size), LEAST_ALIGNMENT), MOST_ALIGNMENT);
}

static double alignment_doublings(double a, double b)
{
    return records_doublings(alignment_of((int64_t)a), alignment_of((int64_t)b));
}

/* The sum of `measure` over the pairs of sizes. */
static double sizes_distance(const char *a, const char *b, double (*measure)(double, double))
{
    double distance = 0;
    for (;;) {
        char *a_end = NULL;
        char *b_end = NULL;
        double step = measure((double)strtoll(a, &a_end, 10), (double)strtoll(b, &b_end, 10));
        if (a_end == a || b_end == b)
            return distance;
        distance += step;
        a = a_end;
        b = b_end;
    }
}

double records_distance(const struct db_key *a, const struct db_key *b)
{
    return sizes_distance(a->sizes, b->sizes, records_doublings) + records_doublings(a->threads, b->threads)
           + (strcmp(a->workload, b->workload) != 0 ? WORKLOAD_DISTANCE : 0)
           + (strcmp(a->target, b->target) != 0 ? TARGET_DISTANCE : 0) + (a->cold != b->cold ? CACHE_DISTANCE : 0);
}

bool records_are_near(const struct db_key *key, const struct db_key *other, const struct space *space)
{
    double distance = records_distance(key, other);
    return distance > 0 && distance <= NEAR
           && (sizes_distance(key->sizes, other->sizes, alignment_doublings) == 0 || !space_has_transpose(space));
}

bool records_similar(struct db *db, struct arena *arena, const struct db_key *key, struct db_winners *winners,
                     struct error *error)
{
    struct db_winners family;
    if (!db_list_winners(db, arena, (struct db_filter){.family = key->family}, &family, error))
        return false;
    struct ranked *order = ARENA_NEW(arena, struct ranked, family.count);
    for (int i = 0; i < family.count; i++)
        order[i] = (struct ranked){records_distance(key, &family.items[i].key), i};
    sort_ranked(order, family.count);
    struct db_winner *sorted = ARENA_NEW(arena, struct db_winner, family.count);
    for (int i = 0; i < family.count; i++)
        sorted[i] = family.items[order[i].index];
    *winners = (struct db_winners){sorted, family.count};
    return true;
}

static const char *joiner(const struct text *text)
{
    return text->length ? " and " : "";
}

const char *records_difference(struct arena *arena, const struct db_key *wanted, const struct db_key *found)
{
    struct text text = {.arena = arena};
    bool is_similar = strcmp(wanted->family, found->family) == 0;
    if (strcmp(wanted->workload, found->workload) != 0)
        text_printf(&text, "the %s %s", is_similar ? "shapes" : "workload",
                    is_similar ? found->signature : found->workload);
    if (strcmp(wanted->target, found->target) != 0)
        text_printf(&text, "%sthe target %s (--target %s)", joiner(&text), found->target, found->target);
    if (wanted->threads != found->threads)
        text_printf(&text, "%s%d thread%s (--threads %d)", joiner(&text), found->threads,
                    found->threads == 1 ? "" : "s", found->threads);
    const char *cache = found->cold ? "cold" : "hot";
    if (wanted->cold != found->cold)
        text_printf(&text, "%sa %s cache (--cache %s)", joiner(&text), cache, cache);
    return text_string(&text);
}
