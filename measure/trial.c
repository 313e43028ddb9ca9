#include "measure/trial.h"

#include <stdarg.h>
#include <stdio.h>

const char *trial_status_name(enum trial_status status)
{
    static const char *const names[TRIAL_STATUS_COUNT] = {"ok", "wrong", "crashed", "timeout"};
    return names[status];
}

void trial_fail(struct trial *trial, enum trial_status status, const char *format, ...)
{
    *trial = (struct trial){.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->reason, sizeof trial->reason, format, arguments);
    va_end(arguments);
}
