/* A thread's block is on its shelf only between calls. Shelves are static and blocks change hands by exchange, so the
 * destructor can empty them even at exit, when other threads may be in the middle of a call. */
#include "runtime/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SHELF_COUNT = 1024, /* threads beyond these allocate for each call */
    PAGE_BYTES = 4096,
    HUGE_PAGE_BYTES = 2 << 20,
};

struct shelf {
    _Alignas(APART_BYTES) _Atomic(struct block *) block;
    atomic_bool owned;
};

static struct shelf shelves[SHELF_COUNT];
static pthread_once_t shelf_key_once = PTHREAD_ONCE_INIT;
static pthread_key_t shelf_key;
static atomic_bool has_shelf_key;

static void vacate_shelf(void *pointer)
{
    struct shelf *shelf = pointer;
    free(atomic_exchange(&shelf->block, NULL));
    atomic_store(&shelf->owned, false);
}

static void create_shelf_key(void)
{
    atomic_store(&has_shelf_key, pthread_key_create(&shelf_key, vacate_shelf) == 0);
}

static struct shelf *claim_shelf(void)
{
    for (struct shelf *shelf = shelves; shelf < shelves + SHELF_COUNT; shelf++) {
        if (atomic_load(&shelf->owned) || atomic_exchange(&shelf->owned, true))
            continue;
        if (pthread_setspecific(shelf_key, shelf) == 0)
            return shelf;
        atomic_store(&shelf->owned, false);
        break;
    }
    return NULL;
}

/* A key rather than _Thread_local, whose first use in a loaded library aborts if memory is short. */
static struct shelf *own_shelf(void)
{
    if (!atomic_load(&has_shelf_key) && (pthread_once(&shelf_key_once, create_shelf_key) || !has_shelf_key))
        return NULL;
    struct shelf *shelf = pthread_getspecific(shelf_key);
    return shelf ? shelf : claim_shelf();
}

static struct block *allocate_block(size_t bytes, struct shelf *home)
{
    size_t page = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : PAGE_BYTES, total;
    if (__builtin_add_overflow(bytes, sizeof(struct block) + page - 1, &total))
        return NULL;
    total -= total % page;
    struct block *block = aligned_alloc(page, total);
    if (!block)
        return NULL;
    if (page == HUGE_PAGE_BYTES)
        madvise(block, total, MADV_HUGEPAGE);
    block->capacity = total - sizeof *block;
    block->home = home;
    return block;
}

struct block *memory_borrow(size_t bytes)
{
    struct shelf *shelf = own_shelf();
    struct block *block = shelf ? atomic_exchange(&shelf->block, NULL) : NULL;
    if (block && block->capacity >= bytes)
        return block;
    free(block);
    return allocate_block(bytes, shelf);
}

void memory_return(struct block *block)
{
    /* The shelf is full if an application's parallel-for ran another call on this thread meanwhile. */
    struct block *spare = block->home ? atomic_exchange(&block->home->block, block) : block;
    if (spare)
        free(spare);
}

__attribute__((destructor)) static void empty_shelves(void)
{
    if (!atomic_exchange(&has_shelf_key, false))
        return;
    pthread_key_delete(shelf_key);
    for (struct shelf *shelf = shelves; shelf < shelves + SHELF_COUNT; shelf++)
        if (atomic_load(&shelf->owned))
            free(atomic_exchange(&shelf->block, NULL));
}
