#include "tuner/cli/outcome.h"

#include "measure/cost.h"

/* Beyond this, a list of choices would bury the rest. `tune space` prints them all. */
enum { CHOICES_SHOWN = 24 };

static const char *site_text(struct arena *arena, const struct site *site)
{
    if (site->is_this_cpu)
        return "";
    const char *kind = arena_format(arena, "%s%s", site->host.emulated ? "emulated " : "", site->model);
    if (site->original_count == 1)
        return arena_format(arena, ", measured on %s (%s)", site->host.name, kind);
    return arena_format(arena, ", measured by %d workers (%s)", site->original_count, kind);
}

void cli_announce(const struct cli *cli, const struct job *job, const struct turn *turn)
{
    const struct space *space = turn->problem->space;
    (void)fprintf(stderr, "%s %s\n  on %s%s\n", turn->only_rechecks ? "rechecking" : "tuning", job->title,
                  cli_place_text(cli->arena, &job->key), site_text(cli->arena, turn->site));
    if (turn->only_rechecks)
        return;
    (void)fprintf(stderr, "  %s\n", cli_space_text(cli->arena, space));
    if (!cli->several && space->choice_count <= CHOICES_SHOWN)
        cli_print_choices(stderr, space);
}

static void print_json(const struct job *job, const struct tuned *outcome)
{
    const struct db_winner *winner = &outcome->winner;
    const struct tally *tally = &outcome->tally;
    json_t *object = cli_winner_json(winner, job->request->name);
    json_t *rate =
        winner->time_us > 0 ? json_real(cost_traffic_bytes(job->graph) / winner->time_us / 1000) : json_null();
    json_object_update_new(object, json_pack("{so si si sf ss* ss sb sb}", "gb_per_second", rate, "trials",
                                             tally->trials, "failed", tally->failed, "seconds", tally->seconds,
                                             "strategy", outcome->strategy, "stopped", ending_name(outcome->ending),
                                             "kept", outcome->kept, "busy", outcome->busy || winner->busy));
    cli_print_json(object);
}

static void print_text(struct arena *arena, const struct job *job, const struct tuned *outcome, bool names_place)
{
    static const char *const reasons[] = {
        [ENDING_NONE] = "interrupted",
        [ENDING_TIME] = "the time is up",
        [ENDING_TRIALS] = "as many as were asked for",
        [ENDING_CONVERGED] = "converged",
        [ENDING_EXHAUSTED] = "no new kernels are left",
        [ENDING_LIMIT] = "at the machine's limit",
        [ENDING_SKIPPED] = "an earlier run finished it",
        [ENDING_RECHECKED] = "the stored winner was checked and timed again",
    };
    const struct tally *tally = &outcome->tally;
    printf("%s%s%s\n", job->title, names_place ? " on " : "", names_place ? cli_place_text(arena, &job->key) : "");
    printf("  trials    %d new, %d failed, in %.1f s (%s)\n", tally->trials, tally->failed, tally->seconds,
           reasons[outcome->ending]);
    cli_print_winner(arena, &outcome->winner, job->graph);
    if (outcome->kept)
        printf("  the stored winner stays: nothing was faster by more than noise\n");
    else if (outcome->ending == ENDING_RECHECKED)
        printf("  this is newly crowned\n");
}

void cli_print_outcome(const struct cli *cli, const struct job *job, const struct tuned *outcome)
{
    if (cli->json)
        print_json(job, outcome);
    else
        print_text(cli->arena, job, outcome, cli->several);
    (void)fflush(stdout);
    if (outcome->busy && !outcome->tally.emulated && (cli->json || !outcome->winner.busy))
        cli_note("other programs or shared cores slowed the final round, so its times may be too long; "
                 "when the machine is quiet, run this with --recheck");
}
