/* Non-maximum suppression. One step finds each row's boxes, and once they are counted, another
 * lists them. */
#include "ndarray/kernels/layers/suppression.h"

#include <inttypes.h>
#include <math.h>

#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"

enum {
    IOU_THRESHOLD,
    SCORE_THRESHOLD,
    LIMIT,
    CENTERED
};

static tarry_error *infer_kept(const tarry__call *call, tarry__layout *result) {
    const tarry__view *scores = &call->inputs[1];
    tarry__layout_set(result, TARRY_I64, scores->shape, scores->ndim);
    result->shape[scores->ndim - 1] = 1 + call->attrs[LIMIT].integer;
    return NULL;
}

static double work(const tarry__call *call) {
    return (double)tarry__view_size(&call->inputs[1]) * (double)call->attrs[LIMIT].integer;
}

static tarry_error *run_kept(tarry__call *call) {
    const tarry_value *attrs = call->attrs;
    const tarry__suppression job = {
        &call->inputs[0],          &call->inputs[1],
        attrs[IOU_THRESHOLD].real, attrs[SCORE_THRESHOLD].kind ? attrs[SCORE_THRESHOLD].real : NAN,
        attrs[CENTERED].integer,   attrs[LIMIT].integer,
        call->outputs->data};
    return tarry__suppress(call->team, &job) ? NULL : tarry__no_memory();
}

static const tarry_param kept_attrs[] = {
    {.name = "iou_threshold", .type = TARRY_PARAM_FLOAT},
    {.name = "score_threshold", .type = TARRY_PARAM_FLOAT, .flags = TARRY_PARAM_OPTIONAL},
    {.name = "limit", .type = TARRY_PARAM_INT},
    {.name = "centered", .type = TARRY_PARAM_BOOL}};

static const tarry__op_row find_kept = {
    .op = {.name = "non_max_suppression",
           .inputs = tarry__step_params,
           .input_count = 2,
           .attrs = kept_attrs,
           .attr_count = CENTERED + 1,
           .outputs = &tarry__step_output,
           .output_count = 1,
           .flags = TARRY_OP_CONSTANT},
    .rules = &(const tarry__op_rules){
        .infer = infer_kept, .run = run_kept, .work = work, .flags = TARRY__HEAVY}};

static tarry_error *infer_list(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, TARRY_I64,
                      (int64_t[]){(int64_t)call->inputs->ndim, call->attrs[0].integer}, 2);
    return NULL;
}

static tarry_error *run_list(tarry__call *call) {
    const tarry__view *kept = call->inputs;
    const size_t last = kept->ndim - 1;
    const int64_t total = call->attrs[0].integer;
    const int64_t *line = kept->data;
    int64_t *next = call->outputs->data;
    for (int64_t row = 0, done = 0; done < total; row++, done += *line, line += kept->shape[last]) {
        for (int64_t i = 1; i <= *line; i++, next++) {
            next[(int64_t)last * total] = line[i];
            for (int64_t axis = (int64_t)last, rest = row; axis-- > 0; rest /= kept->shape[axis])
                next[axis * total] = rest % kept->shape[axis];
        }
    }
    return NULL;
}

static const tarry__op_rules list_rules = {.infer = infer_list, .run = run_list};
static const tarry__op_row list_kept = TARRY__STEP_ROW("non_max_suppression", 1, 1, &list_rules);

static tarry_error *check(const tarry__call *call) {
    const tarry__view *boxes = &call->inputs[0], *scores = &call->inputs[1];
    const tarry_value *attrs = call->attrs;
    if (boxes->ndim < 2 || scores->ndim < 1 || boxes->shape[boxes->ndim - 1] != 4 ||
        boxes->shape[boxes->ndim - 2] != scores->shape[scores->ndim - 1] ||
        !tarry__broadcasts_to(scores->shape, scores->ndim, boxes->shape, boxes->ndim - 1))
        return tarry__invalid("boxes %s and scores %s are not (..., count, 4) and (..., count)",
                              TARRY__SHAPE(boxes), TARRY__SHAPE(scores));
    if (!(attrs[IOU_THRESHOLD].real >= 0 && attrs[IOU_THRESHOLD].real <= 1))
        return tarry__invalid("iou_threshold %g must be from 0 to 1", attrs[IOU_THRESHOLD].real);
    if (attrs[SCORE_THRESHOLD].kind && isnan(attrs[SCORE_THRESHOLD].real))
        return tarry__invalid("score_threshold is NaN");
    if (attrs[LIMIT].kind && attrs[LIMIT].integer < 0)
        return tarry__invalid("limit %" PRId64 " is negative", attrs[LIMIT].integer);
    return NULL;
}

static tarry_error *compose(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **result) {
    tarry_error *error = check(call);
    if (error)
        return error;
    tarry_value attrs[CENTERED + 1], total = tarry__int_value(0);
    memcpy(attrs, call->attrs, sizeof attrs);
    const int64_t count = inputs[1]->shape[inputs[1]->ndim - 1];
    if (!attrs[LIMIT].kind || attrs[LIMIT].integer > count)
        attrs[LIMIT] = tarry__int_value(count);
    tarry_array *kept = tarry__compose_step(scope, &find_kept, inputs, attrs);
    tarry_array *sum =
        tarry_op_sum(scope, tarry_op_slice(scope, kept, -1, 0, 1, 1), NULL, 0, TARRY_I64, false);
    if (sum)
        error = tarry_array_read(sum, &total.integer, sizeof total.integer, TARRY_FOREVER);
    if (!error)
        *result = tarry__compose_step(scope, &list_kept, &kept, &total);
    return error;
}

TARRY__OP(non_max_suppression, OTHER | WAITS | CONSTANT,
          "boxes: reals, scores: reals, /, *, iou_threshold: float = 0.5, score_threshold: float = "
          "none, limit: int = none, centered: bool = false",
          "Goes through each row of scores from the best, and keeps a box unless its intersection "
          "over union with a kept one is above iou_threshold. It takes only scores above "
          "score_threshold, and at most limit from a row. A box is two opposite corners, or if "
          "centered a centre and two sides, and the boxes broadcast over the rows. Gives indices "
          "into scores, with shape (ndim, count). It waits to count them.") = {.compose = compose};
