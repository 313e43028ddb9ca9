#include "codegen/loops.h"

#include <assert.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/union_map.h>
#include <isl/val.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "base/map.h"

enum { MOST_CACHED = 4096, MOST_DEPTH = 4 };

struct loop_cache {
    isl_ctx *isl;
    struct arena *arena;
    struct map by_text;
    isl_ast_node **trees;
    int count;
};

/* A tree's statements are B<size>[offset], or B[offset] with the size `block`. Its parameters are p, q and r. */
struct walk {
    const struct loop_body *body;
    ir_value start, parameters[3];
    int64_t block;
    ir_value iterators[MOST_DEPTH];
};

static void clear(struct loop_cache *cache)
{
    for (int i = 0; i < cache->count; i++)
        isl_ast_node_free(cache->trees[i]);
    arena_destroy(cache->arena);
    *cache = (struct loop_cache){.isl = cache->isl};
}

void loop_cache_trim(struct loop_cache *cache)
{
    if (cache->arena && cache->count < MOST_CACHED)
        return;
    clear(cache);
    cache->by_text.arena = cache->arena = arena_create();
}

struct loop_cache *loop_cache_create(void)
{
    struct loop_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        abort();
    cache->isl = isl_ctx_alloc();
    isl_options_set_on_error(cache->isl, ISL_ON_ERROR_ABORT);
    loop_cache_trim(cache);
    return cache;
}

void loop_cache_destroy(struct loop_cache *cache)
{
    clear(cache);
    isl_ctx_free(cache->isl);
    free(cache);
}

static isl_ast_node *generate(struct loop_cache *cache, const char *context, const char *schedule)
{
    char *key = malloc(strlen(context) + strlen(schedule) + 1);
    if (!key)
        abort();
    void **slot = map_slot(&cache->by_text, key, (size_t)(stpcpy(stpcpy(key, context), schedule) - key));
    free(key);
    if (*slot)
        return *slot;
    isl_ast_build *build = isl_ast_build_from_context(isl_set_read_from_str(cache->isl, context));
    *slot = isl_ast_build_node_from_schedule_map(build, isl_union_map_read_from_str(cache->isl, schedule));
    isl_ast_build_free(build);
    ARENA_PUSH(cache->arena, cache->trees, cache->count, *slot);
    return *slot;
}

static ir_value *variable(struct walk *walk, __isl_take isl_ast_expr *name)
{
    isl_id *id = isl_ast_expr_get_id(name);
    const char *text = isl_id_get_name(id);
    ir_value *place = text[0] >= 'p' ? &walk->parameters[text[0] - 'p'] : &walk->iterators[text[1] - '0'];
    isl_id_free(id);
    isl_ast_expr_free(name);
    return place;
}

static int64_t take_integer(__isl_take isl_ast_expr *expr)
{
    isl_val *value = isl_ast_expr_get_val(expr);
    int64_t integer = isl_val_get_num_si(value);
    isl_val_free(value);
    isl_ast_expr_free(expr);
    return integer;
}

static ir_value floor_divide(struct ir *ir, ir_value a, ir_value b)
{
    ir_value bias = ir_binary(ir, IR_SUBTRACT, b, ir_index(ir, 1));
    ir_value is_negative = ir_binary(ir, IR_LESS, a, ir_index(ir, 0));
    return ir_binary(ir, IR_DIVIDE, ir_select(ir, is_negative, ir_binary(ir, IR_SUBTRACT, a, bias), a), b);
}

