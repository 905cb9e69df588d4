/* The backward pass: one loop over the entries, newest first, that only queues ops. */
#include "autograd/gradient.h"
#include "engine/floats.h"
#include "ndarray/ops/compose.h"
#include "ndarray/table.h"

struct tarry_backward {
    tarry_scope *scope;
    const tarry__entry *entry;
    tarry_array *seeds[TARRY__MAX_OUTPUTS];
    bool owns_first_seed;
    const tarry_array *taken_seed;
};

tarry_array *tarry_backward_input(const tarry_backward *step, size_t index) {
    return step && index < step->entry->input_count ? step->entry->slots[index].saved : NULL;
}

tarry_array *tarry_backward_output(const tarry_backward *step, size_t index) {
    return step && index < step->entry->output_count
               ? step->entry->slots[step->entry->input_count + index].saved
               : NULL;
}

const tarry_value *tarry_backward_attr(const tarry_backward *step, size_t index) {
    return step && index < step->entry->op->attr_count ? &step->entry->attrs[index] : NULL;
}

tarry_array *tarry_backward_seed(const tarry_backward *step, size_t index) {
    return step && index < step->entry->output_count ? step->seeds[index] : NULL;
}

bool tarry_backward_wants(const tarry_backward *step, size_t index) {
    return step && index < step->entry->input_count && step->entry->slots[index].node;
}

void tarry_backward_give(tarry_backward *step, size_t index, tarry_array *gradient) {
    if (!tarry_backward_wants(step, index))
        return;
    if (!gradient)
        tarry__scope_check(step->scope, tarry__invalid("the gradient of input %zu is NULL", index));
    else if (!tarry__is_builtin(step->entry->op)) /* a user may go on to change the array */
        gradient = tarry_op_clone(step->scope, gradient);
    if (gradient)
        tarry__gradient_add(step->scope, &step->entry->slots[index], gradient,
                            gradient == step->taken_seed);
}

size_t tarry__backward_input_count(const tarry_backward *step) {
    return step->entry->input_count;
}

const tarry__view *tarry__backward_describe(const tarry_backward *step, size_t index) {
    return &step->entry->slots[index].view;
}

tarry_array *tarry__backward_take_seed(tarry_backward *step) {
    tarry_array *seed =
        step->owns_first_seed ? step->seeds[0] : tarry_op_copy(step->scope, step->seeds[0]);
    step->taken_seed = seed;
    return seed;
}

/* Tells whether any gradient has reached the entry, and if so gives its other float outputs zeros.
 * A user's rule gets each seed in its output's own dtype. */
static bool take_seeds(tarry_backward *step) {
    const tarry__entry *entry = step->entry;
    const tarry__slot *outputs = entry->slots + entry->input_count;
    bool reached = false;
    for (size_t i = entry->output_count; i-- > 0;) {
        step->seeds[i] = tarry__gradient_take(step->scope, &outputs[i], &step->owns_first_seed);
        reached |= step->seeds[i] != NULL;
    }
    for (size_t i = 0; reached && i < entry->output_count; i++) {
        const tarry__view *output = &outputs[i].view;
        if (!step->seeds[i] && outputs[i].node)
            step->seeds[i] = tarry_op_zeros(step->scope, output->shape, output->ndim,
                                            tarry__compute_dtype(output->dtype));
        if (step->seeds[i] && !tarry__is_builtin(entry->op))
            step->seeds[i] = tarry__compose_cast(step->scope, step->seeds[i], output->dtype);
    }
    return reached;
}

static tarry_error *undo(tarry_scope *scope, const tarry__entry *entry) {
    if (!entry->op) {
        tarry__tape_node *node = entry->slots[0].node;
        if (node->gradient)
            node->result =
                tarry_array_retain(tarry__compose_cast(scope, node->gradient, node->dtype));
        node->owns_gradient = false;
        return tarry_scope_reset(scope);
    }
    tarry_backward step = {.scope = scope, .entry = entry};
    bool reached = take_seeds(&step);
    bool wanted = false;
    for (size_t i = 0; i < entry->input_count; i++)
        wanted |= tarry_backward_wants(&step, i);
    if (reached && wanted && !entry->rule)
        tarry__scope_check(scope,
                           tarry__errorf(TARRY_ERR_UNSUPPORTED, "the op has no gradient rule"));
    else if (reached && wanted && !scope->error)
        tarry__scope_check(scope, entry->rule->fn(scope, &step, (void *)entry->rule->data));
    tarry_error *error = tarry_scope_reset(scope);
    return error ? tarry__error_wrap(error, "the gradient of %s", entry->op->name) : NULL;
}

