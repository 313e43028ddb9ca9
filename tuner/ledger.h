/* The books of one workload's tuning: the kernels seen, the fastest few, and the trials that are yet to be saved.
 *
 * It does no locking. Saving is two steps, so that the slow one can run while other threads go on entering trials. */
#pragma once

#include "base/seen.h"
#include "tuner/campaign.h"
#include "tuner/entry.h"
#include "tuner/limit.h"
#include "tuner/search/search.h"

/* Trials on their way to the database. */
struct batch {
    struct arena *arena;
    struct db_trial *trials;
    int count;
    const struct db_winner *leader; /* as a provisional winner, if it has changed */
};

struct ledger {
    struct arena *arena;
    struct db *db;
    const struct observer *observer;
    struct db_search search;
    const char *default_schedule;
    double started;            /* as if this run's earlier turns had come just before */
    struct limit limit;        /* if this turn has measured it */
    struct search *lender;     /* of the entries' probes */
    struct seen stored, spent; /* kernels: with a good trial from an earlier run; and not to be tried again */
    struct entry *leaders[SEARCH_LEADERS + 1]; /* owned; fastest first, as the search reckons */
    int leader_count;
    uint64_t claimed; /* the kernel of the last provisional winner */
    struct batch unsaved;
    struct tally tally;
};

/* Takes note of a stored trial. False if it says nothing about this turn's trial of that kernel. */
bool ledger_recall(struct ledger *ledger, const struct db_trial *trial);

/* Whether the entry, which has been lowered, is worth a trial. A kernel from an earlier campaign is only if `retime`,
 * and then it is timed for comparison, but not counted or stored again. */
bool ledger_admit(struct ledger *ledger, struct entry *entry, bool retime);

/* Takes over an admitted entry, or a copy, whose trial has been reported to the search. */
void ledger_enter(struct ledger *ledger, struct entry *entry);

/* Destroys an entry that is not to be entered, and gives its probe back. */
void ledger_discard(struct ledger *ledger, struct entry *entry);

/* The leader that has this probe, or NULL. */
const struct entry *ledger_find_leader(const struct ledger *ledger, const struct probe *probe);

/* Lists at most so many leaders for a final round, and returns how many. Those with the least timings, as measured, are
 * among them: a slow spell's correction can flatter any number of others, if the spell hardly slows them. */
int ledger_list_finalists(const struct ledger *ledger, int most, struct entry **finalists);

/* The seconds that another trial of a leader would take, or 0 if there is none. */
double ledger_leader_cost(const struct ledger *ledger);

struct batch ledger_take(struct ledger *ledger);

/* Stores and frees the batch, and tells the observer of its failures. */
bool ledger_save(const struct ledger *ledger, struct batch batch, struct error *error);

/* The row as a winner of this campaign. */
struct db_winner ledger_winner(const struct ledger *ledger, const struct db_trial *row, double default_seconds);

double ledger_seconds(const struct ledger *ledger);
void ledger_close(struct ledger *ledger);
