/* Sums of products in Einstein's notation. Labels that only one operand has are summed first, and
 * the operands are then contracted in pairs. */
#include <stdlib.h>

#include "ndarray/ops/param.h"
#include "ndarray/ops/product/term.h"
#include "ndarray/ops/scope.h"

typedef struct {
    tarry_scope *scope;
    tarry__subscripts subscripts;
    size_t count;
    tarry__einsum_term *terms;
    tarry__labelled *labelled;
    tarry__pairing *order;
    tarry__axis_labels *labels;
    uint64_t output;
    tarry_dtype dtype; /* of the steps */
} einsum;

/* A real term stays real, even where the result is complex. */
static tarry_dtype dtype_for(const einsum *self, tarry__einsum_term term) {
    return tarry__is_complex(tarry_array_dtype(term.array)) ? self->dtype
                                                            : tarry__real_dtype(self->dtype);
}

/* Gives the labels that the output or a second operand has. */
static uint64_t make_terms(einsum *self, tarry_array *const *operands) {
    uint64_t seen = 0, shared = self->output;
    for (size_t i = 0; i < self->count; i++) {
        self->terms[i] = tarry__term_of(self->scope, operands[i], self->labels[i].of_axis);
        shared |= seen & self->terms[i].labels;
        seen |= self->terms[i].labels;
    }
    return shared;
}

/* With several steps, 16-bit floats are computed in float32 and rounded once. */
static void sum_lone_labels(einsum *self, uint64_t shared) {
    size_t steps = self->count - 1;
    for (size_t i = 0; i < self->count; i++)
        steps += (self->terms[i].labels & ~shared) != 0;
    if (steps > 1)
        self->dtype = tarry__compute_dtype(self->dtype);
    for (size_t i = 0; i < self->count; i++) {
        tarry__einsum_term *term = &self->terms[i];
        if (term->labels & ~shared)
            *term = tarry__term_sum(self->scope, *term, shared, dtype_for(self, *term));
        self->labelled[i] = (tarry__labelled){i, term->labels};
    }
}

/* A pair of narrow operands must not wrap or round before the wider ones come in. */
static void contract(einsum *self, tarry__pairing pairing) {
    tarry_scope *scope = self->scope;
    tarry__einsum_term *first = &self->terms[pairing.result.place];
    tarry__einsum_term a = *first, b = self->terms[pairing.second];
    tarry_array *const used[] = {a.array, b.array};
    const size_t owned = scope->count;
    const tarry_dtype promoted = tarry_dtype_promote(a.array->dtype, b.array->dtype);
    if (tarry__real_dtype(promoted) != tarry__real_dtype(self->dtype)) {
        tarry__einsum_term *smaller = a.array->size < b.array->size ? &a : &b;
        smaller->array = tarry__compose_cast(scope, smaller->array, dtype_for(self, *smaller));
    }
    *first = tarry__term_contract(scope, a, b, pairing.result.labels);
    tarry__scope_drop_since(scope, owned, &first->array, first->array != NULL);
    tarry_scope_drop(scope, used[0]);
    tarry_scope_drop(scope, used[1]);
}

static tarry_array *evaluate(einsum *self, tarry_array *const *operands) {
    const tarry_dtype result_dtype = self->dtype;
    self->output = (UINT64_C(1) << self->subscripts.output_ndim) - 1;
    sum_lone_labels(self, make_terms(self, operands));
    if (self->scope->error)
        return NULL;
    tarry__order_pairs(self->order, self->labelled, self->count, self->output,
                       self->subscripts.lengths);
    size_t last = 0;
    for (size_t i = 0; !self->scope->error && i + 1 < self->count; i++) {
        contract(self, self->order[i]);
        last = self->order[i].result.place;
    }
    return tarry__compose_cast(self->scope,
                               tarry__term_spread(self->scope, self->terms[last], self->output),
                               result_dtype);
}

static tarry_error *compose_einsum(const tarry__call *call, tarry_scope *scope,
                                   tarry_array *const *inputs, tarry_array **result) {
    einsum self = {scope, .count = call->input_count,
                   .dtype = tarry__promoted_values(call->op, call->inputs, call->input_count)};
    self.terms = calloc(self.count, sizeof *self.terms + sizeof *self.labelled +
                                        sizeof *self.order + sizeof *self.labels);
    if (!self.terms)
        return tarry__no_memory();
    self.labelled = (tarry__labelled *)(self.terms + self.count);
    self.order = (tarry__pairing *)(self.labelled + self.count);
    self.labels = (tarry__axis_labels *)(self.order + self.count);
    tarry_error *error = tarry__subscripts_read(&self.subscripts, call->attrs, call->inputs,
                                                self.count, self.labels);
    if (!error)
        *result = evaluate(&self, inputs);
    free(self.terms);
    return error;
}

TARRY__OP(einsum, OTHER, "operands...: any, /, subscripts: text",
          "Sums products by subscripts such as 'ij,jk->ik', as NumPy's einsum does.") = {
    .compose = compose_einsum, .flags = TARRY__READS_IN_TURN};
