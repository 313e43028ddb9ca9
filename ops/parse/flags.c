#include "ops/parse/flags.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/integer.h"
#include "base/number.h"
#include "ops/parse/pasted.h"
#include "ops/parse/token.h"
#include "ops/workload.h"

/* `[torch.Size([8, 36]), ...]` needs three levels. */
enum { MAX_BRACKETS = 6 };

/* A message quotes this much of a flag's value. */
enum { LONGEST_QUOTE = 60 };

/* Part of a flag's value, without blanks at either end. */
struct piece {
    const char *start, *end;
};

struct pieces {
    struct piece *items;
    int count;
};

static struct piece trim(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return (struct piece){start, end};
}

static struct piece whole(const char *text)
{
    return trim(text, text + strlen(text));
}

static const char *piece_string(struct builder *builder, struct piece piece)
{
    size_t length = (size_t)(piece.end - piece.start);
    return memcpy(ARENA_NEW(builder->arena, char, length + 1), piece.start, length);
}

static const char *find(struct piece piece, char character)
{
    return memchr(piece.start, character, (size_t)(piece.end - piece.start));
}

/* Splits at each `separator` that is outside brackets. */
static struct pieces split(struct builder *builder, struct piece piece, char separator)
{
    struct pieces pieces = {0};
    int depth = 0;
    const char *start = piece.start;
    for (const char *at = start; at < piece.end; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (*at == separator && depth == 0) {
            ARENA_PUSH(builder->arena, pieces.items, pieces.count, trim(start, at));
            start = at + 1;
        }
    }
    ARENA_PUSH(builder->arena, pieces.items, pieces.count, trim(start, piece.end));
    return pieces;
}

/* As in Python, a list may be empty or end in a comma. */
static struct pieces split_list(struct builder *builder, struct piece piece)
{
    struct pieces pieces = split(builder, piece, ',');
    pieces.count -= pieces.items[pieces.count - 1].start == pieces.items[pieces.count - 1].end;
    return pieces;
}

static bool is_bracketed(struct piece piece)
{
    return piece.end - piece.start >= 2
           && ((*piece.start == '(' && piece.end[-1] == ')') || (*piece.start == '[' && piece.end[-1] == ']'));
}

static struct piece without_brackets(struct piece piece)
{
    return is_bracketed(piece) ? trim(piece.start + 1, piece.end - 1) : piece;
}

static bool read_integer(struct builder *builder, struct piece piece, int64_t *integer)
{
    const char *text = piece_string(builder, piece);
    enum number_status status = number_integer(text, integer);
    if (status == NUMBER_TOO_LARGE)
        return builder_fail(builder, "%.*s is too large, or does not fit 64 bits", LONGEST_QUOTE, text);
    return status == NUMBER_OK || builder_fail(builder, "'%.*s' is not an integer", LONGEST_QUOTE, text);
}

static bool read_size_value(struct builder *builder, struct piece piece, int64_t *size)
{
    if (!read_integer(builder, piece, size))
        return false;
    /* 4,096 would otherwise be two sizes. */
    if (*piece.start == '0' && piece.end - piece.start > 1 && isdigit((unsigned char)piece.start[1]))
        return builder_fail(builder, "the size %.*s starts with 0; write thousands with no comma, as in 4096",
                            LONGEST_QUOTE, piece_string(builder, piece));
    return *size >= 0 || builder_fail(builder, "a size cannot be negative");
}

static bool quote_flag(struct builder *builder, const char *flag, const char *text)
{
    error_prefix(builder->error, "%s '%.*s%s': ", flag, LONGEST_QUOTE, text, strlen(text) > LONGEST_QUOTE ? "..." : "");
    return builder_blame_flag(builder, flag);
}

bool flags_name_size(struct builder *builder, const char *name, struct extent *extent)
{
    int index = sizes_find(&builder->sizes, name);
    if (index < 0 && builder->sizes.count >= MAX_NAMED_SIZES)
        return builder_fail(builder, "a workload may have at most %d named sizes", MAX_NAMED_SIZES);
    *extent = index >= 0 ? extent_of_size(builder->arena, index)
                         : sizes_append(&builder->sizes, (struct size){.kind = SIZE_NAMED, .name = name});
    return true;
}

static bool is_word(struct piece piece, const char *word)
{
    return piece.end - piece.start == (ptrdiff_t)strlen(word) && strncasecmp(piece.start, word, strlen(word)) == 0;
}

static bool read_factor(struct builder *builder, struct piece piece, struct extent *factor)
{
    const char *text = piece_string(builder, piece);
    if (is_word(piece, "-1") || is_word(piece, "None") || is_word(piece, "?"))
        return builder_fail(builder, "a size cannot be %s; one that varies gets a name, as in --shape n,4 --dim n=8",
                            text);
    if (token_is_name(text))
        return flags_name_size(builder, text, factor);
    *factor = extent_of(0);
    if (number_integer(text, &factor->constant) == NUMBER_NOT_WHOLE)
        return builder_fail(builder, "%s; write a shape as 8x36x4, (8, 36, 4), n,36,4 or scalar",
                            *text ? arena_format(builder->arena, "'%.*s' is not a size", LONGEST_QUOTE, text)
                                  : "a size is missing");
    return read_size_value(builder, piece, &factor->constant);
}

