/* Each allocation of a workload fails in turn. Every run gives an error or the right result, and
 * frees all that it took. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/tarry.h>
#include <uv.h>

#include "tests/faults/failing_heap.h"
#include "tests/graph/onnx/wire.h"
#include "tests/support/engine.h"
#include "tests/support/scratch.h"

enum {
    VARS = 20,
    SIDE = 8,
    CELLS = SIDE * SIDE,
    LEAK_PATIENCE_MILLISECONDS = 20000
};

typedef struct {
    tarry_engine *engine;
    tarry_scope *scope;
    tarry_var *vars[VARS];
    tarry_array *x, *clone;
    tarry_mapping *mapping;
    bool failed;
    int pushes, notices;
    atomic_int destroyed, notified;
} workload;

/* Tells whether the call succeeded. Lack of memory is the only excuse. */
static bool succeeds(workload *run, tarry_error *error) {
    if (!error)
        return true;
    ASSERT_ERROR(error, TARRY_ERR_NO_MEMORY, "");
    ASSERT(heap_has_failed());
    run->failed = true;
    return false;
}

static bool holds(workload *run, tarry_array *array, float expected) {
    if (tarry_scope_error(run->scope))
        return succeeds(run, tarry_scope_reset(run->scope));
    float values[CELLS];
    size_t count = (size_t)tarry_array_size(array);
    if (!succeeds(run, tarry_array_read(array, values, count * sizeof *values, TARRY_FOREVER)))
        return false;
    for (size_t i = 0; i < count; i++)
        ASSERT_NEAR(values[i], expected, 1e-6);
    return true;
}

