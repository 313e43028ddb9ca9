/* An archive is "!<arch>\n" and then members, each with a header of 60 characters and padded to an even length. The
 * member "/" is the index: a count, each symbol's member's offset, and the symbols' names. The member "//" has the
 * other members' names, which their headers give as "/OFFSET". */
#include "codegen/export/archive.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

static const char magic[] = "!<arch>\n";
enum { HEADER_BYTES = 60 };

struct index {
    struct text names;
    int *members; /* of each symbol */
    int count;
};

/* Copies, since objects need not be aligned. */
static void read_at(const struct archive_member *member, size_t offset, void *into, size_t size)
{
    assert(offset + size <= member->length);
    memcpy(into, (const char *)member->bytes + offset, size);
}

static void index_symbols(struct index *index, const struct archive_member *member, int number)
{
    Elf64_Ehdr header;
    read_at(member, 0, &header, sizeof header);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table, strings;
        read_at(member, header.e_shoff + i * sizeof table, &table, sizeof table);
        if (table.sh_type != SHT_SYMTAB)
            continue;
        read_at(member, header.e_shoff + table.sh_link * sizeof strings, &strings, sizeof strings);
        for (size_t at = table.sh_info * sizeof(Elf64_Sym); at < table.sh_size; at += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol; /* sh_info skips the local ones */
            read_at(member, table.sh_offset + at, &symbol, sizeof symbol);
            if (symbol.st_shndx == SHN_UNDEF)
                continue;
            const char *name = (const char *)member->bytes + strings.sh_offset + symbol.st_name;
            text_append(&index->names, name, strlen(name) + 1);
            ARENA_PUSH(index->names.arena, index->members, index->count, number);
        }
    }
}

static size_t stored_bytes(size_t length)
{
    return HEADER_BYTES + length + length % 2;
}

static void append_member(struct text *out, const char *name, const void *bytes, size_t length)
{
    text_printf(out, "%-16s%-12d%-6d%-6d%-8d%-10zu`\n", name, 0, 0, 0, 644, length);
    text_append(out, bytes, length);
    if (length % 2)
        text_append(out, "\n", 1);
}

static void append_big_endian(struct text *out, size_t value)
{
    assert(value <= UINT32_MAX);
    const uint8_t bytes[] = {(uint8_t)(value >> 24), (uint8_t)(value >> 16), (uint8_t)(value >> 8), (uint8_t)value};
    text_append(out, bytes, sizeof bytes);
}

/* `first_offset` is that of the first member, but for the index itself. */
static void append_index(struct text *out, const struct archive_member *members, int count, size_t first_offset)
{
    struct index index = {.names = {.arena = out->arena}};
    for (int i = 0; i < count; i++)
        index_symbols(&index, &members[i], i);

    struct text bytes = {.arena = out->arena};
    size_t offset = first_offset + stored_bytes(4 * (1 + (size_t)index.count) + index.names.length);
    append_big_endian(&bytes, (size_t)index.count);
    for (int member = 0, symbol = 0; member < count; offset += stored_bytes(members[member++].length))
        for (; symbol < index.count && index.members[symbol] == member; symbol++)
            append_big_endian(&bytes, offset);
    text_append(&bytes, text_string(&index.names), index.names.length);
    append_member(out, "/", bytes.bytes, bytes.length);
}

void archive_write(const struct archive_member *members, int count, struct text *out)
{
    struct text names = {.arena = out->arena};
    size_t *name_offsets = ARENA_NEW(out->arena, size_t, count);
    for (int i = 0; i < count; i++) {
        name_offsets[i] = names.length;
        text_printf(&names, "%s/\n", members[i].name);
    }
    text_append(out, magic, strlen(magic));
    append_index(out, members, count, strlen(magic) + stored_bytes(names.length));
    append_member(out, "//", text_string(&names), names.length);
    for (int i = 0; i < count; i++)
        append_member(out, arena_format(out->arena, "/%zu", name_offsets[i]), members[i].bytes, members[i].length);
}
