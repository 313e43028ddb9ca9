#include "tuner/options.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/integer.h"
#include "base/number.h"
#include "tuner/typography.h"

#define IN_FILES .in_files = true
#define IN_DEFAULTS .in_files = true, .defaults_only = true
#define REPEATS .repeats = true
#define ANY_CASE .form = OPTION_ANY_CASE
#define VERBATIM .form = OPTION_VERBATIM

static const struct option_info table[OPTION_COUNT] = {
    [OPTION_OP] = {"op", "NAME", ANY_CASE, IN_FILES, .help = "a named operator; `tune ops` lists them"},
    [OPTION_EXPR] = {"expr", "TEXT", IN_FILES, .help = "an expression in NumPy's terms, such as 'sum(exp(x), axis=1)'"},
    [OPTION_SHAPE] = {"shape", "SHAPE", REPEATS, IN_FILES,
                      .help = "an input's shape: 8x36 or n,36; NAME=SHAPE[:TYPE] for an expression"},
    [OPTION_DTYPE] = {"dtype", "TYPE", IN_FILES, .help = "the type of every input that names none (float32)"},
    [OPTION_DIM] = {"dim", "NAME=N[,N...]", REPEATS, IN_FILES, .help = "the values to tune a named size at"},
    [OPTION_AXIS] = {"axis", "A[,A...]", ANY_CASE, IN_FILES, .help = "the operator's axis or axes"},
    [OPTION_KEEPDIMS] = {"keepdims", NULL, IN_FILES, .help = "keep reduced axes, with extent 1"},
    [OPTION_WRT] = {"wrt", "I|all", ANY_CASE, IN_FILES, .help = "the input whose gradient concat_ad gives (0)"},
    [OPTION_TO] = {"to", "SHAPE", IN_FILES, .help = "the shape that collapse_sum sums down to"},
    [OPTION_PERM] = {"perm", "A,A...", IN_FILES, .help = "the order of transpose's axes (reversed)"},
    [OPTION_EPS] = {"eps", "X", IN_FILES, .help = "the epsilon of layer_norm and rms_norm (1e-5)"},
    [OPTION_CONFIG] = {"config", "FILE", VERBATIM, .help = "take the workloads from a campaign file"},

    [OPTION_TARGET] = {"target", "TARGET", ANY_CASE, REPEATS, IN_FILES,
                       .help = "cpu (this machine), cpu:LLVM-NAME, cpu:aarch64[:NAME], cuda or cuda:sm_90"},
    [OPTION_THREADS] = {"threads", "N", IN_FILES, .help = "the most threads a kernel may use (this process's cores)"},
    [OPTION_CACHE] = {"cache", "hot|cold", ANY_CASE, IN_FILES,
                      .help = "time with the data left in cache, or not (hot)"},

    [OPTION_TIME] = {"time", "DURATION", IN_FILES, .help = "time for each workload, such as 10s; 0 times the default"},
    [OPTION_TRIALS] = {"trials", "N", IN_FILES,
                       .help = "new trials for each workload; with no limit, until it converges"},
    [OPTION_STRATEGY] = {"strategy", "NAME", ANY_CASE, IN_FILES,
                         .help = "bayes, evolve, random or exhaustive (bayes, unless the space is small)"},
    [OPTION_FIX] = {"fix", "CHOICE=VALUE[,VALUE]", ANY_CASE, REPEATS, IN_FILES, .help = "narrow a choice of the space"},
    [OPTION_SEED] = {"seed", "N", IN_FILES, .help = "the seed of random choices and of test data (0)"},
    [OPTION_WORKERS] = {"workers", "N", IN_FILES, .help = "how many trials run at once (one for each core)"},
    [OPTION_TIMEOUT] = {"timeout", "DURATION", IN_FILES, .help = "the limit for one trial (follows the workload)"},

    [OPTION_TOTAL_TIME] = {"total-time", "DURATION", IN_DEFAULTS,
                           .help = "one budget for all workloads, spent where most can be gained"},
    [OPTION_RESUME] = {"resume", NULL, IN_DEFAULTS, .help = "count what earlier runs spent; skip finished workloads"},
    [OPTION_RECHECK] = {"recheck", NULL, IN_DEFAULTS, .help = "check and time the stored winners again"},
    /* These stay out of files, since reading a campaign file must never run a command. */
    [OPTION_WORKER_CMD] = {"worker-cmd", "COMMAND", VERBATIM, REPEATS,
                           .help = "measure through a command, such as 'ssh board tune-worker'"},
    [OPTION_SHARD] = {"shard", "I/N", .help = "take part I of N of the campaign, counting from 1"},
    [OPTION_SLURM] = {"slurm", NULL, .help = "run the parts as a job array; words after -- go to sbatch"},

    [OPTION_SCHEDULE] = {"schedule", "SCHEDULE", ANY_CASE, REPEATS,
                         .help = "best, default, random:SEED or a schedule's text (best)"},
    [OPTION_TOP] = {"top", "N", .help = "the winner and the next fastest trials, N in all"},
    [OPTION_CSV] = {"csv", NULL, .help = "print comma-separated values, with a header"},
    [OPTION_LIST] = {"list", "N", .help = "print N different schedules, the default first"},
    [OPTION_EMIT] = {"emit", "expr|loops|llvm|asm", ANY_CASE, .help = "what to print (loops)"},
    [OPTION_IN] = {"in", "FILE", VERBATIM, REPEATS, .help = "an .npy file for each input, in order"},
    [OPTION_OUT] = {"out", "PATH", VERBATIM, REPEATS, .help = "where to write"},
    [OPTION_NAME] = {"name", "SYMBOL", IN_FILES, .help = "the workload's name, which is its C symbol"},
    [OPTION_LIB] = {"lib", "NAME", .help = "the word that the files are named by (kernels)"},
    [OPTION_SHARED] = {"shared", NULL, .help = "also link a shared library, with $CC"},
    [OPTION_REQUIRE_TUNED] = {"require-tuned", NULL, .help = "exit with status 3 unless every kernel has a record"},
    [OPTION_NO_PORTABLE] = {"no-portable", NULL, .help = "leave out the variant that runs on every CPU"},
    [OPTION_MAN] = {"man", NULL, .help = "print the manual page, in roff"},
    [OPTION_COMPLETION] = {"completion", NULL, .help = "print the completion script for bash"},

    [OPTION_DB] = {"db", "FILE", VERBATIM, .help = "the database ($TENSORTUNE_DB, or else ./tune.db)"},
    [OPTION_JSON] = {"json", NULL, .help = "print one JSON object a line"},
    [OPTION_HELP] = {"help", NULL, .help = "print this help"},
    [OPTION_VERSION] = {"version", NULL, .help = "print the versions of TensorTune and LLVM"},

    [OPTION_WEIGHT] = {"weight", "X", IN_FILES, .help = "the workload's calls for each run of the model (1)"},
    [OPTION_NOTE] = {"note", "TEXT", VERBATIM, IN_FILES,
                     .help = "free text, such as where in a model the workload comes from"},
};