static bool fill(workload *run, tarry_array *array, float value) {
    if (tarry_scope_error(run->scope))
        return succeeds(run, tarry_scope_reset(run->scope));
    float values[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        values[i] = value;
    size_t size = (size_t)tarry_array_size(array) * sizeof *values;
    return succeeds(run, tarry_array_write(array, values, size));
}

static bool map(workload *run) {
    return succeeds(run, tarry_array_map(run->x, TARRY_WRITE, TARRY_FOREVER, &run->mapping));
}

static void unmap(workload *run) {
    tarry_mapping_release(run->mapping);
    run->mapping = NULL;
}

static tarry_error *do_nothing(tarry_task *task, void *data) {
    (void)task;
    (void)data;
    return NULL;
}

static void count_destroy(void *data) {
    ((workload *)data)->destroyed++;
}

static void count_notice(void *data, tarry_error *error) {
    tarry_error_release(error);
    ((workload *)data)->notified++;
}

static bool set_up(workload *run) {
    tarry_engine_options options = {.size = sizeof options, .workers = 2};
    if (!succeeds(run, tarry_engine_create(&options, &run->engine)))
        return false;
    for (int i = 0; i < VARS; i++) {
        if (!succeeds(run, tarry_var_create(run->engine, &run->vars[i])))
            return false;
    }
    run->scope = tarry_scope_open(run->engine);
    return succeeds(run, tarry_array_create(run->engine, TARRY_F32, (int64_t[]){SIDE, SIDE}, 2,
                                            TARRY_ALLOC_NOW, &run->x));
}

/* Behind a mapping, the writes are staged and the clone is queued. */
static bool write_and_clone(workload *run) {
    if (!map(run) || !fill(run, run->x, 1) ||
        !succeeds(run, tarry_array_clone(run->x, &run->clone)) ||
        !fill(run, tarry_op_slice(run->scope, run->x, 1, 0, SIDE, 2), 2) ||
        !fill(run, tarry_op_slice(run->scope, run->x, 1, 1, SIDE, 2), 2))
        return false;
    unmap(run);
    return holds(run, run->x, 2) && holds(run, run->clone, 1);
}

/* The overlap, the cast and the strided inputs each need scratch memory. */
static bool compute(workload *run) {
    tarry_scope *scope = run->scope;
    tarry_op_add_into(scope, run->x, tarry_op_matrix_transpose(scope, run->x), run->clone);
    tarry_array *wide = tarry_op_astype(scope, run->clone, TARRY_F64);
    tarry_op_matmul_into(scope, run->x, run->x, wide);
    tarry_array *shares = tarry_op_softmax(scope, tarry_op_matrix_transpose(scope, run->x), 0);
    for (int i = 0; i < SIDE; i++)
        shares = tarry_op_add(scope, shares, tarry_scope_scalar(scope, 1, TARRY_F32));
    tarry_array *total = tarry_op_sum(scope, shares, (int64_t[]){0}, 1, TARRY_F32, false);
    return holds(run, run->x, 3 * SIDE) && holds(run, total, 1 + CELLS);
}

static bool push_wide_task(workload *run) {
    tarry_dep deps[VARS + 1] = {READS(tarry_array_var(run->x))};
    for (int i = 0; i < VARS; i++)
        deps[i + 1] = (tarry_dep)WRITES(run->vars[i]);
    tarry_push_options options = {.size = sizeof options,
                                  .name = "a task whose name is too long to fit in its record",
                                  .destroy = count_destroy};
    bool pushed = succeeds(run, tarry_push(run->engine, do_nothing, run, deps, VARS + 1, &options));
    run->pushes += pushed;
    return pushed;
}

/* The wait gives this code, unless there was no memory to say so. */
static bool ends_with(workload *run, tarry_error *error, tarry_code code) {
    if (tarry_error_code(error) == TARRY_ERR_NO_MEMORY)
        return succeeds(run, error);
    ASSERT_ERROR(error, code, "");
    return true;
}

static bool inspect_and_cancel(workload *run) {
    char *dump = NULL;
    if (!map(run) || !push_wide_task(run) || !push_wide_task(run) ||
        !succeeds(run, tarry_var_notify(run->vars[0], count_notice, run)))
        return false;
    run->notices++;
    if (!ends_with(run, tarry_wait_all(run->engine, 0), TARRY_ERR_TIMEOUT) ||
        !succeeds(run, tarry_engine_dump(run->engine, &dump)))
        return false;
    ASSERT(strstr(dump, "too long to fit"));
    tarry_text_release(dump);
    if (!succeeds(run, tarry_var_cancel(run->vars[1])) ||
        !ends_with(run, tarry_var_wait_to_read(run->vars[2], TARRY_FOREVER), TARRY_ERR_CANCELLED))
        return false;
    unmap(run);
    return succeeds(run, TRY_PUSH(run->engine, .fn = test_fail_with, .data = "on purpose")) &&
           ends_with(run, tarry_wait_all(run->engine, TARRY_FOREVER), TARRY_ERR_TASK);
}

static void tear_down(workload *run) {
    unmap(run);
    tarry_error_release(tarry_scope_close(run->scope));
    tarry_array_release(run->x);
    tarry_array_release(run->clone);
    for (int i = 0; i < VARS; i++)
        tarry_var_release(run->vars[i]);
    if (run->failed)
        tarry_error_release(tarry_engine_close(run->engine, TARRY_FOREVER));
    else
        succeeds(run, tarry_engine_close(run->engine, TARRY_FOREVER));
    tarry_engine_release(run->engine);
}

/* The last worker to leave frees the engine, a moment after its release. */
static void assert_no_leak(size_t kept, size_t step) {
    for (int waited = 0; heap_outstanding() > kept; waited++) {
        ASSERT_MSG(waited < LEAK_PATIENCE_MILLISECONDS, "%zu blocks leak when allocation %zu fails",
                   heap_outstanding() - kept, step);
        uv_sleep(1);
    }
}

static const heap_plan plans[] = {
    {.failures = 1},
    {.failures = 6}, /* also the retries, and the error that reports the failure */
    {.failures = SIZE_MAX, .storage_only = true},
};

/* The first three queue and trace every op, and the others run small ops inside the call. */
TEST_LOOP(each_failed_allocation_gives_an_error_or_the_right_result, 6) {
    static bool has_pool;
    bool traced = _i < 3;
    heap_plan plan = plans[_i % 3];
    int failed_runs = 0;
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        heap_follow(plan);
        bool done = set_up(&run) &&
                    (!traced || succeeds(&run, tarry_trace_start(run.engine, "/dev/null"))) &&
                    write_and_clone(&run) && compute(&run) && inspect_and_cancel(&run) &&
                    (!traced || succeeds(&run, tarry_trace_stop(run.engine)));
        ASSERT(done || run.failed);
        has_pool |= run.engine != NULL; /* the one block that the process keeps */
        tear_down(&run);
        assert_no_leak(has_pool, plan.successes);
        ASSERT_EQ(run.destroyed, run.pushes);
        ASSERT_EQ(run.notified, run.notices);
        failed_runs += run.failed;
        more = heap_has_failed();
    }
    heap_follow((heap_plan){0});
    ASSERT(failed_runs > SIDE);
}

