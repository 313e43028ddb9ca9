#include "space/space.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "space/bulk.h"
#include "space/choices.h"
#include "space/traits.h"

/* Well above what any choice lists. The combinations of several are each checked. */
enum { MOST_FIXED_VALUES = 64 };

const struct space *space_create(struct arena *arena, const struct program *program, const struct target *target)
{
    struct space *space = ARENA_NEW(arena, struct space, 1);
    *space = (struct space){.program = program, .target = *target, .group_count = program->group_count};
    struct schedule *defaults = schedule_create(arena, program, &space->target);
    struct choice_list list = {0};
    double *shares = ARENA_NEW(arena, double, program->group_count), total = 0;
    for (int i = 0; i < program->group_count; i++)
        total += shares[i] = (target->gpu ? list_cuda_choices : list_choices)(arena, defaults, i, &list);
    for (int i = 0; i < program->group_count; i++)
        shares[i] /= total;
    space->choices = list.choices;
    space->choice_count = list.count;
    space->default_point = list.defaults ? list.defaults : ARENA_NEW(arena, int, 1);
    space->group_share = shares;
    space->base = schedule_text(arena, defaults);
    return space;
}

/* "tile.a0" of "v2.tile.a0" */
static const char *short_name(const struct choice *choice)
{
    return strchr(choice->name, '.') + 1;
}

bool space_has_transpose(const struct space *space)
{
    struct arena *scratch = arena_create();
    bool found = false;
    for (int i = 0; i < space->group_count && !space->target.gpu && !found; i++) {
        struct traits traits = traits_of(scratch, &space->program->groups[i], &space->target);
        found = traits_is_plain_transpose(&traits);
    }
    arena_destroy(scratch);
    return found;
}

double space_size(const struct space *space)
{
    double size = 1;
    for (int i = 0; i < space->choice_count; i++)
        size *= space->choices[i].value_count;
    return size;
}

bool choice_is_block(const struct choice *choice)
{
    return strcmp(short_name(choice), "block") == 0;
}

int space_changes(const struct space *space, const int *a, const int *b)
{
    int changes = 0;
    for (int i = 0; i < space->choice_count; i++)
        changes += a[i] != b[i];
    return changes;
}

bool space_next(const struct space *space, int *point)
{
    for (int i = space->choice_count - 1; i >= 0; i--) {
        if (++point[i] < space->choices[i].value_count)
            return true;
        point[i] = 0;
    }
    return false;
}

void space_sample(const struct space *space, struct random *random, int *point)
{
    for (int i = 0; i < space->choice_count; i++)
        point[i] = (int)random_below(random, space->choices[i].value_count);
}

static double block_distance(const struct group *group, const char *a, const char *b)
{
    struct block first, second;
    struct error error;
    block_parse(a, group, &first, &error);
    block_parse(b, group, &second, &error);
    double distance = first.lanes == second.lanes ? 0 : 2;
    for (int axis = 0; axis < group->axis_count; axis++)
        distance += fabs(log2((double)first.size[axis] / second.size[axis]));
    return distance;
}

/* In doublings, where that makes sense. */
static double value_distance(const struct space *space, const struct choice *choice, const char *a, const char *b)
{
    const struct group *group = &space->program->groups[choice->group];
    if (strcmp(a, b) == 0)
        return 0;
    if (choice_is_block(choice))
        return block_distance(group, a, b);
    if (!isdigit((unsigned char)*a) || !isdigit((unsigned char)*b) || *a == '0' || *b == '0')
        return 1.5;
    return fabs(log2(strtod(a, NULL) / strtod(b, NULL)));
}

void space_mutate(const struct space *space, struct random *random, int index, int *point)
{
    const struct choice *choice = &space->choices[index];
    int from = point[index];
    double total = 0;
    for (int i = 0; i < choice->value_count; i++) {
        if (i == from)
            continue;
        double weight = 1 / (1 + pow(value_distance(space, choice, choice->values[from], choice->values[i]), 2));
        total += weight;
        if (random_unit(random) * total < weight)
            point[index] = i;
    }
}

