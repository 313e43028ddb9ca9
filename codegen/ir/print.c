/* Prints a module as indented pseudo-code.
 *
 *     export total(x: pointer, n: i64) -> f32:
 *         v1: f32 = for i in 0..n step 4 with sum: f32 = 0.0:
 *             yield sum + f32[x + i]
 *         return v1
 *
 * A short expression is written where it is used, if that is its only use or it is index arithmetic. `yield` gives the
 * values that a loop carries on, or that a branch ends with. */
#include <string.h>

#include "codegen/ir/phrase.h"

/* In characters, so that most lines fit a terminal. */
enum { LONGEST_INLINE = 56, LONGEST_REPEATED = 32, INDENT = 4 };
enum { DIALS_A_LINE = 6 };

/* `wanted`, or if that is taken or `numbered` is set, with the next free number after it. */
static const char *claim_name(struct printer *printer, const char *wanted, bool numbered)
{
    void **slot = map_slot(&printer->names, wanted, strlen(wanted));
    if (!*slot) {
        *slot = ARENA_NEW(printer->arena, int, 1);
        if (!numbered)
            return wanted;
    }
    for (int *count = *slot;;) {
        const char *name = arena_format(printer->arena, numbered ? "%s%d" : "%s_%d", wanted, ++*count + !numbered);
        void **other = map_slot(&printer->names, name, strlen(name));
        if (!*other) {
            *other = ARENA_NEW(printer->arena, int, 1);
            return name;
        }
    }
}

static const char *name_value(struct printer *printer, ir_value node)
{
    const char *stem = node->kind == NODE_LOOP ? "i" : "v";
    const char *name = claim_name(printer, node->name ? node->name : stem, !node->name);
    printer->phrases[node->id] = (struct phrase){name, ATOM};
    return name;
}

static const char *declare(struct printer *printer, ir_value node)
{
    return arena_format(printer->arena, "%s: %s", name_value(printer, node), phrase_type(printer, node->type));
}

static void print_line(const struct printer *printer, const char *first, const char *second)
{
    text_printf(printer->out, "%*s%s%s\n", INDENT * printer->depth, "", first, second);
}

static bool is_inlined(const struct printer *printer, ir_value node, struct phrase phrase)
{
    if (node->name || !ir_is_pure(node))
        return false;
    size_t length = strlen(phrase.text);
    bool is_index = node->kind == NODE_OFFSET || node->kind == NODE_COORDINATE
                    || (node->kind == NODE_BINARY && ir_same_type(node->type, IR_INDEX));
    if (is_index && length <= LONGEST_REPEATED)
        return true;
    int uses = printer->listing->uses[node->id] - printer->unwritten_uses[node->id];
    return uses == 1 && !printer->leaves_region[node->id] && length <= LONGEST_INLINE;
}

static void print_value(struct printer *printer, ir_value node)
{
    struct phrase phrase = phrase_of(printer, node);
    if (is_inlined(printer, node, phrase))
        printer->phrases[node->id] = phrase;
    else if (!printer->listing->uses[node->id])
        print_line(printer, "", phrase.text);
    else
        print_line(printer, arena_format(printer->arena, "%s = ", declare(printer, node)), phrase.text);
}

static void print_store(struct printer *printer, ir_value node)
{
    const char *place = phrase_memory(printer, node, node->operands[1]->type);
    const char *value = phrase_operand(printer, node->operands[1], COMPARISON);
    print_line(printer, "", phrase_access(printer, node, arena_format(printer->arena, "%s = %s", place, value)));
}

/* The node at `position` if it is of that kind, else NULL. */
static ir_value node_at(const struct printer *printer, int position, enum ir_kind kind)
{
    bool matches = position < printer->listing->count && printer->listing->nodes[position]->kind == kind;
    return matches ? printer->listing->nodes[position] : NULL;
}

/* Of the nodes of one kind that follow `position`. */
static const char *declare_all(struct printer *printer, int position, enum ir_kind kind)
{
    struct text text = {.arena = printer->arena};
    for (int i = position + 1; node_at(printer, i, kind); i++) {
        ir_value node = printer->listing->nodes[i];
        text_printf(&text, "%s%s", text.length ? ", " : "", declare(printer, node));
        if (kind == NODE_CARRIED)
            text_printf(&text, " = %s", phrase_operand(printer, node->operands[0], COMPARISON));
    }
    return text_string(&text);
}

