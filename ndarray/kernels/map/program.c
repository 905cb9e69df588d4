/* Runs a program tile by tile.
 *
 * Loops want dense operands of their own dtypes. A view whose tile is already like that is used
 * where it lies. Any other is copied to a buffer, and stays there while the next tile has the same
 * source, so that a scalar or a broadcast row is spread out only once. */
#include "ndarray/kernels/map/program.h"

#include <stdalign.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/tiling.h"
#include "ndarray/kernels/micro/kernels.h"

/* Tiles hold whole strips, between these numbers of elements. */
#define SMALLEST_TILE TARRY__STRIP_BYTES
#define LARGEST_TILE 2048

/* From this size on a program waits for memory, and does best with these tiles. */
#define STREAMED_ELEMENTS (1 << 20)
#define STREAMED_TILE 1024

/* A step has a buffer for each operand, for its loop's result, and for that when rounded. */
#define POOL_BYTES (sizeof(double) * SMALLEST_TILE * TARRY__MAX_STEPS * (TARRY__MAX_OPERANDS + 2))

_Static_assert((TARRY__MAX_OPERANDS + 1) * TARRY__MAX_STEPS <= TARRY__TILING_MAX_VIEWS,
               "every operand and store may be a view");

/* A step's views, as indices into the tiling's, and its buffers, as offsets into the pool for tiles
 * of one element. */
typedef struct {
    uint16_t operand_views[TARRY__MAX_OPERANDS], store_view;
    uint16_t operand_buffers[TARRY__MAX_OPERANDS], raw_buffer, rounded_buffer;
    bool is_operand; /* of a later step */
} step_places;

typedef struct {
    const tarry__step *steps;
    size_t count;
    int64_t capacity;
    bool streams; /* several steps, on more than the caches hold */
    step_places places[TARRY__MAX_STEPS];
    const tarry__view *views[TARRY__TILING_MAX_VIEWS];
    tarry__tiling tiling;
} plan;

/* What an operand's buffer was last filled from. */
typedef struct {
    const char *source;
    int64_t rows, columns;
} contents;

/* One thread's state. */
typedef struct {
    alignas(64) char pool[POOL_BYTES];
    const plan *plan;
    tarry__tile tile;
    contents held[TARRY__TILING_MAX_VIEWS];
} runner;

static tarry__patch buffer_at(runner *run, size_t offset, tarry_dtype dtype) {
    return (tarry__patch){run->pool + offset * (size_t)run->plan->capacity, run->tile.columns, 1,
                          dtype};
}

static void copy_tile(const runner *run, const tarry__patch *to, const tarry__patch *from) {
    tarry__patch_copy(to, from, run->tile.rows, run->tile.columns);
}

static void cast_operand(const runner *run, const tarry__patch *buffer, const tarry__patch *from,
                         bool saturates) {
    if (!saturates || from->dtype == buffer->dtype) {
        copy_tile(run, buffer, from);
        return;
    }
    const int64_t columns = run->tile.columns;
    for (int64_t row = 0; row < run->tile.rows; row++)
        tarry__saturate_run(
            buffer->data + row * columns * (int64_t)tarry__dtype_size(buffer->dtype), buffer->dtype,
            from->data + row * from->row_stride * (int64_t)tarry__dtype_size(from->dtype),
            from->dtype, from->column_stride, columns);
}

static bool is_usable(const runner *run, const tarry__patch *patch, tarry_dtype dtype) {
    return patch->dtype == dtype && tarry__patch_is_dense(patch, run->tile.rows, run->tile.columns);
}

static const void *load_view(runner *run, size_t view, const tarry__patch *buffer, bool saturates) {
    const tarry__patch *patch = &run->tile.patches[view];
    if (is_usable(run, patch, buffer->dtype))
        return patch->data;
    /* Only a view that overlaps itself repeats a source, and no step writes to such a view. */
    contents *held = &run->held[view];
    if (held->source != patch->data || held->rows < run->tile.rows ||
        held->columns != run->tile.columns) {
        cast_operand(run, buffer, patch, saturates);
        *held = (contents){patch->data, run->tile.rows, run->tile.columns};
    }
    return buffer->data;
}

