/* The gradient rule of resampling, which is its transpose. */
#include "ndarray/ops/layers/resize.h"

#include "autograd/core/backward_step.h"
#include "ndarray/ops/attrs.h"

static tarry_error *transpose(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_value attrs[TARRY__RESAMPLE_ATTRS];
    memcpy(attrs, tarry_backward_attr(step, 0), sizeof attrs);
    attrs[TARRY__RESAMPLE_SIZE].list =
        tarry__backward_describe(step, 0)->shape + attrs[TARRY__RESAMPLE_AXIS].integer;
    attrs[TARRY__RESAMPLE_IS_TRANSPOSED].integer ^= true;
    if (seed->size > 0)
        tarry_backward_give(step, 0, tarry__compose_step(scope, &tarry__op_resample, &seed, attrs));
    return NULL;
}

const tarry__gradient_rule tarry__resize_rules[] = {
    {&tarry__op_resample, transpose, .tangent = TARRY__LINEAR},
    {0},
};
