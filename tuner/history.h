/* What earlier runs have done for a record, and so what --resume has left to do. */
#pragma once

#include "db/db.h"
#include "tuner/request.h"

struct history {
    double seconds;
    int64_t trials;
    bool has_ended;   /* its last search did, under no other --fix, and it has a crowned winner */
    bool is_spent;    /* and the workload's own budget leaves nothing more to do */
    bool is_finished; /* or it has no budget of its own */
};

/* Counts only the searches that were as `emulated` as this one, and no rechecks. */
bool history_read(struct db *db, struct arena *arena, const struct db_key *key, const struct settings *settings,
                  bool emulated, struct history *history, struct error *error);
