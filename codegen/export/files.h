/* Puts a library's files in their folder. Each is written under another name and renamed once all are ready, so a
 * failure leaves the earlier export as it was, and a program that has the old shared library loaded keeps running. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct export_files {
    const char *folder, *library;
    const struct text *header, *archive, *manifest;
    bool shared; /* also link the archive into a shared library, with $CC */
};

bool files_write(struct arena *arena, const struct export_files *files, struct error *error);