static const char *operands_of_all(struct printer *printer, int position, enum ir_kind kind, int operand)
{
    struct text text = {.arena = printer->arena};
    for (int i = position + 1; node_at(printer, i, kind); i++)
        text_printf(&text, "%s%s", text.length ? ", " : "",
                    phrase_operand(printer, printer->listing->nodes[i]->operands[operand], COMPARISON));
    return text_string(&text);
}

static void print_opener(struct printer *printer, ir_value opener, const char *header)
{
    const char *results = declare_all(printer, printer->ends[opener->id], NODE_RESULT);
    print_line(printer, *results ? arena_format(printer->arena, "%s = ", results) : "", header);
    printer->depth++;
}

static void print_function(struct printer *printer, ir_value node, int position)
{
    const struct ir_function *function = node->function;
    printer->names = (struct map){.arena = printer->arena};
    printer->phrases[node->id].text = function->name;
    const char *header =
        function->threads ? arena_format(printer->arena, "entry %s(%d words) on %d threads:", function->name,
                                         function->word_count, function->threads)
                          : arena_format(printer->arena, "%s %s(%s) -> %s:", function->exported ? "export" : "function",
                                         function->name, declare_all(printer, position, NODE_PARAMETER),
                                         phrase_type(printer, function->result));
    print_opener(printer, node, header);
}

static void print_loop(struct printer *printer, ir_value node, int position)
{
    struct text header = {.arena = printer->arena};
    text_printf(&header, "for %s in %s..", name_value(printer, node), phrase_operand(printer, node->operands[0], ATOM));
    text_printf(&header, "%s", phrase_operand(printer, node->operands[1], ATOM));
    if (node->number != 1)
        text_printf(&header, " step %lld", (long long)node->number);
    const char *carried = declare_all(printer, position, NODE_CARRIED);
    text_printf(&header, "%s%s:", *carried ? " with " : "", carried);
    print_opener(printer, node, text_string(&header));
}

static void print_if(struct printer *printer, ir_value node)
{
    const char *remark = node->number ? "  # rarely" : "";
    print_opener(printer, node, arena_format(printer->arena, "if %s:%s", phrase_operands(printer, node), remark));
}

static void print_unless_empty(const struct printer *printer, const char *keyword, const char *values)
{
    if (*values)
        print_line(printer, keyword, values);
}

static void print_else(struct printer *printer, ir_value node, int position)
{
    int end = printer->ends[node->opener->id];
    print_unless_empty(printer, "yield ", operands_of_all(printer, end, NODE_RESULT, 0));
    if (end == position + 1 && !node_at(printer, end + 1, NODE_RESULT))
        return;
    printer->depth--;
    print_line(printer, "else:", "");
    printer->depth++;
}

/* The results are the last values carried, unless dead code removal left only one of some pair. */
static void print_loop_end(struct printer *printer, ir_value loop, int position)
{
    const char *next = operands_of_all(printer, printer->starts[loop->id], NODE_CARRIED, 1);
    const char *last = operands_of_all(printer, position, NODE_RESULT, 0);
    print_unless_empty(printer, "yield ", next);
    if (*last && strcmp(last, next) != 0)
        print_line(printer, "finally ",
                   arena_format(printer->arena, "%s, or if never entered %s", last,
                                operands_of_all(printer, position, NODE_RESULT, 1)));
    if (loop->operand_count > 2)
        print_line(printer, "stop if ", phrase_operand(printer, loop->operands[2], COMPARISON));
}

static void print_end(struct printer *printer, ir_value opener, int position)
{
    if (opener->kind == NODE_FUNCTION)
        print_unless_empty(printer, "return ", phrase_operands(printer, opener));
    else if (opener->kind == NODE_LOOP)
        print_loop_end(printer, opener, position);
    else
        print_unless_empty(printer, "yield ", operands_of_all(printer, position, NODE_RESULT, 1));
    if (--printer->depth == 0 && position + 1 < printer->listing->count)
        print_line(printer, "", "");
}

