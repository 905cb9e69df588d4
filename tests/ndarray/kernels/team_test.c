/* How kernels use their team: how many pieces they make, and what they do once it stops. */
#include "ndarray/kernels/base/team.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/core/task_team.h"
#include "ndarray/kernels/conv/conv.h"
#include "ndarray/kernels/index/gather.h"
#include "ndarray/kernels/index/scatter.h"
#include "ndarray/kernels/index/sort.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/kernels/product/matmul.h"
#include "ndarray/kernels/random/random.h"
#include "ndarray/kernels/reduce/layer_norm.h"
#include "ndarray/kernels/reduce/reduce.h"
#include "ndarray/kernels/reduce/scan.h"
#include "ndarray/kernels/reduce/softmax.h"
#include "tests/support/engine.h"

enum {
    MANY = 64,
    ELEMENTS = 1 << 24
};

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define VECTOR(data, dtype, length) (&(tarry__view){data, LIST(length), LIST(1), 1, dtype})
#define MATRIX(data, dtype, rows, columns)                                                         \
    (&(tarry__view){data, LIST(rows, columns), LIST(columns, 1), 2, dtype})

/* Each kernel works on about side * side elements of these. */
static void *in, *out;
static int64_t side;

static void map(const tarry__team *team) {
    const tarry__loop loop = {
        tarry__find_loop(TARRY__FN_TANH, TARRY_F32), 1, {TARRY_F32}, TARRY_F32};
    const tarry__step step = {loop,
                              {{.view = VECTOR(in, TARRY_F32, side * side)}},
                              TARRY_F32,
                              .store = VECTOR(out, TARRY_F32, side * side),
                              .function = TARRY__FN_TANH};
    tarry__program_run(team, NULL, &step, 1);
}

static void transpose(const tarry__team *team) {
    tarry__copy(team, MATRIX(out, TARRY_F32, side, side),
                &(tarry__view){in, LIST(side, side), LIST(1, side), 2, TARRY_F32});
}

static void sum(const tarry__team *team) {
    ASSERT(tarry__reduce(team, out, TARRY_F32, VECTOR(in, TARRY_F32, side * side),
                         &(tarry__reduction){TARRY__REDUCE_SUM, .axes = 1, .element = TARRY_F32}));
}

static void softmax(const tarry__team *team) {
    ASSERT(tarry__softmax(team, out, MATRIX(in, TARRY_F32, side, side), 1, false));
}

static void layer_norm(const tarry__team *team) {
    tarry__layer_norm(team, TARRY_F32, &(tarry__norm_rows){out, in, .length = side, 1}, side);
}

static void scan_rows(const tarry__team *team) {
    tarry__scan(team, out, MATRIX(out, TARRY_F32, side, side), 1, false);
}

static void scan_vector(const tarry__team *team) {
    tarry__scan(team, out, VECTOR(out, TARRY_F32, side * side), 0, false);
}

static void multiply(const tarry__team *team, tarry_dtype dtype, int64_t rows, int64_t depth) {
    ASSERT(tarry__matmul(team, MATRIX(out, dtype, rows, rows), MATRIX(in, dtype, rows, depth),
                         MATRIX(in, dtype, depth, rows), NULL));
}

static void product_f32(const tarry__team *team) {
    multiply(team, TARRY_F32, side, side);
}

static void product_f64(const tarry__team *team) {
    multiply(team, TARRY_F64, side, side);
}

static void product_i32(const tarry__team *team) {
    multiply(team, TARRY_I32, side, side);
}

static void deep_product(const tarry__team *team) {
    multiply(team, TARRY_F32, 8, side * side / 8);
}

static void convolve(const tarry__team *team) {
    const tarry__window_axis unit = {1, 1, 1, 1, 1, 0, 0}, axis = {side, side, 3, 1, 1, 1, 1};
    const tarry__filtering conv = {{{unit, axis, axis}}, TARRY_F32,   .batch = 1, .channels = 64,
                                   .filters = 64,        .groups = 1, .to = out,  .from = in,
                                   .weights = in};
    tarry__direct_run(team, &(tarry__direct){conv, .kind = TARRY__DIRECT_CONV});
}

static void sort(const tarry__team *team) {
    ASSERT(tarry__sort(team, out, VECTOR(in, TARRY_F32, side * side), (tarry__sorting){0}));
}

static void take_one_slice(const tarry__team *team) {
    tarry__slices slices;
    tarry__slices_init(&slices, VECTOR(in, TARRY_F32, side * side));
    tarry__slices_finish(&slices, NULL, 1);
    ASSERT(tarry__gather(team, out, 1, &slices));
}

static void normal(const tarry__team *team) {
    tarry__random_normal(team, VECTOR(out, TARRY_F32, side * side), (tarry__random_stream){0}, 0,
                         1);
}

static void permute(const tarry__team *team) {
    tarry__random_permutation(team, VECTOR(out, TARRY_I64, side * side), (tarry__random_stream){0});
}

static void argsort(const tarry__team *team) {
    ASSERT(tarry__sort(team, out, VECTOR(in, TARRY_F64, side * side / 2),
                       (tarry__sorting){.gives_indices = true}));
}

static void count_bytes(const tarry__team *team) {
    ASSERT(tarry__sort(team, out, VECTOR(in, TARRY_U8, side * side),
                       (tarry__sorting){.gives_indices = true}));
}

/* The offsets start as nonsense, which only a whole listing replaces. They then index every other
 * element, so the sums have to sort them. */
