/* Brings a layer's input and weights into the forms that the direct way reads. */
#include "ndarray/ops/layers/direct_layer.h"

#include "ndarray/core/channels_last.h"
#include "ndarray/core/weights.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/ops/layers/work.h"

enum {
    COPIED_ELEMENTS = 1 << 17, /* these fit a second-level cache */
    FEW_POSITIONS = 256, /* with these, reordering the taps adds a twentieth or more to the time */
    TERMS_PER_ELEMENT = 16 /* that take as long as one element of a cheap map */
};

void tarry__layer_cut(const tarry__call *call, tarry__layout_taste taste, tarry__row_rule *rule) {
    const bool has_floats = call->inputs->dtype == TARRY_F32 && call->outputs->dtype == TARRY_F32;
    *rule = (tarry__row_rule){.frame = rule->frame,
                              .most_parts = 1,
                              .work = rule->work + call->rules->work(call) / TERMS_PER_ELEMENT,
                              .takes_epilogue = true,
                              .column_axis = 1,
                              .taste = has_floats ? taste : TARRY__CHANNELS_FIRST};
}

bool tarry__layer_meets_channels_last(const tarry__call *call) {
    return call->rows.taste != TARRY__CHANNELS_FIRST &&
           (tarry__lies_channels_last(call->inputs) || tarry__lies_channels_last(call->outputs));
}

/* The input changes its layout a few items at a time, so that the copy stays in the workers'
 * caches. */
static tarry_error *run_items(tarry__call *call, tarry__direct layer) {
    const tarry__filtering whole = layer.filtering;
    const tarry__view *x = &call->inputs[TARRY__LAYER_X];
    tarry__layout room;
    tarry__view items = tarry__put_channels_last(x, &room), copy;
    if (items.dtype == TARRY_F32 && tarry__view_is_dense(&items)) {
        layer.filtering.from = items.data;
        tarry__direct_run(call->team, &layer);
        return NULL;
    }
    const int64_t positions = tarry__window_outputs(&whole.window);
    const int64_t copied = COPIED_ELEMENTS * tarry__divide_up(tarry__team_workers(call->team), 2);
    const int64_t most = 1 + copied / (1 + tarry__view_size(x) / whole.batch);
    room.shape[0] = tarry__smaller(most, whole.batch);
    tarry_error *error = tarry__call_temporary(call, &items, TARRY_F32, &copy);
    for (int64_t item = 0; !error && item < whole.batch && !tarry__team_stops(call->team);
         item += most) {
        layer.filtering.batch = room.shape[0] = tarry__smaller(most, whole.batch - item);
        layer.filtering.from = copy.data;
        layer.first_row = item * positions;
        layer.filtering.to = (float *)whole.to + layer.first_row * whole.filters;
        if (tarry__view_size(x) > 0) {
            items.data = tarry__view_at(x, item * x->strides[0]);
            tarry__copy(call->team, &copy, &items);
        }
        tarry__direct_run(call->team, &layer);
    }
    return error;
}

static tarry_error *stream_weights(tarry__call *call, tarry__direct layer) {
    tarry__layout room;
    tarry__view x = tarry__put_channels_last(&call->inputs[TARRY__LAYER_X], &room);
    tarry_error *error = tarry__call_dense(call, &x, TARRY_F32, &x);
    layer.filtering.from = x.data;
    return error || tarry__direct_run_unpacked(call->team, &layer) ? error : tarry__no_memory();
}

typedef struct {
    const tarry__team *team;
    const tarry__direct *layer;
} packing;

static void pack(void *data, void *to) {
    const packing *self = data;
    tarry__direct_pack(self->team, self->layer, to, self->layer->filtering.weights);
}

/* Without a kept copy, the weights are packed for this one call. */
static tarry_error *run_weighted(tarry__call *call, tarry__direct layer,
                                 const tarry__keeper *keeper) {
    const tarry__packing form = tarry__direct_packing(&layer);
    const int64_t size = tarry__packed_size(&form);
    const tarry__packer packer = {tarry__kernels, layer.filtering.groups,
                                  (size_t)size * sizeof(float), pack,
                                  &(packing){call->team, &layer}};
    const void *packed = keeper ? keeper->find(keeper->context, &packer) : NULL;
    if (!packed && tarry__direct_streams_weights(&layer) && size > COPIED_ELEMENTS)
        return stream_weights(call, layer);
    if (!packed) {
        tarry__view own;
        tarry_error *error =
            tarry__call_temporary(call, &(tarry__view){.shape = &size, .ndim = 1}, TARRY_F32, &own);
        if (error)
            return error;
        pack(packer.data, own.data);
        packed = own.data;
    }
    layer.filtering.weights = packed;
    return run_items(call, layer);
}

tarry_error *tarry__layer_run_direct(tarry__call *call, tarry__direct layer) {
    layer.filtering.gives_channels_last = tarry__lies_channels_last(call->outputs);
    if (!layer.filtering.weights)
        return run_items(call, layer);
    tarry__weights weights;
    const tarry__keeper *keeper = tarry__weights_open(&weights, call, TARRY__LAYER_WEIGHT);
    const tarry__window *window = &layer.filtering.window;
    weights.is_costly = tarry__window_taps(window) > 1 &&
                        layer.filtering.batch * tarry__window_outputs(window) <= FEW_POSITIONS;
    tarry_error *error = run_weighted(call, layer, keeper);
    tarry__weights_close(&weights);
    return error;
}