static float corner_of(tarry_scope *scope, tarry_array *matrix, int64_t index) {
    tarry_array *row = tarry_op_slice(scope, matrix, 0, index, index + 1, 1);
    float value = 0;
    ASSERT_OK(tarry_array_read(tarry_op_slice(scope, row, 1, index, index + 1, 1), &value,
                               sizeof value, TARRY_FOREVER));
    return value;
}

/* It is large enough to be shared, and each thread that takes part wants scratch. */
TEST(a_product_that_meets_a_failed_allocation_keeps_its_destination_whole) {
    const int64_t side = 300, shape[] = {side, side};
    for (heap_plan plan = {.failures = SIZE_MAX};; plan.successes++) {
        tarry_engine *engine = ENGINE(.workers = 2);
        tarry_scope *scope = tarry_scope_open(engine);
        tarry_array *ones = tarry_op_full(scope, shape, 2, 1, TARRY_F16);
        tarry_array *to = tarry_op_clone(scope, tarry_op_full(scope, shape, 2, 7, TARRY_F32));
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
        tarry_scope *attempt = tarry_scope_open(engine);
        heap_follow(plan);
        tarry_op_matmul_into(attempt, to, ones, ones);
        tarry_error *errors[] = {tarry_array_wait_to_read(to, TARRY_FOREVER), NULL};
        const bool has_met_one = heap_has_failed();
        heap_follow((heap_plan){0});
        errors[1] = tarry_scope_close(attempt);
        ASSERT_OK(tarry_array_recover(to, TARRY_FOREVER));
        const float first = corner_of(scope, to, 0);
        ASSERT(first == corner_of(scope, to, side - 1));
        ASSERT(first == side || (first == 7 && (errors[0] || errors[1])));
        tarry_error_release(errors[0]);
        tarry_error_release(errors[1]);
        tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
        ASSERT_OK(tarry_scope_close(scope));
        test_engine_finish(engine);
        if (!has_met_one)
            break;
    }
}

/* Ops that wait for a count, and one that updates in place. x goes from 7 to 3. */
static bool select_and_update(workload *run) {
    tarry_scope *scope = run->scope;
    tarry_array *distinct = tarry_op_unique_values(scope, run->x);
    tarry_array *twice =
        tarry_op_repeat(scope, distinct, tarry_scope_scalar(scope, 2, TARRY_I64), 0);
    if (!holds(run, twice, 7))
        return false;
    tarry_array *turned = tarry_op_matrix_transpose(scope, run->x);
    tarry_array *mask = tarry_op_equal(scope, turned, distinct);
    tarry_op_masked_scatter_into(scope, turned, turned, mask,
                                 tarry_scope_scalar(scope, 3, TARRY_F32));
    return holds(run, tarry_op_masked_select(scope, run->x, mask), 3);
}

/* To x's own engine the export is the same chunk, and to another it is foreign memory. */
static bool pass_through_dlpack(workload *run, tarry_engine *importer) {
    struct DLManagedTensorVersioned *tensor = NULL;
    tarry_array *imported = NULL, *clone = NULL;
    if (!succeeds(run, tarry_array_to_dlpack(run->x, TARRY_FOREVER, &tensor)))
        return false;
    if (!succeeds(run, tarry_array_from_dlpack(importer, tensor, &imported)))
        tarry_dlpack_release(tensor);
    bool done =
        imported && succeeds(run, tarry_array_clone(imported, &clone)) && holds(run, clone, 3);
    tarry_array_release(clone);
    tarry_array_release(imported);
    return done;
}

TEST(each_failed_allocation_of_selections_and_dlpack_gives_an_error_or_the_right_result) {
    heap_plan plan = plans[0];
    for (bool more = true; more; plan.successes++) {
        workload run = {0}, other = {0};
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && set_up(&other) && fill(&run, run.x, 7));
        heap_follow(plan);
        bool done = select_and_update(&run) && pass_through_dlpack(&run, run.engine) &&
                    pass_through_dlpack(&run, other.engine);
        ASSERT(done || run.failed);
        more = heap_has_failed();
        other.failed = run.failed;
        tear_down(&other);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > VARS);
}