/* A number, or a sum of products with names in them. */
static bool read_extent(struct builder *builder, struct piece piece, struct extent *extent)
{
    struct pieces terms = split(builder, piece, '+');
    *extent = extent_of(0);
    for (int i = 0; i < terms.count; i++) {
        struct pieces factors = split(builder, terms.items[i], '*');
        struct extent product = extent_of(1), factor;
        for (int j = 0; j < factors.count; j++) {
            if (!read_factor(builder, factors.items[j], &factor))
                return false;
            product = extent_multiply(builder->arena, product, factor);
        }
        *extent = extent_add(builder->arena, *extent, product);
    }
    if (!builder_check_extent(builder, *extent))
        return false;
    /* 8*36 is more likely meant as two axes than as one. */
    return !extent_is_constant(*extent) || !find(piece, '*')
           || builder_fail(builder, "axes are joined by 'x' or ',', not by '*'");
}

static bool add_shape(struct builder *builder, struct pieces sizes, struct declarations *declarations)
{
    if (!builder_check_rank(builder, sizes.count))
        return false;
    if (declarations->count == MAX_INPUTS)
        return builder_fail(builder, "a workload may have at most %d inputs", MAX_INPUTS);
    struct extent *extents = ARENA_NEW(builder->arena, struct extent, sizes.count);
    for (int i = 0; i < sizes.count; i++)
        if (!read_extent(builder, sizes.items[i], &extents[i]))
            return false;
    ARENA_PUSH(builder->arena, declarations->items, declarations->count,
               (struct declaration){.shape = {sizes.count, extents}});
    return true;
}

static bool is_x(char character)
{
    return character == 'x' || character == 'X';
}

/* The x of "n x 36", but not that of "2 * x + 1", where it is a name. */
static bool is_spaced_x(struct piece piece, const char *at)
{
    if (!is_x(*at) || at == piece.start || at + 1 == piece.end || at[-1] != ' ' || at[1] != ' ')
        return false;
    return !strchr("+*", trim(piece.start, at).end[-1]) && !strchr("+*", *trim(at + 1, piece.end).start);
}

static bool has_spaced_x(struct piece piece)
{
    for (const char *at = piece.start; at < piece.end; at++)
        if (is_spaced_x(piece, at))
            return true;
    return false;
}

static bool is_joined_by_x(struct piece piece)
{
    const char *at = piece.start;
    while (at < piece.end && (isdigit((unsigned char)*at) || strchr(at == piece.start ? "-?" : " _.e", *at)))
        at++;
    return (at > piece.start && at < piece.end && is_x(*at)) || has_spaced_x(piece);
}

static bool is_scalar(struct piece piece)
{
    return is_word(piece, "scalar");
}

/* Names may have an x in them, so they need spaces around the one that joins. */
static bool add_joined_shape(struct builder *builder, struct piece piece, struct declarations *declarations)
{
    struct pieces sizes = {0};
    const char *start = piece.start;
    for (const char *at = start; at <= piece.end; at++) {
        bool follows_number = at > start && !isalpha((unsigned char)*start) && *start != '_' && *start != ' ';
        if (at < piece.end && !is_spaced_x(piece, at) && !(is_x(*at) && follows_number))
            continue;
        ARENA_PUSH(builder->arena, sizes.items, sizes.count, trim(start, at));
        if (start > piece.start && is_x(start[-1]) && token_is_name(piece_string(builder, trim(start, at))))
            return builder_fail(builder, "a shape with named sizes is written with commas, as in 8,n,4");
        start = at < piece.end ? trim(at + 1, piece.end).start : at;
    }
    return add_shape(builder, sizes, declarations);
}

static bool read_shape_list(struct builder *builder, struct piece piece, int depth, struct declarations *declarations)
{
    if (depth > MAX_BRACKETS)
        return builder_fail(builder, "there are too many brackets");
    struct pieces items = split_list(builder, piece);
    bool lists_shapes = false;
    for (int i = 0; i < items.count; i++)
        lists_shapes |= is_bracketed(items.items[i]) || is_joined_by_x(items.items[i]) || is_scalar(items.items[i]);
    if (!lists_shapes)
        return add_shape(builder, items, declarations);
    bool read = true;
    for (int i = 0; read && i < items.count; i++) {
        struct piece item = items.items[i];
        if (is_bracketed(item))
            read = read_shape_list(builder, without_brackets(item), depth + 1, declarations);
        else if (is_joined_by_x(item))
            read = add_joined_shape(builder, item, declarations);
        else
            read = add_shape(builder, (struct pieces){&item, !is_scalar(item)}, declarations);
    }
    return read;
}

/* Takes `NAME=` off the front, if it is there. */
static bool take_name(struct builder *builder, struct piece *piece, const char **name)
{
    const char *equals = find(*piece, '=');
    if (!equals)
        return true;
    *name = piece_string(builder, trim(piece->start, equals));
    *piece = trim(equals + 1, piece->end);
    return token_is_name(*name)
           || builder_fail(builder, "'%.*s' cannot be a name; use letters, digits and '_', and no Python keyword",
                           LONGEST_QUOTE, *name);
}

