/* Lists a program, prepares it for the strides of its views, and shares its tiles out. */
#include "ndarray/kernels/map/program.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/map/interpreter.h"
#include "ndarray/kernels/micro/kernels.h"

_Static_assert(TARRY__MAX_LISTED_VIEWS <= TARRY__TILING_MAX_VIEWS, "a tiling holds every view");

enum {
    /* From this size on a program waits for memory. */
    STREAMED_ELEMENTS = 1 << 20,
    /* Shorter rows are packed into dense tiles, which fill the vectors. A row that is broadcast is
     * packed once for many tiles, and so that pays for longer ones, unless there are few. */
    SHORT_ROW = 16,
    SHORT_BROADCAST_ROW = 128,
    FEW_ROWS = 32,
    /* A lone step up to this size is over before a routine would pay. */
    SHORT_STEP = 2048,
    SPREAD_ELEMENTS = 512,
    /* Where a copy and a loop take turns at memory, its prefetcher carries on across so few. */
    BRIEF_TILE = 256
};

typedef struct {
    tarry__listing listing;
    tarry__routine routine;
    tarry__tiling tiling;
} tiled_program;

static tarry__tile_form form_of(const tarry__tiling *tiling, size_t view) {
    const tarry__tiling_axis *columns = &tiling->axes[0], *rows = &tiling->axes[1];
    const int64_t column_stride = tiling->column_strides[view],
                  row_stride = tiling->row_strides[view];
    const bool is_one_row = rows->length == 1 || row_stride == column_stride * columns->length;
    if (column_stride == 1 && is_one_row && !tiling->is_transposed)
        return TARRY__DENSE_TILES;
    const bool is_repeated = row_stride == 0 && rows->length > FEW_ROWS;
    if (!is_one_row && columns->length < (is_repeated ? SHORT_BROADCAST_ROW : SHORT_ROW))
        return TARRY__ANY_STRIDES;
    if (column_stride == 0)
        return TARRY__ONE_PER_ROW;
    return column_stride == 1 ? TARRY__DENSE_ROWS : TARRY__ANY_STRIDES;
}

static bool is_strided(const tarry__tiling *tiling) {
    for (size_t view = 0; view < tiling->view_count; view++) {
        if (tiling->column_strides[view] != 0 && tiling->column_strides[view] != 1)
            return true;
    }
    return false;
}

static void run_tiles(void *data, int64_t begin, int64_t end) {
    const tiled_program *program = data;
    tarry__interpreter interpreter;
    tarry__tile tile;
    tarry__interpreter_start(&interpreter, &program->routine);
    for (int64_t index = begin; index < end; index++) {
        tarry__tiling_locate(&program->tiling, index, &tile);
        tarry__interpreter_run(&interpreter, &tile);
    }
}

/* Not inlined, so that a direct call does not pay for this frame. */
__attribute__((noinline)) static void run_tiled(const tarry__team *team, tarry__code_cache *code,
                                                const tarry__step *steps, size_t count,
                                                int64_t size) {
    tiled_program program;
    tarry__listing_init(&program.listing, steps, count);
    tarry__tiling_init(&program.tiling, program.listing.views, program.listing.view_count);
    tarry__tile_form forms[TARRY__MAX_LISTED_VIEWS];
    for (size_t view = 0; view < program.listing.view_count; view++)
        forms[view] = form_of(&program.tiling, view);
    tarry__routine_prepare(&program.routine, &program.listing, forms, code, size);
    program.routine.prefetches = program.routine.stages.count > 1 && size >= STREAMED_ELEMENTS;
    const bool alternates = size >= STREAMED_ELEMENTS && !program.routine.prefetches &&
                            program.tiling.axes[1].length == 1 && is_strided(&program.tiling);
    tarry__tiling_cut(&program.tiling, tarry__smaller(program.routine.capacity,
                                                      alternates ? BRIEF_TILE : INT64_MAX));
    tarry__tiling_share(&program.tiling, team, run_tiles, &program);
    tarry__routine_release(&program.routine);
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
        operands[i] = tarry__view_at(step->operands[i].view, begin);
    tarry__loop_run(&step->loop, tarry__view_at(step->store, begin), operands, end - begin);
}

/* Runs a short lone step whose operands are dense or single elements, which are spread out here. */
static bool run_short(const tarry__step *step, int64_t size) {
    alignas(64) char spread[TARRY__MAX_OPERANDS][SPREAD_ELEMENTS * sizeof(double)];
    bool is_spread[TARRY__MAX_OPERANDS] = {0};
    const int64_t batch =
        SPREAD_ELEMENTS >> (step->loop.operands[step->loop.operand_count - 1] == TARRY_C128);
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        const tarry__view *view = step->operands[i].view;
        const int64_t length = dense_size(view, step->loop.operands[i]);
        if (length != size && length != 1)
            return false;
        if ((is_spread[i] = length != size))
            tarry__mover_for(view->dtype)
                ->strided(spread[i], 1, view->data, 0, tarry__smaller(size, batch));
    }
    for (int64_t done = 0; done < size; done += batch) {
        const void *operands[TARRY__MAX_OPERANDS];
        for (size_t i = 0; i < step->loop.operand_count; i++)
            operands[i] = is_spread[i] ? spread[i] : tarry__view_at(step->operands[i].view, done);
        tarry__loop_run(&step->loop, tarry__view_at(step->store, done), operands,
                        tarry__smaller(size - done, batch));
    }
    return true;
}

static bool has_dense_operands(const tarry__step *step, int64_t size) {
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        if (dense_size(step->operands[i].view, step->loop.operands[i]) != size)
            return false;
    }
    return true;
}

void tarry__program_run(const tarry__team *team, tarry__code_cache *code, const tarry__step *steps,
                        size_t count) {
    /* A lone step that can write straight to its store may need no tiles. */
    bool lone = count == 1 && steps->dtype == steps->loop.result;
    int64_t size = lone ? dense_size(steps->store, steps->dtype) : -1;
    if (size > 0 && size <= SHORT_STEP && run_short(steps, size))
        return;
    if (size > 0 && has_dense_operands(steps, size))
        tarry__team_for(team, run_direct, (void *)steps, size, tarry__map_grain(team, size));
    else if ((size = tarry__view_size(steps[count - 1].store)) > 0)
        run_tiled(team, code, steps, count, size);
}
