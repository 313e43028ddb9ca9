#include "tuner/campaign.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/integer.h"
#include "tuner/final.h"

enum {
    STORED_STARTS = 3,    /* the search starts from so many of the record's fastest trials */
    SIMILAR_STARTS = 4,   /* and of the winners most like it */
    MOST_RECALLED = 2000, /* slower trials than these teach less than they take to read */
};

static bool start_from_runners_up(struct tuning *tuning, const struct db_key *other, struct error *error)
{
    const struct problem *problem = tuning->turn->problem;
    struct db_trials fastest;
    if (!db_list_fastest(tuning->ledger.db, tuning->ledger.arena, other, SEARCH_RUNNERS_UP, &fastest, error))
        return false;
    const int *points[SEARCH_RUNNERS_UP];
    for (int i = 0; i < fastest.count; i++)
        points[i] = space_nearest(tuning->ledger.arena, problem->space, fastest.items[i].schedule);
    search_start_like_others(tuning->search, points, fastest.count);
    return true;
}

/* A CPU's schedule says nothing about a GPU's. */
static bool start_from_similar(struct tuning *tuning, struct db_winners similar, struct error *error)
{
    const struct db_key *key = &tuning->turn->problem->key, *nearest = NULL;
    int count = 0;
    for (const struct db_winner *at = similar.items; at < similar.items + similar.count && count < SIMILAR_STARTS;
         at++) {
        if (records_is_gpu(&at->key) != records_is_gpu(key))
            continue;
        bool is_near = records_are_near(key, &at->key, tuning->turn->problem->space);
        const int *point = space_nearest(tuning->ledger.arena, tuning->turn->problem->space, at->schedule);
        (is_near ? search_start_like : search_start_from)(tuning->search, point);
        nearest = !nearest && is_near ? &at->key : nearest;
        count++;
    }
    return !nearest || start_from_runners_up(tuning, nearest, error);
}

/* A trial whose schedule is no point of this space, as under another --fix, tells nothing of the nearest one. */
static void recall_trials(struct tuning *tuning, struct db_trials stored)
{
    const struct turn *turn = tuning->turn;
    int count = 0;
    for (const struct db_trial *trial = stored.items; trial < stored.items + stored.count; trial++) {
        if (!ledger_recall(&tuning->ledger, trial) || count >= MOST_RECALLED)
            continue;
        const int *point = space_nearest(tuning->ledger.arena, turn->problem->space, trial->schedule);
        if (count++ < STORED_STARTS && !trial->reason)
            search_start_from(tuning->search, point);
        double seconds = trial->reason ? INFINITY : (trial->emulated ? trial->emulated_us : trial->time_us) / 1e6;
        if (strcmp(space_text(tuning->ledger.arena, turn->problem->space, point), trial->schedule) == 0)
            search_recall(tuning->search, point, trial->kernel_hash, seconds, turn->resumes);
    }
}

static bool begin_search(struct tuning *tuning, struct error *error)
{
    const struct problem *problem = tuning->turn->problem;
    struct ledger *ledger = &tuning->ledger;
    struct db_trials stored;
    struct db_winners similar;
    if (!db_list_trials(ledger->db, ledger->arena, &problem->key, &stored, error)
        || !records_similar(ledger->db, ledger->arena, &problem->key, &similar, error))
        return false;
    /* With the same seed, a later run would otherwise retrace an earlier one. */
    uint64_t seed = hash_mix(problem->settings->seed, (uint64_t)stored.count);
    tuning->search = search_create(ledger->arena, problem->space, problem->settings->strategy, seed);
    ledger->lender = tuning->search;
    ledger->search.strategy = search_strategy(tuning->search);
    search_start_from(tuning->search, problem->space->default_point);
    if (!start_from_similar(tuning, similar, error))
        return false;
    recall_trials(tuning, stored);
    search_set_limit(tuning->search, ledger->tally.limit_is_doubtful ? 0 : ledger->tally.limit_seconds);
    return true;
}

/* The limit only informs, so a turn goes on without one, and meets in its own work whatever went wrong. */
static void find_limit(struct tuning *tuning)
{
    const struct turn *turn = tuning->turn;
    struct ledger *ledger = &tuning->ledger;
    const struct station *station = tuning->crew.stations[0];
    double seconds = budget_for_limit(&turn->allowance, turn->only_rechecks);
    bool is_known = ledger->tally.limit_seconds > 0 && !ledger->tally.limit_is_doubtful;
    if (is_known || seconds == 0 || turn->site->host.emulated || station->is_lost)
        return;
    ledger->limit = limit_measure(station, tuning->lab->compilers[0], turn->problem, seconds);
    ledger->tally.limit_seconds = ledger->limit.seconds;
    ledger->tally.limit_is_doubtful = ledger->limit.busy;
}