const struct option_info *option_info(enum option option)
{
    return &table[option];
}

enum option option_of_flag(const char *word)
{
    size_t length = strcspn(word, "=");
    for (enum option option = 0; option < OPTION_WEIGHT && strncmp(word, "--", 2) == 0; option++) {
        const char *name = option_info(option)->name;
        if (strlen(name) == length - 2 && strncmp(word + 2, name, length - 2) == 0)
            return option;
    }
    return OPTION_COUNT;
}

/* Ends "n=3,m=5" after its first size, and returns the rest; or NULL if it has only one. */
static char *cut_dim(char *text)
{
    char *first = strchr(text, '='), *second = first ? strchr(first + 1, '=') : NULL;
    char *comma = second ? memrchr(first, ',', (size_t)(second - first)) : NULL;
    if (!comma)
        return NULL;
    *comma = '\0';
    return comma + 1 + strspn(comma + 1, " ");
}

void options_add(struct arena *arena, struct options *options, enum option option, const char *text)
{
    struct option_values *values = &options->values[option];
    if (table[option].form == OPTION_VERBATIM) {
        ARENA_PUSH(arena, values->texts, values->count, text);
        return;
    }
    char *plain = typography_undo(arena, text);
    for (char *letter = plain; table[option].form == OPTION_ANY_CASE && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (; plain; plain = option == OPTION_DIM ? cut_dim(plain) : NULL)
        ARENA_PUSH(arena, values->texts, values->count, plain);
}

const char *options_text(const struct options *options, enum option option)
{
    const struct option_values *values = &options->values[option];
    return values->count ? values->texts[values->count - 1] : NULL;
}

bool options_switch(const struct options *options, enum option option)
{
    const char *text = options_text(options, option);
    return text && strcmp(text, "true") == 0;
}

const char *options_switch_text(const char *word)
{
    static const char *const words[] = {"false", "true", "no", "yes", "n", "y", "off", "on", "0", "1"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(word, words[i]) == 0)
            return words[i % 2];
    return NULL;
}

bool options_blame(const struct options *options, enum option option, struct error *error)
{
    const char *origin = options->values[option].origin;
    if (origin)
        error_prefix(error, "%s: %s: ", origin, table[option].name);
    else
        error_prefix(error, "--%s: ", table[option].name);
    return false;
}

/* Commas and points separate thousands in some countries, and fractions in others. */
static bool refuse_number(const struct options *options, enum option option, struct error *error)
{
    const char *text = options_text(options, option), *mark = strpbrk(text, ",.");
    bool is_grouped = mark && mark > text && (*mark == ',' || strspn(mark + 1, "0123456789") == 3);
    error_format(error, ERROR_INPUT, "%s, not '%.80s'%s", error->message, text,
                 is_grouped ? "; write thousands as 1000, and a fraction as 1.5" : "");
    return options_blame(options, option, error);
}

bool options_integer(const struct options *options, enum option option, long long least, long long most,
                     long long *value, struct error *error)
{
    const char *text = options_text(options, option);
    if (!text)
        return true;
    int64_t number = 0;
    if (number_integer(text, &number) != NUMBER_OK || number < least || number > most) {
        error_format(error, ERROR_INPUT, "expected a whole number from %lld to %lld", least, most);
        return refuse_number(options, option, error);
    }
    *value = number;
    return true;
}

bool options_real(const struct options *options, enum option option, const char *wanted, double *value,
                  struct error *error)
{
    const char *text = options_text(options, option);
    const char *end = text ? number_scan(text + (*text == '+'), value) : "";
    if (end && !*end)
        return true;
    error_format(error, ERROR_INPUT, "expected %s, 0 or more", wanted);
    return refuse_number(options, option, error);
}

/* Seconds in the unit, or 0 if it is none. Those of several letters may have a plural's s. */
static double unit_seconds(const char *name, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"us", 1e-6}, {"ms", 1e-3}, {"msec", 1e-3}, {"s", 1},    {"sec", 1},   {"second", 1},
                 {"m", 60},    {"min", 60},  {"minute", 60}, {"h", 3600}, {"hr", 3600}, {"hour", 3600}};
    if (length > 2 && tolower((unsigned char)name[length - 1]) == 's')
        length--;
    for (int i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(name, units[i].name, length) == 0)
            return units[i].seconds;
    return 0;
}

