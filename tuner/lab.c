#include "tuner/lab.h"

#include "base/integer.h"

void lab_open(struct lab *lab, candidate_builder *builder)
{
    host_describe(&lab->host);
    lab->cores = cores_create();
    lab->builder = builder;
    pthread_mutex_init(&lab->mutex, NULL);
}

void lab_close(struct lab *lab)
{
    for (int i = 0; i < lab->station_count; i++) {
        worker_destroy(lab->stations[i].worker);
        compiler_destroy(lab->stations[i].compiler);
    }
    cores_destroy(lab->cores);
    pthread_mutex_destroy(&lab->mutex);
}

int lab_equip(struct lab *lab, const struct problem *problem, struct error *error)
{
    const struct settings *settings = problem->settings;
    struct workload_setup setup = problem_setup(problem);
    int64_t wanted = settings->workers ? settings->workers : cores_count(lab->cores);
    if (settings->trials >= 0)
        wanted = int_min(wanted, int_max(settings->trials, 1));
    if (settings->seconds == 0)
        wanted = 1;
    int count = (int)int_min(wanted, worker_capacity(&lab->host, &setup, error));
    pthread_mutex_lock(&lab->mutex);
    while (lab->station_count < count && !atomic_load(&lab->interrupted))
        lab->stations[lab->station_count++] = (struct station){compiler_create(), worker_create(lab->cores, NULL)};
    pthread_mutex_unlock(&lab->mutex);
    return lab_may_continue(lab, error) ? count : 0;
}

void lab_interrupt(struct lab *lab)
{
    pthread_mutex_lock(&lab->mutex);
    atomic_store(&lab->interrupted, true);
    for (int i = 0; i < lab->station_count; i++)
        worker_cancel(lab->stations[i].worker);
    pthread_mutex_unlock(&lab->mutex);
    cores_wake(lab->cores);
}

bool lab_may_continue(const struct lab *lab, struct error *error)
{
    return !atomic_load(&lab->interrupted) || error_set(error, ERROR_INTERRUPTED, "interrupted; all trials are saved");
}
