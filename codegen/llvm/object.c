#include "codegen/llvm/object.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

static Elf64_Ehdr read_header(const char *object)
{
    Elf64_Ehdr header;
    memcpy(&header, object, sizeof header);
    return header;
}

static Elf64_Shdr read_section(const char *object, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, object + read_header(object).e_shoff + index * sizeof section, sizeof section);
    return section;
}

/* An empty one if there is none of that name. */
static Elf64_Shdr find_section(const char *object, const char *name)
{
    Elf64_Ehdr header = read_header(object);
    const char *names = object + read_section(object, header.e_shstrndx).sh_offset;
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = read_section(object, i);
        if (strcmp(names + section.sh_name, name) == 0)
            return section;
    }
    return (Elf64_Shdr){0};
}

const char *object_undefined_symbol(const char *object)
{
    Elf64_Shdr symbols = find_section(object, ".symtab");
    Elf64_Sym symbol;
    for (size_t at = sizeof symbol; at < symbols.sh_size; at += sizeof symbol) {
        memcpy(&symbol, object + symbols.sh_offset + at, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF)
            return object + read_section(object, symbols.sh_link).sh_offset + symbol.st_name;
    }
    return NULL;
}

void object_set_dials(char *object, const int64_t *values, int count)
{
    Elf64_Shdr section = find_section(object, OBJECT_DIALS_SECTION);
    assert(section.sh_size == (size_t)count * sizeof *values);
    if (count > 0)
        memcpy(object + section.sh_offset, values, section.sh_size);
}

void object_rename(char *object, const char *old, const char *prefix)
{
    size_t length = strlen(old);
    assert(strlen(prefix) == length);
    Elf64_Shdr section = find_section(object, ".strtab");
    char *names = object + section.sh_offset;
    /* A private symbol may have a mark before its name. */
    for (char *at = names; (at = memmem(at, section.sh_size - (size_t)(at - names), old, length)); at += length)
        memcpy(at, prefix, length);
}
