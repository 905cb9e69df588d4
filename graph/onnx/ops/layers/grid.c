/* Grids of positions from -1 to 1, whose coordinates start with that of the last axis. */
#include "graph/onnx/ops/layers/sampler.h"

typedef struct {
    int taps;
    tarry__edge edge;
    bool aligns_corners;
} grid_sampling;

static tarry_array *position_of(tarry__eval *eval, tarry_array *coordinate, int64_t length) {
    const bool aligns = ((const grid_sampling *)eval->node->data)->aligns_corners;
    return tarry__eval_affine(eval, tarry__eval_affine(eval, coordinate, 1, 1),
                              (double)(length - aligns) / 2, aligns ? 0 : -0.5);
}

static tarry_error *sample_grid(tarry__eval *eval) {
    const grid_sampling *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *grid = eval->inputs[1], *positions[TARRY_MAX_NDIM];
    tarry_error *error = tarry__sampler_check(x, how->taps);
    if (error)
        return error;
    const int64_t axes = x->ndim - 2;
    if (grid->ndim != x->ndim || grid->shape[0] != x->shape[0] || grid->shape[axes + 1] != axes)
        return tarry__invalid("grid %s does not suit X %s", TARRY__SHAPE(grid), TARRY__SHAPE(x));
    grid = tarry__eval_widen(eval, grid);
    for (int64_t i = 0; i < axes; i++) {
        const int64_t key[] = {TARRY_INDEX_ELLIPSIS, TARRY_INDEX_INTEGER, axes - 1 - i};
        positions[i] = position_of(eval, tarry_op_index(scope, grid, key, 3), x->shape[2 + i]);
    }
    const tarry__sampler sampler = {eval,
                                    x,
                                    tarry__sampler_table(eval, x),
                                    tarry__eval_count(eval, x->shape[0], (size_t)axes),
                                    how->taps,
                                    .edge = how->edge};
    return tarry__eval_give_alike(eval, tarry_op_moveaxis(scope, tarry__sample(&sampler, positions),
                                                          &(int64_t){-1}, 1, &(int64_t){1}, 1));
}

static void lower_grid_sample(tarry__lowering *self) {
    static const int taps[] = {2, 1, 4, 2, 4};
    grid_sampling how = {.taps = taps[tarry__onnx_attribute_choice(
                             self, "mode", "linear|nearest|cubic|bilinear|bicubic")],
                         .aligns_corners = tarry__onnx_attribute_int(self, "align_corners", 0)};
    how.edge =
        (tarry__edge)tarry__onnx_attribute_choice(self, "padding_mode", "zeros|border|reflection");
    if (how.edge == TARRY__EDGE_MIRROR_BEYOND && how.aligns_corners)
        how.edge = TARRY__EDGE_MIRROR_ON;
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = sample_grid,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static tarry_error *make_affine_grid(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *theta = eval->inputs[0];
    tarry_value size;
    tarry_error *error = tarry__eval_list(eval, 1, "size", &size);
    if (error)
        return error;
    const int64_t axes = (int64_t)size.count - 2;
    if (axes < 2 || axes > 3 || theta->ndim != 3 || theta->shape[0] != size.list[0] ||
        theta->shape[1] != axes || theta->shape[2] != axes + 1)
        return tarry__invalid("theta %s does not suit a size of %u elements", TARRY__SHAPE(theta),
                              (unsigned)size.count);
    const int64_t shape[] = {theta->shape[0], 1, 1, 1};
    tarry_array *columns[4] = {0}, *grid = NULL;
    tarry_op_unstack(scope, tarry__eval_widen(eval, theta), 2, columns);
    for (int64_t i = axes; !tarry_scope_error(scope) && i >= 0; i--) {
        tarry__layout spread;
        tarry__layout_set(&spread, theta->dtype, shape, (size_t)axes + 1);
        spread.shape[spread.ndim++] = axes;
        tarry_array *term =
            tarry_op_reshape(scope, columns[i], spread.shape, spread.ndim, TARRY_NONE);
        if (i < axes) {
            const int64_t length = size.list[1 + axes - i];
            const double edge =
                tarry__eval_setting(eval) || length < 1 ? 1 : 1 - 1 / (double)length;
            tarry_array *line =
                tarry_op_linspace(scope, -edge, edge, length, columns[i]->dtype, true);
            line = tarry_op_reshape(scope, line, (int64_t[]){length, 1, 1, 1}, 2 + (size_t)i,
                                    TARRY_NONE);
            term = tarry_op_add(scope, grid, tarry_op_multiply(scope, term, line));
        }
        grid = term;
    }
    return tarry__eval_give_alike(eval, grid);
}

static void lower_affine_grid(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_int(self, "align_corners", 0));
}

const tarry__onnx_op tarry__onnx_grid_ops[] = {
    {"AffineGrid", 20, "xx", 1, "align_corners:int", lower_affine_grid, .fn = make_affine_grid,
     .reads_settings = true},
    {"GridSample", 16, "xx", 1, "align_corners:int mode:string padding_mode:string",
     .lower = lower_grid_sample},
    {0}};
