/* Checking gradients against central differences. A second derivative is checked as the first of a
 * function that differentiates the user's. A complex element is two numbers. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "autograd/core/rule.h"
#include "engine/base/floats.h"
#include "engine/base/sized.h"
#include "ndarray/ops/scope.h"

typedef struct {
    tarry_engine *engine;
    tarry_checked_fn fn;
    void *data;
    tarry_array *const *inputs;
    size_t count;
    tarry_gradient_check_options options;
    tarry_array **copies;    /* room for the inputs of one call of `fn` */
    tarry_array **gradients; /* owned; NULL for integers and bools */
    tarry_array **tangents;  /* room for those of the copies */
    tarry_array *direction;  /* owned; float64 or complex128, in the shape of the result */
    bool is_nested;          /* `fn` differentiates, which only a started tape sees */
    tarry_device device;     /* of the scopes that `fn` gets: a GPU if any input is on one */
    bool is_precise;         /* every float is float64, also as part of a complex number */
} check;

/* One real number of the inputs. */
typedef struct {
    size_t input;
    int64_t index;
    bool is_imaginary;
} coordinate;

/* Each copy stays on the device of its input. The scope is then ready for `fn`. */
static void copy_inputs(const check *self, tarry_scope *scope) {
    for (size_t i = 0; i < self->count; i++)
        self->copies[i] = self->inputs[i] ? tarry_op_copy(scope, self->inputs[i]) : NULL;
    tarry_scope_set_device(scope, self->device);
}

static tarry_array *element(tarry_scope *scope, tarry_array *const *dense, const coordinate *at) {
    tarry_array *flat = tarry_op_reshape(scope, dense[at->input], &(int64_t){-1}, 1, TARRY_NONE);
    return tarry_op_slice(scope, flat, 0, at->index, at->index + 1, 1);
}

static tarry_array *part(tarry_scope *scope, tarry_array *const *dense, const coordinate *at) {
    return (at->is_imaginary ? tarry_op_imag : tarry__real_part)(scope, element(scope, dense, at));
}

static tarry_array *times_i(tarry_scope *scope, tarry_array *x) {
    return tarry_op_complex(scope, tarry_scope_scalar(scope, 0, TARRY_F64), x);
}

static void move(tarry_scope *scope, tarry_array *const *dense, const coordinate *at, double step) {
    tarry_array *moved = element(scope, dense, at),
                *by = tarry_scope_scalar(scope, step, TARRY_F64);
    tarry_op_add_into(scope, moved, moved, at->is_imaginary ? times_i(scope, by) : by);
}

static tarry_array *random_like(tarry_scope *scope, tarry_generator *generator,
                                const tarry_array *x) {
    tarry_array *real = tarry_op_uniform(scope, generator, x->shape, x->ndim, 0.5, 1.5, TARRY_F64);
    if (!tarry__is_complex(x->dtype))
        return real;
    return tarry_op_complex(
        scope, real, tarry_op_uniform(scope, generator, x->shape, x->ndim, 0.5, 1.5, TARRY_F64));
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
        self->is_precise &= !tarry__has_gradient(self->copies[i]) ||
                            tarry__real_dtype(self->copies[i]->dtype) == TARRY_F64;
    }
    tarry_scope *taped = tarry_scope_open(self->engine);
    tarry_scope_set_device(taped, self->device);
    if (!self->is_nested)
        tarry_scope_set_tape(taped, tape);
    tarry_array *result =
        error || tarry_scope_error(scope) ? NULL : self->fn(taped, self->copies, self->data);
    if (!result)
        return close_with(taped, error ? error : tarry__invalid("the function gave NULL"));

    self->is_precise &= tarry__real_dtype(result->dtype) == TARRY_F64;
    tarry_scope_set_device(scope, tarry_array_device(result));
    self->direction = tarry_array_retain(random_like(scope, generator, result));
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
    tarry_error *error =
        (self->is_nested ? tarry_tape_start : tarry_tape_create)(self->engine, &tape);
    if (!error)
        error = tarry_generator_create(1, &generator);
    if (!error)
        error = differentiate(self, scope, tape, generator);
    tarry_generator_release(generator);
    tarry_tape_release(tape);
    return close_with(scope, error);
}

