#include "tuner/figures.h"

#include <math.h>

const char *figures_time_text(struct arena *arena, double microseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = microseconds * 1000;
    int unit = 0;
    for (; value >= 999.5 && unit < 3; unit++)
        value /= 1000;
    return arena_format(arena, "%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, units[unit]);
}

json_t *figures_json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    struct arena *arena = arena_create();
    char *plain = arena_string(arena, text);
    for (char *byte = plain; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    string = json_string(plain);
    arena_destroy(arena);
    return string;
}

json_t *figures_json_number(double value)
{
    return value > 0 && isfinite(value) ? json_real(value) : json_null();
}

struct figures figures_of(const struct db_winner *winner)
{
    if (winner->campaign.emulated || winner->time_us <= 0)
        return (struct figures){0};
    return (struct figures){winner->time_us, winner->default_time_us, winner->limit_us,
                            winner->default_time_us / winner->time_us, winner->limit_us / winner->time_us};
}

static const struct {
    const char *word, *meaning;
} marks[MARK_COUNT] = {
    [MARK_EMULATED] = {"emulated", "it was checked under an emulator, so its speed is unknown; tune it on hardware"},
    [MARK_PROVISIONAL] = {"provisional", "its campaign stopped before the final round; tune it again to confirm it"},
    [MARK_BUSY] = {"busy", "other programs or shared cores disturbed its final round; --recheck times it again"},
    [MARK_DISPUTED] = {"disputed", "merged databases disagree on the winner; --recheck settles it"},
};

bool mark_applies(enum mark mark, const struct db_winner *winner)
{
    switch (mark) {
    case MARK_EMULATED: return winner->campaign.emulated;
    case MARK_PROVISIONAL: return winner->provisional;
    case MARK_BUSY: return winner->busy;
    default: return winner->rivals > 0;
    }
}

const char *mark_word(enum mark mark)
{
    return marks[mark].word;
}

const char *mark_meaning(enum mark mark)
{
    return marks[mark].meaning;
}