static tarry_error *check_seed(const tarry_tape *tape, const tarry_array *output,
                               const tarry_array *seed) {
    const tarry_array *foreign = tarry__array_engine(output) != tape->engine ? output : seed;
    if (foreign && tarry__array_engine(foreign) != tape->engine)
        return tarry__engine_mismatch(tarry__array_engine(foreign),
                                      foreign == seed ? "seed" : "output", "the array");
    if (!tarry__has_gradient(output))
        return tarry__bad_dtype("an output of %s has no gradient", tarry_dtype_name(output->dtype));
    if (!seed && output->size != 1)
        return tarry__invalid("an output of shape %s is not one number, and so needs a seed",
                              TARRY__SHAPE(output));
    if (seed && !(tarry__broadcasts_to(output->shape, output->ndim, seed->shape, seed->ndim) &&
                  tarry__broadcasts_to(seed->shape, seed->ndim, output->shape, output->ndim)))
        return tarry__invalid("a seed of shape %s does not fit an output of shape %s",
                              TARRY__SHAPE(seed), TARRY__SHAPE(output));
    return NULL;
}

/* The seed is cloned, since a result could otherwise be the caller's own array. */
static tarry_error *sow(tarry_tape *tape, tarry_scope *scope, const tarry_array *output,
                        tarry_array *seed) {
    if (tape->is_spent)
        return tarry__invalid(
            "the tape's record has been released; keep it with TARRY_BACKWARD_KEEP");
    tarry__tape_node *node = NULL;
    tarry_error *error = check_seed(tape, output, seed);
    if (error || (error = tarry__tape_use(tape, output, &node)) || !node)
        return error;
    tarry__slot slot = tarry__slot_of(output, node);
    seed = seed ? tarry_op_clone(scope, seed) : tarry_scope_scalar(scope, 1, output->dtype);
    if (seed)
        tarry__gradient_add(scope, &slot, seed, false);
    error = tarry_scope_reset(scope);
    if (error)
        tarry__gradient_set(node, NULL, false);
    return error;
}

static tarry_error *undo_all(tarry_tape *tape, tarry_scope *scope, bool keeps) {
    for (tarry__tape_node *node = tape->newest_node; node; node = node->older) {
        tarry_array_release(node->result);
        node->result = NULL;
    }
    tarry_error *error = NULL;
    for (tarry__entry *entry = tape->newest_entry, *older; entry && !error; entry = older) {
        older = entry->older;
        error = undo(scope, entry);
        if (!keeps) {
            tarry__entry_free(entry);
            tape->newest_entry = older;
        }
    }
    for (tarry__tape_node *node = tape->newest_node; node; node = node->older)
        tarry__gradient_set(node, NULL, false);
    tape->is_spent = !keeps;
    tape->has_results = !error;
    return error;
}

tarry_error *tarry_tape_backward(tarry_tape *tape, tarry_array *output, tarry_array *seed,
                                 uint32_t flags) {
    TARRY__DEFAULT_FLOATS;
    tarry_error *error = tarry__tape_check(tape, __func__);
    if (error || !output)
        return error ? error : tarry__null_argument("output");
    if (flags & ~(uint32_t)TARRY_BACKWARD_KEEP)
        return tarry__invalid("%s: unknown flags %#x", __func__, flags);
    tarry_scope *scope = tarry_scope_open(tape->engine);
    if (!scope)
        return tarry__no_memory();
    tarry__tape_lock(tape);
    error = sow(tape, scope, output, seed);
    if (!error)
        error = undo_all(tape, scope, flags & TARRY_BACKWARD_KEEP);
    tarry__tape_unlock(tape);
    tarry_error_release(tarry_scope_close(scope));
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