/* x holds 7 and shares its memory. One op names all tiles, which is more than fit on the stack. */
static bool use_tiles(workload *run, tarry_array **tiles) {
    tarry_scope *scope = run->scope;
    if (!succeeds(run, tarry_array_clone(run->x, &run->clone)) ||
        !succeeds(run, tarry_array_partition(run->x, (int64_t[]){2, 2}, 2, tiles, CELLS / 4)) ||
        !map(run))
        return false;
    for (int i = 0; i < CELLS / 4; i++) {
        if (!fill(run, tiles[i], 1))
            return false;
    }
    tarry_array *between = tarry_op_clone(scope, run->x);
    tarry_op_add_into(scope, tiles[0], tiles[0], tiles[1]);
    tarry_array *others = tarry_op_stack(scope, tiles + 1, CELLS / 4 - 1, 0);
    unmap(run);
    return holds(run, others, 1) && holds(run, tiles[0], 2) && holds(run, between, 1) &&
           holds(run, run->clone, 7);
}

TEST_LOOP(each_failed_allocation_of_a_partition_gives_an_error_or_the_right_result, 3) {
    heap_plan plan = plans[_i];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_array *tiles[CELLS / 4] = {0};
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && fill(&run, run.x, 7));
        heap_follow(plan);
        ASSERT(use_tiles(&run, tiles) || run.failed);
        more = heap_has_failed();
        for (int i = 0; i < CELLS / 4; i++)
            tarry_array_release(tiles[i]);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > CELLS / 4);
}

static bool add_to_root(workload *run, tarry_tree *tree, const char *name, tarry_node node) {
    tarry_node_id id = 0;
    node.size = sizeof node;
    return succeeds(run, tarry_tree_add(tree, &node, &id)) &&
           (!name || succeeds(run, tarry_tree_link(tree, TARRY_ROOT, name, id)));
}

/* Builds the first tree, clones it as the second, and passes that through a file as the third. */
static bool use_trees(workload *run, const char *path, tarry_tree **trees, char **text) {
    tarry_node leaf = {sizeof leaf, TARRY_NODE_ARRAY, .array = run->x};
    tarry_node_id id = 0;
    return succeeds(run, tarry_tree_create(run->engine, &trees[0])) &&
           add_to_root(run, trees[0], NULL, (tarry_node){.kind = TARRY_NODE_DICT}) &&
           add_to_root(run, trees[0], "a", leaf) && add_to_root(run, trees[0], "b", leaf) &&
           succeeds(run, tarry_tree_clone(trees[0], &trees[1])) &&
           succeeds(run, tarry_tree_save(trees[1], path, NULL, NULL)) &&
           succeeds(run, tarry_tree_load(run->engine, path, 0, &trees[2])) &&
           succeeds(run, tarry_tree_find(trees[2], TARRY_ROOT, "b", &id)) &&
           succeeds(run, tarry_tree_describe(trees[2], id, &leaf)) &&
           succeeds(run, tarry_array_to_text(leaf.array, NULL, TARRY_FOREVER, text));
}

TEST_LOOP(each_failed_allocation_of_a_tree_gives_an_error_or_the_right_result, 3) {
    static const char *const paths[] = {"tree.safetensors", "tree.npz", "tree.json"};
    test_enter_scratch_folder();
    heap_plan plan = plans[0];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_tree *trees[3] = {0};
        char *text = NULL;
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && fill(&run, run.x, 7));
        heap_follow(plan);
        if (use_trees(&run, paths[_i], trees, &text))
            ASSERT(strstr(text, "7. 7."));
        more = heap_has_failed();
        tarry_text_release(text);
        for (int i = 0; i < 3; i++)
            tarry_tree_release(trees[i]);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > VARS);
}

/* x holds 7. It is squared in place through a transposed view, and then tripled. */
static bool differentiate(workload *run, tarry_tape **tape, tarry_array **gradient) {
    tarry_scope *scope = run->scope;
    if (!succeeds(run, tarry_tape_create(run->engine, tape)) ||
        !succeeds(run, tarry_tape_watch(*tape, run->x)))
        return false;
    tarry_scope_set_tape(scope, *tape);
    tarry_op_multiply_into(scope, tarry_op_matrix_transpose(scope, run->x), run->x, run->x);
    tarry_array *y = tarry_op_multiply(scope, run->x, tarry_scope_scalar(scope, 3, TARRY_F64));
    tarry_array *seed = tarry_op_full(scope, (int64_t[]){SIDE, SIDE}, 2, 1, TARRY_F32);
    if (!seed)
        return succeeds(run, tarry_scope_reset(scope));
    return succeeds(run, tarry_tape_backward(*tape, y, seed, 0)) &&
           succeeds(run, tarry_tape_gradient(*tape, run->x, gradient)) && holds(run, *gradient, 42);
}

