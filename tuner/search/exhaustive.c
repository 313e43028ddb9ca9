/* Every point, in counting order, which is what a search does when its strategy proposes nothing. */
#include "tuner/search/strategy.h"

const struct strategy strategy_exhaustive = {.name = "exhaustive"};