static void scatter_by_mask(const tarry__team *team) {
    const int64_t size = side * side;
    int64_t *offsets = malloc((size_t)size * sizeof *offsets);
    ASSERT(offsets);
    memset(offsets, 0x55, (size_t)size * sizeof *offsets);
    tarry__mask mask;
    tarry__slices slices;
    tarry__mask_init(team, &mask, in, size, sizeof *offsets);
    tarry__slices_init(&slices, VECTOR(NULL, TARRY_F32, size));
    tarry__slices_finish(&slices, &mask, 1);
    ASSERT(tarry__list_offsets(team, offsets, mask.count, &slices));
    if (mask.count > 0) {
        tarry__slices_init(&slices, &(tarry__view){out, &mask.count, LIST(0), 1, TARRY_F32});
        tarry__slices_index(&slices, VECTOR(offsets, TARRY_I64, mask.count), 0, size, 2);
        tarry__slices_finish(&slices, NULL, 1);
        ASSERT(tarry__scatter(team, &(tarry__scattering){&slices, in, .adds = true}));
    }
    free(offsets);
}

static void allocate(int64_t elements) {
    in = calloc((size_t)elements, sizeof(double));
    out = calloc((size_t)elements, sizeof(double));
    ASSERT(in && out);
}

/* Notes the most pieces of a loop, and runs none. */
static void count_pieces(void *most, tarry__range_fn fn, void *data, int64_t count, int64_t grain) {
    (void)fn, (void)data;
    const int64_t pieces = (count - 1) / grain + 1;
    *(int64_t *)most = pieces > *(int64_t *)most ? pieces : *(int64_t *)most;
}

static bool has_counted(const void *most) {
    return *(const int64_t *)most > 0;
}

/* Of the first loop that is shared. */
static int64_t pieces_of(void (*kernel)(const tarry__team *), int64_t its_side, int64_t workers) {
    int64_t most = 0;
    side = its_side;
    kernel(&(tarry__team){count_pieces, &most, workers,
                          .stop = &(tarry__stop){has_counted, .data = &most}});
    return most;
}

static tarry_error *note_workers(tarry_task *task, void *workers) {
    *(int64_t *)workers = tarry__task_team(task, false, NULL).workers;
    return NULL;
}

TEST(each_of_64_workers_gets_a_piece_of_a_large_op) {
    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] core:32 pu:1", 1);
    tarry_engine *engine = ENGINE(.workers = MANY);
    int64_t workers = 0;
    PUSH(engine, .fn = note_workers, .data = &workers);
    test_engine_finish(engine);
    ASSERT_EQ(workers, MANY);

    const struct {
        void (*kernel)(const tarry__team *team);
        int64_t side;
    } cases[] = {
        {map, 1024},         {transpose, 1024},      {sum, 4096},          {softmax, 2048},
        {layer_norm, 2048},  {scan_rows, 2048},      {product_f32, 1024},  {product_f32, 2048},
        {product_f64, 1024}, {product_i32, 256},     {deep_product, 4096}, {convolve, 56},
        {sort, 2048},        {take_one_slice, 2048}, {normal, 2048},       {scatter_by_mask, 2048}};
    allocate(ELEMENTS);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const int64_t pieces = pieces_of(cases[i].kernel, cases[i].side, workers);
        ASSERT_MSG(pieces >= MANY, "case %zu has %jd pieces", i, (intmax_t)pieces);
    }
    free(in);
    free(out);
}

TEST(pieces_are_no_finer_than_pays) {
    allocate(1 << 20);
    ASSERT_EQ(pieces_of(map, 1024, 2), 16);
    ASSERT_EQ(pieces_of(map, 256, MANY), 4);
    ASSERT_EQ(pieces_of(map, 128, MANY), 0);
    ASSERT_EQ(pieces_of(sum, 256, MANY), 0);
    ASSERT_EQ(pieces_of(sort, 64, MANY), 0);
    ASSERT_EQ(pieces_of(product_f32, 32, MANY), 0); /* even with 16-byte vectors */
    free(in);
    free(out);
}

static void split_in_order(void *context, tarry__range_fn fn, void *data, int64_t count,
                           int64_t grain) {
    (void)context;
    tarry__team_for(NULL, fn, data, count, grain);
}

static int64_t looks_left;

static bool has_no_looks_left(const void *unused) {
    (void)unused;
    return looks_left-- == 0;
}

/* The request shows only once, so the team has to remember it. The output starts as nonsense. */
TEST_LOOP(a_kernel_can_stop_at_any_look, 2) {
    void (*const kernels[])(const tarry__team *) = {
        map,  transpose, sum,     softmax,         scan_vector, deep_product,
        sort, normal,    permute, scatter_by_mask, argsort,     count_bytes};
    side = 384;
    allocate(side * side);
    tarry__random_normal(NULL, VECTOR(in, TARRY_F32, side * side), (tarry__random_stream){0}, 0, 1);
    memset(in, 0, 64);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        int64_t looks = 0;
        for (;; looks++) {
            tarry__stop stop = {.is_asked_for = has_no_looks_left};
            looks_left = looks;
            memset(out, 0x55, (size_t)(side * side) * sizeof(double));
            kernels[i](&(tarry__team){split_in_order, NULL, 1 + _i, .stop = &stop});
            ASSERT_EQ(tarry__has_stopped(&stop), looks_left < 0);
            if (looks_left >= 0)
                break;
        }
        ASSERT_MSG(looks >= 3, "kernel %zu looked %jd times", i, (intmax_t)looks);
    }
    free(in);
    free(out);
}

static void count_calls(void *calls, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    ++*(int64_t *)calls;
}

TEST_LOOP(a_vast_loop_stops_without_visiting_every_piece, 2) {
    int64_t calls = 0;
    tarry__team_for(&(tarry__team){split_in_order, NULL, 1 + _i,
                                   .stop = &(tarry__stop){has_counted, .data = &calls}},
                    count_calls, &calls, INT64_MAX, 1);
    ASSERT_EQ(calls, 1);
}