/* A bare number of seconds, or numbers with units: "1m30s". */
static bool parse_duration(const char *text, double *seconds)
{
    *seconds = 0;
    const char *next = text;
    do {
        double number;
        const char *end = number_scan(next, &number);
        if (!end)
            return false;
        const char *unit = end + strspn(end, " ");
        size_t length = strcspn(unit, " .0123456789");
        double scale = next == text && !*unit ? 1 : unit_seconds(unit, length);
        if (scale == 0)
            return false;
        *seconds += number * scale;
        next = unit + length + strspn(unit + length, " ");
    } while (*next);
    return isfinite(*seconds);
}

bool options_seconds(const struct options *options, enum option option, double *value, struct error *error)
{
    const char *text = options_text(options, option);
    if (!text || parse_duration(text, value))
        return true;
    error_format(error, ERROR_INPUT, "expected a duration such as 500ms, 10s, 2m or 1h");
    return refuse_number(options, option, error);
}

bool options_word(const struct options *options, enum option option, const char *const *words, int count, int *index,
                  struct error *error)
{
    const char *text = options_text(options, option);
    if (!text)
        return true;
    for (int i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0) {
            *index = i;
            return true;
        }
    error_format(error, ERROR_INPUT, "%s, not '%s'", words[count - 1], text);
    for (int i = count - 2; i >= 0; i--)
        error_prefix(error, i == count - 2 ? "%s or " : "%s, ", words[i]);
    error_prefix(error, "expected ");
    return options_blame(options, option, error);
}
