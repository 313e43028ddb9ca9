/* Reads the trials' schedules as values of the space's choices, and words what influence.h finds in them.
 *
 * The text is only split into words here. Parsing each of a million schedules would take most of the report's time,
 * and space_nearest would take a value from outside the space for a neighbour that was never tried. */
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/sort.h"
#include "tuner/report/digest.h"
#include "tuner/report/influence.h"

enum {
    MOST_CHOICES = 8,
    MOST_VALUES = 12,
    MOST_UNCLEAR = 12,
    LONGEST_NAME = 128,
};

struct column {
    const struct choice *choice;
    const char **values; /* those that were tried */
    int value_count;
    int absent; /* the value that a schedule has if its text leaves the choice out; -1 until one does */
    const struct influence *influence;
    int chosen; /* the winner's value, or -1 */
};

struct reader {
    struct arena *arena;
    const struct space *space;
    struct column *columns;
    struct map by_name;
};

static int value_index(struct arena *arena, struct column *column, const char *value, size_t length)
{
    for (int i = 0; i < column->value_count; i++)
        if (strncmp(column->values[i], value, length) == 0 && !column->values[i][length])
            return i;
    ARENA_PUSH(arena, column->values, column->value_count, arena_format(arena, "%.*s", (int)length, value));
    return column->value_count - 1;
}

/* "v2: tile.a0=16" sets the choice "v2.tile.a0". */
static void read_words(struct reader *reader, const char *schedule, int *values)
{
    char name[LONGEST_NAME];
    size_t prefix = 0;
    size_t length = 0;
    for (const char *word = schedule; *(word += strspn(word, " ;")); word += length) {
        length = strcspn(word, " ;");
        const char *equals = memchr(word, '=', length);
        size_t key = equals ? (size_t)(equals - word) : length;
        size_t start = equals ? prefix : 0;
        if (start + key > sizeof name)
            continue;
        memcpy(name + start, word, key);
        if (!equals) {
            name[key - 1] = '.';
            prefix = key;
            continue;
        }
        struct column *column = map_find(&reader->by_name, name, prefix + key);
        if (column)
            values[column - reader->columns] = value_index(reader->arena, column, equals + 1, length - key - 1);
    }
}

static void read_schedule(struct reader *reader, const char *schedule, int *values)
{
    int count = reader->space->choice_count;
    for (int i = 0; i < count; i++)
        values[i] = -1;
    read_words(reader, schedule, values);
    const int *nearest = NULL;
    for (int i = 0; i < count; i++) {
        struct column *column = &reader->columns[i];
        if (values[i] < 0 && column->absent < 0) {
            if (!nearest)
                nearest = space_nearest(reader->arena, reader->space, schedule);
            const char *value = column->choice->values[nearest[i]];
            column->absent = value_index(reader->arena, column, value, strlen(value));
        }
        values[i] = values[i] < 0 ? column->absent : values[i];
    }
}

static struct reader reader_create(struct arena *arena, const struct space *space)
{
    struct reader reader = {arena, space, ARENA_NEW(arena, struct column, space->choice_count), {.arena = arena}};
    for (int i = 0; i < space->choice_count; i++) {
        const struct choice *choice = &space->choices[i];
        reader.columns[i] = (struct column){.choice = choice, .absent = -1, .chosen = -1};
        *map_slot(&reader.by_name, choice->name, strlen(choice->name)) = &reader.columns[i];
    }
    return reader;
}

static struct observations observe(struct reader *reader, struct db_trials history)
{
    size_t width = (size_t)reader->space->choice_count;
    int *values = ARENA_NEW(reader->arena, int, (size_t)history.count *width);
    double *times = ARENA_NEW(reader->arena, double, history.count);
    int count = 0;
    for (const struct db_trial *trial = history.items; trial < history.items + history.count; trial++) {
        if (trial->time_us <= 0)
            continue;
        read_schedule(reader, trial->schedule, values + (size_t)count * width);
        times[count++] = trial->time_us;
    }
    int *value_counts = ARENA_NEW(reader->arena, int, width);
    for (size_t i = 0; i < width; i++)
        value_counts[i] = reader->columns[i].value_count;
    return (struct observations){count, (int)width, value_counts, values, times};
}

/* From the best; of many, the first few, the winner's and the worst. */
static json_t *values_json(struct arena *arena, const struct column *column)
{
    struct ranked *order = ARENA_NEW(arena, struct ranked, column->value_count);
    int count = 0;
    for (int i = 0; i < column->value_count; i++)
        if (column->influence->factors[i] > 0)
            order[count++] = (struct ranked){column->influence->factors[i], i};
    sort_ranked(order, count);
    json_t *values = json_array();
    for (int i = 0; i < count; i++)
        if (i < MOST_VALUES - 2 || i == count - 1 || order[i].index == column->chosen)
            json_array_append_new(values, json_pack("[ofb]", figures_json_text(column->values[order[i].index]),
                                                    order[i].key, order[i].index == column->chosen));
    return values;
}

static json_t *findings_json(const struct reader *reader)
{
    int count = reader->space->choice_count;
    struct ranked *order = ARENA_NEW(reader->arena, struct ranked, count);
    for (int i = 0; i < count; i++)
        order[i] = (struct ranked){-reader->columns[i].influence->share, i};
    sort_ranked(order, count);
    json_t *clear = json_array();
    json_t *unclear = json_array();
    for (int i = 0; i < count; i++) {
        const struct column *column = &reader->columns[order[i].index];
        const struct influence *influence = column->influence;
        const char *name =
            reader->space->group_count > 1 ? column->choice->name : strchr(column->choice->name, '.') + 1;
        if (influence->is_clear && json_array_size(clear) < MOST_CHOICES)
            json_array_append_new(clear, json_pack("{ss sf so}", "name", name, "share", influence->share, "values",
                                                   values_json(reader->arena, column)));
        else if (influence->was_examined && !influence->is_clear && json_array_size(unclear) < MOST_UNCLEAR)
            json_array_append_new(unclear, json_string(name));
    }
    return json_pack("{si so so}", "count", count, "clear", clear, "unclear", unclear);
}

json_t *digest_choices(struct arena *arena, const struct space *space, struct db_trials history, const char *winner)
{
    struct reader reader = reader_create(arena, space);
    int *chosen = ARENA_NEW(arena, int, space->choice_count);
    if (winner)
        read_schedule(&reader, winner, chosen);
    struct observations observations = observe(&reader, history);
    struct influences influences;
    if (!influence_measure(arena, &observations, &influences))
        return json_null();
    for (int i = 0; i < space->choice_count; i++) {
        reader.columns[i].influence = &influences.choices[i];
        reader.columns[i].chosen = winner ? chosen[i] : -1;
    }
    json_t *findings = findings_json(&reader);
    json_object_set_new(findings, "explained", json_real(influences.explained));
    return findings;
}
