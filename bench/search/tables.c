/* Replays strategies on recordings, and prints Markdown tables.
 *
 *     search-replay strategies|stopping|long|transfer|prior SEEDS RECORDING.json...
 *
 * `prior` prints the source of the prior that all the recordings give. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "bench/search/boosted.h"
#include "bench/search/fit.h"

/* Where an unbudgeted campaign's clock ends its search, to leave time for the final round. */
static const double UNBUDGETED_SECONDS = 3.5;

/* The strategies' constants were chosen on seeds below this, and from 1000 on. */
enum { FIRST_SEED = 100 };

struct bench {
    struct arena *arena;
    struct recording *recordings;
    int count, seeds;
};

/* Means over the seeds. */
struct summary {
    double trials, seconds, overhead, slowness, near;
};

/* No space is judged with a prior that has seen its expression. */
static const struct prior *fair_prior(const struct bench *bench, const struct recording *recording)
{
    return fit_prior(bench->arena, bench->recordings, bench->count, recording->expression);
}

static void add_result(const struct bench *bench, struct summary *summary, struct replay_result result)
{
    summary->trials += (double)result.trials / bench->seeds;
    summary->seconds += (result.seconds + result.overhead) / bench->seeds;
    summary->overhead += result.overhead / bench->seeds;
    summary->slowness += result.slowness / bench->seeds;
    summary->near += (result.slowness <= REPLAY_NEAR) / (double)bench->seeds;
}

static struct summary summarize(const struct bench *bench, struct replay_setup setup)
{
    struct summary summary = {0};
    for (int seed = 0; seed < bench->seeds; seed++) {
        setup.seed = FIRST_SEED + (uint64_t)seed;
        add_result(bench, &summary, replay_run(bench->arena, &setup));
    }
    return summary;
}

static void add_summary(struct summary *total, struct summary summary)
{
    *total = (struct summary){total->trials + summary.trials, total->seconds + summary.seconds,
                              total->overhead + summary.overhead, total->slowness + summary.slowness,
                              total->near + summary.near};
}

static void print_rule(int columns)
{
    printf("\n| --- |");
    for (int i = 1; i < columns; i++)
        printf(" --: |");
    printf("\n");
}

static void print_recording(const struct recording *recording)
{
    double best = recording_best(recording);
    int near = 0;
    for (int i = 0; i < recording->kernel_count; i++)
        near += recording->kernels[i].seconds <= REPLAY_NEAR * best;
    printf("| %s | %d | %d | %.2f |", recording->name, recording->kernel_count, near,
           recording->kernels[recording_kernel(recording, recording->space->default_point)].seconds / best);
}

/* Random search is first, since the others are compared with it. */
static const struct rival {
    const char *name;
    const struct strategy *strategy;
    double belief; /* times the prior's effects: 0 as on a GPU, and -1 as on a machine where all it knows is wrong */
} rivals[] = {
    {"random", &strategy_random, 0},         {"exhaustive", &strategy_exhaustive, 0},
    {"evolve", &strategy_evolve, 0},         {"bayes", &strategy_bayes, 1},
    {"bayes, no prior", &strategy_bayes, 0}, {"bayes, prior reversed", &strategy_bayes, -1},
#ifdef WITH_XGBOOST
    {"XGBoost", &strategy_boosted, 0},       {"XGBoost, pretrained", &strategy_pretrained, 0},
#endif
};

enum { RANDOM, RIVALS = COUNT_OF(rivals) };

static struct summary summarize_rival(const struct bench *bench, const struct recording *recording, int rival)
{
    struct prior prior = fit_scale(fair_prior(bench, recording), rivals[rival].belief);
    struct replay_setup setup = {recording, rivals[rival].strategy, .prior = &prior};
#ifdef WITH_XGBOOST
    if (setup.strategy == &strategy_pretrained) {
        struct strategy *trained =
            pretrained_create(bench->arena, bench->recordings, bench->count, recording->expression);
        setup.strategy = trained;
        struct summary summary = summarize(bench, setup);
        pretrained_destroy(trained);
        return summary;
    }
#endif
    return summarize(bench, setup);
}

