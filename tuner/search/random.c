/* Points drawn without regard to their times: the baseline that other strategies are judged against. */
#include "tuner/search/strategy.h"

static void propose(struct search *search, int attempt, struct probe *probe)
{
    (void)attempt;
    space_sample(search->space, &search->random, probe->point);
}

const struct strategy strategy_random = {.name = "random", .propose = propose};