static struct ledger open_ledger(struct db *db, struct arena *arena, const struct turn *turn,
                                 const struct observer *observer)
{
    const struct problem *problem = turn->problem;
    const struct tally *earlier = &turn->earlier;
    double allowed = turn->allowance.seconds < 0 ? -1 : earlier->seconds + turn->allowance.seconds;
    return (struct ledger){
        .arena = arena,
        .db = db,
        .observer = observer,
        .search = {.key = problem->key,
                   .campaign = turn->site->identity,
                   .strategy = "recheck",
                   .seed = problem->settings->seed,
                   .name = turn->name,
                   .weight = turn->weight,
                   .fixes = settings_fixes_text(arena, problem->settings)},
        .default_schedule = problem_default(arena, problem),
        .started = clock_seconds() - earlier->seconds,
        .stored.arena = arena,
        .spent.arena = arena,
        .tally = {.trials = earlier->trials,
                  .failed = earlier->failed,
                  .limit_seconds = earlier->limit_seconds,
                  .limit_is_doubtful = earlier->limit_is_doubtful,
                  .allowed_seconds = allowed,
                  .emulated = turn->site->host.emulated},
    };
}

static int most_lanes(const struct turn *turn)
{
    const struct allowance *allowance = &turn->allowance;
    if (turn->only_rechecks || allowance->seconds == 0)
        return 1;
    return allowance->trials < 0 ? HOST_MAX_CPUS : (int)int_min(int_max(allowance->trials, 1), HOST_MAX_CPUS);
}

/* `depot` is a file in memory, or -1. A count of trials is of whole ones, and an exhaustive search wants every time. */
static struct workload_setup make_setup(const struct tuning *tuning, int depot)
{
    const struct turn *turn = tuning->turn;
    const char *strategy = turn->problem->settings->strategy;
    struct workload_setup setup = problem_setup(turn->problem);
    setup.may_abandon = turn->allowance.trials < 0 && !(strategy && strcmp(strategy, "exhaustive") == 0);
    setup.is_alone = tuning->crew.station_count <= turn->site->original_count;
    if (depot >= 0 && turn->site->is_this_cpu && !setup.is_alone)
        setup.depot = arena_format(tuning->ledger.arena, "/proc/%d/fd/%d", (int)getpid(), depot);
    return setup;
}

static bool take_turn(struct tuning *tuning, int depot, struct tuned *outcome, struct error *error)
{
    const struct turn *turn = tuning->turn;
    if (!lab_equip(tuning->lab, turn->site, turn->problem, most_lanes(turn), &tuning->crew, error))
        return false;
    tuning->setup = make_setup(tuning, depot);
    find_limit(tuning);
    if (turn->only_rechecks) {
        tuning->ending = ENDING_RECHECKED;
        return final_run(tuning, outcome, error);
    }
    double before = tuning_seconds(tuning);
    if (!begin_search(tuning, error) || !pipeline_run(tuning, error))
        return false;
    double searching = tuning_seconds(tuning) - before - tuning->costs.preparing;
    bool ok = final_run(tuning, outcome, error);
    outcome->overhead_seconds = tuning_seconds(tuning) - searching;
    return ok;
}

static void recall_winner(const struct ledger *ledger, struct tuned *outcome)
{
    const struct db_winner *winner = NULL;
    struct error ignored;
    if (db_find_winner(ledger->db, ledger->arena, &ledger->search.key, &winner, &ignored) && winner)
        outcome->winner = *winner;
}

bool campaign_tune(struct lab *lab, struct db *db, struct arena *arena, const struct turn *turn,
                   const struct observer *observer, struct tuned *outcome, struct error *error)
{
    *outcome = (struct tuned){0};
    struct tuning tuning = {.lab = lab,
                            .turn = turn,
                            .ledger = open_ledger(db, arena, turn, observer),
                            .costs = {.is_gpu = turn->site->target.gpu != 0}};
    int depot = memfd_create("reference", MFD_CLOEXEC);
    bool ok = take_turn(&tuning, depot, outcome, error);
    if (depot >= 0)
        close(depot);
    if (ok || (error->kind == ERROR_INTERRUPTED && !lab_may_continue(lab, error)))
        recall_winner(&tuning.ledger, outcome);
    outcome->tally = tuning.ledger.tally;
    outcome->tally.seconds = ledger_seconds(&tuning.ledger);
    outcome->strategy = tuning.ledger.search.strategy;
    outcome->ending = ok ? tuning.ending : ENDING_NONE;
    ledger_close(&tuning.ledger);
    return ok;
}