static ir_value apply(struct ir *ir, enum isl_ast_expr_op_type op, ir_value a, ir_value b)
{
    switch (op) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then: return ir_binary(ir, IR_AND, a, b);
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else: return ir_binary(ir, IR_OR, a, b);
    case isl_ast_expr_op_max: return ir_binary(ir, IR_MAX, a, b);
    case isl_ast_expr_op_min: return ir_binary(ir, IR_MIN, a, b);
    case isl_ast_expr_op_add: return ir_binary(ir, IR_ADD, a, b);
    case isl_ast_expr_op_sub: return ir_binary(ir, IR_SUBTRACT, a, b);
    case isl_ast_expr_op_mul: return ir_binary(ir, IR_MULTIPLY, a, b);
    case isl_ast_expr_op_div:
    case isl_ast_expr_op_pdiv_q: return ir_binary(ir, IR_DIVIDE, a, b);
    case isl_ast_expr_op_fdiv_q: return floor_divide(ir, a, b);
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r: return ir_binary(ir, IR_REMAINDER, a, b);
    case isl_ast_expr_op_eq: return ir_binary(ir, IR_EQUAL, a, b);
    case isl_ast_expr_op_le: return ir_binary(ir, IR_LESS_EQUAL, a, b);
    case isl_ast_expr_op_lt: return ir_binary(ir, IR_LESS, a, b);
    case isl_ast_expr_op_ge: return ir_binary(ir, IR_LESS_EQUAL, b, a);
    default: assert(op == isl_ast_expr_op_gt); return ir_binary(ir, IR_LESS, b, a);
    }
}

static ir_value translate(struct walk *walk, __isl_take isl_ast_expr *expr)
{
    struct ir *ir = walk->body->ir;
    if (isl_ast_expr_get_type(expr) == isl_ast_expr_int)
        return ir_index(ir, take_integer(expr));
    if (isl_ast_expr_get_type(expr) == isl_ast_expr_id)
        return *variable(walk, expr);
    enum isl_ast_expr_op_type op = isl_ast_expr_op_get_type(expr);
    ir_value value = translate(walk, isl_ast_expr_op_get_arg(expr, 0));
    if (op == isl_ast_expr_op_minus) {
        value = ir_unary(ir, IR_NEGATE, value);
    } else if (op == isl_ast_expr_op_select || op == isl_ast_expr_op_cond) {
        ir_value chosen = translate(walk, isl_ast_expr_op_get_arg(expr, 1));
        value = ir_select(ir, value, chosen, translate(walk, isl_ast_expr_op_get_arg(expr, 2)));
    } else {
        for (int i = 1; i < isl_ast_expr_op_get_n_arg(expr); i++)
            value = apply(ir, op, value, translate(walk, isl_ast_expr_op_get_arg(expr, i)));
    }
    isl_ast_expr_free(expr);
    return value;
}

static void walk_node(struct walk *walk, __isl_take isl_ast_node *node);

static void walk_for(struct walk *walk, isl_ast_node *node)
{
    const struct loop_body *body = walk->body;
    ir_value *iterator = variable(walk, isl_ast_node_for_get_iterator(node));
    ir_value from = translate(walk, isl_ast_node_for_get_init(node));
    if (isl_ast_node_for_is_degenerate(node) == isl_bool_true) {
        *iterator = from;
        walk_node(walk, isl_ast_node_for_get_body(node));
        return;
    }
    isl_ast_expr *condition = isl_ast_node_for_get_cond(node);
    ir_value to = translate(walk, isl_ast_expr_op_get_arg(condition, 1));
    to = ir_binary(body->ir, IR_ADD, to, ir_index(body->ir, isl_ast_expr_op_get_type(condition) == isl_ast_expr_op_le));
    isl_ast_expr_free(condition);
    int64_t step = walk->block ? walk->block : take_integer(isl_ast_node_for_get_inc(node));
    *iterator = ir_loop_begin(body->ir, from, to, step, body->carried, body->carried_count);
    ir_name(body->ir, *iterator, body->name);
    walk_node(walk, isl_ast_node_for_get_body(node));
    ir_loop_end(body->ir, body->carried, NULL);
}

static void walk_if(struct walk *walk, isl_ast_node *node)
{
    const struct loop_body *body = walk->body;
    ir_if_begin(body->ir, translate(walk, isl_ast_node_if_get_cond(node)), body->carried, body->carried_count);
    walk_node(walk, isl_ast_node_if_get_then_node(node));
    if (isl_ast_node_if_has_else_node(node) == isl_bool_true) {
        ir_else(body->ir, body->carried);
        walk_node(walk, isl_ast_node_if_get_else_node(node));
    }
    ir_if_end(body->ir, body->carried);
}

