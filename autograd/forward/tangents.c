/* Forward mode: a recorder that keeps a mirror with the tangent of each chunk that it follows, and
 * updates it with each op. The mirror is the note of the following, so it goes with its chunk. */
#include <stdlib.h>

#include "autograd/core/mirror.h"
#include "autograd/forward/tangent_rules.h"
#include "autograd/rules/table.h"

struct tarry_tangents {
    tarry__recorder recorder;
};

/* The array's following, or NULL. */
static tarry__following *use(tarry__recorder *self, tarry_scope *scope, const tarry_array *array) {
    tarry__following *following = array ? tarry__following_find(self, array->chunk) : NULL;
    const tarry_array *mirror = following ? following->note : NULL;
    return mirror && tarry__scope_check(
                         scope, tarry__following_check(following, array, mirror->dtype, "recorded"))
               ? following
               : NULL;
}

static tarry_array *part_of(tarry_scope *scope, const tarry__following *following,
                            const tarry_array *array) {
    if (!following)
        return NULL;
    tarry__tape_operand operand = tarry__tape_operand_of(array, NULL);
    return tarry__mirror_part(scope, following->note, &operand);
}

/* Gives the array's chunk that mirror, unless it has one. */
static tarry__following *follow(tarry__recorder *self, tarry_scope *scope, const tarry_array *array,
                                tarry_array *mirror) {
    if (!mirror)
        return NULL;
    tarry__following *following =
        tarry__following_add(self, array->chunk, tarry_array_retain(mirror));
    if (!following || following->note != mirror)
        tarry_array_release(mirror);
    tarry__scope_check(scope, following ? NULL : tarry__no_memory());
    return following;
}

static tarry__following *follow_with_zeros(tarry__recorder *self, tarry_scope *scope,
                                           const tarry_array *array) {
    int64_t size = tarry__tape_operand_of(array, NULL).chunk_size;
    return follow(self, scope, array, tarry_op_zeros(scope, &size, 1, array->dtype));
}

/* Borrowing will do for a value that the op leaves alone, and that only this scope's ops read. */
static void save(tarry__offer *offer, size_t index) {
    const tarry_array *to = offer->call->to;
    tarry_array *array = tarry__offer_array(offer, index);
    tarry__tape_operand *operand = &offer->entry->operands[index];
    if (operand->saved || !tarry__tape_entry_needs(offer->entry, index))
        return;
    if (tarry__tangents_need_clones(offer) || tarry__tape_entry_moves(offer->entry, array) ||
        (index < offer->entry->input_count && to && to->chunk == array->chunk))
        tarry__offer_save(offer, index);
    else
        operand->saved = tarry_array_retain(array);
}

static bool is_apart(const tarry_array *found, tarry_array *const *given, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (given[i] && given[i]->chunk == found->chunk)
            return false;
    }
    return true;
}

static void after(tarry__offer *offer, tarry_array *const *given, tarry_array **found) {
    tarry_scope *scope = offer->scope;
    const tarry__tape_entry *entry = offer->entry;
    tarry_array *to = part_of(scope, offer->written, offer->call->to);
    size_t outputs = entry ? entry->output_count : 0;
    bool any_float = false;
    for (size_t i = 0; i < outputs; i++) {
        any_float |= tarry__has_gradient(tarry__offer_array(offer, entry->input_count + i));
        save(offer, entry->input_count + i);
    }
    if (any_float && !scope->error && tarry__offer_is_inexact(offer))
        tarry__find_tangents(offer, given, to, found);
    if (to && found[0] != to)
        tarry_op_copy_into(scope, to,
                           found[0] ? found[0] : tarry_scope_scalar(scope, 0, to->dtype));
    for (size_t i = 0; !offer->call->to && i < outputs; i++) {
        if (found[i])
            follow(offer->recorder, scope, offer->call->results[i],
                   tarry__mirror_create(scope, found[i], &entry->operands[entry->input_count + i],
                                        is_apart(found[i], given, entry->input_count)));
    }
}

/* Gives the following of the destination, if that has one. */
static tarry__following *before(tarry__offer *offer, tarry_array **given) {
    const tarry__call *call = offer->call;
    tarry_scope *scope = offer->scope;
    for (size_t i = 0; !tarry__offer_is_constant(offer) && i < call->input_count; i++) {
        const tarry_array *input = call->arrays[i];
        if ((given[i] = part_of(scope, use(offer->recorder, scope, input), input)))
            tarry__offer_note_followed_input(offer, i);
    }
    tarry__following *written = use(offer->recorder, scope, call->to);
    if (!offer->has_gradient || !tarry__offer_open(offer))
        return written;
    for (size_t i = 0; i < offer->entry->input_count; i++) {
        given[i] = tarry__tape_entry_input(scope, offer->entry, given[i]);
        save(offer, i);
    }
    tarry__offer_save_unrounded(offer);
    if (!written && tarry__has_gradient(call->to))
        written = follow_with_zeros(offer->recorder, scope, call->to);
    return written;
}