static void print_totals(const struct summary *totals, const double *gains)
{
    printf("| All | | | |");
    for (int i = 0; i < RIVALS; i++)
        printf(" %.0f (%.1f) |", totals[i].trials, totals[i].seconds);
    printf("\n| Random's trials over these | | | |");
    for (int i = 0; i < RIVALS; i++)
        printf(" %.1fx |", totals[RANDOM].trials / totals[i].trials);
    printf("\n| The same, as a geometric mean over spaces | | | |");
    for (int i = 0; i < RIVALS; i++)
        printf(" %.1fx |", exp(gains[i]));
    printf("\n| Own overhead, ms a trial | | | |");
    for (int i = 0; i < RIVALS; i++)
        printf(" %.2f |", 1e3 * totals[i].overhead / totals[i].trials);
    printf("\n");
}

static void compare_strategies(const struct bench *bench)
{
    printf("Trials (and seconds) until a finalist is within 5%% of the best kernel. Means of %d seeds.\n\n",
           bench->seeds);
    printf("| Space | Kernels | Within 5%% | Default over best |");
    for (int i = 0; i < RIVALS; i++)
        printf(" %s |", rivals[i].name);
    print_rule(4 + RIVALS);
    struct summary totals[RIVALS] = {0}, summaries[RIVALS];
    double gains[RIVALS] = {0};
    for (int space = 0; space < bench->count; space++) {
        print_recording(&bench->recordings[space]);
        for (int i = 0; i < RIVALS; i++) {
            summaries[i] = summarize_rival(bench, &bench->recordings[space], i);
            printf(" %.0f (%.2f) |", summaries[i].trials, summaries[i].seconds);
            add_summary(&totals[i], summaries[i]);
            gains[i] += log(summaries[RANDOM].trials / summaries[i].trials) / bench->count;
        }
        printf("\n");
    }
    print_totals(totals, gains);
}

static struct replay_setup unbudgeted(const struct recording *recording, const struct prior *prior)
{
    return (struct replay_setup){recording, &strategy_bayes, .prior = prior, .to_convergence = true,
                                 .most_seconds = UNBUDGETED_SECONDS};
}

static void print_stop(const char *name, struct summary summary, struct summary without, int count)
{
    printf("| %s | %.0f | %.1f | %.3f | %.0f%% | %.0f%% |\n", name, summary.trials / count, summary.seconds / count,
           summary.slowness / count, 100 * summary.near / count, 100 * without.near / count);
}

static void judge_stopping(const struct bench *bench)
{
    printf("The default strategy with no budget. Means of %d seeds.\n\n", bench->seeds);
    printf("| Space | Trials | Seconds | Winner over best | Runs within 5%% | The same, without retiming |");
    print_rule(6);
    struct summary totals[2] = {0};
    for (int i = 0; i < bench->count; i++) {
        struct replay_setup setup = unbudgeted(&bench->recordings[i], fair_prior(bench, &bench->recordings[i]));
        struct summary with = summarize(bench, setup);
        setup.without_retiming = true;
        struct summary without = summarize(bench, setup);
        print_stop(bench->recordings[i].name, with, without, 1);
        add_summary(&totals[0], with);
        add_summary(&totals[1], without);
    }
    print_stop("Mean", totals[0], totals[1], bench->count);
}

static void judge_long_searches(const struct bench *bench)
{
    static const double budgets[] = {2, 5, 15};
    printf("Winner over best (and runs within 5%%), by the default strategy's budget. Means of all spaces and %d "
           "seeds.\n\n",
           bench->seeds);
    printf("| Noise |");
    for (int i = 0; i < COUNT_OF(budgets); i++)
        printf(" %.0f s |", budgets[i]);
    print_rule(1 + COUNT_OF(budgets));
    for (int has_spells = 0; has_spells < 2; has_spells++) {
        printf("| %s |", has_spells ? "And slow spells" : "As recorded");
        for (int i = 0; i < COUNT_OF(budgets); i++) {
            struct summary total = {0};
            for (const struct recording *at = bench->recordings; at < bench->recordings + bench->count; at++) {
                struct replay_setup setup = {at,
                                             &strategy_bayes,
                                             .prior = fair_prior(bench, at),
                                             .most_seconds = budgets[i],
                                             .uses_all_time = true,
                                             .has_spells = has_spells};
                add_summary(&total, summarize(bench, setup));
            }
            printf(" %.3f (%.0f%%) |", total.slowness / bench->count, 100 * total.near / bench->count);
        }
        printf("\n");
    }
}

/* Searches until a finalist is near the best, until they stop, and until they stop in slow spells. Each is run alone,
 * and then after the other shape. */