static void walk_statement(struct walk *walk, isl_ast_node *node)
{
    isl_ast_expr *call = isl_ast_node_user_get_expr(node), *name = isl_ast_expr_op_get_arg(call, 0);
    isl_id *id = isl_ast_expr_get_id(name);
    const char *digits = isl_id_get_name(id) + 1;
    int size = *digits ? (int)strtol(digits, NULL, 10) : (int)walk->block;
    struct ir *ir = walk->body->ir;
    ir_value offset = translate(walk, isl_ast_expr_op_get_arg(call, 1));
    isl_id_free(id);
    isl_ast_expr_free(name);
    isl_ast_expr_free(call);
    walk->body->emit(walk->body->context, ir_binary(ir, IR_ADD, walk->start, offset), size);
}

static void walk_node(struct walk *walk, __isl_take isl_ast_node *node)
{
    enum isl_ast_node_type type = isl_ast_node_get_type(node);
    if (type == isl_ast_node_block) {
        isl_ast_node_list *children = isl_ast_node_block_get_children(node);
        for (int i = 0; i < isl_ast_node_list_size(children); i++)
            walk_node(walk, isl_ast_node_list_get_at(children, i));
        isl_ast_node_list_free(children);
    } else {
        (type == isl_ast_node_for ? walk_for : type == isl_ast_node_if ? walk_if : walk_statement)(walk, node);
    }
    isl_ast_node_free(node);
}

static void emit_tree(struct loop_cache *cache, const char *context, const char *schedule, struct walk walk)
{
    walk_node(&walk, isl_ast_node_copy(generate(cache, context, schedule)));
}

/* The window is [p, q), and the whole blocks end at r. The loop is over their points, which it takes a block at a time,
 * so the same few trees serve all ranges, blocks and tiles. */
void loops_fixed(struct loop_cache *cache, struct fixed_range range, ir_value first, ir_value next,
                 const struct loop_body *body)
{
    struct ir *ir = body->ir;
    int64_t length = range.end - range.start, rest = length % range.block;
    if (!first && length <= range.block) {
        body->emit(body->context, ir_index(ir, range.start), (int)length);
        return;
    }
    ir_value before = ir_index(ir, range.start / range.block * range.block);
    next = first ? next : ir_index(ir, range.end);
    first = first ? first : ir_index(ir, 0);
    struct walk walk = {
        body,
        ir_index(ir, range.start),
        {ir_binary(ir, IR_SUBTRACT, first, before), ir_binary(ir, IR_SUBTRACT, next, before),
         ir_index(ir, length - rest)},
        .block = range.block,
    };
    const char *context = range.start < range.block ? "[p, q, r] -> { : p >= 0 }" : "[p, q, r] -> { : }";
    if (length > rest)
        emit_tree(cache, context, "[p, q, r] -> { B[i] -> [i] : 0 <= i < r and p <= i < q }", walk);
    walk.block = rest;
    if (rest > 0)
        emit_tree(cache, "[p, q, r] -> { : }", "[p, q, r] -> { B[i] -> [i] : i = r and p <= i < q }", walk);
}

void loops_variable(struct loop_cache *cache, ir_value start, ir_value end, const int *sizes, int count,
                    const struct loop_body *body)
{
    struct arena *arena = arena_create();
    struct text schedule = {.arena = arena};
    for (int i = 0; i < count; i++) {
        text_printf(&schedule, "%s B%d[i] -> [%d, i] : i mod %d = 0 and 0 <= i <= p - %d", i ? ";" : "[p] -> {",
                    sizes[i], i, sizes[i], sizes[i]);
        if (i)
            text_printf(&schedule, " and i >= %d * floor(p / %d)", sizes[i - 1], sizes[i - 1]);
    }
    text_printf(&schedule, " }");
    struct ir *ir = body->ir;
    ir_value length = ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUBTRACT, end, start), ir_index(ir, 0));
    emit_tree(cache, "[p] -> { : p >= 0 }", schedule.bytes, (struct walk){body, start, .parameters = {length}});
    arena_destroy(arena);
}
