/* A hash table from runs of bytes to pointers, in an arena.
 *
 *     struct map seen = {.arena = arena};
 *     void **slot = map_slot(&seen, &key, sizeof key);
 *     if (!*slot)
 *         *slot = make_value();
 *
 * Keys are copied, and compared byte by byte, so a struct used as a key must have no padding. */
#pragma once

#include "base/arena.h"

struct map {
    struct arena *arena;
    struct map_entry **buckets;
    size_t count, capacity;
};

/* The place of the key's value, which is NULL for a new key. It stays valid as the map grows. */
void **map_slot(struct map *map, const void *key, size_t length);

/* The key's value, or NULL. */
void *map_find(const struct map *map, const void *key, size_t length);
