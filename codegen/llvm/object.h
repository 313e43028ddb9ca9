/* Reads and edits the ELF objects that llvm_compile has written. It trusts them. */
#pragma once

#include <stdint.h>

/* Where an object has the values of its module's dials, in the order of the listing. */
#define OBJECT_DIALS_SECTION ".rodata.dials"

/* The name of some symbol that it uses and does not define, or NULL. */
const char *object_undefined_symbol(const char *object);

/* `count` is the number that it has. */
void object_set_dials(char *object, const int64_t *values, int count);

/* Replaces the start of the symbols that begin with `old`. The prefixes are equally long. */
void object_rename(char *object, const char *old, const char *prefix);
