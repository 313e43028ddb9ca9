/* The language's built-in names: functions, types and constants. A function is one row of the table in functions.c;
 * those of the primitives and reductions come from their own tables. */
#pragma once

#include "ops/parse/value.h"

/* Finds `exp`, `float32` or `inf`. */
bool builtin_find(struct arena *arena, const char *name, struct value *value);

/* All of the names, to suggest one from. */
const char **builtin_names(struct arena *arena, bool with_functions, int *count);

/* The end of a message: "; did you mean 'exp'?", or nothing. */
const char *builtin_suggestion(struct arena *arena, const char *word, const char *const *candidates, int count);

/* `object.name` */
bool builtin_attribute(struct builder *builder, struct value object, const char *name, struct value *result);

/* `keywords` has a name or NULL for each argument. */
bool builtin_call(struct builder *builder, struct value callee, const struct value *arguments,
                  const char *const *keywords, int count, struct value *result);
