/* Elementwise programs against the same arithmetic as one loop of compiled C, on one thread. This
 * times the kernels without the engine, and so uses the library's own headers. All three sides have
 * to give the same bits. An argument selects one program. */
#include <math.h>
#include <string.h>

#include "bench/bench.h"
#include "engine/system/code_pages.h"
#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    ARRAYS = 4,
    COLUMNS = 256,
    ROUNDS = 15,
    TIMED_ELEMENTS = 1 << 20
};

typedef struct {
    int64_t shape[2], strides[2];
    tarry__view arrays[ARRAYS], row, column, scalars[TARRY__MAX_STEPS];
    float numbers[TARRY__MAX_STEPS];
    tarry__step steps[TARRY__MAX_STEPS];
    size_t count, scalar_count;
} program;

typedef tarry__step_input value;

static value array(program *self, size_t index) {
    return (value){.view = &self->arrays[index]};
}

static value scalar(program *self, float number) {
    const size_t index = self->scalar_count++;
    self->numbers[index] = number;
    self->scalars[index] = (tarry__view){&self->numbers[index], .dtype = TARRY_F32};
    return (value){.view = &self->scalars[index]};
}

static value apply(program *self, tarry__function function, size_t count, const value *operands) {
    const tarry_dtype first = function == TARRY__FN_WHERE ? TARRY_BOOL : TARRY_F32;
    const tarry_dtype result = function == TARRY__FN_LESS ? TARRY_BOOL : TARRY_F32;
    tarry__step *step = &self->steps[self->count];
    *step = (tarry__step){
        {tarry__find_loop(function, TARRY_F32), count, {first, TARRY_F32, TARRY_F32}, result},
        .dtype = result,
        .function = function};
    memcpy(step->operands, operands, count * sizeof *operands);
    return (value){.step = self->count++};
}

#define OP(name, ...)                                                                              \
    apply(self, TARRY__FN_##name, sizeof((value[]){__VA_ARGS__}) / sizeof(value),                  \
          (value[]){__VA_ARGS__})

static value store(program *self, size_t index, value result) {
    self->steps[result.step].store = &self->arrays[index];
    return result;
}

#define PLAIN_LOOP __attribute__((always_inline)) static inline void

static void list_adam(program *self) {
    const value g = array(self, 0);
    value m = OP(MULTIPLY, array(self, 1), scalar(self, 0.9F));
    m = store(self, 1, OP(ADD, m, OP(MULTIPLY, g, scalar(self, 0.1F))));
    value v = OP(MULTIPLY, array(self, 2), scalar(self, 0.999F));
    v = store(self, 2, OP(ADD, v, OP(MULTIPLY, OP(MULTIPLY, g, g), scalar(self, 0.001F))));
    v = OP(ADD, OP(SQRT, v), scalar(self, 1e-8F));
    m = OP(DIVIDE, OP(MULTIPLY, m, scalar(self, 0.001F)), v);
    store(self, 3, OP(SUBTRACT, array(self, 3), m));
}

PLAIN_LOOP adam(const float *restrict g, float *restrict m, float *restrict v, float *restrict w,
                int64_t rows) {
    for (int64_t i = 0; i < rows * COLUMNS; i++) {
        m[i] = m[i] * 0.9F + g[i] * 0.1F;
        v[i] = v[i] * 0.999F + g[i] * g[i] * 0.001F;
        w[i] -= m[i] * 0.001F / (sqrtf(v[i]) + 1e-8F);
    }
}

static void list_polynomial(program *self) {
    value sum = scalar(self, 7);
    for (int i = 6; i > 0; i--)
        sum = OP(ADD, OP(MULTIPLY, sum, array(self, 0)), scalar(self, (float)i));
    store(self, 3, sum);
}

PLAIN_LOOP polynomial(const float *restrict x, float *restrict y, int64_t rows) {
    for (int64_t i = 0; i < rows * COLUMNS; i++)
        y[i] = (((((7 * x[i] + 6) * x[i] + 5) * x[i] + 4) * x[i] + 3) * x[i] + 2) * x[i] + 1;
}

static void list_huber(program *self) {
    const value size = OP(ABS, OP(SUBTRACT, array(self, 0), array(self, 1)));
    const value near = OP(MULTIPLY, OP(SQUARE, size), scalar(self, 0.5F));
    const value far = OP(SUBTRACT, size, scalar(self, 0.5F));
    store(self, 3, OP(WHERE, OP(LESS, size, scalar(self, 1)), near, far));
}

/* The choice is spelt in bits, since a compiler may keep a branch on floats out of vectors. */
PLAIN_LOOP huber(const float *restrict x, const float *restrict target, float *restrict loss,
                 int64_t rows) {
    for (int64_t i = 0; i < rows * COLUMNS; i++) {
        const float size = fabsf(x[i] - target[i]);
        const uint32_t near = tarry__f32_bits(size * size * 0.5F),
                       far = tarry__f32_bits(size - 0.5F);
        loss[i] = tarry__f32_from_bits(tarry__pick_bits(size < 1, near, far));
    }
}