enum { UNTIL_NEAR = 0, UNTIL_STOP = 2, IN_SPELLS = 4, TRANSFERS = 6 };

static void transfer_between(const struct bench *bench, const struct recording *from, const struct recording *to,
                             struct summary summaries[TRANSFERS])
{
    const struct prior *prior = fair_prior(bench, to);
    for (uint64_t seed = 0; seed < (uint64_t)bench->seeds; seed++) {
        struct replay_setup earlier = unbudgeted(from, prior);
        earlier.seed = ~seed;
        struct replay_result like = replay_run(bench->arena, &earlier);
        for (int i = 0; i < TRANSFERS; i++) {
            struct replay_setup setup = unbudgeted(to, prior);
            if (i < UNTIL_STOP)
                setup = (struct replay_setup){to, .strategy = earlier.strategy, .prior = prior};
            setup.has_spells = i >= IN_SPELLS;
            setup.seed = FIRST_SEED + seed;
            setup.like = i % 2 ? &like : NULL;
            add_result(bench, &summaries[i], replay_run(bench->arena, &setup));
        }
    }
}

static void print_transfer(const struct summary summaries[TRANSFERS], int count)
{
    for (int i = UNTIL_NEAR; i < TRANSFERS; i++) {
        printf(" %.0f", summaries[i].trials / count);
        if (i >= UNTIL_STOP)
            printf(" (%.3f)", summaries[i].slowness / count);
        if (i % 2)
            printf(" | %.1fx", summaries[i - 1].trials / summaries[i].trials);
        printf(" |");
    }
    printf("\n");
}

static void judge_transfer(const struct bench *bench)
{
    printf("The default strategy, alone and after a search of another shape. Means of %d seeds.\n\n", bench->seeds);
    printf("| Space | Trials to 5%%, alone | After its pair | Gain | Trials to stop (winner over best), alone "
           "| After its pair | Gain | The same in slow spells, alone | After its pair | Gain |");
    print_rule(10);
    struct summary totals[TRANSFERS] = {0};
    int pairs = 0;
    for (int pair = 0; pair < bench->count * bench->count; pair++) {
        const struct recording *from = &bench->recordings[pair % bench->count];
        const struct recording *to = &bench->recordings[pair / bench->count];
        if (from == to || strcmp(from->expression, to->expression) != 0)
            continue;
        struct summary summaries[TRANSFERS] = {0};
        transfer_between(bench, from, to, summaries);
        bool is_near = replay_are_near(bench->arena, to, from);
        printf("| %s%s |", to->name, is_near ? "" : " (not near)");
        print_transfer(summaries, 1);
        for (int i = 0; i < TRANSFERS && is_near; i++)
            add_summary(&totals[i], summaries[i]);
        pairs += is_near;
    }
    if (pairs > 0) {
        printf("| Mean of the near |");
        print_transfer(totals, pairs);
    }
}

static void print_prior(const struct bench *bench)
{
    fit_print(fit_prior(bench->arena, bench->recordings, bench->count, ""), stdout);
}

static const struct table {
    const char *name;
    void (*print)(const struct bench *bench);
} tables[] = {{"strategies", compare_strategies},
              {"stopping", judge_stopping},
              {"long", judge_long_searches},
              {"transfer", judge_transfer},
              {"prior", print_prior}};

static bool run(struct arena *arena, int count, char **arguments, struct error *error)
{
    const struct table *table = NULL;
    for (int i = 0; i < COUNT_OF(tables) && count >= 3; i++)
        table = strcmp(arguments[0], tables[i].name) == 0 ? &tables[i] : table;
    int seeds = table ? (int)strtol(arguments[1], NULL, 10) : 0;
    if (seeds < 1)
        return error_set(error, ERROR_INPUT,
                         "give strategies, stopping, transfer or prior; a number of seeds; and recordings");
    struct bench bench = {arena, ARENA_NEW(arena, struct recording, count - 2), count - 2, seeds};
    for (int i = 0; i < bench.count; i++)
        if (!recording_read(arena, arguments[i + 2], &bench.recordings[i], error))
            return false;
    table->print(&bench);
    return true;
}

int main(int count, char **arguments)
{
    struct arena *arena = arena_create();
    struct error error;
    bool ok = run(arena, count - 1, arguments + 1, &error);
    if (!ok)
        fprintf(stderr, "search-replay: %s\n", error.message);
    arena_destroy(arena);
    return ok ? 0 : (int)error.kind;
}
