#include "tuner/budget.h"

#include <math.h>

/* The race gets a share of the budget, within these bounds, or else the usual time. */
static const double RACE_SHARE = 0.06, SHORTEST_RACE = 0.1, USUAL_RACE = 0.3, LONGEST_RACE = 3;

/* The thorough check makes a reference for each kind of hostile data that fits in about this long, and for at least
 * one. */
static const double HOSTILE_KINDS = 4, HOSTILE_SECONDS = 0.6;

/* A reference for hostile data takes longer than the usual one, and its check must map the tensors again. */
static const double HOSTILE_SLOWDOWN = 1.5;

/* What an entrant's thorough check and its fewest turns in the race cost, in trials of it. */
static const double TRIALS_A_CHECK = 4, TRIALS_A_RACE = 2;

/* Where entrants are dear, there are fewer of them, to keep their turns and their checks each within this share. */
static const double ENTRANTS_SHARE = 0.08, UNBUDGETED_SECONDS = 5;
enum { FEWEST_FINALISTS = 2 };

/* However dear the final round, the search keeps this much of the budget, since there is no gain without one. */
static const double LEAST_SEARCH_SHARE = 0.4;

/* Slow trials make the usual patience too long to wait for. */
static const double STALLED_SECONDS = 8;
enum { STALLED_TRIALS = 20 };

struct final_plan budget_final(const struct settings *settings, const struct costs *costs, int most_finalists)
{
    bool timed = settings->seconds >= 0;
    double trials = ENTRANTS_SHARE * (timed ? settings->seconds : UNBUDGETED_SECONDS) / fmax(costs->leader, 1e-9);
    struct final_plan plan = {
        .finalists = (int)fmin(fmax(trials / TRIALS_A_RACE, FEWEST_FINALISTS), most_finalists),
        .race_seconds = timed ? fmin(fmax(RACE_SHARE * settings->seconds, SHORTEST_RACE), LONGEST_RACE) : USUAL_RACE,
    };
    int entrants = plan.finalists + 1;
    plan.verify_all = entrants * TRIALS_A_CHECK <= trials;
    double reference = HOSTILE_SLOWDOWN * costs->preparing;
    double references = fmin(HOSTILE_KINDS * reference, fmax(HOSTILE_SECONDS, reference));
    double checks = (plan.verify_all ? entrants : 1) * TRIALS_A_CHECK * costs->leader;
    plan.seconds =
        costs->building + references + checks + fmax(plan.race_seconds, entrants * TRIALS_A_RACE * costs->leader);
    return plan;
}

bool budget_is_spent(const struct settings *settings, const struct costs *costs, int most_finalists, double spent)
{
    if (settings->seconds < 0)
        return false;
    double reserved = costs->building + costs->measuring + budget_final(settings, costs, most_finalists).seconds;
    return spent >= fmax(settings->seconds - reserved, LEAST_SEARCH_SHARE * settings->seconds);
}

bool budget_has_stalled(const struct costs *costs, int lanes, int stall)
{
    return stall >= STALLED_TRIALS && stall * (costs->building + costs->measuring) / lanes >= STALLED_SECONDS;
}
