/* Turns each entry into the flags that would say the same, so that a file and a command line are read alike. */
#include "tuner/config.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/integer.h"
#include "base/map.h"
#include "tuner/document.h"

struct config {
    struct arena *arena;
    const char *path;
    const struct options *flags;
    const struct target *host;
    struct options defaults;
    struct map names;     /* to the origin of the workload that has each */
    struct map used_dims; /* the texts of --dim that some workload took */
};

static const struct {
    const char *key;
    enum option option;
} plurals[] = {{"shapes", OPTION_SHAPE}, {"inputs", OPTION_SHAPE}, {"dims", OPTION_DIM}, {"targets", OPTION_TARGET}};

static const char *origin_of(const struct config *config, const struct document *node)
{
    return arena_format(config->arena, "%s:%d", config->path, node->line);
}

static bool fail_at(const struct config *config, const struct document *node, struct error *error)
{
    error_prefix(error, "%s: ", origin_of(config, node));
    return false;
}

#define FAIL(config, node, error, ...) (error_format(error, ERROR_INPUT, __VA_ARGS__), fail_at(config, node, error))

static const char comma_hint[] = "; inside { }, quote a value that has commas";

static bool find_option(const struct config *config, const struct document *key, enum option *option,
                        struct error *error)
{
    const char *known[OPTION_COUNT + COUNT_OF(plurals)];
    int count = 0;
    for (int i = 0; i < COUNT_OF(plurals); i++) {
        *option = plurals[i].option;
        known[count++] = plurals[i].key;
        if (strcasecmp(key->text, plurals[i].key) == 0)
            return true;
    }
    for (*option = 0; *option < OPTION_COUNT; (*option)++) {
        const struct option_info *info = option_info(*option);
        if (strcasecmp(key->text, info->name) == 0)
            return info->in_files || FAIL(config, key, error, "give --%s on the command line, not here", info->name);
        if (info->in_files)
            known[count++] = info->name;
    }
    const char *nearest = isalpha((unsigned char)*key->text) ? text_nearest(key->text, known, count) : NULL;
    if (nearest)
        return FAIL(config, key, error, "unknown key '%s'; did you mean '%s'?", key->text, nearest);
    return FAIL(config, key, error, "unknown key '%s'; the keys are the names of flags%s", key->text, comma_hint);
}

static void append_trimmed(struct text *text, const char *value)
{
    value += strspn(value, " ");
    size_t length = strlen(value);
    while (length > 0 && isspace((unsigned char)value[length - 1]))
        length--;
    text_append(text, value, length);
}

/* Writes a scalar as it is, and a list as "[8,36]" or, without its outer brackets, "8,36". */
static bool write_value(const struct config *config, const struct document *key, const struct document *value,
                        bool brackets, struct text *text, struct error *error)
{
    if (value->kind == DOCUMENT_NULL)
        return FAIL(config, key, error, "'%s' has no value%s", key->text, comma_hint);
    if (value->kind == DOCUMENT_MAP)
        return FAIL(config, value, error, "'%s' takes a value or a list, not a map", key->text);
    if (value->kind == DOCUMENT_SCALAR) {
        append_trimmed(text, value->text);
        return true;
    }
    text_printf(text, "%s", brackets ? "[" : "");
    for (int i = 0; i < value->count; i++) {
        text_printf(text, "%s", i ? "," : "");
        if (!write_value(config, key, value->values[i], true, text, error))
            return false;
    }
    text_printf(text, "%s", brackets ? "]" : "");
    return true;
}

/* A list is the flag once for each item, and a map is the flag once for each NAME=VALUE. */
static bool read_repeated(const struct config *config, const struct document *key, const struct document *value,
                          enum option option, struct options *options, struct error *error)
{
    bool brackets = option == OPTION_SHAPE;
    for (int i = 0; i < value->count; i++) {
        struct text text = {.arena = config->arena};
        if (value->kind == DOCUMENT_MAP)
            text_printf(&text, "%s=", value->keys[i]->text);
        if (!write_value(config, value->keys ? value->keys[i] : key, value->values[i], brackets, &text, error))
            return false;
        options_add(config->arena, options, option, text_string(&text));
    }
    return true;
}

