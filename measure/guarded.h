/* A buffer that shows when a kernel strays outside it.
 *
 *     | guard pages | red zone | data | red zone | guard pages |
 *
 * Touching a guard page raises SIGSEGV. Protection comes in whole pages, so the data can be flush with only one of the
 * guards at a time. The red zones take up the rest, and hold a pattern that a stray write changes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The most that guarded_place can shift data from the start. */
enum { GUARDED_MAX_SHIFT = 64 };

/* A zeroed struct has no memory. */
struct guarded {
    unsigned char *pages; /* between the guards */
    size_t page_bytes;
    unsigned char *data;
    size_t bytes;
    unsigned char pattern;
};

/* Makes room for `bytes`, keeping the pages that it has if they are as many. Call guarded_place next. */
bool guarded_reserve(struct guarded *buffer, size_t bytes, struct error *error);
void guarded_free(struct guarded *buffer);

/* The offset at which the data is as near to the last guard as its alignment allows. */
size_t guarded_last_offset(const struct guarded *buffer, size_t alignment);

/* Puts the data at `offset`, with unspecified contents, and fills the red zones with `pattern`. */
void guarded_place(struct guarded *buffer, size_t offset, unsigned char pattern);
bool guarded_protect(const struct guarded *buffer, bool writable, struct error *error);

/* The changed byte of a red zone that is nearest to the data, or NULL. */
const void *guarded_damage(const struct guarded *buffer);

/* Whether the address is in the buffer or its guards. */
bool guarded_holds(const struct guarded *buffer, const void *address);
