#include "runtime/job.h"

#include "runtime/cpu.h"

void job_share_out(struct job *job, int64_t first, int64_t count, int seats)
{
    /* The caller, in seat 0, starts first, so it gets the first of the larger shares. */
    uint32_t least = (uint32_t)count / (uint32_t)seats, larger = (uint32_t)count % (uint32_t)seats;
    job->seats = seats;
    for (int seat = 0; seat < seats; seat++) {
        struct share *share = &job->shares[seat];
        atomic_store_explicit(&share->taken, 0, memory_order_relaxed);
        share->first = first;
        share->count = least + ((uint32_t)seat < larger);
        first += share->count;
    }
}

static int64_t chunks_left(const struct share *share, uint64_t taken)
{
    return share->count - (int64_t)(uint32_t)taken - (int64_t)(taken >> 32);
}

static void drain_share(struct job *job, struct share *share, bool own, void *local)
{
    /* Looking first keeps the line shared among all who find it empty. */
    if (!own && chunks_left(share, atomic_load_explicit(&share->taken, memory_order_relaxed)) <= 0)
        return;
    for (int64_t left = 2; left > 1;) {
        uint64_t taken = atomic_fetch_add_explicit(&share->taken, own ? 1 : (uint64_t)1 << 32, memory_order_relaxed);
        left = chunks_left(share, taken);
        if (left <= 0)
            return;
        int64_t chunk = share->first + (own ? (uint32_t)taken : share->count - 1 - (int64_t)(taken >> 32));
        int32_t status = job->code->run(job->tensors, job->sizes, job->scratch, local, job->phase, chunk);
        if (status)
            atomic_store_explicit(&job->status, status, memory_order_relaxed);
    }
}

void job_work(void *argument, int64_t seat)
{
    struct job *job = argument;
    __builtin_prefetch(job->tensors);
    uint32_t own_mode = cpu_float_mode();
    if (own_mode != job->float_mode)
        cpu_set_float_mode(job->float_mode);

    void *local = job->locals + (size_t)seat * job->local_stride;
    for (int64_t turn = 0, at = seat; turn < job->seats; turn++, at = at + 1 < job->seats ? at + 1 : 0)
        drain_share(job, &job->shares[at], at == seat, local);

    if (own_mode != job->float_mode)
        cpu_set_float_mode(own_mode);
}