TEST_LOOP(each_failed_allocation_of_a_gradient_gives_an_error_or_the_right_result, 2) {
    heap_plan plan = plans[_i];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_tape *tape = NULL;
        tarry_array *gradient = NULL;
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && fill(&run, run.x, 7));
        heap_follow(plan);
        ASSERT(differentiate(&run, &tape, &gradient) || run.failed);
        more = heap_has_failed();
        tarry_array_release(gradient);
        tarry_tape_release(tape);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > VARS);
}

static tarry_error *square(tarry_scope *scope, tarry_array *const *inputs, tarry_array **outputs,
                           void *data) {
    (void)data;
    outputs[0] = tarry_op_square(scope, inputs[0]);
    return NULL;
}

static tarry_error *square_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *x = tarry_backward_input(step, 0);
    tarry_backward_give(
        step, 0, tarry_op_multiply(scope, tarry_backward_seed(step, 0), tarry_op_add(scope, x, x)));
    return NULL;
}

typedef struct {
    tarry_tangents *outer;
    tarry_tape *inner;
    tarry_array *gradient, *curvature;
} levels;

/* Forward over reverse, of x^4 by a checkpoint and a custom gradient. */
static bool differentiate_twice(workload *run, levels *own) {
    tarry_scope *scope = run->scope;
    tarry_array *ones = tarry_op_ones_like(scope, run->x, TARRY_NO_DTYPE), *y = NULL;
    if (!holds(run, ones, 1) || !succeeds(run, tarry_tangents_start(run->engine, &own->outer)) ||
        !succeeds(run, tarry_tangents_set(own->outer, run->x, ones)) ||
        !succeeds(run, tarry_tape_start(run->engine, &own->inner)) ||
        !succeeds(run, tarry_tape_watch(own->inner, run->x)))
        return false;
    tarry_scope_set_checkpoint(scope, 1);
    tarry_array *squares = tarry_op_square(scope, tarry_op_abs(scope, run->x));
    tarry_scope_set_checkpoint(scope, 0);
    tarry_custom_call(scope, square, square_rule, NULL, &squares, 1, &y, 1);
    return holds(run, y, 16) && succeeds(run, tarry_tape_backward(own->inner, y, ones, 0)) &&
           succeeds(run, tarry_tape_gradient(own->inner, run->x, &own->gradient)) &&
           succeeds(run, tarry_tangents_get(own->outer, own->gradient, &own->curvature)) &&
           holds(run, own->gradient, 32) && holds(run, own->curvature, 48);
}

/* The table is large and narrow enough for its gradient to wait in a batch. */
static bool differentiate_lookups(workload *run, levels *own) {
    tarry_scope *scope = run->scope;
    tarry_array *table = tarry_op_zeros(scope, (int64_t[]){4096}, 1, TARRY_F16);
    tarry_array *index = tarry_scope_scalar(scope, 3, TARRY_I64);
    if (!index)
        return succeeds(run, tarry_scope_reset(scope));
    if (!succeeds(run, tarry_tape_start(run->engine, &own->inner)) ||
        !succeeds(run, tarry_tape_watch(own->inner, table)))
        return false;
    tarry_array *first = tarry_op_take(scope, table, index, 0);
    tarry_array *y = tarry_op_add(scope, first, tarry_op_take(scope, table, index, 0));
    if (!y)
        return succeeds(run, tarry_scope_reset(scope));
    return succeeds(run, tarry_tape_backward(own->inner, y, NULL, 0)) &&
           succeeds(run, tarry_tape_gradient(own->inner, table, &own->gradient)) &&
           holds(run, tarry_op_sum(scope, own->gradient, NULL, 0, TARRY_F32, false), 2);
}

TEST_LOOP(each_failed_allocation_of_a_started_level_gives_an_error_or_the_right_result, 4) {
    heap_plan plan = plans[_i % 2];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        levels own = {0};
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && fill(&run, run.x, 2));
        heap_follow(plan);
        ASSERT((_i < 2 ? differentiate_twice : differentiate_lookups)(&run, &own) || run.failed);
        more = heap_has_failed();
        tarry_array_release(own.gradient);
        tarry_array_release(own.curvature);
        tarry_tape_release(own.inner);
        tarry_tangents_release(own.outer);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > VARS);
}

