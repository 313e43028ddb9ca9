/* Masks that cross blocks, mix widths or exceed a register, which are rewritten after optimisation. */
#include "tests/codegen/ir/fixture.h"

#include "base/random.h"

enum { MOST_LANES = 64, TRIPS = 3, STEPS = 14, POOL = STEPS + 4 };

static const enum dtype TYPES[] = {DTYPE_INT8, DTYPE_INT16, DTYPE_FLOAT32, DTYPE_INT32, DTYPE_FLOAT64};

/* A random program, as values and as what they should hold: for each trip of its loop, a bit for each lane. */
struct program {
    struct fixture f;
    struct random random;
    int lanes;
    int8_t inputs[POOL][TRIPS][MOST_LANES];
    ir_value masks[POOL];
    uint64_t bits[POOL][TRIPS];
    int count;
};

static enum dtype any_type(struct program *p)
{
    return TYPES[random_below(&p->random, COUNT_OF(TYPES))];
}

/* `offset` is NULL outside the loop, where every trip has the same. */
static void add_comparison(struct program *p, ir_value offset)
{
    struct ir *ir = p->f.ir;
    for (int trip = 0; trip < TRIPS; trip++)
        for (int lane = 0; lane < p->lanes; lane++) {
            p->inputs[p->count][trip][lane] = (int8_t)random_below(&p->random, 2);
            p->bits[p->count][trip] |= (uint64_t)p->inputs[p->count][offset ? trip : 0][lane] << lane;
        }
    ir_value address =
        fixture_at(&p->f, offset ? ir_offset(ir, p->f.in, offset) : p->f.in, p->count * TRIPS * MOST_LANES);
    ir_value bytes = ir_load(ir, ir_vector(DTYPE_INT8, p->lanes), address, p->lanes, IR_READ_ONLY);
    ir_value doubled = ir_binary(ir, IR_SHIFT_LEFT, bytes, ir_int(ir, ir_type_of(bytes), 1));
    p->masks[p->count++] = ir_convert(ir, ir_convert(ir, doubled, any_type(p)), DTYPE_BOOL);
}

static void add_logic(struct program *p)
{
    struct ir *ir = p->f.ir;
    int64_t a = p->count - 1 - random_below(&p->random, 2);
    int64_t b = random_below(&p->random, p->count);
    int64_t c = random_below(&p->random, p->count);
    int64_t choice = random_below(&p->random, 5);
    ir_value x = p->masks[a];
    ir_value y = p->masks[b];
    ir_value branched = x;
    ir_if_begin(ir, ir_any(ir, ir_binary(ir, IR_AND, y, p->masks[c])), &branched, 1);
    branched = ir_unary(ir, IR_NOT, y);
    ir_if_end(ir, &branched);
    enum dtype type = any_type(p);
    ir_value chosen = ir_select(ir, p->masks[c], ir_convert(ir, x, type), ir_convert(ir, y, type));
    ir_value values[] = {ir_binary(ir, IR_OR, x, y), ir_binary(ir, IR_XOR, x, y), ir_select(ir, p->masks[c], x, y),
                         ir_convert(ir, chosen, DTYPE_BOOL), branched};
    for (int trip = 0; trip < TRIPS; trip++) {
        uint64_t u = p->bits[a][trip];
        uint64_t v = p->bits[b][trip];
        uint64_t w = p->bits[c][trip];
        uint64_t bits[] = {u | v, u ^ v, (w & u) | (~w & v), (w & u) | (~w & v), v & w ? ~v : u};
        p->bits[p->count][trip] = bits[choice] & UINT64_MAX >> (64 - p->lanes);
    }
    p->masks[p->count++] = values[choice];
}

static void check_program(enum target_level level, int lanes)
{
    struct program p = {.f = fixture_open(jit_target(level)), .random = {(uint64_t)lanes + level}, .lanes = lanes};
    struct ir *ir = p.f.ir;
    add_comparison(&p, NULL);
    add_comparison(&p, NULL);
    ir_value parities[POOL];
    for (int i = 0; i < POOL; i++)
        parities[i] = ir_int(ir, ir_vector(DTYPE_BOOL, lanes), 0);
    ir_value offset = ir_loop_begin(ir, ir_index(ir, 0), p.f.n, MOST_LANES, parities, POOL);
    add_comparison(&p, offset);
    add_comparison(&p, offset);
    while (p.count < POOL)
        add_logic(&p);
    for (int i = 0; i < POOL; i++)
        parities[i] = ir_binary(ir, IR_XOR, parities[i], p.masks[i]);
    ir_loop_end(ir, parities, NULL);
    for (int i = 0; i < POOL; i++)
        fixture_store(&p.f, i * MOST_LANES, ir_convert(ir, parities[i], DTYPE_UINT8));
    uint8_t results[POOL][MOST_LANES];
    fixture_compile(&p.f, NULL)(p.inputs, results, TRIPS * MOST_LANES, 0);
    for (int i = 0; i < POOL; i++)
        for (int lane = 0; lane < lanes; lane++)
            cr_assert_eq(results[i][lane], (p.bits[i][0] ^ p.bits[i][1] ^ p.bits[i][2]) >> lane & 1,
                         "mask %d, lane %d of %d, level %d", i, lane, lanes, level);
    fixture_close(&p.f);
}

Test(masks, keep_their_values_in_random_programs)
{
    for (enum target_level level = LEVEL_BASELINE; level <= jit_host_level(); level++)
        for (int lanes = 1; lanes <= (level == jit_host_level() ? MOST_LANES : 16); lanes *= 2)
            check_program(level, lanes);
}

Test(masks, are_not_packed_in_a_loop)
{
    for (int lanes = 8; lanes <= 32; lanes *= 2) {
        struct fixture f = fixture_open(fixture_target("cpu:haswell"));
        struct ir_type type = ir_vector(DTYPE_FLOAT32, lanes);
        ir_value seen = ir_int(f.ir, ir_vector(DTYPE_BOOL, lanes), 0);
        ir_value i = ir_loop_begin(f.ir, ir_index(f.ir, 0), f.n, 4 * lanes, &seen, 1);
        ir_value x = ir_load(f.ir, type, ir_offset(f.ir, f.in, i), lanes, IR_READ_ONLY);
        seen = ir_binary(f.ir, IR_OR, seen, ir_binary(f.ir, IR_UNORDERED, x, x));
        seen = ir_binary(f.ir, IR_OR, seen, ir_binary(f.ir, IR_LESS, x, ir_float(f.ir, type, 1)));
        ir_store(f.ir, ir_offset(f.ir, f.out, i), ir_select(f.ir, seen, x, ir_float(f.ir, type, 2)), lanes, IR_PLAIN);
        ir_loop_end(f.ir, &seen, ir_any(f.ir, ir_binary(f.ir, IR_EQUAL, x, ir_float(f.ir, type, 3))));
        fixture_end(&f, NULL);
        const char *assembly = jit_assembly(f.arena, f.ir);
        cr_expect(strstr(assembly, "vblendvps") && !strstr(assembly, "vpack"), "%s", assembly);
        fixture_close(&f);
    }
}
