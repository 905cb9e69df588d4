/* Checking gradients against central differences. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "autograd/rule.h"
#include "engine/floats.h"
#include "engine/sized.h"

typedef struct {
    tarry_engine *engine;
    tarry_checked_fn fn;
    void *data;
    tarry_array *const *inputs;
    size_t count;
    tarry_gradient_check_options options;
    tarry_array **copies;    /* room for the inputs of one call of `fn` */
    tarry_array **gradients; /* owned; NULL for an input that is no float */
    tarry_array *direction;  /* owned; float64, in the shape of the result */
    bool is_precise;         /* every float is float64 */
} check;

static void copy_inputs(const check *self, tarry_scope *scope) {
    for (size_t i = 0; i < self->count; i++)
        self->copies[i] = self->inputs[i] ? tarry_op_copy(scope, self->inputs[i]) : NULL;
}

static tarry_array *element(tarry_scope *scope, tarry_array *dense, int64_t index) {
    return tarry_op_slice(scope, tarry_op_reshape(scope, dense, &(int64_t){-1}, 1, TARRY_NONE), 0,
                          index, index + 1, 1);
}

/* After a failure the scope has the error. */
static tarry_error *read_number(tarry_scope *scope, tarry_array *array, double *number) {
    tarry_array *wide = tarry_op_astype(scope, array, TARRY_F64);
    return wide ? tarry_array_read(wide, number, sizeof *number, TARRY_FOREVER) : NULL;
}

/* Consumes both, and gives the scope's error if it has one, since that came first. */
static tarry_error *close_with(tarry_scope *scope, tarry_error *error) {
    tarry_error *first = tarry_scope_close(scope);
    if (first)
        tarry_error_release(error);
    return first ? first : error;
}

static tarry_error *differentiate(check *self, tarry_scope *scope, tarry_tape *tape,
                                  tarry_generator *generator) {
    copy_inputs(self, scope);
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < self->count; i++) {
        error =
            tarry__has_gradient(self->copies[i]) ? tarry_tape_watch(tape, self->copies[i]) : NULL;
        self->is_precise &=
            !tarry__has_gradient(self->copies[i]) || self->copies[i]->dtype == TARRY_F64;
    }
    tarry_scope *taped = tarry_scope_open(self->engine);
    tarry_scope_set_tape(taped, tape);
    tarry_array *result =
        error || tarry_scope_error(scope) ? NULL : self->fn(taped, self->copies, self->data);
    if (!result)
        return close_with(taped, error ? error : tarry__invalid("the function gave NULL"));

    self->is_precise &= result->dtype == TARRY_F64;
    self->direction = tarry_array_retain(
        tarry_op_uniform(scope, generator, result->shape, result->ndim, 0.5, 1.5, TARRY_F64));
    error = self->direction ? tarry_tape_backward(tape, result, self->direction, 0) : NULL;
    for (size_t i = 0; !error && i < self->count; i++)
        error = tarry__has_gradient(self->copies[i])
                    ? tarry_tape_gradient(tape, self->copies[i], &self->gradients[i])
                    : NULL;
    return close_with(taped, error);
}

static tarry_error *find_gradients(check *self) {
    tarry_tape *tape = NULL;
    tarry_generator *generator = NULL;
    tarry_scope *scope = tarry_scope_open(self->engine);
    tarry_error *error = tarry_tape_create(self->engine, &tape);
    if (!error)
        error = tarry_generator_create(1, &generator);
    if (!error)
        error = differentiate(self, scope, tape, generator);
    tarry_generator_release(generator);
    tarry_tape_release(tape);
    return close_with(scope, error);
}

/* Moves one element, and gives where it lands after rounding, and the result along the direction.
 */
static tarry_error *probe(const check *self, size_t input, int64_t index, double step,
                          double *place, double *value) {
    tarry_scope *scope = tarry_scope_open(self->engine);
    copy_inputs(self, scope);
    tarry_array *moved = element(scope, self->copies[input], index);
    tarry_op_add_into(scope, moved, moved, tarry_scope_scalar(scope, step, TARRY_F64));
    tarry_error *error = read_number(scope, moved, place);
    if (!error && !tarry_scope_error(scope)) {
        tarry_array *weighted =
            tarry_op_multiply(scope, self->fn(scope, self->copies, self->data), self->direction);
        error = read_number(scope, tarry_op_sum(scope, weighted, NULL, 0, TARRY_NO_DTYPE, false),
                            value);
    }
    return close_with(scope, error);
}

static tarry_error *check_element(const check *self, size_t input, int64_t index) {
    double places[2] = {0}, values[2] = {0}, claimed = 0;
    tarry_scope *scope = tarry_scope_open(self->engine);
    tarry_error *error = close_with(
        scope, read_number(scope, element(scope, self->gradients[input], index), &claimed));
    for (int side = 0; !error && side < 2; side++)
        error = probe(self, input, index, side ? self->options.step : -self->options.step,
                      &places[side], &values[side]);
    if (error)
        return error;
    double slope = (values[1] - values[0]) / (places[1] - places[0]);
    if (isfinite(slope) && fabs(claimed - slope) <= self->options.tolerance * fmax(1, fabs(slope)))
        return NULL;
    return tarry__invalid("at element %" PRId64
                          " of input %zu the gradient is %.9g, but finite differences give %.9g",
                          index, input, claimed, slope);
}

static tarry_error *run(check *self) {
    bool has_float = false;
    for (size_t i = 0; i < self->count; i++)
        has_float |= tarry__has_gradient(self->inputs[i]);
    if (!has_float)
        return tarry__invalid("no input is a float, so there is nothing to check");
    if (!(self->options.step >= 0 && self->options.tolerance >= 0))
        return tarry__invalid("the step %g and the tolerance %g must not be negative",
                              self->options.step, self->options.tolerance);
    tarry_error *error = find_gradients(self);
    if (self->options.step == 0)
        self->options.step = self->is_precise ? 1e-6 : 1e-2;
    if (self->options.tolerance == 0)
        self->options.tolerance = self->is_precise ? 1e-5 : 1e-2;
    for (size_t input = 0; !error && input < self->count; input++) {
        for (int64_t index = 0; !error && index < tarry_array_size(self->gradients[input]); index++)
            error = check_element(self, input, index);
    }
    return error;
}

tarry_error *tarry_gradient_check(tarry_engine *engine, tarry_checked_fn fn, void *data,
                                  tarry_array *const *inputs, size_t input_count,
                                  const tarry_gradient_check_options *options) {
    TARRY__DEFAULT_FLOATS;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error || !fn || !inputs)
        return error ? error : tarry__null_argument(fn ? "inputs" : "fn");
    check self = {engine, fn, data, inputs, input_count, .is_precise = true};
    error = tarry__sized_read(&self.options, sizeof self.options, options,
                              "tarry_gradient_check_options");
    if (error)
        return error;
    self.copies = calloc(input_count + 1, 2 * sizeof(tarry_array *));
    if (!self.copies)
        return tarry__no_memory();
    self.gradients = self.copies + input_count;
    error = run(&self);
    for (size_t i = 0; i < input_count; i++)
        tarry_array_release(self.gradients[i]);
    tarry_array_release(self.direction);
    free(self.copies);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
