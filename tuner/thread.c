#include "tuner/thread.h"

#include <string.h>

#include "codegen/compile.h"

bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument, struct error *error)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPILE_STACK_BYTES);
    int code = pthread_create(thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    return code == 0
           || error_set(error, ERROR_FAILED, "can't start a thread: %s; raise `ulimit -u` and `ulimit -v`",
                        strerror(code));
}
