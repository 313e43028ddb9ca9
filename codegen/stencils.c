#include "codegen/stencils.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A search comes back to a few hundred at most, which are usually of some kilobytes each. */
enum { MOST_STENCILS = 512, MOST_BYTES = 16 << 20 };

struct stencil {
    uint64_t code;
    char *object;
    size_t size;
};

struct stencils {
    pthread_mutex_t mutex;
    struct stencil ring[MOST_STENCILS];
    int oldest, count;
    size_t bytes;
};

struct stencils *stencils_create(void)
{
    struct stencils *stencils = calloc(1, sizeof *stencils);
    if (!stencils)
        abort();
    pthread_mutex_init(&stencils->mutex, NULL);
    return stencils;
}

static struct stencil *stencil_at(struct stencils *stencils, int age)
{
    return &stencils->ring[(stencils->oldest + age) % MOST_STENCILS];
}

static void drop_oldest(struct stencils *stencils)
{
    struct stencil *stencil = stencil_at(stencils, 0);
    free(stencil->object);
    stencils->bytes -= stencil->size;
    stencils->oldest = (stencils->oldest + 1) % MOST_STENCILS;
    stencils->count--;
}

void stencils_destroy(struct stencils *stencils)
{
    if (!stencils)
        return;
    while (stencils->count > 0)
        drop_oldest(stencils);
    pthread_mutex_destroy(&stencils->mutex);
    free(stencils);
}

bool stencils_find(struct stencils *stencils, uint64_t code, struct text *out)
{
    const struct stencil *found = NULL;
    pthread_mutex_lock(&stencils->mutex);
    for (int i = 0; i < stencils->count && !found; i++)
        found = stencil_at(stencils, i)->code == code ? stencil_at(stencils, i) : NULL;
    if (found)
        text_append(out, found->object, found->size);
    pthread_mutex_unlock(&stencils->mutex);
    return found;
}

void stencils_add(struct stencils *stencils, uint64_t code, const char *object, size_t size)
{
    char *copy = size <= MOST_BYTES ? malloc(size) : NULL;
    if (!copy)
        return;
    memcpy(copy, object, size);
    pthread_mutex_lock(&stencils->mutex);
    while (stencils->count == MOST_STENCILS || stencils->bytes + size > MOST_BYTES)
        drop_oldest(stencils);
    *stencil_at(stencils, stencils->count++) = (struct stencil){code, copy, size};
    stencils->bytes += size;
    pthread_mutex_unlock(&stencils->mutex);
}
