/* Reads the command line. Flags may stand before or after the command's name. */
#include <string.h>
#include <unistd.h>

#include "tuner/cli/commands.h"
#include "tuner/typography.h"

struct parser {
    struct cli *cli;
    char **next, **end;
    const struct command *command; /* NULL until its name is seen */
    enum option last;              /* the flag just before, or OPTION_COUNT */
};

/* OPTION_COUNT if the word is not a flag of ours. */
static enum option find_flag(const char *word)
{
    return strcmp(word, "-h") == 0 ? OPTION_HELP : option_of_flag(word);
}

static bool unknown_flag(struct arena *arena, const char *word, struct error *error)
{
    if (access(word, F_OK) == 0)
        return error_set(error, ERROR_INPUT, "unknown flag %s; for the file of that name, write ./%s", word, word);
    const char *names[OPTION_WEIGHT];
    for (enum option option = 0; option < OPTION_WEIGHT; option++)
        names[option] = option_info(option)->name;
    const char *flag = arena_format(arena, "%.*s", (int)strcspn(word, "="), word);
    const char *nearest = text_nearest(flag + strspn(flag, "-"), names, OPTION_WEIGHT);
    if (nearest)
        return error_set(error, ERROR_INPUT, "unknown flag %s; did you mean --%s?", flag, nearest);
    return error_set(error, ERROR_INPUT, "unknown flag %s; `tune --help` lists them", flag);
}

static const char *read_value(struct parser *parser, const char *word, const struct option_info *info,
                              struct error *error)
{
    const char *equals = strchr(word, '=');
    if (!info->value) {
        const char *value = equals ? options_switch_text(equals + 1) : "true";
        if (!value)
            error_format(error, ERROR_INPUT, "--%s takes no value", info->name);
        return value;
    }
    if (equals)
        return equals + 1;
    if (parser->next < parser->end
        && (strncmp(*parser->next, "--", 2) != 0 || find_flag(*parser->next) == OPTION_COUNT))
        return *parser->next++;
    error_format(error, ERROR_INPUT, "--%s needs a value: --%s %s", info->name, info->name, info->value);
    return NULL;
}

static bool read_flag(struct parser *parser, const char *word, struct error *error)
{
    struct cli *cli = parser->cli;
    enum option option = find_flag(word);
    if (option == OPTION_COUNT)
        return unknown_flag(cli->arena, word, error);
    const struct option_info *info = option_info(option);
    const char *value = read_value(parser, word, info, error);
    if (!value)
        return false;
    const char *earlier = options_text(&cli->options, option);
    options_add(cli->arena, &cli->options, option, value);
    if (earlier && !info->repeats && strcmp(earlier, options_text(&cli->options, option)) != 0)
        return error_set(error, ERROR_INPUT, "--%s is given twice, as '%s' and '%s'; give it once", info->name, earlier,
                         value);
    parser->last = option;
    return true;
}

static bool read_word(struct parser *parser, const char *word, struct error *error)
{
    struct cli *cli = parser->cli;
    const char *plain = typography_undo(cli->arena, word);
    if (*word != '-' && *plain == '-' && access(word, F_OK) != 0)
        return error_set(error, ERROR_INPUT, "'%s' starts with a typographic dash; type it as --%s", word,
                         plain + strspn(plain, "-"));
    if (!parser->command) {
        parser->command = command_find(word, error);
        if (!parser->command && parser->last == OPTION_SHAPE)
            return error_set(error, ERROR_INPUT,
                             "unexpected '%s'; give --shape before each shape, and quote one that has spaces", word);
        parser->last = OPTION_COUNT;
        return parser->command != NULL;
    }
    if (command_takes(parser->command, OPTION_IN) && (parser->last == OPTION_IN || parser->last == OPTION_OUT))
        options_add(cli->arena, &cli->options, parser->last, word);
    else if (parser->command->words)
        ARENA_PUSH(cli->arena, cli->words, cli->word_count, word);
    else
        return error_set(error, ERROR_INPUT,
                         "unexpected '%s'; each value follows its flag, and needs quotes if it has spaces", word);
    return true;
}

/* The remaining words are another program's. Help for `import` is still ours, as that program may not be installed. */
static void pass_the_rest(struct parser *parser)
{
    struct cli *cli = parser->cli;
    cli->passed = parser->next;
    cli->passed_count = (int)(parser->end - parser->next);
    for (; parser->next < parser->end; parser->next++)
        if (parser->command && find_flag(*parser->next) == OPTION_HELP)
            options_add(cli->arena, &cli->options, OPTION_HELP, "true");
}

/* Some flags repeat for one command, and make sense only once for the others. */
static bool check_repeats(const struct cli *cli, const struct command *command, struct error *error)
{
    if (command->run != cli_run && cli->options.values[OPTION_OUT].count > 1)
        return error_set(error, ERROR_INPUT, "--out is given twice; give it once");
    if (command->run != cli_check && cli->options.values[OPTION_SCHEDULE].count > 1)
        return error_set(error, ERROR_INPUT, "--schedule is given twice; only `tune check` takes several");
    return true;
}

static bool check_options(const struct cli *cli, const struct command *command, struct error *error)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!options_text(&cli->options, option) || command_takes(command, option))
            continue;
        const char *name = option_info(option)->name;
        if (*command->name)
            return error_set(error, ERROR_INPUT, "--%s does not apply to `tune %s`; see `tune %s --help`", name,
                             command->name, command->name);
        int taker = 1;
        while (!command_takes(command_at(taker), option))
            taker++;
        return error_set(error, ERROR_INPUT, "--%s does not apply to a campaign; did you mean `tune %s`?", name,
                         command_at(taker)->name);
    }
    if (cli->passed_count && command->run != cli_import && !options_switch(&cli->options, OPTION_SLURM))
        return error_set(error, ERROR_INPUT, "the words after -- are for sbatch, so they need --slurm");
    return check_repeats(cli, command, error);
}

const struct command *command_parse(struct cli *cli, int argument_count, char **arguments, struct error *error)
{
    struct parser parser = {cli, arguments + 1, arguments + argument_count, NULL, OPTION_COUNT};
    cli->arguments = arguments;
    cli->argument_count = argument_count;
    while (parser.next < parser.end) {
        const char *word = *parser.next++;
        if (strcmp(word, "--") == 0) {
            pass_the_rest(&parser);
            break;
        }
        bool is_flag = word[0] == '-' && word[1];
        if (!(is_flag ? read_flag(&parser, word, error) : read_word(&parser, word, error)))
            return NULL;
        if (parser.command && parser.command->run == cli_import)
            pass_the_rest(&parser);
    }
    const struct command *command = parser.command ? parser.command : command_at(0);
    cli->json = options_switch(&cli->options, OPTION_JSON);
    return options_switch(&cli->options, OPTION_HELP) || check_options(cli, command, error) ? command : NULL;
}
