#include <stdio.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/cli/cli.h"

static void print_table(struct arena *arena, struct db_winners winners)
{
    int operator_width = (int)strlen("operator");
    int target_width = (int)strlen("target");
    for (int i = 0; i < winners.count; i++) {
        operator_width = (int)int_max(operator_width, (int64_t)strlen(winners.items[i].key.op));
        target_width = (int)int_max(target_width, (int64_t)strlen(winners.items[i].key.target));
    }
    printf("%-*s  %-*s  threads  cache      time    gain  workload\n", operator_width, "operator", target_width,
           "target");
    for (const struct db_winner *winner = winners.items; winner < winners.items + winners.count; winner++) {
        const struct db_key *key = &winner->key;
        const char *gain =
            winner->default_time_us > 0 ? arena_format(arena, "%.2fx", winner->default_time_us / winner->time_us) : "-";
        printf("%-*s  %-*s  %7d  %-5s  %8s  %6s  %s%s\n", operator_width, key->op, target_width, key->target,
               key->threads, key->cold ? "cold" : "hot", cli_time_text(arena, winner->time_us), gain, key->workload,
               winner->provisional ? "  (provisional)" : "");
    }
}

bool cli_list(struct cli *cli, struct error *error)
{
    struct db_filter filter = {.op = options_text(&cli->options, OPTION_OP)};
    struct db *db = cli_open_db(cli, DB_READ, error);
    struct db_winners winners;
    bool ok = db && db_list_winners(db, cli->arena, filter, &winners, error);
    db_close(db);
    if (!ok)
        return false;
    if (winners.count == 0)
        cli_note("%s has no records%s%s", cli_db_path(cli), filter.op ? " of " : "", filter.op ? filter.op : "");
    else if (!cli->json)
        print_table(cli->arena, winners);
    for (int i = 0; i < winners.count && cli->json; i++)
        cli_print_json(cli_winner_json(&winners.items[i], NULL));
    return true;
}
