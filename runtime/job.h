/* One phase of a call, shared out among seats.
 *
 *     10 chunks, 3 seats:   [0 1 2 3] [4 5 6] [7 8 9]
 *
 * The thread in a seat takes its own share from the front, the same on every call so that the data stays in its cache,
 * and then takes from the back of the others'. So the job is finished whichever seats are filled. */
#pragma once

#include "runtime/private.h"

/* Keeps both counts of a share within 32 bits. */
enum { JOB_MOST_CHUNKS = 1 << 30 };

struct share {
    _Alignas(APART_BYTES) _Atomic uint64_t taken; /* from the front in the low half, and from the back in the high */
    int64_t first, count;
};

struct job {
    const struct tensortune_code *code;
    void *const *tensors;
    const int64_t *sizes;
    char *scratch, *locals;
    size_t local_stride;
    int32_t phase, seats;
    uint32_t float_mode; /* the caller's */
    _Atomic int32_t status;
    struct share shares[];
};

PRIVATE void job_share_out(struct job *job, int64_t first, int64_t count, int seats);

/* Runs chunks until none is left to take. `argument` is the job; this is a tensortune_task. */
PRIVATE void job_work(void *argument, int64_t seat);