const char *space_text(struct arena *arena, const struct space *space, const int *point)
{
    struct arena *scratch = arena_create();
    struct schedule *schedule = schedule_parse(scratch, space->program, &space->target, space->base, NULL);
    for (int i = 0; i < space->choice_count; i++) {
        const struct choice *choice = &space->choices[i];
        struct error error;
        bool valid = schedule_set(schedule, choice->group, short_name(choice), choice->values[point[i]], &error);
        assert(valid);
    }
    const char *text = arena_string(arena, schedule_text(scratch, schedule));
    arena_destroy(scratch);
    return text;
}

/* Reads what it can of another workload's or target's schedule. A group whose block it can't read counts as not
 * mentioned. */
static struct schedule *parse_foreign(struct arena *arena, const struct space *space, const char *text)
{
    struct target any = space->target;
    any.threads = INT32_MAX;
    any.level = LEVEL_X86_V4;
    return schedule_parse(arena, space->program, arena_copy(arena, &any, 1, sizeof any), text, NULL);
}

int *space_nearest(struct arena *arena, const struct space *space, const char *text)
{
    int *point = ARENA_NEW(arena, int, space->choice_count);
    struct arena *scratch = arena_create();
    const struct schedule *schedule = parse_foreign(scratch, space, text);
    for (int i = 0; i < space->choice_count; i++) {
        const struct choice *choice = &space->choices[i];
        point[i] = space->default_point[i];
        if (!schedule->groups[choice->group].is_mentioned)
            continue;
        const char *wanted = schedule_get(scratch, schedule, choice->group, short_name(choice));
        for (int value = 0; value < choice->value_count; value++)
            if (value_distance(space, choice, wanted, choice->values[value])
                < value_distance(space, choice, wanted, choice->values[point[i]]))
                point[i] = value;
    }
    arena_destroy(scratch);
    return point;
}

const char *space_validate(struct arena *arena, const struct space *space, const char *text, struct error *error)
{
    const struct schedule *schedule = schedule_parse(arena, space->program, &space->target, text, error);
    return schedule && bulk_check_schedule(space, schedule, error) ? schedule_text(arena, schedule) : NULL;
}

static const char *list_changes(struct arena *arena, const struct space *space, const char *text, const int *point)
{
    const struct schedule *old = parse_foreign(arena, space, text);
    struct text changes = {.arena = arena};
    for (int i = 0; i < space->group_count; i++)
        if (!old->groups[i].is_mentioned)
            text_printf(&changes, "%sthe default for %s", changes.length ? ", " : "", space->program->groups[i].name);
    for (int i = 0; i < space->choice_count; i++) {
        const struct choice *choice = &space->choices[i];
        const char *was = schedule_get(arena, old, choice->group, short_name(choice));
        if (old->groups[choice->group].is_mentioned && strcmp(was, choice->values[point[i]]) != 0)
            text_printf(&changes, "%s%s from %s to %s", changes.length ? ", " : "", choice->name, was,
                        choice->values[point[i]]);
    }
    return changes.length ? changes.bytes : "choices that do not apply here were dropped";
}

const char *space_fit(struct arena *arena, const struct space *space, const char *text, const char **changes)
{
    struct error error;
    const struct schedule *schedule = schedule_parse(arena, space->program, &space->target, text, &error);
    bool is_complete = schedule != NULL;
    for (int i = 0; is_complete && i < space->group_count; i++)
        is_complete = schedule->groups[i].is_mentioned;
    *changes = "";
    if (is_complete && bulk_check_schedule(space, schedule, &error))
        return schedule_text(arena, schedule);
    const int *point = space_nearest(arena, space, text);
    *changes = list_changes(arena, space, text, point);
    return space_text(arena, space, point);
}

static int find_value(const char *const *values, int count, const char *value)
{
    for (int i = 0; i < count; i++)
        if (strcmp(values[i], value) == 0)
            return i;
    return -1;
}