static const void *load_result(runner *run, size_t step, const tarry__patch *buffer,
                               bool saturates) {
    tarry__patch result =
        buffer_at(run, run->plan->places[step].rounded_buffer, run->plan->steps[step].dtype);
    if (result.dtype == buffer->dtype)
        return result.data;
    cast_operand(run, buffer, &result, saturates);
    return buffer->data;
}

static void run_step(runner *run, const tarry__step *step, const step_places *places) {
    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        tarry__patch buffer = buffer_at(run, places->operand_buffers[i], step->loop.operands[i]);
        operands[i] = step->operands[i].view
                          ? load_view(run, places->operand_views[i], &buffer, step->saturates)
                          : load_result(run, step->operands[i].step, &buffer, step->saturates);
    }

    /* A result that is needed later stays in its buffer, as another step may reuse the store. */
    const tarry__patch *store = step->store ? &run->tile.patches[places->store_view] : NULL;
    tarry__patch rounded = buffer_at(run, places->rounded_buffer, step->dtype);
    if (store && !places->is_operand && is_usable(run, store, step->dtype)) {
        rounded.data = store->data;
        store = NULL;
    }

    int64_t count = run->tile.rows * run->tile.columns;
    if (step->loop.result == step->dtype) {
        tarry__loop_run(&step->loop, rounded.data, operands, count);
    } else {
        tarry__patch raw = buffer_at(run, places->raw_buffer, step->loop.result);
        tarry__loop_run(&step->loop, raw.data, operands, count);
        copy_tile(run, &rounded, &raw);
    }
    if (store)
        copy_tile(run, store, &rounded);
}

/* A step streams through few views and then stops, which starves the processor's own prefetching.
 * So before each step, this asks for a share of what the next tile will most likely need. */
static void prefetch_next(const runner *run, size_t step) {
    const plan *program = run->plan;
    for (size_t view = 0; view < program->tiling.view_count; view++) {
        const tarry__patch *patch = &run->tile.patches[view];
        if (!tarry__patch_is_dense(patch, run->tile.rows, run->tile.columns))
            continue;
        size_t bytes =
            (size_t)(run->tile.rows * run->tile.columns) * tarry__dtype_size(patch->dtype);
        size_t share = bytes / program->count;
        uintptr_t first = (uintptr_t)patch->data + bytes + step * share;
        for (size_t offset = 0; offset < share; offset += 64)
            __builtin_prefetch((const void *)(first + offset), 0,
                               1); /* not to the first level, which is full */
    }
}

static void run_tiles(void *data, int64_t begin, int64_t end) {
    const plan *program = data;
    runner run;
    run.plan = program;
    for (size_t i = 0; i < program->tiling.view_count; i++)
        run.held[i].source = NULL;
    for (int64_t index = begin; index < end; index++) {
        tarry__tiling_locate(&program->tiling, index, &run.tile);
        for (size_t i = 0; i < program->count; i++) {
            if (program->streams)
                prefetch_next(&run, i);
            run_step(&run, &program->steps[i], &program->places[i]);
        }
    }
}

static uint16_t reserve(uint32_t *used, tarry_dtype dtype) {
    uint16_t offset = (uint16_t)*used;
    *used += (uint32_t)tarry__dtype_size(dtype);
    return offset;
}

