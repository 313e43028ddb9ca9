/* Which point of a space to try next. It knows nothing of compilers or clocks, so it can be replayed on recorded times.
 *
 *     struct search *search = search_create(arena, space, NULL, seed);
 *     search_start_from(search, space->default_point);
 *     while (!search_converged(search) && ((probe = search_next_retiming(search)) || (probe = search_next(search))))
 *         search_report(search, probe, seconds_of(probe->point));
 *
 * search_next gives no point twice. Any number of probes may be out at once, and come back in any order. One thread
 * uses a search at a time, and no call takes more than a few milliseconds. */
#pragma once

#include "space/space.h"

struct probe {
    int *point;
    bool is_start;
    bool is_first;     /* of the starts */
    bool is_precedent; /* the fastest of a near shape's schedules, so far */

    /* 0 until it is reported. It is corrected for the machine's drift, and changes when the probe is timed again. */
    double seconds;

    /* The rest is the search's own. */
    double least_timing;       /* as measured */
    double last_timing;        /* corrected for the machine's pace */
    int timed_at;              /* the trials before its last timing */
    int timings;               /* in this run */
    bool is_witness;           /* it has been timed at the machine's full pace */
    bool is_asked;             /* to be timed again, and not yet reported */
    bool is_recalled, is_like; /* see search_recall and search_start_like */
    bool has_kernel, is_released, is_spared;
    uint64_t kernel;
    struct probe *twin;         /* an earlier one with the same kernel */
    const struct probe *parent; /* the point that a strategy made it from, if any */
    int lineage;                /* the strategy's mark */
};

/* The search asks for no probe to be timed again but the fastest so many, and its yardsticks. */
enum { SEARCH_LEADERS = 24 };

static inline bool probe_is_yardstick(const struct probe *probe)
{
    return probe->is_first || probe->is_precedent;
}

int strategy_count(void);
const char *strategy_name(int index);

/* `strategy` is one of those names, or NULL for the one that suits the space. The search lives in `arena`. */
struct search *search_create(struct arena *arena, const struct space *space, const char *strategy, uint64_t seed);
const char *search_strategy(const struct search *search);

/* These four come before the first search_next. */

/* Adds a point to try before any of the strategy's, unless it has been added already. */
void search_start_from(struct search *search, const int *point);

/* The same for the winner of a near shape. If it stays about the best, the search converges sooner. */
void search_start_like(struct search *search, const int *point);

/* That shape's fastest trials, of which so many are worth giving. The few that are least like the starts so far count
 * as its winner does: kernels that tie on one shape often don't on the next. */
enum { SEARCH_RUNNERS_UP = 16 };
void search_start_like_others(struct search *search, const int *const *points, int count);

/* A trial of an earlier run, fastest first. The strategy learns from it, and its point is given again only if it is a
 * start, whose new time then sets the scale of the old ones. If it `counts`, it does so towards convergence. */
void search_recall(struct search *search, const int *point, uint64_t kernel, double seconds, bool counts);

/* NULL once the space has no more to give. */
struct probe *search_next(struct search *search);

/* A probe to be timed and reported once more, or NULL. That tells luck and drift from gains. A caller that no longer
 * has its kernel may ignore it. */
struct probe *search_next_retiming(struct search *search);

/* Gives the hash of a probe's kernel, so that one with the kernel of another can share its time. */
void search_identify(struct search *search, struct probe *probe, uint64_t kernel);

/* `seconds` is INFINITY for a kernel that failed. */
void search_report(struct search *search, struct probe *probe, double seconds);

/* Says that a probe gave a kernel that had been seen before, and so gets no report. */
void search_report_repeat(struct search *search);

/* Says that the caller has no more use for a probe from search_next, whose memory may then become another's. */
void search_release(struct search *search, struct probe *probe);

/* What the best kernel would take at the machine's present pace, or 0 if there is none yet. */
double search_time_to_beat(const struct search *search);

/* The `seconds` of the first start, or 0 if it has none. */
double search_first_seconds(const struct search *search);

/* How many times noisier the timings are than a quiet machine's, from 1 up to a bound. Noise hides gains, and which
 * kernel is fastest may change with its cause, so a verdict takes so many times the evidence. */
double search_unrest(const struct search *search);

/* The reports since the best time last fell by more than noise, and whether they are enough to give up on more. */
int search_stall(const struct search *search);
bool search_converged(const struct search *search);

/* The least time that the machine's measured rates allow, roughly, or 0. The search is at that limit when its best is
 * about there, and a few more trials have not gone past it. */
void search_set_limit(struct search *search, double seconds);
bool search_at_limit(const struct search *search);
