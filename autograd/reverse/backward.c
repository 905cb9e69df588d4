/* The backward pass: one loop over the entries, newest first, that only queues ops. Other recorders
 * see those like any ops, which is all that a gradient of a gradient needs. */
#include <stdlib.h>
#include <string.h>

#include "autograd/core/backward_step.h"
#include "autograd/core/gradient.h"
#include "autograd/reverse/checkpoint.h"
#include "autograd/reverse/tape.h"
#include "engine/base/floats.h"
#include "ndarray/ops/compose.h"

/* Whether the op only added to its first input, in place. That input's gradient is then the
 * output's, and stays where it is, however large. */
static bool only_adds(const tarry__tape_entry *entry) {
    const tarry__tape_operand *from = entry->operands, *to = from + entry->input_count;
    return entry->rule && entry->rule->adds_to_first && to->node && from->node == to->node &&
           from->view.dtype == to->view.dtype && from->offset == to->offset &&
           TARRY__SAME_SHAPE(&from->view, &to->view) &&
           memcmp(from->view.strides, to->view.strides, to->view.ndim * sizeof(int64_t)) == 0;
}

/* Tells whether any gradient has reached the entry, and if so gives its other outputs zeros. */
static bool take_seeds(tarry_backward *step) {
    const tarry__tape_entry *entry = step->entry;
    const tarry__tape_operand *outputs = entry->operands + entry->input_count;
    if ((step->has_first_gradient = only_adds(entry)))
        return (step->seeds[0] = tarry__gradient_peek(step->scope, outputs)) != NULL;
    bool reached = false;
    for (size_t i = entry->output_count; i-- > 0;) {
        step->seeds[i] = tarry__gradient_take(step->scope, &outputs[i], &step->owns_first_seed);
        reached |= step->seeds[i] != NULL;
        step->unreached = (uint8_t)(step->unreached << 1 | !step->seeds[i]);
    }
    for (size_t i = 0; reached && i < entry->output_count; i++) {
        const tarry__view *output = &outputs[i].view;
        tarry_dtype dtype = tarry__seed_dtype(entry, i);
        TARRY__ON_DEVICE(step->scope, outputs[i].device);
        if (step->seeds[i])
            step->seeds[i] = tarry__gradient_cast(step->scope, step->seeds[i], dtype);
        else if (outputs[i].node)
            step->seeds[i] = tarry_op_zeros(step->scope, output->shape, output->ndim, dtype);
    }
    return reached;
}

/* Where the tape began to follow a node, the pass has the whole of its gradient. */
static tarry_error *arrive(tarry_scope *scope, tarry__tape_node *node) {
    if ((node->gradient || !tarry__list_is_empty(&node->batches)) && !node->is_watched)
        return tarry__invalid(
            "the output depends on a gradient or tangent whose computation this tape has not seen; "
            "use tarry_tape_start for a higher order, or stop_gradient for a constant");
    if (!node->result)
        node->result = tarry_array_retain(tarry__gradient_share(scope, node));
    return tarry_scope_reset(scope);
}

static tarry_error *undo(tarry_scope *scope, tarry__tape_entry *entry) {
    if (!entry->op)
        return arrive(scope, entry->operands[0].node);
    tarry_array *few[TARRY__MAX_OUTPUTS];
    tarry_backward step = {.scope = scope, .entry = entry, .seeds = few};
    if (entry->output_count > TARRY__MAX_OUTPUTS &&
        !(step.seeds = malloc(entry->output_count * sizeof(tarry_array *))))
        return tarry__no_memory();
    bool reached = take_seeds(&step);
    bool wanted = false;
    for (size_t i = 0; i < entry->input_count; i++)
        wanted |= tarry_backward_wants(&step, i);
    if (reached && wanted) {
        if (entry->region)
            tarry__region_replay(scope, entry);
        tarry__backward_run(&step);
    }
    if (step.seeds != few)
        free(step.seeds);
    tarry_error *error = tarry_scope_reset(scope);
    return error ? tarry__error_wrap(error, "the gradient of %s", entry->op->name) : NULL;
}

