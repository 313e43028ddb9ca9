#include "tuner/budget.h"

#include <math.h>

#include "measure/stopwatch.h"

/* The two races get a share of the budget, within these bounds, or else the usual time. Up to that they get a larger
 * share, since it is what a runoff needs for its kernels to settle. */
static const double RACE_SHARE = 0.07, EARLY_RACE_SHARE = 0.15, HEAT_SHARE = 0.35;
static const double SHORTEST_RACE = 0.1, USUAL_RACE = 0.75, LONGEST_RACE = 4;

/* Where a campaign counts its trials, it is meant to be brief or to be repeated. */
static const double COUNTED_RACE = 0.45;

/* A race of slow kernels overruns its time, up to a point, to give each this many calls. */
static const double WANTED_CALLS = 5, LEAST_CALLS = 2, MOST_OVERRUN = 3;
enum { USUAL_RUNOFF = 4 };

/* The heat's leaders are often variants of one kernel that suited the moment. So the runoff takes as many challengers
 * as still get all their laps, of about two calls and a warm-up each; or on a CPU, a few laps in which they settle. */
static const double LAP_CALLS = 2, LAP_SECONDS = 0.5e-3;
enum { FEWEST_CHALLENGERS = USUAL_RUNOFF - 1, MOST_CHALLENGERS = 8, SETTLED_LAPS = 8 };

/* Repeating a disturbed race is worth running a little late. Another program is likely to go on, but a slow spell
 * tends to pass within seconds. */
static const double REPEAT_OVERRUN = 1.06;
enum { REPEATS_FOR_PROGRAMS = 2, REPEATS_FOR_SPELL = 8 };

/* The thorough check makes a reference for each kind of hostile data that fits in about this long, and for at least
 * one. */
static const double HOSTILE_KINDS = 4, HOSTILE_SECONDS = 0.6;

/* A reference for hostile data takes longer than the usual one, and its check must map the tensors again. */
static const double HOSTILE_SLOWDOWN = 1.5;

/* What an entrant's thorough check costs, in ordinary checks of it. A trial is one of those, and about so many calls.
 */
static const double CHECKS_A_THOROUGH = 5, CALLS_A_TRIAL = 2;

/* A GPU's trial is mostly a wait for other lanes and for the driver's compiler, which a thorough check is spared. */
static const double GPU_THOROUGH_SECONDS = 0.15, GPU_THOROUGH_CALLS = 30;

/* Where entrants are dear, there are fewer of them, to keep their calls and their checks each within this share. */
static const double ENTRANTS_SHARE = 0.06;
enum { FEWEST_FINALISTS = 2 };

/* A GPU's brief timings are steady, and its driver may have to compile each entrant again. */
enum { MOST_GPU_FINALISTS = 6 };

/* However dear the final round, the search keeps this much of the budget, since there is no gain without one. */
static const double LEAST_SEARCH_SHARE = 0.4;

/* With no budget, an answer is due in five seconds, less the program's start and some slack. A search goes on past that
 * only while it has hardly begun, or is still gaining. */
static const double DUE_SECONDS = 4.4;
enum { BEGUN_TRIALS = 25, GAINING_TRIALS = 6 };

/* The limit is worth a small part of a turn that is more than a quick look. */
static const double LIMIT_SHARE = 0.03, LONGEST_LIMIT = 0.5, QUICK_SECONDS = 0.5;
enum { QUICK_TRIALS = 20 };

const char *ending_name(enum ending ending)
{
    static const char *const names[] = {"interrupted", "time",  "trials",  "converged",
                                        "exhausted",   "limit", "skipped", "rechecked"};
    return names[ending];
}

