/* An unrolled block has hundreds of like statements, which would bury the loops around it. */
#include <string.h>

#include "base/integer.h"
#include "tuner/report/digest.h"

enum {
    FEWEST_FOLDED = 2,
    MOST_LINES = 120,
    LONGEST_LINE = 150,
    LINE_TAIL = 24, /* the end of a long line, with a loop's colon */
};

/* What stays of a run of statements. Less does where more would not leave room for all the loops. */
static const struct fold {
    int before, after;
} folds[] = {{5, 3}, {2, 1}, {0, 0}};

struct line {
    const char *text;
    int length, indent;
};

/* Whether the line is within a function, and neither opens a body nor is a comment, such as a stage's title. */
static bool is_statement(const struct line *line)
{
    return line->indent > 0 && line->length > line->indent && line->text[line->length - 1] != ':'
           && line->text[line->indent] != '#';
}

/* A loop's results and the values that it carries are long lists, and what it loops over stands between them. */
static void write_line(const struct line *line, struct text *out)
{
    const char *loop = memmem(line->text, (size_t)line->length, " = for ", strlen(" = for "));
    const char *carried =
        loop ? memmem(loop, (size_t)(line->text + line->length - loop), " with ", strlen(" with ")) : NULL;
    if (line->length <= LONGEST_LINE)
        text_printf(out, "%.*s\n", line->length, line->text);
    else if (carried)
        text_printf(out, "%.*s, ...%.*s with ...:\n", (int)strcspn(line->text, ",=\n"), line->text,
                    (int)(carried - loop), loop);
    else
        text_printf(out, "%.*s ... %.*s\n", LONGEST_LINE - LINE_TAIL, line->text, LINE_TAIL,
                    line->text + line->length - LINE_TAIL);
}

static int run_length(const struct line *lines, int count)
{
    int length = 0;
    while (length < count && is_statement(&lines[length]) && lines[length].indent == lines[0].indent)
        length++;
    return length;
}

/* Returns the number of lines that there was room for. */
static int write_folded(const struct line *lines, int count, struct fold fold, struct text *out)
{
    int at = 0;
    for (int written = 0; at < count && written < MOST_LINES; written++) {
        int folded = run_length(lines + at, count - at) - fold.before - fold.after;
        if (folded < FEWEST_FOLDED) {
            write_line(&lines[at++], out);
            continue;
        }
        for (int i = 0; i < fold.before; i++)
            write_line(&lines[at++], out);
        text_printf(out, "%*s# ... %d %sstatements\n", lines[at].indent, "", folded, fold.before ? "more " : "");
        at += folded;
        written += fold.before;
    }
    return at;
}

const char *digest_loops(struct arena *arena, const char *listing)
{
    struct line *lines = NULL;
    int count = 0;
    /* The exported functions come last, and only plan and call the others. */
    const char *exported = strstr(listing, "\nexport ");
    for (const char *next = listing; *next && next != exported; next += *next == '\n') {
        ARENA_PUSH(arena, lines, count, (struct line){next, (int)strcspn(next, "\n"), (int)strspn(next, " ")});
        next += lines[count - 1].length;
    }
    struct text out = {.arena = arena};
    int covered = 0;
    for (int i = 0; i < COUNT_OF(folds) && covered < count; i++) {
        out = (struct text){.arena = arena};
        covered = write_folded(lines, count, folds[i], &out);
    }
    if (covered < count)
        text_printf(&out, "# ... %d more lines\n", count - covered);
    return text_string(&out);
}