static tarry_error *check_seed(const tarry_tape *tape, const tarry_array *output,
                               const tarry_array *seed) {
    const tarry_array *foreign =
        tarry__array_engine(output) != tape->recorder.engine ? output : seed;
    if (foreign && tarry__array_engine(foreign) != tape->recorder.engine)
        return tarry__engine_mismatch(tarry__array_engine(foreign),
                                      foreign == seed ? "seed" : "output", "the array");
    if (!tarry__has_gradient(output))
        return tarry__bad_dtype("an output of %s has no gradient", tarry_dtype_name(output->dtype));
    if (!seed && tarry__is_complex(output->dtype))
        return tarry__bad_dtype("an output of %s is not a real loss, and so needs a seed",
                                tarry_dtype_name(output->dtype));
    if (seed && tarry__is_complex(seed->dtype) && !tarry__is_complex(output->dtype))
        return tarry__bad_dtype("a seed of %s does not fit an output of %s",
                                tarry_dtype_name(seed->dtype), tarry_dtype_name(output->dtype));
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
    if (!output)
        return tarry__invalid("output is NULL");
    tarry__tape_node *node = NULL;
    tarry_error *error = check_seed(tape, output, seed);
    if (error || (error = tarry__tape_use(tape, output, &node)) || !node)
        return error;
    tarry__tape_operand operand = tarry__tape_operand_of(output, node);
    seed = seed ? tarry_op_clone(scope, seed) : tarry_scope_scalar(scope, 1, output->dtype);
    if (seed)
        tarry__gradient_add(scope, &operand, seed, false);
    return tarry_scope_reset(scope);
}

static tarry_error *undo_all(tarry_tape *tape, tarry_scope *scope, bool keeps) {
    TARRY__EACH (tarry__tape_node, node, &tape->nodes, link) {
        tarry_array_release(node->result);
        node->result = NULL;
    }
    tarry_error *error = NULL;
    tape->is_spent = !keeps;
    for (tarry__link *link = tape->entries.last; link && !error;) {
        tarry__tape_entry *entry = TARRY__ITEM(link, tarry__tape_entry, link);
        link = link->previous;
        error = undo(scope, entry);
        if (!keeps) {
            tarry__list_remove(&tape->entries, &entry->link);
            tarry__tape_entry_free(entry);
        }
    }
    tape->has_results = !error;
    return error;
}

static tarry_error *run_pass(tarry_tape *tape, tarry_array *const *outputs,
                             tarry_array *const *seeds, size_t count, uint32_t flags) {
    TARRY__DEFAULT_FLOATS;
    if (flags & ~(uint32_t)TARRY_BACKWARD_KEEP)
        return tarry__invalid("unknown flags %#x", flags);
    tarry_error *error = tarry__recorder_check_order(&tape->recorder);
    if (error)
        return error;
    tarry_scope *scope = tarry_scope_open(tape->recorder.engine);
    if (!scope)
        return tarry__no_memory();
    tarry__tape_begin_pass(tape);
    tarry__tape_pass_priority(tape, scope);
    TARRY__WITH_PRIORITY_OF(scope);
    if (tape->is_spent)
        error =
            tarry__invalid("the tape's record has been released; keep it with TARRY_BACKWARD_KEEP");
    for (size_t i = 0; !error && i < count; i++)
        error = sow(tape, scope, outputs[i], seeds ? seeds[i] : NULL);
    if (!error)
        error = undo_all(tape, scope, flags & TARRY_BACKWARD_KEEP);
    TARRY__EACH (tarry__tape_node, node, &tape->nodes, link)
        tarry__gradient_set(node, NULL, false);
    tarry__tape_end_pass(tape);
    tarry_error_release(tarry_scope_close(scope));
    return error;
}

tarry_error *tarry_tape_backward(tarry_tape *tape, tarry_array *output, tarry_array *seed,
                                 uint32_t flags) {
    tarry_error *error = tarry__tape_check(tape, __func__);
    if (error)
        return error;
    error = run_pass(tape, &output, &seed, 1, flags);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}

tarry_error *tarry_tape_backward_many(tarry_tape *tape, tarry_array *const *outputs,
                                      tarry_array *const *seeds, size_t count, uint32_t flags) {
    tarry_error *error = tarry__tape_check(tape, __func__);
    if (error || (!outputs && count > 0))
        return error ? error : tarry__null_argument("outputs");
    error = run_pass(tape, outputs, seeds, count, flags);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
