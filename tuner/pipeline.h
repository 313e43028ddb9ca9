/* Runs a search. Each station gets a thread, its lane, which builds and measures one point after another, while the
 * calling thread saves their trials and reports progress. */
#pragma once

#include "tuner/budget.h"
#include "tuner/ledger.h"
#include "tuner/search/search.h"

struct tuning {
    struct lab *lab;
    int lanes;
    const struct problem *problem;
    struct search *search;
    struct ledger ledger;
    struct costs costs;
    enum ending ending;
};

/* Returns when the budget is spent or the search has ended. Every trial is then saved, even if it fails. */
bool pipeline_run(struct tuning *tuning, struct error *error);