static void print_node(struct printer *printer, ir_value node, int position)
{
    switch (node->kind) {
    case NODE_STORE: print_store(printer, node); break;
    case NODE_PREFETCH: print_line(printer, "", phrase_call(printer, "prefetch", node).text); break;
    case NODE_FENCE: print_line(printer, "fence()", ""); break;
    case NODE_BARRIER: print_line(printer, "barrier()", ""); break;
    case NODE_AWAIT: print_line(printer, "await_stream()", ""); break;
    case NODE_FUNCTION: print_function(printer, node, position); break;
    case NODE_LOOP: print_loop(printer, node, position); break;
    case NODE_IF: print_if(printer, node); break;
    case NODE_ELSE: print_else(printer, node, position); break;
    case NODE_END: print_end(printer, node->opener, position); break;
    case NODE_COMMENT: print_line(printer, "# ", node->name); break;
    case NODE_PARAMETER:
    case NODE_CARRIED:
    case NODE_RESULT: break; /* declared by their opener */
    default: print_value(printer, node);
    }
}

static void count_unwritten_uses(struct printer *printer, ir_value loop, int end)
{
    int position = printer->starts[loop->id] + 1;
    for (int i = end + 1; node_at(printer, i, NODE_RESULT); i++) {
        const ir_value *ends = printer->listing->nodes[i]->operands;
        ir_value carried = node_at(printer, position++, NODE_CARRIED);
        if (!carried || carried->operands[0] != ends[1] || carried->operands[1] != ends[0])
            return;
        printer->unwritten_uses[ends[0]->id]++;
        printer->unwritten_uses[ends[1]->id]++;
    }
}

/* The operands of markers are not counted as leaving, as they are printed beside the region's edge. */
static void survey(struct printer *printer)
{
    for (int i = 0; i < printer->listing->count; i++) {
        ir_value node = printer->listing->nodes[i];
        if (node->kind == NODE_LOOP)
            printer->starts[node->id] = i;
        if (node->kind == NODE_END)
            printer->ends[node->opener->id] = i;
        if (node->kind == NODE_END && node->opener->kind == NODE_LOOP)
            count_unwritten_uses(printer, node->opener, i);
        for (int j = 0; j < node->operand_count && node->kind < NODE_FUNCTION; j++)
            printer->leaves_region[node->operands[j]->id] |= node->operands[j]->region != node->region;
    }
}

/* Their names hold in all functions. */
static void print_dials(struct printer *printer)
{
    const struct ir_listing *listing = printer->listing;
    printer->names = (struct map){.arena = printer->arena};
    for (int i = 0; i < listing->dial_count; i++) {
        bool ends_line = (i + 1) % DIALS_A_LINE == 0 || i + 1 == listing->dial_count;
        text_printf(printer->out, "%s %s = %lld%s", i % DIALS_A_LINE ? "," : "dials",
                    name_value(printer, listing->dials[i]), (long long)listing->dials[i]->number,
                    ends_line ? "\n" : "");
    }
    if (listing->dial_count > 0)
        print_line(printer, "", "");
}

void ir_print(struct ir *ir, struct text *text)
{
    const struct ir_listing *listing = ir_list(ir);
    struct arena *arena = arena_create();
    struct printer printer = {
        .arena = arena,
        .listing = listing,
        .out = text,
        .tables = {.arena = arena},
        .phrases = ARENA_NEW(arena, struct phrase, listing->id_count),
        .starts = ARENA_NEW(arena, int, listing->id_count),
        .ends = ARENA_NEW(arena, int, listing->id_count),
        .unwritten_uses = ARENA_NEW(arena, int, listing->id_count),
        .leaves_region = ARENA_NEW(arena, bool, listing->id_count),
    };
    survey(&printer);
    print_dials(&printer);
    for (int i = 0; i < listing->count; i++)
        print_node(&printer, listing->nodes[i], i);
    if (printer.tables.length)
        text_printf(text, "\n%s", text_string(&printer.tables));
    arena_destroy(arena);
}