static void list_scaled_rows(program *self) {
    const value scaled = OP(MULTIPLY, array(self, 0), (value){.view = &self->column});
    store(self, 3, OP(ADD, OP(MULTIPLY, scaled, (value){.view = &self->row}), array(self, 0)));
}

PLAIN_LOOP scaled_rows(const float *restrict x, const float *restrict row,
                       const float *restrict column, float *restrict y, int64_t rows) {
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < COLUMNS; j++)
            y[i * COLUMNS + j] = x[i * COLUMNS + j] * column[i] * row[j] + x[i * COLUMNS + j];
    }
}

static const struct {
    const char *name;
    void (*list)(program *self);
} programs[] = {{"adam", list_adam},
                {"polynomial", list_polynomial},
                {"huber", list_huber},
                {"scaled rows", list_scaled_rows}};

PLAIN_LOOP run_plain(size_t which, float *const *data, int64_t rows) {
    if (which == 0)
        adam(data[0], data[1], data[2], data[3], rows);
    else if (which == 1)
        polynomial(data[0], data[3], rows);
    else if (which == 2)
        huber(data[0], data[1], data[3], rows);
    else
        scaled_rows(data[0], data[1], data[2], data[3], rows);
}

#ifdef __x86_64__
__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl"))) static void
run_avx512(size_t which, float *const *data, int64_t rows) {
    run_plain(which, data, rows);
}

__attribute__((target("avx2"))) static void run_avx2(size_t which, float *const *data,
                                                     int64_t rows) {
    run_plain(which, data, rows);
}
#endif

static void run_compiled(size_t which, float *const *data, int64_t rows) {
#ifdef __x86_64__
    if (tarry__emitted_vector_bytes()) {
        (tarry__emitted_vector_bytes() == 64 ? run_avx512 : run_avx2)(which, data, rows);
        return;
    }
#endif
    run_plain(which, data, rows);
}

typedef enum {
    COMPILED,
    EMITTED,
    INTERPRETED,
    SIDES
} side;

/* Gives the nanoseconds for an element. Each call starts from the same numbers. */
static double measure(const program *self, size_t which, side by, float *const *data) {
    static tarry__code_cache code = {tarry__code_pages_create, tarry__code_pages_destroy,
                                     .cost = TARRY__EMITTING_COST};
    const int64_t rows = self->shape[0], size = rows * COLUMNS;
    for (int64_t index = 0; index < ARRAYS; index++) {
        for (int64_t i = 0; i < COLUMNS; i++)
            data[index][i] = (float)(i * (index + 1) % COLUMNS + 1) / 128;
        for (int64_t row = 1; row < rows; row++)
            memcpy(data[index] + row * COLUMNS, data[index], COLUMNS * sizeof(float));
    }
    int64_t done = 0;
    const double start = bench_nanoseconds();
    for (; done < TIMED_ELEMENTS; done += size) {
        if (by == COMPILED)
            run_compiled(which, data, rows);
        else
            tarry__program_run(NULL, by == EMITTED ? &code : NULL, self->steps, self->count);
    }
    return (bench_nanoseconds() - start) / (double)done;
}

static void run(size_t which, int64_t rows) {
    const size_t bytes = (size_t)rows * COLUMNS * sizeof(float);
    float *data[ARRAYS], *expected = malloc(bytes);
    program self = {{rows, COLUMNS}, {COLUMNS, 1}, .count = 0};
    for (size_t i = 0; i < ARRAYS; i++) {
        if (!(data[i] = aligned_alloc(64, bytes)) || !expected)
            bench_fail("out of memory");
        self.arrays[i] = (tarry__view){data[i], self.shape, self.strides, 2, TARRY_F32};
    }
    self.row = (tarry__view){data[1], self.shape + 1, self.strides + 1, 1, TARRY_F32};
    self.column = (tarry__view){data[2], (int64_t[]){rows, 1}, (int64_t[]){1, 1}, 2, TARRY_F32};
    programs[which].list(&self);

    double least[SIDES] = {INFINITY, INFINITY, INFINITY};
    for (int turn = 0; turn < ROUNDS * SIDES; turn++) {
        const side by = turn % SIDES;
        least[by] = fmin(least[by], measure(&self, which, by, data));
        if (by == COMPILED)
            memcpy(expected, data[3], bytes);
        else if (memcmp(expected, data[3], bytes) != 0)
            bench_fail("a program's bits are not those of compiled C");
    }
    printf("%-12s %5zu %9lld %14.3f %8.2f %12.2f\n", programs[which].name, self.count,
           (long long)rows * COLUMNS, least[COMPILED], least[EMITTED] / least[COMPILED],
           least[INTERPRETED] / least[COMPILED]);
    for (size_t i = 0; i < ARRAYS; i++)
        free(data[i]);
    free(expected);
}

int main(int count, char **arguments) {
    printf("Time against compiled C, with the %s kernels\n", tarry__kernels->name);
    printf("%-12s %5s %9s %14s %8s %12s\n", "program", "steps", "elements", "C, ns for each",
           "emitted", "interpreted");
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        if (count > 1 && !strstr(programs[i].name, arguments[1]))
            continue;
        for (int64_t rows = 8; rows <= 1 << 15; rows *= 16)
            run(i, rows);
    }
    return EXIT_SUCCESS;
}
