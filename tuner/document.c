#include "tuner/document.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/integer.h"
#include "base/map.h"
#include "base/text.h"

enum {
    LARGEST_FILE_BYTES = 16 << 20,
    LARGEST_EXPANSION_BYTES = 64 << 20,
    NODE_BYTES = 16, /* what a node counts for beside its text, so that empty ones are bounded too */
    DEEPEST_NESTING = 32,
};

struct reader {
    struct arena *arena;
    struct text bytes;
    yaml_parser_t parser;
    struct map anchors;
    int line; /* where the next error is */
};

/* A libyaml event that needs no freeing. */
struct event {
    yaml_event_type_t type;
    int line;
    const char *anchor, *text;
    bool is_null;
};

static bool read_file(const char *path, struct text *bytes, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, ERROR_INPUT, "can't read %s: %s", path, strerror(errno));
    char block[4096];
    while (!feof(file) && !ferror(file) && bytes->length <= LARGEST_FILE_BYTES)
        text_append(bytes, block, fread(block, 1, sizeof block, file));
    bool ok = !ferror(file) || error_set(error, ERROR_INPUT, "can't read %s: %s", path, strerror(errno));
    (void)fclose(file);
    return ok
           && (bytes->length <= LARGEST_FILE_BYTES
               || error_set(error, ERROR_INPUT, "%s is larger than the %d MB that a campaign file may have; split it",
                            path, LARGEST_FILE_BYTES >> 20));
}

/* The usual causes are characters that can't be seen. */
static const char *syntax_remedy(const struct reader *reader)
{
    const char *line = text_string(&reader->bytes);
    for (int number = 1; number < reader->line && *line; line++)
        number += *line == '\n';
    size_t length = strcspn(line, "\n");
    if (memchr(line, '\t', length))
        return "the line has a tab, so use spaces";
    if (memmem(line, length, "\xc2\xa0", 2))
        return "the line has a no-break space, so use a plain one";
    return "check the indentation, and quote a value that has brackets or ': '";
}

static bool syntax_error(struct reader *reader, struct error *error)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        reader->line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < reader->bytes.length; i++)
            reader->line += reader->bytes.bytes[i] == '\n';
        return error_set(error, ERROR_INPUT, "%s; save the file as UTF-8", problem);
    }
    reader->line = (int)parser->problem_mark.line + 1;
    int opened = (int)parser->context_mark.line + 1;
    if (parser->context && opened != reader->line)
        problem = arena_format(reader->arena, "%s %s from line %d", problem, parser->context, opened);
    return error_set(error, ERROR_INPUT, "not valid YAML: %s; %s", problem, syntax_remedy(reader));
}

static const char *copy_text(struct arena *arena, const yaml_char_t *text)
{
    return text ? arena_string(arena, (const char *)text) : NULL;
}

static bool copy_event(struct arena *arena, const yaml_event_t *raw, struct event *event, struct error *error)
{
    *event = (struct event){.type = raw->type, .line = (int)raw->start_mark.line + 1, .text = ""};
    switch (raw->type) {
    case YAML_ALIAS_EVENT: event->text = arena_string(arena, (const char *)raw->data.alias.anchor); return true;
    case YAML_SEQUENCE_START_EVENT: event->anchor = copy_text(arena, raw->data.sequence_start.anchor); return true;
    case YAML_MAPPING_START_EVENT: event->anchor = copy_text(arena, raw->data.mapping_start.anchor); return true;
    case YAML_SCALAR_EVENT:
        event->anchor = copy_text(arena, raw->data.scalar.anchor);
        event->text = arena_string(arena, (const char *)raw->data.scalar.value);
        event->is_null = raw->data.scalar.style == YAML_PLAIN_SCALAR_STYLE
                         && (!*event->text || strcmp(event->text, "~") == 0 || strcasecmp(event->text, "null") == 0);
        return strlen(event->text) == raw->data.scalar.length
               || error_set(error, ERROR_INPUT, "a value holds a zero byte; remove it");
    default: return true;
    }
}

static bool next_event(struct reader *reader, struct event *event, struct error *error)
{
    yaml_event_t raw;
    if (!yaml_parser_parse(&reader->parser, &raw))
        return syntax_error(reader, error);
    bool ok = copy_event(reader->arena, &raw, event, error);
    reader->line = event->line;
    yaml_event_delete(&raw);
    return ok;
}

static bool too_deep(struct error *error)
{
    return error_set(error, ERROR_INPUT, "lists and maps are nested more than %d deep", DEEPEST_NESTING);
}

static bool count_child(struct document *node, const struct document *child, struct error *error)
{
    node->depth = (int)int_max(node->depth, child->depth + 1);
    node->expanded_bytes += child->expanded_bytes;
    if (node->expanded_bytes > LARGEST_EXPANSION_BYTES)
        return error_set(error, ERROR_INPUT, "with its aliases expanded, the file is larger than %d MB; split it",
                         LARGEST_EXPANSION_BYTES >> 20);
    return node->depth <= DEEPEST_NESTING || too_deep(error);
}