/* Takes the type off "float32[8, 36]", which is how signatures are printed. */
static void take_leading_type(struct builder *builder, struct piece *piece, struct declaration *declaration)
{
    const char *bracket = find(*piece, '[');
    if (bracket && !declaration->has_type
        && dtype_parse(piece_string(builder, trim(piece->start, bracket)), &declaration->type)) {
        declaration->has_type = true;
        piece->start = bracket;
    }
}

static bool read_declaration(struct builder *builder, struct piece piece, struct declarations *declarations)
{
    struct declaration common = {0};
    if (!take_name(builder, &piece, &common.name))
        return false;
    const char *colon = find(piece, ':');
    if (find(piece, '=') || (colon && find(trim(colon + 1, piece.end), ':')))
        return builder_fail(builder, "inputs with names or types of their own need one --shape each");
    if (colon && !type_from_text(builder, piece_string(builder, trim(colon + 1, piece.end)), &common.type))
        return false;
    piece = trim(piece.start, colon ? colon : piece.end);
    common.has_type = colon != NULL;
    take_leading_type(builder, &piece, &common);
    if (piece.start == piece.end)
        return builder_fail(builder, "the shape is missing; one of rank 0 is written 'scalar'");
    int first = declarations->count;
    if (!read_shape_list(builder, piece, 0, declarations))
        return false;
    if (common.name && declarations->count > first + 1)
        return builder_fail(builder, "this gives one input %d shapes; join all of its sizes by 'x', or all by ','",
                            declarations->count - first);
    for (int i = first; i < declarations->count; i++)
        declarations->items[i] =
            (struct declaration){common.name, declarations->items[i].shape, common.has_type, common.type};
    return true;
}

bool flags_read_shapes(struct builder *builder, const char *flag, const char *text, struct declarations *declarations)
{
    return read_declaration(builder, whole(pasted_sizes(builder->arena, text)), declarations)
           || quote_flag(builder, flag, text);
}

struct dim *dims_find(const struct dims *dims, const char *name)
{
    for (int i = 0; i < dims->count; i++)
        if (strcmp(dims->items[i].name, name) == 0)
            return &dims->items[i];
    return NULL;
}

static bool add_dim_values(struct builder *builder, struct piece piece, struct dim *dim)
{
    struct pieces values =
        is_bracketed(piece) ? split_list(builder, without_brackets(piece)) : (struct pieces){&piece, 1};
    if (values.count == 0)
        return builder_fail(builder, "the size %s needs a value", dim->name);
    for (int i = 0; i < values.count; i++) {
        int64_t value = 0;
        if (!read_size_value(builder, values.items[i], &value))
            return false;
        bool repeated = false;
        for (int j = 0; j < dim->count; j++)
            repeated |= dim->values[j] == value;
        if (!repeated)
            ARENA_PUSH(builder->arena, dim->values, dim->count, value);
        if (dim->count > WORKLOAD_MAX_GRAPHS)
            return builder_fail(builder, "a size may have at most %d values", WORKLOAD_MAX_GRAPHS);
    }
    return true;
}

static bool read_dims(struct builder *builder, struct pieces items, struct dims *dims)
{
    for (int i = 0; i < items.count; i++) {
        const char *name = NULL;
        if (!take_name(builder, &items.items[i], &name))
            return false;
        if (!name && i == 0)
            return builder_fail(builder, "expected a name and its values, as in n=64 or n=1,64,4096");
        if (name && dims_find(dims, name))
            return builder_fail(builder, "the size %s is given twice; list its values together, as in %s=1,64", name,
                                name);
        if (name && dims->count == MAX_NAMED_SIZES)
            return builder_fail(builder, "a workload may have at most %d named sizes", MAX_NAMED_SIZES);
        if (name)
            ARENA_PUSH(builder->arena, dims->items, dims->count, (struct dim){.name = name});
        if (!add_dim_values(builder, items.items[i], &dims->items[dims->count - 1]))
            return false;
    }
    return true;
}

bool flags_read_dims(struct builder *builder, const char *text, struct dims *dims)
{
    return read_dims(builder, split(builder, whole(pasted_sizes(builder->arena, text)), ','), dims)
           || quote_flag(builder, "--dim", text);
}

bool flags_read_integers(struct builder *builder, const char *flag, const char *text, struct value *tuple)
{
    struct piece piece = whole(pasted_sizes(builder->arena, text));
    struct pieces items =
        is_bracketed(piece) ? split_list(builder, without_brackets(piece)) : split(builder, piece, ',');
    struct value *values = ARENA_NEW(builder->arena, struct value, items.count);
    for (int i = 0; i < items.count; i++) {
        int64_t integer = 0;
        if (!read_integer(builder, items.items[i], &integer))
            return quote_flag(builder, flag, text);
        values[i] = value_of_integer(integer);
    }
    *tuple = (struct value){.kind = VALUE_TUPLE, .items = values, .count = items.count};
    return true;
}
