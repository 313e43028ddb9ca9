#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/search/strategy.h"

enum {
    SMALL_SPACE = 48,     /* fewer points than it takes to converge, so they may as well all be tried */
    MOST_ATTEMPTS = 64,   /* at a point that has not been visited */
    MOST_REPEATS = 400,   /* in a row, after which few different kernels can be left */
    LEAST_PATIENCE = 128, /* reports without a gain, before a search has converged */
    MOST_PATIENCE = 400,
    PATIENCE_AT_LIMIT = 24, /* since the limit is only rough */
    NEW_BLOCK_CHANGES = 4,  /* what a block that no start has counts for: of all choices it hangs most on the shape */
    LIKE_OTHERS = 3,        /* starts from a near shape's runners-up */
};

/* A smaller gain than this is as likely to be the luck of a brief timing. */
static const double REAL_GAIN = 0.02;

/* Timings of a quiet machine are off by no more than this share. */
static const double USUAL_NOISE = 0.05, MOST_UNREST = 2.5;

/* A default that takes more than so many times the best is behind whatever the machine's speed has done. */
static const double FAR_BEHIND = 1.6;

/* A time within this factor of the machine's limit is about there. */
static const double ABOUT = 1.05;

/* Where a near shape's winner holds, that shape's search has made the bolder changes already. These shares of the
 * patience are left: for trials without a gain, and for all trials, among which the single changes should have had
 * their turn. */
static const double LIKE_STALL = 0.125, LIKE_TRIALS = 0.28;

static const struct strategy *const strategies[] = {&strategy_bayes, &strategy_evolve, &strategy_random,
                                                    &strategy_exhaustive};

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
    return space_size(space) <= SMALL_SPACE ? &strategy_exhaustive : &strategy_bayes;
}

struct search *search_create_with(struct arena *arena, const struct space *space, const struct strategy *strategy,
                                  uint64_t seed)
{
    struct search *search = ARENA_NEW(arena, struct search, 1);
    *search = (struct search){
        .arena = arena,
        .space = space,
        .strategy = strategy,
        .prior = &LEARNED_PRIOR,
        .state = arena_alloc(arena, 1, strategy->state_bytes),
        .random = {seed},
        .probes = {.visited.arena = arena, .choice_count = space->choice_count},
        .draft = ARENA_NEW(arena, int, space->choice_count),
        .sweep = ARENA_NEW(arena, int, space->choice_count),
    };
    return search;
}

struct search *search_create(struct arena *arena, const struct space *space, const char *strategy, uint64_t seed)
{
    return search_create_with(arena, space, choose_strategy(space, strategy), seed);
}

const char *search_strategy(const struct search *search)
{
    return search->strategy->name;
}

bool search_has_visited(const struct search *search, const int *point)
{
    return probes_have_visited(&search->probes, point);
}

static struct probe *add_probe(struct search *search, struct probe draft)
{
    struct probe *probe = probes_add(&search->probes, draft);
    if (search->strategy->expect)
        search->strategy->expect(search, probe);
    return probe;
}

/* A copy of the draft, or NULL if its point has been visited. */
static struct probe *visit(struct search *search, struct probe draft)
{
    return search_has_visited(search, draft.point) ? NULL : add_probe(search, draft);
}

/* The point's probe, new or old. */
static struct probe *probe_at(struct search *search, const int *point)
{
    struct probe *probe = probes_find(&search->probes, point);
    memcpy(search->draft, point, (size_t)search->space->choice_count * sizeof(int));
    return probe ? probe : add_probe(search, (struct probe){.point = search->draft});
}

static void choose_precedent(struct search *search)
{
    precedent_choose(&search->precedent, search->starts, search->start_count);
}

void search_release(struct search *search, struct probe *probe)
{
    probes_release(&search->probes, probe);
    choose_precedent(search);
    if (!probes_want_sweep(&search->probes))
        return;
    for (int i = 0; i < search->standings.leader_count; i++)
        probes_spare(search->standings.leaders[i]);
    probes_spare(search->record);
    if (search->strategy->spare)
        search->strategy->spare(search);
    probes_sweep(&search->probes);
}

void search_start_from(struct search *search, const int *point)
{
    struct probe *probe = probe_at(search, point);
    if (!probe->is_start)
        ARENA_PUSH(search->arena, search->starts, search->start_count, probe);
    probe->is_start = true;
    search->starts[0]->is_first = true;
}

void search_start_like(struct search *search, const int *point)
{
    search_start_from(search, point);
    probe_at(search, point)->is_like = true;
}

bool search_some_start_has(const struct search *search, int choice, int value)
{
    for (int i = 0; i < search->start_count; i++)
        if (search->starts[i]->point[choice] == value)
            return true;
    return false;
}

static int changes_from_starts(const struct search *search, const int *point)
{
    const struct space *space = search->space;
    int fewest = space->choice_count;
    for (int i = 0; i < search->start_count; i++)
        fewest = (int)int_min(fewest, space_changes(space, search->starts[i]->point, point));
    for (int i = 0; i < space->choice_count; i++)
        if (choice_is_block(&space->choices[i]) && !search_some_start_has(search, i, point[i]))
            fewest += NEW_BLOCK_CHANGES;
    return fewest;
}