#ifdef HAVE_ONNX
/* y is 1 + 2 + 4, from a tensor of each kind. The second model has an op that Tarry lacks. */
static void write_models(void) {
    wire body = JOIN(NODE("Sum", FROM("typed"), FROM("sparse"), FROM("external"), TO("sum")),
                     OUTPUT("sum", TYPE(FLOAT, LABEL("n"))));
    wire parts =
        JOIN(WEIGHT("yes", BOOL, wire_number(5, 1)), INPUT("yes", TYPE(BOOL, NOTHING)),
             WEIGHT("typed", FLOAT, wire_bytes(4, ELEMENTS(float, 1))),
             SPARSE_WEIGHT(TENSOR("sparse", FLOAT, DIM(1), RAW(float, 2)),
                           TENSOR("", INT64, DIM(1), RAW(int64_t, 0)), wire_number(3, 1)),
             WEIGHT("external", FLOAT, EXTERNAL("data"), SETTING("offset", "1")),
             NODE("If", FROM("yes"), TO("y"), BODY("then_branch", body), BODY("else_branch", body)),
             OUTPUT("y", NOTHING), wire_text(900, "unknown"));
    const char *paths[] = {"good.onnx", "bad.onnx", "data"};
    wire files[] = {MODEL(parts), MODEL(NODE("Zeta", NOTHING)),
                    JOIN(LITERAL("-"), ELEMENTS(float, 4))};
    for (int i = 0; i < 3; i++) {
        FILE *file = fopen(paths[i], "w");
        ASSERT(file && fwrite(files[i].data, files[i].size, 1, file) == 1 && fclose(file) == 0);
    }
}

static bool load_and_run(workload *run, tarry_graph **graph) {
    tarry_array *y = NULL;
    if (!ends_with(run, tarry_onnx_load(run->engine, "bad.onnx", NULL, graph),
                   TARRY_ERR_UNSUPPORTED) ||
        !succeeds(run, tarry_onnx_load(run->engine, "good.onnx", NULL, graph)))
        return false;
    tarry_graph_run(run->scope, *graph, NULL, 0, NULL, 1, TARRY_FOREVER, &y);
    return holds(run, y, 7);
}

TEST_LOOP(each_failed_allocation_of_a_model_gives_an_error_or_the_right_result, 2) {
    test_enter_scratch_folder();
    write_models();
    json_set_alloc_funcs(malloc, free); /* so that the tables of names fail too */
    heap_plan plan = plans[_i];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_graph *graph = NULL;
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run));
        heap_follow(plan);
        ASSERT(load_and_run(&run, &graph) || run.failed);
        more = heap_has_failed();
        tarry_graph_release(graph);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    heap_follow((heap_plan){0});
    ASSERT(plan.successes > VARS);
}
#endif

static bool add_op(workload *run, tarry_graph *graph, const char *op, const char *output,
                   const char *first, const char *second, const char *source) {
    const tarry_graph_links links = {sizeof links, (const char *[]){first, second}, second ? 2 : 1,
                                     &output, 1};
    return succeeds(run, tarry_graph_add_op(graph, tarry_table_find(op), &links, NULL, &source,
                                            source != NULL));
}

/* The first of the names are the inputs, and the rest the outputs. */
static bool create_graph(workload *run, tarry_graph **graph, size_t input_count,
                         const char *const *names) {
    bool done = succeeds(run, tarry_graph_create(run->engine, NULL, graph));
    for (size_t i = 0; done && names[i]; i++)
        done =
            succeeds(run, i < input_count ? tarry_graph_add_input(*graph, names[i], TARRY_NO_DTYPE,
                                                                  NULL, TARRY_ANY_NDIM)
                                          : tarry_graph_add_output(*graph, names[i]));
    return done;
}

/* A loop adds the precomputed square of x to x in each round, through an if. A scan negates its
 * items.
 */
