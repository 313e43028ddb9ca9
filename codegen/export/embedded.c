#include "codegen/export/embedded.h"

#define EMBED(name) \
    __asm__(".pushsection .rodata\n" #name "_start:\n.incbin \"" RUNTIME_OBJECTS "/" #name ".o\"\n" #name \
            "_end:\n.popsection"); \
    extern const char name##_start[] __attribute__((visibility("hidden"))), \
        name##_end[] __attribute__((visibility("hidden")))

EMBED(runtime_x86_64);
EMBED(runtime_aarch64);

const void *embedded_runtime(enum target_arch arch, size_t *length)
{
    const char *start = arch == ARCH_X86_64 ? runtime_x86_64_start : runtime_aarch64_start;
    const char *end = arch == ARCH_X86_64 ? runtime_x86_64_end : runtime_aarch64_end;
    *length = (size_t)end - (size_t)start;
    return start;
}
