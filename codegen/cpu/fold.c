/* Merges the accumulator lanes that belong to each parallel point, and lays the results out for the finals.
 *
 * Every lane is labelled with its point. Each round pairs up lanes of one label, and packs the pairs of several points
 * into one vector, so that folding eight rows costs little more than folding one. */
#include <string.h>

#include "base/integer.h"
#include "codegen/cpu/emitter.h"
#include "codegen/cpu/shuffle.h"

struct fold {
    struct emitter *emitter;
    const struct reducer *reducer;
    struct tally *tallies;
    int *labels; /* for each lane of each tally: the finals' vector * lanes + lane, or -1 */
    int count, lanes;
};

static int *new_picks(struct arena *arena, int count)
{
    return memset(ARENA_NEW(arena, int, count), -1, (size_t)count * sizeof(int));
}

static int label_of(const struct emitter *emitter, int own, int lane)
{
    const struct layout *finals = &emitter->finals;
    int row = 0, point = 0;
    FOR_AXES (axis, finals->axes)
        *(finals->block.lanes & axis_bit(axis) ? &point : &row) +=
            layout_coordinate(&emitter->accumulators, own, lane, axis) * finals->divisor[axis];
    return row * finals->row_vectors * finals->lanes + point;
}

/* Labels the accumulators, merging those whose labels agree as whole vectors. */
static struct fold start_fold(struct emitter *emitter, const struct cursor *cursor, const struct reducer *reducer,
                              struct tally *tallies)
{
    const struct layout *layout = &emitter->accumulators;
    struct cursor all = cursor_fresh(cursor, layout);
    FOR_AXES (axis, emitter->group->reduced)
        all.high[axis] = layout->block.size[axis];
    struct fold fold = {emitter, reducer,      tallies, new_picks(emitter->arena, layout->vector_count * layout->lanes),
                        0,       layout->lanes};
    FOR_VECTORS(own, &all)
    {
        int *labels = fold.labels + fold.count * fold.lanes, same = 0;
        for (int lane = 0; lane < fold.lanes; lane++)
            labels[lane] = cursor_uses(&all, own, lane) ? label_of(emitter, own, lane) : -1;
        while (memcmp(fold.labels + same * fold.lanes, labels, (size_t)fold.lanes * sizeof *labels) != 0)
            same++;
        tallies[same] =
            same == fold.count ? tallies[own] : tally_merge(emitter->ir, reducer, tallies[same], tallies[own]);
        fold.count += same == fold.count;
    }
    return fold;
}

/* The source after the last tally is the identity. */
static struct tally *rearrange(const struct fold *fold, const int *picks, int count, int lanes)
{
    struct emitter *emitter = fold->emitter;
    struct tally *moved = ARENA_NEW(emitter->arena, struct tally, count);
    struct tally identity = tally_identity(emitter->ir, fold->reducer, fold->reducer->operand->type, fold->lanes);
    ir_value *sources = ARENA_NEW(emitter->arena, ir_value, fold->count + 1),
             *outputs = ARENA_NEW(emitter->arena, ir_value, count);
    for (int part = 0; part < (fold->reducer->position ? 2 : 1); part++) {
        for (int i = 0; i <= fold->count; i++) {
            const struct tally *tally = i < fold->count ? &fold->tallies[i] : &identity;
            sources[i] = part ? tally->position : tally->value;
        }
        shuffle_network(emitter->ir, emitter->arena, (struct shuffle){sources, picks, count, lanes, fold->lanes},
                        outputs);
        for (int i = 0; i < count; i++)
            *(part ? &moved[i].position : &moved[i].value) = outputs[i];
    }
    return moved;
}

static void merge_pairs(struct fold *fold, const int *first, const int *second, int count, int lanes)
{
    struct tally *left = rearrange(fold, first, count, lanes), *right = rearrange(fold, second, count, lanes);
    int *labels = new_picks(fold->emitter->arena, count * lanes);
    for (int i = 0; i < count * lanes; i++)
        labels[i] = first[i] < 0 ? -1 : fold->labels[first[i]];
    for (int i = 0; i < count; i++)
        left[i] = tally_merge(fold->emitter->ir, fold->reducer, left[i], right[i]);
    *fold = (struct fold){fold->emitter, fold->reducer, left, labels, count, lanes};
}

/* The cheapest round: neighbouring lanes of two vectors into one, with no lane leaving its 16 bytes. */
static bool fold_neighbours(struct fold *fold)
{
    int lanes = fold->lanes, size = access_segment_lanes(ir_type_of(fold->tallies[0].value));
    bool applies = fold->count % 2 == 0 && size > 1;
    for (int i = 0; applies && i < fold->count * lanes; i += 2)
        applies = fold->labels[i] >= 0 && fold->labels[i] == fold->labels[i + 1];
    if (!applies)
        return false;
    int slots = fold->count / 2 * lanes;
    int *first = new_picks(fold->emitter->arena, slots), *second = new_picks(fold->emitter->arena, slots);
    for (int i = 0; i < slots; i++) {
        int lane = i % lanes, within = 2 * (lane % size);
        first[i] = (i / lanes * 2 + within / size) * lanes + lane / size * size + within % size;
        second[i] = first[i] + 1;
    }
    merge_pairs(fold, first, second, fold->count / 2, lanes);
    return true;
}

/* The general round: the first half of each label's lanes with the second. False once each has a single lane. */
static bool fold_halves(struct fold *fold)
{
    struct arena *arena = fold->emitter->arena;
    const struct layout *finals = &fold->emitter->finals;
    int slots = fold->count * fold->lanes, pairs = 0, *own = ARENA_NEW(arena, int, slots);
    int *first = new_picks(arena, slots), *second = new_picks(arena, slots);
    bool has_twins = false;
    for (int label = 0; label < finals->vector_count * finals->lanes; label++) {
        int count = 0;
        for (int i = 0; i < slots; i++)
            if (fold->labels[i] == label)
                own[count++] = i;
        has_twins |= count > 1;
        for (int i = 0, half = (count + 1) / 2; i < half; i++, pairs++) {
            first[pairs] = own[i];
            second[pairs] = half + i < count ? own[half + i] : slots + pairs % fold->lanes;
        }
    }
    int lanes = (int)int_max(int_min(fold->lanes, int_power_above(pairs)), finals->lanes);
    if (has_twins)
        merge_pairs(fold, first, second, (int)int_ceil_div(pairs, lanes), lanes);
    return has_twins;
}

struct tally *reducer_fold(struct emitter *emitter, const struct cursor *cursor, const struct reducer *reducer,
                           struct tally *accumulators)
{
    struct fold fold = start_fold(emitter, cursor, reducer, accumulators);
    while (fold_neighbours(&fold) || fold_halves(&fold))
        ;
    const struct layout *finals = &emitter->finals;
    int *picks = new_picks(emitter->arena, finals->vector_count * finals->lanes);
    for (int i = 0; i < fold.count * fold.lanes; i++)
        if (fold.labels[i] >= 0)
            picks[fold.labels[i]] = i;
    struct tally *results = rearrange(&fold, picks, finals->vector_count, finals->lanes);
    for (int i = 0; i < finals->vector_count; i++) {
        bool keep[IR_MAX_LANES];
        for (int lane = 0; lane < finals->lanes; lane++)
            keep[lane] = picks[i * finals->lanes + lane] >= 0;
        results[i].value = shuffle_clear(emitter->ir, results[i].value, keep);
        if (reducer->position)
            results[i].position = shuffle_clear(emitter->ir, results[i].position, keep);
    }
    return results;
}
