/* Finds an operator by its name, and checks that the flags and shapes given are those that it takes. */
#include <string.h>

#include "base/integer.h"
#include "ops/entries.h"
#include "ops/parse/functions.h"

struct operator_description catalogue_describe(struct arena *arena, int index)
{
    struct entry entry = catalogue_entry(arena, index);
    return (struct operator_description){.name = entry.name, .summary = entry.summary, .example = entry.example};
}

static bool find_entry(struct builder *builder, const char *name, struct entry *entry)
{
    const char **names = ARENA_NEW(builder->arena, const char *, operator_count());
    for (int i = 0; i < operator_count(); i++) {
        *entry = catalogue_entry(builder->arena, i);
        names[i] = entry->name;
        if (strcmp(name, entry->name) == 0)
            return true;
    }
    const char *suggestion =
        builtin_suggestion(builder->arena, strcmp(name, "concatenate") ? name : "concat", names, operator_count());
    return builder_fail_at(builder, "--op", "unknown operator '%.80s'%s", name,
                           *suggestion ? suggestion : "; `tune ops` lists them, and --expr takes any expression");
}

bool catalogue_check_flags(struct builder *builder, const struct workload_spec *spec)
{
    /* In the order of enum option. */
    static const char *const flags[] = {"--axis", "--keepdims", "--wrt", "--to", "--perm", "--eps"};
    const bool given[] = {spec->axis, spec->keepdims, spec->wrt, spec->to, spec->perm, spec->eps};
    struct entry entry = {0};
    if (spec->op && !find_entry(builder, spec->op, &entry))
        return false;
    struct text taken = {.arena = builder->arena};
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (entry.options >> i & 1)
            text_printf(&taken, "%s%s", taken.length ? " and " : "", flags[i]);
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (given[i] && !spec->op)
            return builder_fail_at(builder, flags[i], "%s goes with --op; with --expr, write it in the expression",
                                   flags[i]);
        if (given[i] && !(entry.options >> i & 1))
            return builder_fail_at(builder, flags[i], "%s does not apply to %s, which takes %s", flags[i], spec->op,
                                   taken.length ? text_string(&taken) : "no options");
    }
    return true;
}

static bool check_input_count(struct builder *builder, const struct entry *entry, int count)
{
    if (count >= entry->least && count <= entry->most)
        return true;
    struct text wanted = {.arena = builder->arena};
    for (int i = 0; i < MAX_INPUT_NAMES && entry->inputs[i]; i++)
        text_printf(&wanted, "%s%s%s", i ? ", " : "", i >= entry->least ? "optionally " : "", entry->inputs[i]);
    return builder_fail_at(
        builder, "--shape", "%s takes a --shape for each input (%s), but was given %d; for example: --op %s %s",
        entry->name, wanted.length ? text_string(&wanted) : "one or more", count, entry->name, entry->example);
}

const char *catalogue_expand(struct builder *builder, const struct workload_spec *spec, struct declarations *inputs)
{
    struct entry entry;
    if (!find_entry(builder, spec->op, &entry) || !check_input_count(builder, &entry, inputs->count))
        return NULL;
    for (int i = 0; i < inputs->count; i++) {
        if (inputs->items[i].name)
            continue;
        const char *name = entry.inputs[0] ? entry.inputs[i] : arena_format(builder->arena, "x%d", i);
        while (sizes_find(&builder->sizes, name) >= 0)
            name = arena_format(builder->arena, "%s_", name);
        inputs->items[i].name = name;
    }
    struct expansion expansion = {builder, spec, inputs, inputs->items[0].shape, .text.arena = builder->arena};
    return entry.expand(&expansion) ? text_string(&expansion.text) : NULL;
}
