/* Seeded random programs of views and in-place writes, against finite differences. */
#include "tests/autograd/derive.h"
#include "tests/autograd/taped.h"

enum {
    PROGRAMS = IS_THOROUGH ? 40 : 16,
    SIDE = 3,
    INPUTS = 2,
    STEPS = 10
};

typedef struct {
    tarry_scope *scope;
    uint64_t state;
    tarry_array *squares[INPUTS + STEPS]; /* writable, SIDE by SIDE */
    int64_t count;
    bool is_on_parts; /* this step uses complex squares through views of float64 */
} program;

static int64_t below(program *self, int64_t limit) {
    self->state = self->state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(self->state >> 33) % limit;
}

/* A complex square's real or imaginary parts, or neighbours among both. */
static tarry_array *some_parts(program *self, tarry_array *square) {
    tarry_array *parts = tarry_op_view(self->scope, square, TARRY_F64);
    int64_t start = below(self, 2), step = 1 + below(self, 2);
    return tarry_op_slice(self->scope, parts, 1, start, start + (SIDE - 1) * step + 1, step);
}

/* Some view of that shape, of any array so far. */
static tarry_array *pick(program *self, int64_t rows, int64_t columns) {
    tarry_array *view = self->squares[below(self, self->count)];
    if (self->is_on_parts)
        view = some_parts(self, view);
    if (below(self, 3) == 0)
        view = tarry_op_matrix_transpose(self->scope, view);
    for (int64_t axis = 0; axis < 2; axis++) {
        int64_t length = axis ? columns : rows;
        int64_t step = length == 2 ? 1 + below(self, 2) : 1, span = (length - 1) * step + 1;
        int64_t start = below(self, SIDE - span + 1);
        if (below(self, 4) == 0)
            view = tarry_op_flip(self->scope, view, &axis, 1);
        view = tarry_op_slice(self->scope, view, axis, start, start + span, step);
    }
    return view;
}

/* One that broadcasts to that shape. */
static tarry_array *operand(program *self, int64_t rows, int64_t columns) {
    int64_t kind = below(self, 8);
    tarry_array *view = pick(self, kind == 0 ? 1 : rows, kind == 1 ? 1 : columns);
    if (kind == 2)
        return tarry_op_clone(self->scope, view);
    return below(self, 2) ? view : tarry_op_broadcast_to(self->scope, view, DIMS(rows, columns));
}

static void write_somewhere(program *self) {
    tarry_scope *in = self->scope;
    bool whole = below(self, 3) == 0;
    int64_t rows = whole ? SIDE : below(self, SIDE + 1),
            columns = whole ? SIDE : 1 + below(self, SIDE);
    tarry_array *to = pick(self, rows, columns);
    tarry_array *a = below(self, 2) ? to : operand(self, rows, columns);
    tarry_array *b = operand(self, rows, columns);
    switch (below(self, 7)) {
    case 0:
        tarry_op_copy_into(in, to, b);
        break;
    case 1:
        tarry_op_copy_into(in, to, tarry_scope_scalar(in, 0.5, TARRY_F64));
        break;
    case 2:
        tarry_op_softmax_into(in, to, tarry_op_real(in, pick(self, rows, columns)), 1);
        break;
    case 3:
        a = pick(self, rows, 2);
        tarry_op_matmul_into(in, to, a, pick(self, 2, columns));
        break;
    case 4:
        tarry_op_add_into(in, to, a, b);
        break;
    default:
        tarry_op_multiply_into(in, to, a, b);
    }
}

/* These rules change their seed in place, which must not show in any other gradient. */
static void update_rows(program *self) {
    tarry_scope *in = self->scope;
    tarry_array *x = pick(self, SIDE, SIDE), *values = pick(self, 1, SIDE);
    tarry_array *to = below(self, 2) ? x : pick(self, SIDE, SIDE);
    tarry_array *row = tarry_scope_scalar(in, (double)below(self, SIDE), TARRY_I64);
    tarry_array *operands[] = {x, tarry_op_reshape(in, row, DIMS(1), TARRY_NONE), values};
    if (below(self, 2))
        tarry_op_scatter_into(in, to, operands, 3);
    else
        tarry_op_scatter_add_into(in, to, operands, 3);
}

static tarry_array *make_square(program *self) {
    tarry_array *a = pick(self, SIDE, SIDE), *b = operand(self, SIDE, SIDE);
    int64_t kind = below(self, 3);
    if (kind == 0)
        return tarry_op_clone(self->scope, a);
    return kind == 1 ? tarry_op_add(self->scope, a, b) : tarry_op_multiply(self->scope, a, b);
}

static tarry_array *run_program(tarry_scope *in, tarry_array *const *inputs, void *seed) {
    program self = {in, *(uint64_t *)seed, {inputs[0], inputs[1]}, INPUTS, false};
    const bool is_complex = tarry_array_dtype(inputs[0]) == TARRY_C128;
    for (int step = 0; step < STEPS; step++) {
        int64_t kind = below(&self, 6);
        self.is_on_parts = is_complex && kind <= 3 && below(&self, 2);
        if (kind < 3) {
            write_somewhere(&self);
        } else if (kind == 3) {
            update_rows(&self);
        } else {
            tarry_array *made = make_square(&self);
            if (is_complex) /* a clone keeps its strides, which a view as parts may not take */
                made = tarry_op_copy(in, made);
            self.squares[self.count++] = made;
        }
    }
    tarry_array *result = operand(&self, SIDE, SIDE);
    for (int64_t i = below(&self, self.count); i < self.count; i++)
        result = tarry_op_add(in, result, self.squares[i]);
    return result;
}

static tarry_array *random_square(tarry_generator *generator, bool is_complex) {
    tarry_array *real = OP(uniform, generator, DIMS(SIDE, SIDE), -1, 1, TARRY_F64);
    return is_complex
               ? OP(complex, real, OP(uniform, generator, DIMS(SIDE, SIDE), -1, 1, TARRY_F64))
               : real;
}

ARRAY_TEST(random_programs_match_finite_differences) {
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create(7, &generator));
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        tarry_array *inputs[INPUTS];
        for (int i = 0; i < INPUTS; i++)
            inputs[i] = random_square(generator, seed % 5 == 1);
        tarry_error *error = tarry_gradient_check(engine, run_program, &seed, inputs, INPUTS,
                                                  seed % 16 <= 1 ? &every_mode : NULL);
        ASSERT_MSG(!error, "program %d: %s", (int)seed, tarry_error_message(error));
    }
    tarry_generator_release(generator);
}
