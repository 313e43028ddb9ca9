/* Turns Ctrl-C, SIGTERM and SIGHUP into a campaign that saves and exits within a second. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "tuner/campaign.h"

struct watcher {
    struct campaign *campaign;
    sigset_t signals;
    pthread_t thread;
    atomic_bool dismissed;
};

/* Call it before any other thread is started, since they must inherit its signal mask. */
bool watcher_start(struct watcher *watcher, struct campaign *campaign, struct error *error);
void watcher_stop(struct watcher *watcher);
