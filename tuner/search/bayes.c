/* Bayesian optimisation: of a few dozen untried points, the one from which the surrogate expects the largest gain.
 *
 * The starts are good guesses, so at first a point counts for less the more of its choices differ from all of theirs
 * and from the best's. Once the search stalls, some probes roam: they begin at random points, and pay no heed to the
 * starts. Others return to one start, from which an early gain may have led the search away. */
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/search/surrogate.h"

enum {
    DRAWS = 64,
    CLIMBING_DRAWS = 24, /* the last, which change the most promising of the others */
};

static const double FURTHER_CHANGE = 0.3; /* the chance of changing one more choice */
static const double START_SHARE = 0.15;   /* of the draws, which change a start, however slow it was */
static const double NEXT_LEADER = 0.5;    /* the chance of passing over each leader for the one behind it */

/* The logarithm of what each novel choice costs a point at first, and the probes after which that has halved. */
static const double NOVELTY_COST = 1.2, NOVELTY_FADE = 20;

/* The share of the model's deviation that counts. A large space always has more unknowns than there are trials. */
static const double CURIOSITY = 0.8;

/* The shares of the probes that roam and that return grow to these over so many reports without a gain. */
static const double MOST_ROAMING = 0.2, MOST_RETURNING = 0.4, STALL_TO_ROAM = 25;

/* For a probe that returns: what each change to its start costs, and its curiosity, since the model has misled. */
static const double HOME_COST = 0.7, HOME_CURIOSITY = 4;

/* A near shape's search has explored around its winner, but the default is made for this shape. So after one, this
 * share of the first probes return to the default. */
static const double SHARE_AFRESH = 0.4;
enum { PROBES_AFRESH = 64 };

/* Where a probe is sought, if not around the leaders. */
struct course {
    bool roams;
    const int *home; /* the start that it returns to, or NULL */
};

struct bayes {
    struct surrogate *surrogate;
    int *draft;
};

static struct bayes *state_of(struct search *search)
{
    struct bayes *bayes = search->state;
    if (!bayes->surrogate)
        *bayes = (struct bayes){surrogate_create(search->arena, search->space, search->prior),
                                ARENA_NEW(search->arena, int, search->space->choice_count)};
    return bayes;
}

/* The mean of the gain, where a loss counts as none. */
static double expected_gain(struct belief belief)
{
    double z = belief.gain / belief.deviation;
    return belief.deviation * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}

/* For each group, since one trial can try something new in all of them. */
static double novel_choices(const struct search *search, const int *point)
{
    const struct standings *standings = &search->standings;
    int novel = 0;
    for (int i = 0; i < search->space->choice_count; i++) {
        bool leads = standings->leader_count > 0 && point[i] == standings->leaders[0]->point[i];
        novel += !leads && !search_some_start_has(search, i, point[i]);
    }
    return (double)novel / search->space->group_count;
}

static double promise(struct search *search, struct course course, const int *point)
{
    double cost = 0;
    if (course.home)
        cost = HOME_COST * space_changes(search->space, course.home, point);
    else if (!course.roams)
        cost = NOVELTY_COST / (1 + (double)search->probes.visited.count / NOVELTY_FADE) * novel_choices(search, point);
    struct belief belief = surrogate_predict(state_of(search)->surrogate, point);
    belief.deviation *= course.home ? HOME_CURIOSITY : CURIOSITY;
    return expected_gain(belief) * exp(-cost);
}

static struct course draw_course(struct search *search)
{
    if (search->precedent.probe && search->probes.visited.count < PROBES_AFRESH && search_chance(search, SHARE_AFRESH))
        return (struct course){.home = search->space->default_point};
    double stalled = fmin(search->stall / STALL_TO_ROAM, 1), drawn = random_unit(&search->random);
    if (drawn < MOST_RETURNING * stalled && search->start_count > 0)
        return (struct course){.home = search->starts[random_below(&search->random, search->start_count)]->point};
    return (struct course){.roams = drawn < (MOST_RETURNING + MOST_ROAMING) * stalled};
}

/* Until the first time is in, the starts serve; but not if all have failed. */
static bool has_parents(const struct search *search)
{
    return search->standings.leader_count > 0 || (search->start_count > 0 && search->standings.trials == 0);
}

static const int *draw_parent(struct search *search)
{
    if (search->start_count > 0 && (search->standings.leader_count == 0 || search_chance(search, START_SHARE)))
        return search->starts[random_below(&search->random, search->start_count)]->point;
    int rank = 0;
    while (rank + 1 < search->standings.leader_count && search_chance(search, NEXT_LEADER))
        rank++;
    return search->standings.leaders[rank]->point;
}

static void draw_child(struct search *search, const int *parent, int *child)
{
    const struct space *space = search->space;
    memcpy(child, parent, (size_t)space->choice_count * sizeof(int));
    do {
        int choice = (int)random_below(&search->random, space->choice_count);
        int count = space->choices[choice].value_count;
        child[choice] = (child[choice] + 1 + (int)random_below(&search->random, int_max(count - 1, 1))) % count;
    } while (search_chance(search, FURTHER_CHANGE));
}

/* Where it finds no untried point, the probe stays a random one. */
static void propose(struct search *search, int attempt, struct probe *probe)
{
    const struct space *space = search->space;
    struct bayes *bayes = state_of(search);
    size_t bytes = (size_t)space->choice_count * sizeof(int);
    space_sample(space, &search->random, probe->point);
    if (attempt > 0 || !has_parents(search) || space->choice_count == 0)
        return;
    surrogate_update(bayes->surrogate, search->standings.leader_count ? search->standings.leaders[0]->seconds : 0);
    struct course course = draw_course(search);
    double most = -1;
    for (int draw = 0; draw < DRAWS; draw++) {
        if (draw >= DRAWS - CLIMBING_DRAWS)
            draw_child(search, probe->point, bayes->draft);
        else if (course.roams)
            space_sample(space, &search->random, bayes->draft);
        else
            draw_child(search, course.home ? course.home : draw_parent(search), bayes->draft);
        if (memcmp(bayes->draft, probe->point, bytes) == 0 || search_has_visited(search, bayes->draft))
            continue;
        double gain = promise(search, course, bayes->draft);
        if (gain > most)
            memcpy(probe->point, bayes->draft, bytes);
        most = fmax(most, gain);
    }
}

static void expect(struct search *search, const struct probe *probe)
{
    surrogate_add(state_of(search)->surrogate, probe);
}

static void spare(struct search *search)
{
    surrogate_spare(state_of(search)->surrogate);
}

const struct strategy strategy_bayes = {
    .name = "bayes", .state_bytes = sizeof(struct bayes), .propose = propose, .expect = expect, .spare = spare};
