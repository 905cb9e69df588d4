/* Seeded programs of elementwise ops, which must give the same bits with and without fusion.
 *
 * A program keeps matrices in a few slots, and replaces them as it goes, so that most results are
 * released while their ops are queued. FUSION_PROGRAMS=K runs K seeds. */
#include <math.h>
#include <tarry/tarry.h>

#include "tests/ndarray/plan/fusion_trace.h"
#include "tests/support/engine.h"

enum {
    SLOTS = 5,
    ROUNDS = 4,
    MAX_INPUTS = 3
};

typedef struct {
    uint64_t random;
    int64_t shape[2];
    tarry_dtype favourite; /* most arrays have this dtype, so that buffers can be donated */
    tarry_engine *engine;
    tarry_scope *scope;
    tarry_array *slots[SLOTS];
    size_t latest; /* the slot that was written last */
    uint64_t digests[ROUNDS][SLOTS];
} program;

static uint64_t below(program *self, uint64_t limit) {
    self->random = self->random * UINT64_C(6364136223846793005) + 1;
    return (self->random >> 33) % limit;
}

static tarry_dtype choose_dtype(program *self) {
    return below(self, 3) ? self->favourite : (tarry_dtype)(TARRY_BOOL + below(self, TARRY_F64));
}

static void keep(program *self, size_t slot, tarry_array *array) {
    tarry_array_retain(array);
    tarry_array_release(self->slots[slot]);
    self->slots[slot] = array;
    self->latest = slot;
}

static void fill(program *self, size_t slot) {
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0, 1e-40, 3e9};
    tarry_array *array = tarry_op_zeros(self->scope, self->shape, 2, TARRY_F64);
    size_t count = below(self, 8) ? (size_t)tarry_array_size(array) : 0;
    double *values = malloc((count + 1) * sizeof *values);
    ASSERT(values);
    for (size_t i = 0; i < count; i++)
        values[i] = below(self, 16) ? (double)below(self, 400) / 16 - 8 : specials[below(self, 8)];
    if (count > 0)
        ASSERT_OK(tarry_array_write(array, values, count * sizeof *values));
    free(values);
    keep(self, slot, tarry_op_astype(self->scope, array, choose_dtype(self)));
    ASSERT_OK(tarry_scope_reset(self->scope));
}

/* A slot, or a view of it that has its shape. */
static tarry_array *choose_matrix(program *self) {
    tarry_array *whole = self->slots[below(self, 2) ? self->latest : below(self, SLOTS)];
    uint64_t kind = below(self, 16);
    if (kind < 2)
        return tarry_op_slice(self->scope, whole, (int64_t)kind, TARRY_NONE, TARRY_NONE, -1);
    if (kind == 2 && self->shape[0] == self->shape[1])
        return tarry_op_matrix_transpose(self->scope, whole);
    return whole;
}

/* The same, or something that broadcasts to that. */
static tarry_array *choose_operand(program *self) {
    uint64_t kind = below(self, 12);
    if (kind < 2)
        return tarry_op_slice(self->scope, choose_matrix(self), (int64_t)kind, -1, TARRY_NONE, 1);
    if (kind == 2)
        return tarry_scope_scalar(self->scope, 1, choose_dtype(self));
    return choose_matrix(self);
}

static const tarry_op *choose_op(program *self) {
    static const char *const usual[] = {"add", "subtract", "multiply", "negative", "copy"};
    if (below(self, 2))
        return tarry_table_find(usual[below(self, 5)]);
    for (;;) {
        const tarry_op *op = tarry_table_at(below(self, 512));
        if (op && (op->flags & TARRY_OP_ELEMENTWISE) && op->attr_count == 0)
            return op;
    }
}

/* Gives the result, or NULL if the op wrote in place or refused its dtypes. */
static tarry_array *apply_op(program *self) {
    const tarry_op *op = choose_op(self);
    ASSERT(op->input_count <= MAX_INPUTS);
    tarry_array *inputs[MAX_INPUTS], *result = NULL;
    for (size_t i = 0; i < op->input_count; i++)
        inputs[i] = i == 0 ? choose_matrix(self) : choose_operand(self);
    if (below(self, 4)) {
        tarry_invoke(self->scope, op, inputs, op->input_count, NULL, 0, &result);
        return result;
    }
    tarry_array *to = below(self, 2) ? inputs[0] : choose_matrix(self);
    bool is_partial = below(self, 4) == 0;
    for (size_t i = 0; is_partial && i < op->input_count; i++) {
        if (tarry_array_ndim(inputs[i]) == 2)
            inputs[i] = tarry_op_slice(self->scope, inputs[i], 0, 0, TARRY_NONE, 2);
    }
    if (is_partial)
        to = tarry_op_slice(self->scope, to, 0, 0, TARRY_NONE, 2);
    tarry_invoke_into(self->scope, op, to, inputs, op->input_count, NULL, 0);
    return NULL;
}