static bool read_value(const struct config *config, const struct document *key, const struct document *value,
                       enum option option, struct options *options, struct error *error)
{
    const struct option_info *info = option_info(option);
    if (info->repeats && (value->kind == DOCUMENT_LIST || value->kind == DOCUMENT_MAP))
        return read_repeated(config, key, value, option, options, error);
    if (value->kind == DOCUMENT_LIST && option != OPTION_AXIS && option != OPTION_TO && option != OPTION_PERM)
        return FAIL(config, key, error, "'%s' takes one value, not a list", key->text);
    struct text text = {.arena = config->arena};
    if (!write_value(config, key, value, true, &text, error))
        return false;
    for (size_t i = 0; option == OPTION_OP && i < text.length; i++)
        text.bytes[i] = (char)tolower((unsigned char)text.bytes[i]);
    const char *word = info->value ? text_string(&text) : options_switch_text(text_string(&text));
    if (!word)
        return FAIL(config, key, error, "'%s' is true or false, not '%s'", key->text, text_string(&text));
    options_add(config->arena, options, option, word);
    return true;
}

static bool read_options(const struct config *config, const struct document *map, struct options *options,
                         struct error *error)
{
    if (map->kind != DOCUMENT_MAP)
        return FAIL(config, map, error, "expected keys and values, such as {op: abs, shapes: [8x36]}");
    for (int i = 0; i < map->count; i++) {
        const struct document *key = map->keys[i];
        enum option option;
        if (!find_option(config, key, &option, error))
            return false;
        const char **origin = &options->values[option].origin;
        if (*origin)
            return FAIL(config, key, error, "'%s' was already given at %s; remove one", key->text, *origin);
        *origin = origin_of(config, key);
        if (!read_value(config, key, map->values[i], option, options, error))
            return false;
    }
    return true;
}

static bool in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool mentions(const struct options *options, enum option option, const char *name)
{
    const struct option_values *values = &options->values[option];
    for (int i = 0; i < values->count && *name; i++)
        for (const char *found = values->texts[i]; (found = strstr(found, name)); found++)
            if ((found == values->texts[i] || !in_name(found[-1])) && !in_name(found[strlen(name)]))
                return true;
    return false;
}

/* "n", of "n=1,64". */
static const char *dim_name(struct arena *arena, const char *dim)
{
    return arena_format(arena, "%.*s", (int)strcspn(dim, "= "), dim);
}

static bool has_dim(struct arena *arena, const struct option_values *dims, const char *name)
{
    for (int i = 0; i < dims->count; i++)
        if (strcmp(dim_name(arena, dims->texts[i]), name) == 0)
            return true;
    return false;
}

