#include "codegen/cpu/access.h"

#include <stdlib.h>

#include "base/integer.h"
#include "base/map.h"

int access_count_lanes(const struct address *addresses, int lanes)
{
    int count = 0;
    for (int i = 0; i < lanes; i++)
        count += addresses[i].base != NULL;
    return count;
}

bool access_is_consecutive(const struct address *addresses, int lanes)
{
    int count = access_count_lanes(addresses, lanes);
    for (int i = 1; i < count; i++)
        if (addresses[i].base != addresses[0].base || addresses[i].offset != addresses[0].offset + i)
            return false;
    return addresses[0].base;
}

int access_segment_lanes(struct ir_type type)
{
    return (int)int_min(type.lanes, SEGMENT_BYTES / dtype_bytes(type.element));
}

ir_value access_pointer(const struct transfer *transfer, struct address address)
{
    ir_value bytes = ir_index(transfer->ir, address.offset * dtype_bytes(transfer->type.element));
    return ir_offset(transfer->ir, address.base, bytes);
}

static int compare_elements(const void *a, const void *b)
{
    const struct element *left = a, *right = b;
    if (left->base_rank != right->base_rank)
        return left->base_rank - right->base_rank;
    if (left->address.offset != right->address.offset)
        return left->address.offset < right->address.offset ? -1 : 1;
    return left->slot - right->slot;
}

struct element *access_elements(const struct transfer *transfer, int segment, int *count)
{
    int lanes = transfer->type.lanes, size = access_segment_lanes(transfer->type);
    struct element *elements = ARENA_NEW(transfer->arena, struct element, transfer->vector_count * size);
    struct map firsts = {.arena = transfer->arena};
    *count = 0;
    for (int i = 0; i < transfer->vector_count * size; i++) {
        int slot = i / size * lanes + segment * size + i % size;
        if (!transfer->addresses[slot].base)
            continue;
        void **first = map_slot(&firsts, &transfer->addresses[slot].base, sizeof(ir_value));
        *first = *first ? *first : &elements[*count];
        elements[(*count)++] =
            (struct element){transfer->addresses[slot], (int)((struct element *)*first - elements), slot};
    }
    qsort(elements, (size_t)*count, sizeof *elements, compare_elements);
    return elements;
}