static void carry(tarry__offer *offer) {
    const tarry__call *call = offer->call;
    size_t inputs = call->input_count;
    tarry_array **given = calloc(inputs + call->op->output_count + 1, sizeof(tarry_array *));
    if (!given)
        tarry__offer_check(offer, tarry__no_memory());
    else if (tarry__offer_pass_on(offer, before(offer, given)))
        after(offer, given, given + inputs);
    free(given);
}

static bool record(tarry__recorder *self, tarry_scope *scope, tarry__call *call) {
    return tarry__offer_take(self, scope, call, tarry__find_rule(call->op), carry);
}

static void forget(void *mirror) {
    tarry_array_release(mirror);
}

tarry_error *tarry_tangents_start(tarry_engine *engine, tarry_tangents **out) {
    static const tarry__recorder_kind kind = {.record = record, .forget = forget};
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!(*out = malloc(sizeof **out)))
        return tarry__no_memory();
    tarry__recorder_init(&(*out)->recorder, &kind, engine, true);
    return NULL;
}

void tarry_tangents_stop(tarry_tangents *tangents) {
    if (tangents)
        tangents->recorder.is_everywhere = false;
}

void tarry_tangents_release(tarry_tangents *tangents) {
    tarry__recorder_release((tarry__recorder *)tangents);
}

/* Gives a scope on the array's device, whose ops only older recorders see. */
static tarry_error *open_scope(tarry_tangents *tangents, const tarry_array *array,
                               const char *function, tarry_scope **out) {
    if (!tangents || !array)
        return tarry__invalid("%s: %s is NULL", function, tangents ? "array" : "tangents");
    tarry_error *error = tarry__array_check(array, function);
    if (error)
        return error;
    if (tarry__array_engine(array) != tangents->recorder.engine)
        return tarry__engine_mismatch(tarry__array_engine(array), function, "the array");
    if (!tarry__has_gradient(array))
        return tarry__bad_dtype("%s: an array of %s has no tangent", function,
                                tarry_dtype_name(array->dtype));
    if (!(*out = tarry_scope_open(tangents->recorder.engine)))
        return tarry__no_memory();
    (*out)->inner = &tangents->recorder;
    (*out)->device = tarry_array_device(array);
    return NULL;
}

static tarry_error *close_scope(tarry_scope *scope, const char *function) {
    tarry_error *error = tarry_scope_close(scope);
    return error ? tarry__error_wrap(error, "%s", function) : NULL;
}

tarry_error *tarry_tangents_set(tarry_tangents *tangents, tarry_array *array,
                                tarry_array *tangent) {
    if (!array || !tangent)
        return tarry__null_argument(array ? "tangent" : "array");
    if (!TARRY__SAME_SHAPE(array, tangent))
        return tarry__invalid("%s: a tangent of shape %s does not fit an array of shape %s",
                              __func__, TARRY__SHAPE(tangent), TARRY__SHAPE(array));
    if (tarry__is_complex(tangent->dtype) && !tarry__is_complex(array->dtype))
        return tarry__bad_dtype("%s: a tangent of %s does not fit an array of %s", __func__,
                                tarry_dtype_name(tangent->dtype), tarry_dtype_name(array->dtype));
    tarry_scope *scope = NULL;
    tarry_error *error = open_scope(tangents, array, __func__, &scope);
    if (error)
        return error;
    tarry__recorder *self = &tangents->recorder;
    tarry__tape_operand operand = tarry__tape_operand_of(array, NULL);
    tarry_array *known = part_of(scope, use(self, scope, array), array);
    if (known)
        tarry_op_copy_into(scope, known, tarry__moved(scope, tangent, operand.device));
    else
        follow(self, scope, array,
               tarry__mirror_create(scope, tarry_op_clone(scope, tangent), &operand, true));
    return close_scope(scope, __func__);
}

tarry_error *tarry_tangents_get(tarry_tangents *tangents, tarry_array *array, tarry_array **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_scope *scope = NULL;
    tarry_error *error = open_scope(tangents, array, __func__, &scope);
    if (error)
        return error;
    tarry__scope_check(scope, tarry__recorder_check_order(&tangents->recorder));
    tarry_array *known = part_of(scope, use(&tangents->recorder, scope, array), array);
    *out = tarry__mirror_hand_out(
        scope, known ? known : tarry_op_zeros(scope, array->shape, array->ndim, array->dtype));
    return close_scope(scope, __func__);
}