static bool build_graphs(workload *run, tarry_graph **graphs) {
    const char *const loop[] = {"limit", "limit", "x", "last", "items"};
    const char *const branch[] = {"go", "next"}, *const scan[] = {"items", "negated"};
    const size_t size = sizeof(tarry_graph_links);
    return create_graph(run, &graphs[0], 1, (const char *[]){"limit", "last", "negated", NULL}) &&
           create_graph(
               run, &graphs[1], 3,
               (const char *[]){"round", "go", "state", "go", "next", "precomputed", NULL}) &&
           create_graph(run, &graphs[2], 0, (const char *[]){"reshaped", NULL}) &&
           create_graph(run, &graphs[3], 1, (const char *[]){"item", "minus", NULL}) &&
           succeeds(run, tarry_graph_add_weight(graphs[0], "x", run->x)) &&
           add_op(run, graphs[0], "square", "precomputed", "x", NULL, NULL) &&
           add_op(run, graphs[2], "add", "sum", "state", "precomputed", NULL) &&
           add_op(run, graphs[2], "shape_of", "shape", "sum", NULL, NULL) &&
           add_op(run, graphs[2], "reshape", "reshaped", "sum", NULL, "shape") &&
           add_op(run, graphs[3], "negative", "minus", "item", NULL, NULL) &&
           succeeds(run, tarry_graph_add_if(graphs[1],
                                            &(tarry_graph_links){size, branch, 1, branch + 1, 1},
                                            graphs[2], graphs[2])) &&
           succeeds(run, tarry_graph_add_loop(graphs[0],
                                              &(tarry_graph_links){size, loop, 3, loop + 3, 2},
                                              graphs[1])) &&
           succeeds(run, tarry_graph_add_scan(graphs[0],
                                              &(tarry_graph_links){size, scan, 1, scan + 1, 1},
                                              graphs[3], 1));
}

static bool run_graph(workload *run, tarry_graph *graph) {
    const tarry_graph_feed limit = {"limit", tarry_scope_scalar(run->scope, 2, TARRY_I64)};
    tarry_array *outputs[2];
    tarry_graph_run(run->scope, graph, &limit, 1, NULL, 2, TARRY_FOREVER, outputs);
    return holds(run, outputs[0], 7 + 2 * 49) &&
           holds(run, tarry_op_mean(run->scope, outputs[1], (int64_t[]){0}, 1, false), -49);
}

TEST_LOOP(each_failed_allocation_of_a_graphs_text_gives_an_error_or_the_whole_text, 4) {
    json_set_alloc_funcs(malloc, free);
    const tarry_graph_style style = _i < 2 ? TARRY_GRAPH_SUMMARY : TARRY_GRAPH_DOT;
    heap_plan plan = plans[_i % 2];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_graph *graphs[4] = {0};
        char *whole = NULL, *text = NULL;
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && build_graphs(&run, graphs));
        ASSERT_OK(tarry_graph_to_text(graphs[0], style, &whole));
        heap_follow(plan);
        const bool done = succeeds(&run, tarry_graph_to_text(graphs[0], style, &text));
        more = heap_has_failed();
        heap_follow((heap_plan){0});
        ASSERT(done ? strcmp(text, whole) == 0 : !text);
        tarry_text_release(text);
        tarry_text_release(whole);
        for (int i = 0; i < 4; i++)
            tarry_graph_release(graphs[i]);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    ASSERT(plan.successes > 4);
}

/* The last two trace, and so queue their ops. A graph whose run has failed is as good as before. */
TEST_LOOP(each_failed_allocation_of_a_graph_gives_an_error_or_the_right_result, 4) {
    json_set_alloc_funcs(malloc, free); /* the wrapped ones, for the table of names */
    heap_plan plan = plans[_i % 2];
    for (bool more = true; more; plan.successes++) {
        workload run = {0};
        tarry_graph *graphs[4] = {0};
        heap_follow((heap_plan){0});
        ASSERT(set_up(&run) && fill(&run, run.x, 7));
        if (_i >= 2)
            ASSERT_OK(tarry_trace_start(run.engine, "/dev/null"));
        heap_follow(plan);
        const bool is_built = build_graphs(&run, graphs);
        ASSERT((is_built && run_graph(&run, graphs[0])) || run.failed);
        tarry_error_release(tarry_wait_all(run.engine, TARRY_FOREVER));
        more = heap_has_failed();
        run.failed = more;
        heap_follow((heap_plan){0});
        ASSERT(!is_built || run_graph(&run, graphs[0]));
        for (int i = 0; i < 4; i++)
            tarry_graph_release(graphs[i]);
        tear_down(&run);
        assert_no_leak(1, plan.successes); /* the pool stays */
    }
    ASSERT(plan.successes > VARS);
}
