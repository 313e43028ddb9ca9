#include "tuner/search/probes.h"

#include <string.h>

#include "base/hash.h"

/* More than a search with no budget makes, so that it keeps all its twins. */
enum { RELEASES_A_SWEEP = 1024 };

static size_t point_bytes(const struct probes *probes)
{
    return (size_t)probes->choice_count * sizeof(int);
}

bool probes_have_visited(const struct probes *probes, const int *point)
{
    return seen_has(&probes->visited, hash_bytes(0, point, point_bytes(probes)));
}

struct probe *probes_add(struct probes *probes, struct probe draft)
{
    struct arena *arena = probes->visited.arena;
    seen_add(&probes->visited, hash_bytes(0, draft.point, point_bytes(probes)));
    if (probes->count == probes->allocated) {
        struct probe *fresh = ARENA_NEW(arena, struct probe, 1);
        fresh->point = ARENA_NEW(arena, int, probes->choice_count);
        ARENA_PUSH(arena, probes->items, probes->allocated, fresh);
    }
    struct probe *probe = probes->items[probes->count++];
    draft.point = memcpy(probe->point, draft.point, point_bytes(probes));
    *probe = draft;
    return probe;
}

struct probe *probes_find(const struct probes *probes, const int *point)
{
    int count = probes_have_visited(probes, point) ? probes->count : 0;
    for (int i = 0; i < count; i++)
        if (memcmp(probes->items[i]->point, point, point_bytes(probes)) == 0)
            return probes->items[i];
    return NULL;
}

struct probe *probes_find_twin(const struct probes *probes, const struct probe *probe)
{
    for (int i = 0; i < probes->count; i++) {
        struct probe *other = probes->items[i];
        if (other != probe && other->has_kernel && other->kernel == probe->kernel && !other->twin)
            return other;
    }
    return NULL;
}

void probes_release(struct probes *probes, struct probe *probe)
{
    probe->is_released = true;
    probes->releases++;
}

bool probes_want_sweep(const struct probes *probes)
{
    return probes->releases >= RELEASES_A_SWEEP;
}

/* Every probe is the pool's own, however it was lent. */
void probes_spare(const struct probe *probe)
{
    if (probe)
        ((struct probe *)probe)->is_spared = true;
}

static bool is_needed(const struct probe *probe)
{
    return !probe->is_released || probe->is_start || probe->is_asked || probe->is_spared;
}

/* Only a needed probe's links are followed, so those of its twin and parent may be cut. */
static void spare_links(struct probes *probes)
{
    for (int i = 0; i < probes->count; i++) {
        struct probe *probe = probes->items[i];
        if (!is_needed(probe))
            probe->parent = probe->twin = NULL;
    }
    for (int i = 0; i < probes->count; i++) {
        probes_spare(probes->items[i]->twin);
        probes_spare(probes->items[i]->parent);
    }
}

void probes_sweep(struct probes *probes)
{
    spare_links(probes);
    int kept = 0;
    for (int i = 0; i < probes->count; i++) {
        struct probe *probe = probes->items[i];
        if (!is_needed(probe))
            continue;
        probe->is_spared = false;
        probes->items[i] = probes->items[kept];
        probes->items[kept++] = probe;
    }
    probes->count = kept;
    probes->releases = 0;
}
