#include "ndarray/plan/quick.h"

#include "engine/hold.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/ops/map/elementwise.h"
#include "ndarray/plan/launch.h"

typedef struct {
    tarry__step step;
    tarry__view views[2];
    tarry_array *const *inputs;
    tarry_array *result;
} quick_run;

static bool is_plain(const tarry_engine *engine, const tarry_array *array) {
    return array && array->is_dense && tarry__array_engine(array) == engine &&
           !tarry__chunk_is_synchronous(array->chunk);
}

static bool are_alike(const tarry_array *a, const tarry_array *b) {
    return a->dtype == b->dtype && TARRY__SAME_SHAPE(a, b);
}

/* With the inputs locked. Nobody else has seen the result's chunk, which is as good as holding it.
 */
static bool run(void *data) {
    quick_run *self = data;
    const tarry__step *step = &self->step;
    const void *operands[2];
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        const tarry_array *input = self->inputs[step->operands[i].view - self->views];
        if (!input->chunk->buffer)
            return false;
        operands[i] = tarry__array_data(input);
    }
    self->result = tarry__array_create_allocated(self->inputs[0], step->dtype);
    if (self->result)
        tarry__loop_run(&step->loop, self->result->chunk->buffer->allocation.data, operands,
                        self->result->size);
    return self->result;
}

tarry_array *tarry__run_quickly(tarry_engine *engine, const tarry__op_row *row,
                                tarry_array *const *inputs, size_t count) {
    if (row->rules->run != tarry__elementwise_run || count != row->op.input_count || count > 2 ||
        !inputs)
        return NULL;
    const tarry_array *first = inputs[0];
    const tarry_array *last = inputs[count - 1];
    if (!is_plain(engine, first) || !is_plain(engine, last) || !are_alike(first, last) ||
        first->size == 0 || first->size > TARRY__INLINE_ELEMENTS || !tarry__may_run_inline(engine))
        return NULL;

    quick_run self;
    self.inputs = inputs;
    self.views[0].dtype = self.views[1].dtype = first->dtype;
    tarry__elementwise_step(
        &(tarry__call){.rules = row->rules, .inputs = self.views, .input_count = count},
        &self.step);
    const tarry__loop *loop = &self.step.loop;
    if (!loop->fn || loop->operands[0] != first->dtype || loop->result != self.step.dtype)
        return NULL;

    bool in_order = (uintptr_t)first->chunk < (uintptr_t)last->chunk;
    tarry__dep deps[] = {tarry__array_dep(in_order ? first : last, TARRY_READ),
                         tarry__array_dep(in_order ? last : first, TARRY_READ)};
    return tarry__run_inline(deps, first->chunk == last->chunk ? 1 : 2, run, &self) ? self.result
                                                                                    : NULL;
}