static void take_step(program *self) {
    uint64_t kind = below(self, 16);
    tarry_array *result = kind < 3 ? choose_matrix(self) : apply_op(self);
    if (kind == 0)
        result = tarry_op_clone(self->scope, result);
    else if (kind == 1)
        result = tarry_op_astype(self->scope, result, choose_dtype(self));
    if (result)
        keep(self, below(self, 2) ? self->latest : below(self, SLOTS), result);
    tarry_error *error = tarry_scope_reset(self->scope);
    ASSERT_MSG(!error || tarry_error_code(error) == TARRY_ERR_INVALID, "%s",
               tarry_error_message(error));
    tarry_error_release(error);
}

static uint64_t digest(tarry_array *array) {
    size_t size = (size_t)tarry_array_size(array) * tarry_dtype_size(tarry_array_dtype(array));
    uint64_t *words = calloc(size / sizeof *words + 1, sizeof *words), sum = 0;
    ASSERT(words);
    ASSERT_OK(tarry_array_read(array, words, size, TARRY_FOREVER));
    for (size_t i = 0; i <= size / sizeof *words; i++)
        sum = (sum ^ sum >> 29 ^ words[i]) * UINT64_C(0xd6e8feb86659fd93);
    free(words);
    return sum;
}

/* Behind a gate ops are sure to meet. Without one, timing decides where the groups end. */
static void run_round(program *self, int round) {
    test_gate gate;
    bool is_gated = round % 2 == 0;
    if (is_gated) {
        test_task task = {0};
        for (size_t slot = 0; slot < SLOTS; slot++)
            task.deps[slot] = (tarry_dep)WRITES(tarry_array_var(self->slots[slot]));
        test_gate_push(&gate, self->engine, true, task);
    }
    for (uint64_t steps = is_gated ? 24 : 2 + below(self, 12); steps > 0; steps--)
        take_step(self);
    if (is_gated)
        test_gate_open(&gate);
    for (size_t slot = 0; slot < SLOTS; slot++)
        self->digests[round][slot] = digest(self->slots[slot]);
    fill(self, below(self, SLOTS));
}

/* Gives the number of ops that were fused. */
static size_t run(program *self, uint64_t seed, uint32_t flags) {
    static const int64_t shapes[][2] = {{1, 1},  {3, 5},   {7, 7},    {1, 67},
                                        {33, 9}, {70, 70}, {2, 2051}, {182, 182}};
    static const tarry_dtype favourites[] = {TARRY_F32,  TARRY_F32, TARRY_F64, TARRY_F16,
                                             TARRY_BF16, TARRY_I32, TARRY_U8};
    *self = (program){.random = seed * UINT64_C(0x9e3779b97f4a7c15),
                      .shape = {shapes[seed % 8][0], shapes[seed % 8][1]},
                      .favourite = favourites[seed % 7]};
    flags |= below(self, 2) ? TARRY_ENGINE_NO_INLINE : 0;
    self->engine = ENGINE(.workers = 1 + (uint32_t)below(self, 3), .flags = flags);
    self->scope = tarry_scope_open(self->engine);
    ASSERT_OK(tarry_trace_start(self->engine, trace_path()));
    for (size_t slot = 0; slot < SLOTS; slot++)
        fill(self, slot);
    for (int round = 0; round < ROUNDS; round++)
        run_round(self, round);
    for (size_t slot = 0; slot < SLOTS; slot++)
        tarry_array_release(self->slots[slot]);
    ASSERT_OK(tarry_scope_close(self->scope));
    ASSERT_OK(tarry_wait_all(self->engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(self->engine).live_bytes + test_stats(self->engine).promised_bytes, 0);
    ASSERT_OK(tarry_trace_stop(self->engine));
    test_engine_finish(self->engine);
    return count_in_trace("\"outcome\":\"fused\"");
}

TEST(random_programs_give_the_same_bits_with_and_without_fusion) {
    const char *setting = getenv("FUSION_PROGRAMS");
    uint64_t programs = setting ? strtoull(setting, NULL, 10) : 32;
    size_t fused_ops = 0;
    for (uint64_t seed = 0; seed < programs; seed++) {
        program plain, fused;
        ASSERT_EQ(run(&plain, seed, TARRY_ENGINE_NO_FUSION), 0);
        fused_ops += run(&fused, seed, 0);
        ASSERT_MSG(memcmp(plain.digests, fused.digests, sizeof plain.digests) == 0,
                   "program %ju gives other bits when fused", (uintmax_t)seed);
    }
    ASSERT_MSG(fused_ops >= 5 * programs, "only %zu ops were fused", fused_ops);
}