/* One that is a single change from a start is left to the strategy, which tries those anyway. */
void search_start_like_others(struct search *search, const int *const *points, int count)
{
    for (int taken = 0; taken < LIKE_OTHERS; taken++) {
        const int *farthest = NULL;
        for (int i = 0, most = 1; i < count; i++) {
            int changes = changes_from_starts(search, points[i]);
            farthest = changes > most ? points[i] : farthest;
            most = (int)int_max(most, changes);
        }
        if (farthest)
            search_start_like(search, farthest);
    }
}

void search_identify(struct search *search, struct probe *probe, uint64_t kernel)
{
    probe->has_kernel = true;
    probe->kernel = kernel;
    probe->twin = probes_find_twin(&search->probes, probe);
    choose_precedent(search);
}

static void observe(struct search *search, const struct probe *probe)
{
    if (search->strategy->observe)
        search->strategy->observe(search, probe);
}

static bool is_unrecalled_start(const struct search *search, const int *point)
{
    for (int i = 0; i < search->start_count; i++)
        if (memcmp(search->starts[i]->point, point, (size_t)search->space->choice_count * sizeof(int)) == 0)
            return !search->starts[i]->is_recalled;
    return false;
}

void search_recall(struct search *search, const int *point, uint64_t kernel, double seconds, bool counts)
{
    if (search_has_visited(search, point) && !is_unrecalled_start(search, point))
        return;
    struct probe *probe = probe_at(search, point);
    probe->is_recalled = probe->has_kernel = true;
    probe->kernel = kernel;
    standings_recall(&search->standings, probe, seconds);
    observe(search, probe);
    /* Their order is lost. The best of a search tends to come about halfway. */
    search->stall += counts && search->probes.visited.count % 2;
    if (!search->record && isfinite(seconds))
        search->record = probe;
    search_release(search, probe);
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

/* A recalled one was released, but the caller now builds its kernel anew. */
static struct probe *next_start(struct search *search)
{
    struct probe *start = search->starts[search->starts_given++];
    start->is_released = false;
    return start;
}

struct probe *search_next(struct search *search)
{
    if (search->starts_given < search->start_count)
        return next_start(search);
    if (!search->strategy->propose)
        return next_in_order(search);
    if (search->repeats >= MOST_REPEATS || search->swept)
        return NULL;
    struct probe *probe = next_proposed(search);
    return probe ? probe : next_in_order(search);
}

/* A gain may be the machine's and not the kernel's, and the final round counts a lead over the first start. */
static struct probe *first_after_gain(struct search *search)
{
    struct probe *first = search->start_count > 0 ? search->starts[0] : NULL;
    if (!search->has_gained || !first || first->timings == 0 || first->is_asked)
        return NULL;
    search->has_gained = false;
    if (first == search->record || first->seconds > FAR_BEHIND * search->record->seconds)
        return NULL;
    first->is_asked = true;
    return first;
}

struct probe *search_next_retiming(struct search *search)
{
    struct probe *probe = precedent_next_retiming(&search->precedent, &search->standings);
    probe = probe ? probe : first_after_gain(search);
    return probe ? probe : standings_next_retiming(&search->standings);
}

static void note_gain(struct search *search)
{
    const struct probe *best = search->standings.leader_count ? search->standings.leaders[0] : NULL;
    if (!best || (search->record && best->seconds >= search->record->seconds * (1 - REAL_GAIN)))
        return;
    search->record = best;
    search->stall = 0;
    search->has_gained = true;
    precedent_forget_duels(&search->precedent);
}

void search_report(struct search *search, struct probe *probe, double seconds)
{
    bool is_new = probe->timings == 0 && !probe->is_recalled;
    standings_enter(&search->standings, probe, seconds);
    precedent_enter(&search->precedent, probe, seconds);
    choose_precedent(search);
    if (is_new) {
        search->repeats = 0;
        search->stall++;
        observe(search, probe);
    }
    note_gain(search);
}

double search_time_to_beat(const struct search *search)
{
    return standings_best_now(&search->standings);
}

double search_first_seconds(const struct search *search)
{
    return search->start_count > 0 ? probe_seconds(search->starts[0]) : 0;
}

double search_unrest(const struct search *search)
{
    return fmin(fmax(standings_noise(&search->standings) / USUAL_NOISE, 1), MOST_UNREST);
}

void search_report_repeat(struct search *search)
{
    search->repeats++;
}

int search_stall(const struct search *search)
{
    return search->strategy->propose ? search->stall : 0;
}

static bool is_about_limit(const struct search *search)
{
    return search->record && search_time_to_beat(search) <= ABOUT * search->limit;
}

bool search_converged(const struct search *search)
{
    /* Time enough to have tried the single changes to the best point, and three times as many bolder ones. */
    int64_t neighbours = 0;
    for (int i = 0; i < search->space->choice_count; i++)
        neighbours += search->space->choices[i].value_count - 1;
    double patience = (double)int_min(int_max(4 * neighbours, LEAST_PATIENCE), MOST_PATIENCE);
    bool has_looked = fmax(search->standings.trials, search->stall) >= LIKE_TRIALS * patience || is_about_limit(search);
    double least = LIKE_STALL * patience, most = search_unrest(search) * patience;
    double doubt = precedent_doubt(&search->precedent, &search->standings);
    return has_looked && search_stall(search) >= least + (most - least) * doubt;
}

void search_set_limit(struct search *search, double seconds)
{
    search->limit = seconds;
}

bool search_at_limit(const struct search *search)
{
    return search_stall(search) >= PATIENCE_AT_LIMIT && is_about_limit(search);
}