/* Gives out the buffers and lists the views, with the last store first. Returns how many. */
static size_t place_steps(plan *program) {
    uint16_t view_count = 1;
    uint32_t used = 0;
    for (size_t index = 0; index < program->count; index++) {
        const tarry__step *step = &program->steps[index];
        step_places *places = &program->places[index];
        for (size_t i = 0; i < step->loop.operand_count; i++) {
            const tarry__step_input *operand = &step->operands[i];
            tarry_dtype dtype = step->loop.operands[i];
            bool has_buffer = operand->view || program->steps[operand->step].dtype != dtype;
            places->operand_buffers[i] = has_buffer ? reserve(&used, dtype) : 0;
            if (operand->view) {
                places->operand_views[i] = view_count;
                program->views[view_count++] = operand->view;
            } else {
                program->places[operand->step].is_operand = true;
            }
        }
        places->is_operand = false;
        places->rounded_buffer = reserve(&used, step->dtype);
        if (step->loop.result != step->dtype)
            places->raw_buffer = reserve(&used, step->loop.result);
        if (step->store) {
            places->store_view = index == program->count - 1 ? 0 : view_count++;
            program->views[places->store_view] = step->store;
        }
    }
    program->streams =
        program->count > 1 && tarry__view_size(program->views[0]) >= STREAMED_ELEMENTS;
    program->capacity = program->streams ? STREAMED_TILE : LARGEST_TILE;
    while ((size_t)program->capacity * used > POOL_BYTES)
        program->capacity /= 2;
    return view_count;
}

/* Not inlined, so that a direct call does not pay for this frame. */
__attribute__((noinline)) static void run_tiled(const tarry__team *team, const tarry__step *steps,
                                                size_t count) {
    plan program;
    program.steps = steps;
    program.count = count;
    size_t view_count = place_steps(&program);
    tarry__tiling_init(&program.tiling, program.views, view_count, program.capacity);
    tarry__tiling_share(&program.tiling, team, run_tiles, &program);
}

/* The size of a view that is dense and of that dtype, or else -1. */
static inline int64_t dense_size(const tarry__view *view, tarry_dtype dtype) {
    int64_t size = 1;
    for (size_t axis = view->ndim; axis-- > 0;) {
        if (view->strides[axis] != size && view->shape[axis] != 1)
            return -1;
        size *= view->shape[axis];
    }
    return view->dtype == dtype ? size : -1;
}

static void run_direct(void *data, int64_t begin, int64_t end) {
    const tarry__step *step = data;
    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < step->loop.operand_count; i++)
        operands[i] = (char *)step->operands[i].view->data +
                      (size_t)begin * tarry__dtype_size(step->loop.operands[i]);
    char *result = (char *)step->store->data + (size_t)begin * tarry__dtype_size(step->dtype);
    tarry__loop_run(&step->loop, result, operands, end - begin);
}

/* Runs a short lone step whose operands are dense or single elements, which are spread out here. */
static bool run_short(const tarry__step *step, int64_t size) {
    alignas(64) char spread[TARRY__MAX_OPERANDS][SMALLEST_TILE * sizeof(double)];
    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        const tarry__view *view = step->operands[i].view;
        int64_t length = dense_size(view, step->loop.operands[i]);
        if (length != size && length != 1)
            return false;
        operands[i] = length == size ? view->data : spread[i];
        if (length != size)
            tarry__mover_for(view->dtype)->strided(spread[i], 1, view->data, 0, size);
    }
    tarry__loop_run(&step->loop, step->store->data, operands, size);
    return true;
}

static bool has_dense_operands(const tarry__step *step, int64_t size) {
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        if (dense_size(step->operands[i].view, step->loop.operands[i]) != size)
            return false;
    }
    return true;
}

void tarry__program_run(const tarry__team *team, const tarry__step *steps, size_t count) {
    /* A lone step that can write straight to its store may need no tiles. */
    bool lone = count == 1 && steps->dtype == steps->loop.result;
    int64_t size = lone ? dense_size(steps->store, steps->dtype) : -1;
    if (size > 0 && size <= SMALLEST_TILE && run_short(steps, size))
        return;
    if (size > 0 && has_dense_operands(steps, size))
        tarry__team_for(team, run_direct, (void *)steps, size, tarry__map_grain(team, size));
    else if (tarry__view_size(steps[count - 1].store) > 0)
        run_tiled(team, steps, count);
}