static tarry_error *read_along_direction(const check *self, tarry_scope *scope, tarry_array *result,
                                         double *value) {
    tarry_array *weighted = tarry__real_part(
        scope, tarry_op_multiply(scope, result, tarry__conjugate(scope, self->direction)));
    return read_number(scope, tarry_op_sum(scope, weighted, NULL, 0, TARRY_NO_DTYPE, false), value);
}

/* Moves one number, and gives where it lands after rounding, and the result along the direction. */
static tarry_error *probe(const check *self, const coordinate *at, double step, double *place,
                          double *value) {
    tarry_scope *scope = tarry_scope_open(self->engine);
    copy_inputs(self, scope);
    move(scope, self->copies, at, step);
    tarry_error *error = read_number(scope, part(scope, self->copies, at), place);
    if (!error && !tarry_scope_error(scope))
        error = read_along_direction(self, scope, self->fn(scope, self->copies, self->data), value);
    return close_with(scope, error);
}

/* Gives the scope an array that a call has handed out, unless that failed. */
static tarry_array *adopt(tarry_scope *scope, tarry_error *error, tarry_array *const *array) {
    tarry_array *clone = tarry__scope_check(scope, error) ? tarry_op_clone(scope, *array) : NULL;
    tarry_array_release(*array);
    return clone;
}

/* The tangent of the result of `fn`, which may change the inputs. NULL tangents are left out. */
static tarry_array *push_forward(const check *self, tarry_scope *scope, tarry_array *const *inputs,
                                 tarry_array *const *tangents) {
    tarry_tangents *level = NULL;
    tarry__scope_check(scope, tarry_tangents_start(self->engine, &level));
    for (size_t i = 0; !scope->error && i < self->count; i++) {
        if (tangents[i])
            tarry__scope_check(scope, tarry_tangents_set(level, inputs[i], tangents[i]));
    }
    tarry_array *result = scope->error ? NULL : self->fn(scope, inputs, self->data), *found = NULL;
    tarry_error *error = scope->error ? NULL : tarry_tangents_get(level, result, &found);
    tarry_tangents_release(level);
    return adopt(scope, error, &found);
}

/* What forward mode gives for the slope that `probe` measures. */
static tarry_error *read_tangent(const check *self, const coordinate *at, double *value) {
    tarry_scope *scope = tarry_scope_open(self->engine);
    if (!scope)
        return tarry__no_memory();
    copy_inputs(self, scope);
    for (size_t i = 0; i < self->count; i++)
        self->tangents[i] =
            self->gradients[i] ? tarry_op_zeros_like(scope, self->copies[i], TARRY_NO_DTYPE) : NULL;
    move(scope, self->tangents, at, 1);
    tarry_array *tangent = push_forward(self, scope, self->copies, self->tangents);
    return close_with(scope, read_along_direction(self, scope, tangent, value));
}

static tarry_error *compare(const check *self, const coordinate *at, const char *what,
                            double claimed, double slope) {
    if (isfinite(slope) && fabs(claimed - slope) <= self->options.tolerance * fmax(1, fabs(slope)))
        return NULL;
    const char *which = !tarry__is_complex(self->inputs[at->input]->dtype) ? ""
                        : at->is_imaginary ? "the imaginary part of "
                                           : "the real part of ";
    return tarry__invalid("at %selement %" PRId64
                          " of input %zu the %s is %.9g, but finite differences give %.9g",
                          which, at->index, at->input, what, claimed, slope);
}

static tarry_error *check_at(const check *self, const coordinate *at) {
    double places[2] = {0}, values[2] = {0}, claimed = 0;
    tarry_scope *scope = tarry_scope_open(self->engine);
    tarry_error *error =
        close_with(scope, read_number(scope, part(scope, self->gradients, at), &claimed));
    for (int side = 0; !error && side < 2; side++)
        error = probe(self, at, side ? self->options.step : -self->options.step, &places[side],
                      &values[side]);
    if (error)
        return error;
    double slope = (values[1] - values[0]) / (places[1] - places[0]);
    error = compare(self, at, "gradient", claimed, slope);
    if (error || !(self->options.flags & TARRY_CHECK_FORWARD))
        return error;
    error = read_tangent(self, at, &claimed);
    return error ? error : compare(self, at, "tangent", claimed, slope);
}

