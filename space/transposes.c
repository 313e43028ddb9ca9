/* The default's tiles for a transpose, and the block that suits them. */
#include <math.h>
#include <stdlib.h>

#include "space/heuristic.h"

/* The runs that a tile reads and writes. */
enum {
    USUAL_RUN_BYTES = 256,
    STREAMED_READ_BYTES = 1024,
    STREAMED_WRITE_BYTES = 512,
    CACHED_READ_BYTES = 512,
    CACHED_WRITE_BYTES = 128,
};

enum { UNCROWDED_ROWS = 32 };

void choose_transpose_tiles(const struct traits *traits, struct group_schedule *schedule)
{
    FOR_AXES (axis, traits->contiguous)
        limit_tile(traits, schedule, axis, (double)USUAL_RUN_BYTES / traits->group->element_bytes);
}

static void set_runs(const struct traits *traits, struct group_schedule *schedule, int reading, int read_bytes,
                     int write_bytes)
{
    int bytes = traits->group->element_bytes, last = axes_last(traits->all);
    schedule->tile[reading] = schedule->tile[last] = 0;
    limit_tile(traits, schedule, reading, (double)read_bytes / bytes);
    limit_tile(traits, schedule, last, (double)write_bytes / bytes);
}

/* A block is streamed all at once, so it must fit in registers beside its shuffles. It need not read whole lines, as
 * the next block goes on through them. */
void fit_streamed_transpose(const struct traits *traits, struct group_schedule *schedule, int reading)
{
    struct block *block = &schedule->block;
    int bytes = traits->group->element_bytes, lanes = target_vector_bits(traits->target) / 8 / bytes;
    while (!(block->lanes & axis_bit(reading)) && block->size[reading] % (2 * SEGMENT_BYTES / bytes) == 0
           && 2 * block_vectors(block, lanes) > target_vector_registers(traits->target))
        block->size[reading] /= 2;
    set_runs(traits, schedule, reading, STREAMED_READ_BYTES, STREAMED_WRITE_BYTES);
}

/* The bytes between the rows that the loads, or the stores, take at once: those that L1 holds the fewest of. */
static int64_t row_distance(const struct traits *traits, bool of_stores)
{
    int64_t worst = 0;
    for (const struct stream *stream = traits->streams; stream < traits->streams + traits->stream_count; stream++)
        FOR_AXES (axis, stream->is_store == of_stores ? traits->contiguous : 0) {
            int64_t stride = llabs(stream_stride(stream, axis));
            if (stride > 1 && (!worst || rows_in_l1(stride * stream->bytes) < rows_in_l1(worst)))
                worst = stride * stream->bytes;
        }
    return worst;
}

/* On a wide core that reads a shared cache, written rows that straddle cache lines or nearly crowd L1 are best taken a
 * few at a time, with only the core's own prefetchers following the loads. Rows that do crowd it need the large block
 * that they have, and two of those to a written run. Either gains a tenth to a quarter on a Zen 5, if elements have
 * four bytes. With another axis between the two, the few rows can take over twice as long. */
void fit_cached_transpose(const struct traits *traits, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    struct block *block = &schedule->block;
    int bytes = group->element_bytes, last = axes_last(traits->all);
    int reading = axis_before(traits->all, last);
    if (!traits_has_wide_vectors(traits) || traits->bytes <= CACHED_BYTES || traits_is_worth_streaming(traits)
        || !traits_is_one_cheap_stage(traits) || traits->contiguous != (axis_bit(reading) | axis_bit(last))
        || bytes != sizeof(float) || block->lanes != axis_bit(last) || block->size[reading] * bytes != CACHE_LINE_BYTES)
        return;
    int64_t written = row_distance(traits, true);
    if (fmin(rows_in_l1(row_distance(traits, false)), rows_in_l1(written)) < UNCROWDED_ROWS) {
        if (schedule->tile[last] == block->size[last] && 2 * schedule->tile[last] < group->axes[last].tuned)
            schedule->tile[last] *= 2;
    } else if ((written % CACHE_LINE_BYTES != 0 || rows_in_l1(written) == UNCROWDED_ROWS)
               && block->size[last] * bytes == CACHE_LINE_BYTES
               && group->axes[reading].tuned * bytes > CACHED_READ_BYTES) {
        block->size[reading] = SEGMENT_BYTES / bytes;
        set_runs(traits, schedule, reading, CACHED_READ_BYTES, CACHED_WRITE_BYTES);
        schedule->prefetch = 0;
    }
}
