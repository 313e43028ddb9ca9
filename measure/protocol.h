/* The messages between a tuner and a worker, each in a frame of measure/wire.h.
 *
 * The worker greets, then gives one reply to each request. A request is complete in itself: it names the workload by
 * its key and the data by a seed, and the worker keeps what it derives from them only as a cache. So a restarted
 * worker, or another one, can take any request. What is received lives in the arena given. */
#pragma once

#include "measure/cases.h"
#include "measure/host.h"
#include "measure/trial.h"
#include "measure/wire.h"

/* Raise it with any change to a message. It stays the first thing in the greeting, and the release the second. */
enum { PROTOCOL_VERSION = 1 };

enum request_kind {
    REQUEST_CHECK, /* of one candidate; or of none, to have the reference computed */
    REQUEST_TIME,  /* of one candidate; or on a CPU of none, to have the tensors for timing mapped */
    REQUEST_RACE,
    REQUEST_GPU, /* makes it the worker of `gpu`; only as the first request, and a second greeting follows its reply */
    REQUEST_KIND_COUNT
};

struct request {
    enum request_kind kind;
    uint64_t number; /* that its reply repeats, since a GPU's worker answers in any order */
    int gpu;
    const char *key;
    uint64_t seed;
    const char *depot; /* see reference_create_shared; NULL or empty for none */
    enum cache_mode cache;
    struct check_case check;
    int named_count;      /* of check.named */
    bool wants_deviation; /* which costs a slow pass over the outputs */
    bool may_abandon;     /* a check that is far too slow for the time to beat */
    double timeout;       /* for a check, or a batch of timed calls */
    double seconds;       /* the time to beat, or the length of a race */
    int core_count;       /* that it needs to itself */
    int cpu_count;        /* of a lease; with none, the worker claims its own */
    const int *cpus;
    int candidate_count;
    const struct candidate *candidates;
};

struct reply {
    uint64_t number;
    bool is_last;       /* the worker ends after it, and drops its other requests */
    struct error error; /* of kind ERROR_NONE, unless the request failed through no kernel's fault */
    int culprit;        /* the candidate whose failure ended the request, and is the one trial; or -1 */
    bool busy;
    int trial_count;
    struct trial *trials;
};

enum wire_status protocol_send_greeting(const struct wire *wire, struct arena *arena, const struct host *host);
enum wire_status protocol_send_request(const struct wire *wire, struct arena *arena, const struct request *request);
enum wire_status protocol_send_reply(const struct wire *wire, struct arena *arena, const struct reply *reply);

/* A greeting from another release is WIRE_GARBLED, since its seeds and its runtime may mean something else. */
enum wire_status protocol_receive_greeting(const struct wire *wire, struct arena *arena, struct host *host,
                                           struct error *error);
enum wire_status protocol_receive_request(const struct wire *wire, struct arena *arena, struct request *request,
                                          struct error *error);
enum wire_status protocol_receive_reply(const struct wire *wire, struct arena *arena, struct reply *reply,
                                        struct error *error);
