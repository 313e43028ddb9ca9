#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/search/strategy.h"

enum {
    SMALL_SPACE = 48,    /* no more points than it takes to converge, so they may as well all be tried */
    MOST_ATTEMPTS = 64,  /* at a point that has not been visited */
    MOST_REPEATS = 400,  /* in a row, after which few different kernels can be left */
    LEAST_PATIENCE = 48, /* reports without a gain, before a search has converged */
    MOST_PATIENCE = 400,
};

/* A smaller gain than this is as likely to be the luck of a brief timing. */
static const double REAL_GAIN = 0.02;

static const struct strategy *const strategies[] = {&strategy_evolve, &strategy_random, &strategy_exhaustive};

int strategy_count(void)
{
    return COUNT_OF(strategies);
}

const char *strategy_name(int index)
{
    return strategies[index]->name;
}

static const struct strategy *choose_strategy(const struct space *space, const char *name)
{
    for (int i = 0; name && i < COUNT_OF(strategies); i++)
        if (strcmp(name, strategies[i]->name) == 0)
            return strategies[i];
    return space_size(space) <= SMALL_SPACE ? &strategy_exhaustive : &strategy_evolve;
}

struct search *search_create(struct arena *arena, const struct space *space, const char *strategy, uint64_t seed)
{
    struct search *search = ARENA_NEW(arena, struct search, 1);
    *search = (struct search){
        .arena = arena,
        .space = space,
        .strategy = choose_strategy(space, strategy),
        .random = {seed},
        .visited = {.arena = arena},
        .draft = ARENA_NEW(arena, int, space->choice_count),
        .sweep = ARENA_NEW(arena, int, space->choice_count),
        .record = INFINITY,
    };
    search->state = arena_alloc(arena, 1, search->strategy->state_bytes);
    return search;
}

const char *search_strategy(const struct search *search)
{
    return search->strategy->name;
}

bool search_has_visited(const struct search *search, const int *point)
{
    return map_find(&search->visited, point, (size_t)search->space->choice_count * sizeof(int)) != NULL;
}

/* A lasting copy of the draft, or NULL if its point has been visited. */
static struct probe *visit(struct search *search, struct probe draft)
{
    size_t count = (size_t)search->space->choice_count;
    void **slot = map_slot(&search->visited, draft.point, count * sizeof(int));
    if (*slot)
        return NULL;
    draft.point = arena_copy(search->arena, draft.point, count, sizeof(int));
    *slot = arena_copy(search->arena, &draft, 1, sizeof draft);
    return *slot;
}

void search_start_from(struct search *search, const int *point)
{
    memcpy(search->draft, point, (size_t)search->space->choice_count * sizeof(int));
    struct probe *probe = visit(search, (struct probe){.point = search->draft, .is_start = true});
    if (probe)
        ARENA_PUSH(search->arena, search->starts, search->start_count, probe);
}

static struct probe *next_proposed(struct search *search)
{
    struct probe *probe = NULL;
    for (int attempt = 0; !probe && attempt < MOST_ATTEMPTS; attempt++) {
        struct probe draft = {.point = search->draft};
        search->strategy->propose(search, attempt, &draft);
        probe = visit(search, draft);
    }
    return probe;
}

static struct probe *next_in_order(struct search *search)
{
    struct probe *probe = NULL;
    while (!probe && !search->swept) {
        probe = visit(search, (struct probe){.point = search->sweep});
        search->swept = !space_next(search->space, search->sweep);
    }
    return probe;
}

struct probe *search_next(struct search *search)
{
    if (search->starts_given < search->start_count)
        return search->starts[search->starts_given++];
    if (!search->strategy->propose)
        return next_in_order(search);
    if (search->repeats >= MOST_REPEATS || search->swept)
        return NULL;
    struct probe *probe = next_proposed(search);
    return probe ? probe : next_in_order(search);
}

void search_report(struct search *search, struct probe *probe, double seconds)
{
    probe->seconds = seconds;
    search->repeats = 0;
    search->stall++;
    if (seconds < search->record * (1 - REAL_GAIN)) {
        search->record = seconds;
        search->stall = 0;
    }
    if (search->strategy->observe)
        search->strategy->observe(search, probe);
}

void search_report_repeat(struct search *search)
{
    search->repeats++;
}

int search_stall(const struct search *search)
{
    return search->strategy->propose ? search->stall : 0;
}

bool search_converged(const struct search *search)
{
    /* Time enough to have tried most single changes to the best point, and about as many bolder ones. */
    int64_t neighbours = 0;
    for (int i = 0; i < search->space->choice_count; i++)
        neighbours += search->space->choices[i].value_count - 1;
    return search_stall(search) >= int_min(int_max(2 * neighbours, LEAST_PATIENCE), MOST_PATIENCE);
}
