#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "tuner/cli/cli.h"

struct lookup {
    struct db *db;
    long long top;
};

static size_t common_prefix(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Of the same operator with other types or options: the one whose sizes, and then whose text, are most alike. */
static const struct db_winner *nearest_of_operator(const struct db_key *key, struct db_winners winners)
{
    const struct db_winner *nearest = NULL;
    double least = 0;
    for (const struct db_winner *winner = winners.items; winner < winners.items + winners.count; winner++) {
        double distance =
            records_distance(key, &winner->key) - 1e-6 * (double)common_prefix(key->workload, winner->key.workload);
        if (!nearest || distance < least) {
            nearest = winner;
            least = distance;
        }
    }
    return nearest;
}

static bool report_miss(struct cli *cli, struct db *db, const struct job *job, struct error *error)
{
    struct db_winners similar;
    if (!records_similar(db, cli->arena, &job->key, &similar, error))
        return false;
    const struct db_winner *nearest = similar.count ? similar.items : NULL;
    if (!nearest && !db_list_winners(db, cli->arena, (struct db_filter){.op = job->key.op}, &similar, error))
        return false;
    nearest = nearest ? nearest : nearest_of_operator(&job->key, similar);
    const char *path = cli_db_path(cli);
    const char *miss =
        arena_format(cli->arena, "no record for %.600s on %s", job->title, cli_place_text(cli->arena, &job->key));
    if (nearest)
        return error_set(error, ERROR_NO_RECORD, "%s; there is one with %s", miss,
                         records_difference(cli->arena, &job->key, &nearest->key));
    if (access(path, F_OK) != 0)
        return error_set(error, ERROR_NO_RECORD, "%s, since %s does not exist; tune it, or give --db", miss, path);
    return error_set(error, ERROR_NO_RECORD, "%s, nor for any like it in %s; tune it, or see `tune list`", miss, path);
}

static void print_winner(struct cli *cli, const struct job *job, const struct db_winner *winner)
{
    if (cli->json) {
        json_t *object = cli_winner_json(winner, job->request->name);
        json_object_set_new(object, "rank", json_integer(1));
        cli_print_json(object);
        return;
    }
    printf("%s on %s\n", job->title, cli_place_text(cli->arena, &job->key));
    cli_print_winner(cli->arena, winner, job->graph);
    printf("  tuned     %s on %s, by TensorTune %s with LLVM %s\n", winner->campaign.started, winner->campaign.machine,
           winner->campaign.tensortune_version, winner->campaign.llvm_version);
}

static void print_runner_up(struct cli *cli, const struct job *job, const struct db_trial *trial, int rank)
{
    if (cli->json) {
        json_t *object = cli_key_json(&job->key, job->request->name);
        json_object_update_new(object, json_pack("{ss sf sf si}", "schedule", trial->schedule, "time_us",
                                                 trial->time_us, "spread", trial->spread, "rank", rank));
        cli_print_json(object);
        return;
    }
    if (rank == 2)
        printf("  next fastest, as timed briefly during the search:\n");
    printf("  %4d  %9s  %s\n", rank, cli_time_text(cli->arena, trial->time_us), trial->schedule);
}

static bool print_runners_up(struct cli *cli, const struct lookup *lookup, const struct job *job,
                             const struct db_winner *winner, struct error *error)
{
    struct db_trials trials;
    if (!db_list_trials(lookup->db, cli->arena, &job->key, &trials, error))
        return false;
    struct map printed = {.arena = cli->arena};
    *map_slot(&printed, winner->schedule, strlen(winner->schedule)) = cli;
    int rank = 1;
    for (int i = 0; i < trials.count && rank < lookup->top && trials.items[i].time_us > 0; i++) {
        const struct db_trial *trial = &trials.items[i];
        void **slot = map_slot(&printed, trial->schedule, strlen(trial->schedule));
        if (!*slot && trial->kernel_hash != winner->kernel_hash)
            print_runner_up(cli, job, trial, ++rank);
        *slot = cli;
    }
    return true;
}

static bool look_up(struct cli *cli, const struct job *job, void *context, struct error *error)
{
    const struct lookup *lookup = context;
    const struct db_winner *winner = NULL;
    if (!db_find_winner(lookup->db, cli->arena, &job->key, &winner, error))
        return false;
    if (!winner)
        return report_miss(cli, lookup->db, job, error);
    print_winner(cli, job, winner);
    return lookup->top == 1 || print_runners_up(cli, lookup, job, winner, error);
}

bool cli_best(struct cli *cli, struct error *error)
{
    struct lookup lookup = {.top = 1};
    struct jobs jobs;
    bool ok = options_integer(&cli->options, OPTION_TOP, 1, INT_MAX, &lookup.top, error) && cli_jobs(cli, &jobs, error)
              && (lookup.db = cli_open_db(cli, DB_READ, error)) && cli_each(cli, jobs, look_up, &lookup, error);
    db_close(lookup.db);
    return ok;
}