/* Keeps the default where it survives. A value need not have been listed, only be valid. */
static bool narrow_choice(struct arena *arena, struct schedule *schedule, struct choice *choice, int *preferred,
                          const char *list, struct error *error)
{
    const char **values = NULL;
    int count = 0;
    char *rest = NULL;
    for (char *typed = strtok_r(arena_string(arena, list), ",", &rest); typed; typed = strtok_r(NULL, ",", &rest)) {
        if (!schedule_set(schedule, choice->group, short_name(choice), typed, error)) {
            error_prefix(error, "--fix %s=%.80s: ", choice->name, typed);
            return false;
        }
        const char *value = schedule_get(arena, schedule, choice->group, short_name(choice));
        if (find_value(values, count, value) < 0)
            ARENA_PUSH(arena, values, count, value);
        if (count > MOST_FIXED_VALUES)
            return error_set(error, ERROR_INPUT, "--fix %s takes at most %d values", choice->name, MOST_FIXED_VALUES);
    }
    *preferred = (int)int_max(find_value(values, count, choice->values[*preferred]), 0);
    choice->values = values;
    choice->value_count = count;
    return count || error_set(error, ERROR_INPUT, "--fix %s= needs at least one value", choice->name);
}

/* Whether the choice is left out of this space because it can only have one of these values, as `threads` is for a
 * small workload. The same --fix can then serve a whole campaign. */
static bool is_fixed_already(struct arena *arena, const struct space *space, const char *name, const char *list)
{
    const struct schedule *base = schedule_parse(arena, space->program, &space->target, space->base, NULL);
    struct schedule *trial = schedule_create(arena, space->program, &space->target);
    bool holds = true, is_known = false;
    for (int i = 0; i < space->group_count; i++) {
        struct choice choice = {.name = arena_format(arena, ".%s", name), .group = i, .values = &name};
        struct error ignored;
        if (!narrow_choice(arena, trial, &choice, &(int){0}, list, &ignored))
            continue;
        is_known = true;
        holds &= find_value(choice.values, choice.value_count, schedule_get(arena, base, i, name)) >= 0;
    }
    return is_known && holds;
}

static bool refuse_choice(struct arena *arena, const struct space *space, const char *name, struct error *error)
{
    const char **names = ARENA_NEW(arena, const char *, space->choice_count);
    for (int i = 0; i < space->choice_count; i++)
        names[i] = short_name(&space->choices[i]);
    const char *nearest = text_nearest(name, names, space->choice_count);
    if (nearest)
        return error_set(error, ERROR_INPUT, "--fix: this workload has no choice '%.80s'; did you mean '%s'?", name,
                         nearest);
    return error_set(error, ERROR_INPUT, "--fix: this workload has no choice '%.80s' (tune space lists them)", name);
}

const struct space *space_narrow(struct arena *arena, const struct space *space, const char *fix, struct error *error)
{
    const char *equals = strchr(fix, '=');
    if (!equals) {
        error_format(error, ERROR_INPUT, "--fix takes CHOICE=VALUE[,VALUE], such as threads=1, but got '%.80s'", fix);
        return NULL;
    }
    const char *name = arena_format(arena, "%.*s", (int)(equals - fix), fix);
    struct choice *choices = arena_copy(arena, space->choices, (size_t)space->choice_count, sizeof *choices);
    int *preferred = arena_copy(arena, space->default_point, (size_t)space->choice_count, sizeof *preferred);
    struct schedule *schedule = schedule_create(arena, space->program, &space->target);
    bool found = false;
    for (int i = 0; i < space->choice_count; i++) {
        if (strcmp(choices[i].name, name) != 0 && strcmp(short_name(&choices[i]), name) != 0)
            continue;
        if (!narrow_choice(arena, schedule, &choices[i], &preferred[i], equals + 1, error))
            return NULL;
        found = true;
    }
    if (!found && !is_fixed_already(arena, space, name, equals + 1) && !refuse_choice(arena, space, name, error))
        return NULL;
    struct space *narrowed = arena_copy(arena, space, 1, sizeof *space);
    narrowed->choices = choices;
    narrowed->default_point = preferred;
    if (bulk_check_space(space, narrowed, error))
        return narrowed;
    error_prefix(error, "--fix %.80s: ", fix);
    return NULL;
}
