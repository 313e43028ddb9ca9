/* A growing string, or run of bytes, in an arena.
 *
 *     struct text text = {.arena = arena};
 *     text_printf(&text, "%dx%d", 8, 36);
 *     puts(text_string(&text));
 */
#pragma once

#include "base/arena.h"

struct text {
    struct arena *arena;
    char *bytes;
    size_t length, capacity;
};

void text_append(struct text *text, const void *bytes, size_t length);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The text so far, terminated. Never NULL. */
const char *text_string(const struct text *text);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates, int count);
