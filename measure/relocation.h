/* The ELF relocations that position-independent code without outside references needs, on x86-64 and AArch64. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct relocation {
    int machine; /* EM_X86_64 or EM_AARCH64 */
    uint32_t type;
    uint64_t place;  /* the address of the bytes to patch */
    uint64_t target; /* the symbol's address plus the addend */
};

/* Patches `bytes`, of which there are `room`. Fails for an unknown type, or a field or a value that does not fit. */
bool relocation_apply(struct relocation relocation, unsigned char *bytes, size_t room, struct error *error);