static tarry_error *check_element(const check *self, size_t input, int64_t index) {
    tarry_error *error = check_at(self, &(coordinate){input, index, false});
    return error || !tarry__is_complex(self->inputs[input]->dtype)
               ? error
               : check_at(self, &(coordinate){input, index, true});
}

static tarry_error *run(check *self) {
    bool has_float = false;
    for (size_t i = 0; i < self->count; i++) {
        has_float |= tarry__has_gradient(self->inputs[i]);
        self->device = self->device ? self->device : tarry_array_device(self->inputs[i]);
    }
    if (!has_float)
        return tarry__invalid("no input is a float, so there is nothing to check");
    if (!(self->options.step >= 0 && self->options.tolerance >= 0))
        return tarry__invalid("the step %g and the tolerance %g must not be negative",
                              self->options.step, self->options.tolerance);
    if (self->options.flags & ~(uint64_t)(TARRY_CHECK_FORWARD | TARRY_CHECK_SECOND_ORDER))
        return tarry__invalid("unknown flags %#" PRIx64, self->options.flags);
    self->copies = calloc(self->count, 3 * sizeof(tarry_array *));
    if (!self->copies)
        return tarry__no_memory();
    self->gradients = self->copies + self->count;
    self->tangents = self->gradients + self->count;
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

static void finish(check *self) {
    for (size_t i = 0; self->copies && i < self->count; i++)
        tarry_array_release(self->gradients[i]);
    tarry_array_release(self->direction);
    free(self->copies);
}

/* The two below are checked functions, whose data is a check that has run. They use its room. */

/* The gradients of all the inputs, as one vector. */
static tarry_array *gradients_of(tarry_scope *scope, tarry_array *const *inputs, void *data) {
    const check *self = data;
    tarry_tape *tape = NULL;
    tarry__scope_check(scope, tarry_tape_start(self->engine, &tape));
    for (size_t i = 0; !scope->error && i < self->count; i++) {
        if (self->gradients[i])
            tarry__scope_check(scope, tarry_tape_watch(tape, inputs[i]));
    }
    tarry_array *result = scope->error ? NULL : self->fn(scope, inputs, self->data);
    if (!scope->error)
        tarry__scope_check(scope, tarry_tape_backward(tape, result, self->direction, 0));
    size_t count = 0;
    for (size_t i = 0; !scope->error && i < self->count; i++) {
        tarry_array *found = NULL;
        if (self->gradients[i])
            self->copies[count++] = tarry__moved(
                scope, adopt(scope, tarry_tape_gradient(tape, inputs[i], &found), &found),
                self->device);
    }
    tarry_tape_release(tape);
    return tarry_op_concat(scope, self->copies, count, TARRY_NONE);
}

/* The result's tangent, for inputs that all move along one fixed direction. */
static tarry_array *tangent_of(tarry_scope *scope, tarry_array *const *inputs, void *data) {
    const check *self = data;
    tarry_generator *generator = NULL;
    tarry__scope_check(scope, tarry_generator_create(2, &generator));
    for (size_t i = 0; i < self->count; i++)
        self->tangents[i] = self->gradients[i] ? random_like(scope, generator, inputs[i]) : NULL;
    tarry_generator_release(generator);
    return push_forward(self, scope, inputs, self->tangents);
}

static tarry_error *run_on_derivative(check *first, tarry_checked_fn derivative, const char *what) {
    check self = {first->engine,  derivative,       first, first->inputs, first->count,
                  first->options, .is_nested = true};
    self.options.flags = TARRY_CHECK_FORWARD;
    tarry_error *error = run(&self);
    finish(&self);
    return error ? tarry__error_wrap(error, "differentiating the %s", what) : NULL;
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
    const bool is_second = self.options.flags & TARRY_CHECK_SECOND_ORDER;
    error = run(&self);
    if (!error && is_second)
        error = run_on_derivative(&self, gradients_of, "gradient");
    if (!error && is_second && self.options.flags & TARRY_CHECK_FORWARD)
        error = run_on_derivative(&self, tangent_of, "tangent");
    finish(&self);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