/* Returns the key that is already there, if there is one. */
static const struct document *add_pair(struct map *keys, struct document *map, const struct document *key,
                                       const struct document *value)
{
    void **slot = map_slot(keys, key->text, strlen(key->text));
    if (*slot)
        return *slot;
    *slot = (void *)key;
    int count = map->count;
    ARENA_PUSH(keys->arena, map->keys, count, key);
    ARENA_PUSH(keys->arena, map->values, map->count, value);
    return NULL;
}

static bool merge(struct map *keys, struct document *map, const struct document *source, struct error *error)
{
    if (source->kind != DOCUMENT_MAP && source->kind != DOCUMENT_LIST)
        return error_set(error, ERROR_INPUT, "<< takes a map, or a list of maps");
    for (int i = 0; i < source->count; i++)
        if (source->kind == DOCUMENT_MAP)
            add_pair(keys, map, source->keys[i], source->values[i]);
        else if (!merge(keys, map, source->values[i], error))
            return false;
    return true;
}

/* Makes a map of the keys and values that alternate in `node`. Its own keys win over merged ones. */
static bool pair_up(struct reader *reader, struct document *node, struct error *error)
{
    struct document flat = *node;
    struct map keys = {.arena = reader->arena};
    node->values = NULL;
    node->count = 0;
    for (int i = 0; i < flat.count; i += 2) {
        const struct document *key = flat.values[i];
        reader->line = key->line;
        if (key->kind != DOCUMENT_SCALAR)
            return error_set(error, ERROR_INPUT, "a key must be a word");
        const struct document *first = strcmp(key->text, "<<") ? add_pair(&keys, node, key, flat.values[i + 1]) : NULL;
        if (first)
            return error_set(error, ERROR_INPUT, "'%s' was already given on line %d; remove one", key->text,
                             first->line);
    }
    for (int i = 0; i < flat.count; i += 2) {
        reader->line = flat.values[i]->line;
        if (strcmp(flat.values[i]->text, "<<") == 0 && !merge(&keys, node, flat.values[i + 1], error))
            return false;
    }
    return true;
}

static const struct document *read_node(struct reader *reader, struct event event, int depth, struct error *error);

static bool read_children(struct reader *reader, struct document *node, int depth, struct error *error)
{
    if (depth >= DEEPEST_NESTING)
        return too_deep(error);
    struct event event = {.text = ""};
    while (next_event(reader, &event, error)) {
        if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT)
            return node->kind == DOCUMENT_LIST || pair_up(reader, node, error);
        const struct document *child = read_node(reader, event, depth + 1, error);
        if (!child || !count_child(node, child, error))
            return false;
        ARENA_PUSH(reader->arena, node->values, node->count, child);
    }
    return false;
}

static const struct document *read_node(struct reader *reader, struct event event, int depth, struct error *error)
{
    if (event.type == YAML_ALIAS_EVENT) {
        const struct document *anchored = map_find(&reader->anchors, event.text, strlen(event.text));
        if (!anchored)
            error_format(error, ERROR_INPUT, "no anchor &%s is complete before this alias", event.text);
        return anchored;
    }
    struct document *node = ARENA_NEW(reader->arena, struct document, 1);
    *node = (struct document){
        .line = event.line, .text = event.text, .expanded_bytes = NODE_BYTES + (int64_t)strlen(event.text)};
    if (event.type == YAML_SCALAR_EVENT) {
        node->kind = event.is_null ? DOCUMENT_NULL : DOCUMENT_SCALAR;
    } else {
        node->kind = event.type == YAML_SEQUENCE_START_EVENT ? DOCUMENT_LIST : DOCUMENT_MAP;
        if (!read_children(reader, node, depth, error))
            return NULL;
    }
    if (event.anchor)
        *map_slot(&reader->anchors, event.anchor, strlen(event.anchor)) = node;
    return node;
}

/* Empty documents, such as a closing `---` makes, are skipped. */
static bool read_stream(struct reader *reader, const struct document **root, struct error *error)
{
    struct event event = {.text = ""};
    while (next_event(reader, &event, error)) {
        if (event.type == YAML_STREAM_END_EVENT)
            return *root || error_set(error, ERROR_INPUT, "the file is empty; it needs a list under `workloads:`");
        if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT
            || event.type == YAML_DOCUMENT_END_EVENT || event.is_null)
            continue;
        if (*root)
            return error_set(error, ERROR_INPUT, "a second document starts here; put all workloads in one list");
        *root = read_node(reader, event, 0, error);
        if (!*root)
            return false;
    }
    return false;
}

const struct document *document_read(struct arena *arena, const char *path, struct error *error)
{
    struct reader reader = {.arena = arena, .bytes = {.arena = arena}, .anchors = {.arena = arena}, .line = 1};
    if (!read_file(path, &reader.bytes, error))
        return NULL;
    if (!yaml_parser_initialize(&reader.parser)) {
        error_format(error, ERROR_FAILED, "out of memory while reading %s", path);
        return NULL;
    }
    yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)text_string(&reader.bytes), reader.bytes.length);
    const struct document *root = NULL;
    bool ok = read_stream(&reader, &root, error);
    yaml_parser_delete(&reader.parser);
    if (!ok)
        error_prefix(error, "%s:%d: ", path, reader.line);
    return ok ? root : NULL;
}
