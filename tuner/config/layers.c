#include "tuner/config/layers.h"

#include <ctype.h>
#include <string.h>

#include "base/integer.h"

static bool in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* 1, of "n=1,64". */
static size_t name_length(const char *dim)
{
    return strcspn(dim, "= ");
}

static bool *mention_of(struct layers *layers, const char *dim)
{
    void **slot = map_slot(&layers->mentioned, dim, name_length(dim));
    if (!*slot)
        *slot = ARENA_NEW(layers->arena, bool, 1);
    return *slot;
}

static void forget_mentions(struct layers *layers, const struct option_values *dims)
{
    for (int i = 0; i < dims->count; i++)
        *mention_of(layers, dims->texts[i]) = false;
}

static void note_words(const struct layers *layers, const char *text)
{
    while (*text) {
        size_t length = 0;
        while (in_name(text[length]))
            length++;
        bool *is_mentioned = length ? map_find(&layers->mentioned, text, length) : NULL;
        if (is_mentioned)
            *is_mentioned = true;
        text += length ? length : 1;
    }
}

/* In one pass, as both the texts and the sizes can be many. */
static void find_mentions(struct layers *layers, const struct options *options)
{
    static const enum option places[] = {OPTION_SHAPE, OPTION_EXPR, OPTION_TO};
    forget_mentions(layers, &layers->flags->values[OPTION_DIM]);
    forget_mentions(layers, &layers->defaults.values[OPTION_DIM]);
    for (int place = 0; place < COUNT_OF(places); place++)
        for (int i = 0; i < options->values[places[place]].count; i++)
            note_words(layers, options->values[places[place]].texts[i]);
}

static bool has_dim(const struct option_values *dims, const char *dim)
{
    size_t length = name_length(dim);
    for (int i = 0; i < dims->count; i++)
        if (strncmp(dims->texts[i], dim, length) == 0 && name_length(dims->texts[i]) == length)
            return true;
    return false;
}

static void merge_dims(struct layers *layers, const struct options *own, struct options *merged)
{
    const struct options *sources[] = {layers->flags, own, &layers->defaults};
    struct option_values dims = {0};
    find_mentions(layers, merged);
    for (int source = 0; source < COUNT_OF(sources); source++) {
        const struct option_values *given = &sources[source]->values[OPTION_DIM];
        struct option_values above = dims;
        for (int i = 0; i < given->count; i++) {
            const char *dim = given->texts[i];
            if ((sources[source] != own && !*mention_of(layers, dim)) || has_dim(&above, dim))
                continue;
            ARENA_PUSH(layers->arena, dims.texts, dims.count, dim);
            dims.origin = above.count == 0 ? given->origin : NULL; /* sizes from several layers have no one line */
            if (sources[source] == layers->flags)
                *map_slot(&layers->used_dims, dim, strlen(dim)) = layers;
        }
    }
    merged->values[OPTION_DIM] = dims;
}

/* A default operator and its options are not for a workload that has an expression, nor the other way round. */
static bool inherits(const struct options *own, enum option option)
{
    if (option == OPTION_OP || (option >= OPTION_AXIS && option <= OPTION_EPS))
        return !options_text(own, OPTION_EXPR);
    return option != OPTION_EXPR || !options_text(own, OPTION_OP);
}

struct options layers_merge(struct layers *layers, const struct options *own)
{
    struct options merged = *own;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (layers->flags->values[option].count && inherits(own, option))
            merged.values[option] = layers->flags->values[option];
        else if (!own->values[option].origin && inherits(own, option))
            merged.values[option] = layers->defaults.values[option];
    }
    merge_dims(layers, own, &merged);
    return merged;
}

const char *layers_unused_dim(const struct layers *layers)
{
    const struct option_values *dims = &layers->flags->values[OPTION_DIM];
    for (int i = 0; i < dims->count; i++)
        if (!map_find(&layers->used_dims, dims->texts[i], strlen(dims->texts[i])))
            return dims->texts[i];
    return NULL;
}
