/* A failure on its way to the user.
 *
 *     if (axis >= rank)
 *         return error_set(error, ERROR_INPUT, "axis %d is out of range for rank %d", axis, rank);
 *
 * The caller owns the struct, usually on its stack. A message names the bad value and the remedy, starts in lower
 * case, and has no final newline. */
#pragma once

#include <stdbool.h>

/* The values are the exit statuses of `tune`. */
enum error_kind {
    ERROR_NONE = 0,
    ERROR_FAILED = 1,
    ERROR_INPUT = 2,
    ERROR_NO_RECORD = 3,
    ERROR_INTERRUPTED = 130,
};

enum { ERROR_MESSAGE_BYTES = 2048 };

struct error {
    enum error_kind kind;
    char message[ERROR_MESSAGE_BYTES];
};

void error_format(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts context, such as "kernels.yaml:12: ", before the message. */
void error_prefix(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool error_failure(void)
{
    return false;
}

/* Sets the error and is false. A macro, since static analysis does not look into variadic functions. */
#define error_set(...) (error_format(__VA_ARGS__), error_failure())
