/* The one planner of memory accesses. It is given the address of every lane of some vectors, and finds the cheapest
 * way that it knows: a plain access, a broadcast, a few wide accesses and shuffles, or an element at a time.
 *
 * Shuffles within 16 bytes are cheap on every CPU, and moving 16 bytes between memory and either half of a register is
 * almost free. So a transposing load fetches 16 bytes for each segment of a vector from wherever they are, and then
 * shuffles all segments alike. A load may read gaps between the elements that it needs, but nothing outside them. */
#pragma once

#include "codegen/ir/ir.h"
#include "space/block.h"

/* `offset` elements after `base`. A lane with no base has no address: it loads as some number, and is not stored. */
struct address {
    ir_value base;
    int64_t offset;
};

struct transfer {
    struct ir *ir;
    struct arena *arena;
    struct ir_type type;
    enum ir_access access;
    const struct address *addresses; /* type.lanes for each vector */
    int vector_count;
};

/* Whether one vector's lanes are consecutive, so that it gains nothing from being planned with others. */
bool access_is_consecutive(const struct address *addresses, int lanes);

void access_load(struct transfer transfer, ir_value *vectors);

/* With IR_STREAMING, it streams if the addresses turn out to be aligned to `register_bytes`. */
void access_store(struct transfer transfer, const ir_value *vectors, int register_bytes);

/* For load.c and store.c: the lanes that have an address, within one segment of every vector, sorted by address. */
struct element {
    struct address address;
    int base_rank; /* orders bases the same way on every run */
    int slot;      /* vector * lanes + lane */
};

int access_segment_lanes(struct ir_type type);
struct element *access_elements(const struct transfer *transfer, int segment, int *count);
ir_value access_pointer(const struct transfer *transfer, struct address address);
int access_count_lanes(const struct address *addresses, int lanes);