/* Named sizes are laid over each other one by one, and a workload inherits only those that it mentions. */
static void merge_dims(struct config *config, const struct options *own, struct options *merged)
{
    const struct options *layers[] = {config->flags, own, &config->defaults};
    struct option_values dims = {0};
    for (int layer = 0; layer < COUNT_OF(layers); layer++) {
        const struct option_values *given = &layers[layer]->values[OPTION_DIM];
        struct option_values above = dims;
        for (int i = 0; i < given->count; i++) {
            const char *name = dim_name(config->arena, given->texts[i]);
            bool wanted = layers[layer] == own || mentions(merged, OPTION_SHAPE, name)
                          || mentions(merged, OPTION_EXPR, name) || mentions(merged, OPTION_TO, name);
            if (!wanted || has_dim(config->arena, &above, name))
                continue;
            ARENA_PUSH(config->arena, dims.texts, dims.count, given->texts[i]);
            *map_slot(&config->used_dims, given->texts[i], strlen(given->texts[i])) = config;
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

static struct options merge_options(struct config *config, const struct options *own)
{
    struct options merged = *own;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (config->flags->values[option].count && inherits(own, option))
            merged.values[option] = config->flags->values[option];
        else if (!own->values[option].origin && inherits(own, option))
            merged.values[option] = config->defaults.values[option];
    }
    merge_dims(config, own, &merged);
    return merged;
}

static bool claim_name(struct config *config, const struct options *own, struct error *error)
{
    const char *name = options_text(own, OPTION_NAME);
    if (!name)
        return true;
    void **slot = map_slot(&config->names, name, strlen(name));
    if (*slot) {
        error_format(error, ERROR_INPUT, "'%s' is already taken at %s; rename one", name, (const char *)*slot);
        return options_blame(own, OPTION_NAME, error);
    }
    *slot = (void *)own->values[OPTION_NAME].origin;
    return true;
}

static bool read_workload(struct config *config, const struct document *entry, struct request *request,
                          struct error *error)
{
    struct options own = {0};
    if (!read_options(config, entry, &own, error) || !claim_name(config, &own, error))
        return false;
    struct options merged = merge_options(config, &own);
    return request_read(config->arena, &merged, origin_of(config, entry), config->host, request, error);
}

static bool read_workloads(struct config *config, const struct document *list, struct requests *requests,
                           struct error *error)
{
    if (list->kind != DOCUMENT_LIST || list->count == 0)
        return FAIL(config, list, error, "expected a list of workloads, such as `- {op: abs, shapes: [8x36]}`");
    struct request *items = ARENA_NEW(config->arena, struct request, list->count);
    for (int i = 0; i < list->count; i++)
        if (!read_workload(config, list->values[i], &items[i], error))
            return false;
    *requests = (struct requests){items, list->count};
    return true;
}

static bool read_defaults(struct config *config, const struct document *map, struct error *error)
{
    if (!map || map->kind == DOCUMENT_NULL)
        return true;
    struct settings checked;
    if (!read_options(config, map, &config->defaults, error)
        || !settings_read(config->arena, &config->defaults, config->host, &checked, error))
        return false;
    if (!options_text(&config->defaults, OPTION_NAME))
        return true;
    error_format(error, ERROR_INPUT, "a name belongs to one workload; move it there");
    return options_blame(&config->defaults, OPTION_NAME, error);
}

static bool read_root(struct config *config, const struct document *root, struct requests *requests,
                      struct error *error)
{
    if (root->kind != DOCUMENT_MAP)
        return read_workloads(config, root, requests, error);
    const struct document *defaults = NULL;
    const struct document *workloads = NULL;
    for (int i = 0; i < root->count; i++) {
        const struct document *key = root->keys[i];
        const struct document **section = strcasecmp(key->text, "defaults") == 0    ? &defaults
                                          : strcasecmp(key->text, "workloads") == 0 ? &workloads
                                                                                    : NULL;
        if (!section)
            return FAIL(config, key, error, "unknown key '%s'; the top level has 'defaults' and 'workloads'",
                        key->text);
        if (*section)
            return FAIL(config, key, error, "'%s' is given twice; remove one", key->text);
        *section = root->values[i];
    }
    if (!workloads)
        return FAIL(config, root, error, "the file has no 'workloads'; list them under that key");
    return read_defaults(config, defaults, error) && read_workloads(config, workloads, requests, error);
}

static bool check_flags(const struct options *flags, struct error *error)
{
    static const enum option own[] = {OPTION_OP, OPTION_EXPR, OPTION_SHAPE, OPTION_NAME};
    for (int i = 0; i < COUNT_OF(own); i++)
        if (options_text(flags, own[i]))
            return error_set(error, ERROR_INPUT, "--%s describes one workload, so it can't be given with --config",
                             option_info(own[i])->name);
    return true;
}

static bool check_dims_used(const struct config *config, struct error *error)
{
    const struct option_values *dims = &config->flags->values[OPTION_DIM];
    for (int i = 0; i < dims->count; i++)
        if (!map_find(&config->used_dims, dims->texts[i], strlen(dims->texts[i])))
            return error_set(error, ERROR_INPUT, "--dim %s: no workload in %s has a size of that name", dims->texts[i],
                             config->path);
    return true;
}

bool config_read(struct arena *arena, const char *path, const struct options *flags, const struct target *host,
                 struct requests *requests, struct error *error)
{
    if (!check_flags(flags, error))
        return false;
    struct config config = {arena, path, flags, host, .names = {.arena = arena}, .used_dims = {.arena = arena}};
    const struct document *root = document_read(arena, path, error);
    return root && read_root(&config, root, requests, error) && check_dims_used(&config, error);
}