static double clamp(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

static double expected_seconds(const struct allowance *allowance)
{
    return allowance->seconds >= 0 ? allowance->seconds : DUE_SECONDS;
}

static double race_cost(double seconds, int entrants, const struct costs *costs)
{
    double round = entrants * costs->call;
    return fmax(clamp(WANTED_CALLS * round, seconds, MOST_OVERRUN * seconds), LEAST_CALLS * round);
}

static double thorough_cost(const struct costs *costs)
{
    double cost = CHECKS_A_THOROUGH * fmax(costs->leader - CALLS_A_TRIAL * costs->call, costs->leader / 2);
    return costs->is_gpu ? fmin(cost, GPU_THOROUGH_SECONDS + GPU_THOROUGH_CALLS * costs->call) : cost;
}

static double checks_cost(const struct final_plan *plan, const struct costs *costs)
{
    double reference = costs->is_gpu ? 0 : HOSTILE_SLOWDOWN * costs->preparing;
    double references = fmin(HOSTILE_KINDS * reference, fmax(HOSTILE_SECONDS, reference));
    return references + (plan->verify_all ? plan->finalists + 1 : 1) * thorough_cost(costs);
}

/* With no budget, races on a noisy machine are longer. A search can't make up for a final round that picks the wrong
 * kernel. */
static double racing_seconds(const struct allowance *allowance, const struct costs *costs)
{
    if (allowance->seconds < 0)
        return allowance->trials < 0 ? USUAL_RACE * sqrt(fmax(costs->unrest, 1)) : COUNTED_RACE;
    double least = clamp(EARLY_RACE_SHARE * allowance->seconds, SHORTEST_RACE, USUAL_RACE);
    return clamp(RACE_SHARE * allowance->seconds, least, LONGEST_RACE);
}

/* One more entrant is the default. */
static int count_challengers(double runoff_seconds, const struct costs *costs)
{
    double entrants = runoff_seconds / (LAP_CALLS * costs->call + LAP_SECONDS) / TIMING_MAX_SAMPLES;
    if (!costs->is_gpu)
        entrants = fmin(entrants, runoff_seconds / STOPWATCH_SETTLED_TURN / SETTLED_LAPS);
    return (int)clamp(entrants - 1, FEWEST_CHALLENGERS, MOST_CHALLENGERS);
}

struct final_plan budget_final(const struct allowance *allowance, const struct costs *costs)
{
    double share = ENTRANTS_SHARE * expected_seconds(allowance);
    double racing = racing_seconds(allowance, costs);
    int most = costs->is_gpu ? MOST_GPU_FINALISTS : MOST_FINALISTS;
    struct final_plan plan = {
        .finalists = (int)clamp(share / fmax(WANTED_CALLS * costs->call, 1e-9), FEWEST_FINALISTS, most),
        .heat_seconds = HEAT_SHARE * racing,
        .runoff_seconds = (1 - HEAT_SHARE) * racing,
        .rematch_seconds = (1 - HEAT_SHARE) * fmin(racing, USUAL_RACE),
    };
    plan.challengers = count_challengers(plan.runoff_seconds, costs);
    int entrants = plan.finalists + 1;
    plan.verify_all = entrants * thorough_cost(costs) <= share;
    plan.checking_seconds = checks_cost(&plan, costs);
    plan.seconds = costs->building + plan.checking_seconds + race_cost(plan.heat_seconds, entrants, costs)
                   + race_cost(plan.runoff_seconds, USUAL_RUNOFF, costs);
    return plan;
}

double budget_after_race(const struct final_plan *plan, bool is_runoff)
{
    return (is_runoff ? 0 : plan->runoff_seconds) + (plan->verify_all ? 0 : plan->checking_seconds);
}

double budget_heat(const struct allowance *allowance, const struct costs *costs, int entrants, double spent)
{
    struct final_plan plan = budget_final(allowance, costs);
    double settled = fmax(plan.heat_seconds, stopwatch_settled_seconds(entrants));
    bool is_spare =
        allowance->trials < 0 && spent + settled + budget_after_race(&plan, false) <= expected_seconds(allowance);
    return is_spare && !costs->is_gpu ? settled : plan.heat_seconds;
}

double budget_runoff(const struct allowance *allowance, const struct costs *costs, double spent)
{
    struct final_plan plan = budget_final(allowance, costs);
    double left = allowance->seconds - spent - budget_after_race(&plan, true) - USUAL_RUNOFF * costs->call;
    return clamp(left, plan.runoff_seconds, MOST_OVERRUN * plan.runoff_seconds);
}

bool budget_allows_rematch(const struct allowance *allowance, const struct costs *costs, double spent)
{
    struct final_plan plan = budget_final(allowance, costs);
    double needed = race_cost(plan.rematch_seconds, plan.challengers + 1, costs) + budget_after_race(&plan, true);
    return allowance->trials < 0 && spent + needed <= expected_seconds(allowance);
}

bool budget_allows_repeat(const struct allowance *allowance, double spent, struct repeat repeat)
{
    double left = REPEAT_OVERRUN * expected_seconds(allowance) - spent - repeat.seconds;
    if (repeat.cause == DISTURBANCE_PROGRAMS)
        return repeat.earlier < REPEATS_FOR_PROGRAMS && (left >= 0 || allowance->seconds < 0);
    bool is_never_due = allowance->seconds < 0 && allowance->trials >= 0;
    return repeat.cause == DISTURBANCE_SPELL && repeat.earlier < REPEATS_FOR_SPELL
           && (left >= repeat.rest || is_never_due);
}

static double search_seconds(const struct allowance *allowance, const struct costs *costs)
{
    double reserved = costs->building + costs->measuring + budget_final(allowance, costs).seconds;
    return fmax(expected_seconds(allowance) - reserved, LEAST_SEARCH_SHARE * expected_seconds(allowance));
}

bool budget_is_spent(const struct allowance *allowance, const struct costs *costs, double spent)
{
    return allowance->seconds >= 0 && spent >= search_seconds(allowance, costs);
}

bool budget_has_stalled(const struct costs *costs, struct pace pace)
{
    return pace.trials >= BEGUN_TRIALS && pace.stall >= GAINING_TRIALS
           && pace.spent >= search_seconds(&(struct allowance){.seconds = -1, .trials = -1}, costs);
}

double budget_for_limit(const struct allowance *allowance, bool only_rechecks)
{
    bool is_quick = (allowance->seconds >= 0 && allowance->seconds < QUICK_SECONDS)
                    || (allowance->trials >= 0 && allowance->trials < QUICK_TRIALS);
    return is_quick && !only_rechecks ? 0 : fmin(LIMIT_SHARE * expected_seconds(allowance), LONGEST_LIMIT);
}
