/* A YAML file as a tree in an arena, with each node's line.
 *
 * An alias is the anchored node itself, so nothing is copied, and a tree has no cycles. Depth and the size with every
 * alias expanded are bounded, so a caller may walk it recursively. Merge keys (`<<`) have been applied, and a map's
 * keys are different scalars. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum document_kind { DOCUMENT_NULL, DOCUMENT_SCALAR, DOCUMENT_LIST, DOCUMENT_MAP };

struct document {
    enum document_kind kind;
    int line;
    const char *text; /* of a scalar */
    int count;
    const struct document **keys; /* of a map */
    const struct document **values;
    int depth;
    int64_t expanded_bytes;
};

/* Returns NULL with `error` set, which begins with the file and the line. */
const struct document *document_read(struct arena *arena, const char *path, struct error *error);
