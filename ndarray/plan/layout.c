/* Looks along the queue of each result, and rewrites the strides of kept calls. */
#include "ndarray/plan/layout.h"

#include "ndarray/core/channels_last.h"
#include "ndarray/plan/rows.h"

enum {
    MOST_USERS = 64
};

/* Latitudes. Where a task uses a chunk twice, the lesser counts. */
enum {
    NEEDS_ITS_OWN,
    TAKES_EITHER,
    PREFERS_CHANNELS_LAST
};

uint8_t tarry__layout_latitude(const tarry__call *call, tarry__layout_taste taste, size_t operand) {
    const tarry_array *array = call->arrays[operand];
    if (array->ndim < 3 || !tarry__array_is_first(array))
        return NEEDS_ITS_OWN;
    if (call->rules->step)
        return TAKES_EITHER;
    if (taste == TARRY__CHANNELS_FIRST)
        return NEEDS_ITS_OWN;
    if (call->rules->flags & TARRY__COPIES)
        return TAKES_EITHER;
    return operand == 0                   ? PREFERS_CHANNELS_LAST
           : operand == call->input_count ? TAKES_EITHER
                                          : NEEDS_ITS_OWN;
}

/* A kept call owns its strides. */
bool tarry__layout_follow(const tarry__call *call) {
    bool has_some = false;
    for (size_t i = 0, count = tarry__call_operand_count(call); i < count; i++) {
        const tarry__view *view = &call->views[i];
        if (view->ndim < 3 || !call->locations[i].chunk->is_channels_last)
            continue;
        tarry__channels_last_strides((int64_t *)view->strides, view->shape, view->ndim);
        has_some |= TARRY__SAME_SHAPE(view, call->outputs);
    }
    return has_some;
}

static tarry__chunk *result_of(const tarry__call *call) {
    return tarry__use_location(tarry__output_of(call))->chunk;
}

/* Tells whether all users take either layout, and raises the flag if one prefers the other. */
static bool is_free_to_change(tarry__chunk *chunk, bool *is_preferred) {
    tarry__variable *variable = &chunk->variable;
    tarry__lock_acquire(&variable->lock);
    bool is_free = variable->abandoned && variable->queued.claims <= MOST_USERS;
    for (const tarry__claim *claim = tarry__claim_at(variable->claims.first); is_free && claim;
         claim = tarry__claim_at(claim->link.next)) {
        is_free = claim->latitude != NEEDS_ITS_OWN;
        *is_preferred |= claim->latitude == PREFERS_CHANNELS_LAST;
    }
    tarry__lock_release(&variable->lock);
    return is_free;
}

/* All results change together, since a program is only fast on views that run one way. One in place
 * has to be of a value that is new here, or that lies so already. */
static bool may_all_change(const tarry__pipeline *pipeline, bool *is_preferred) {
    const tarry__view *frame = ((const tarry__call *)pipeline->members[0]->data)->outputs;
    if (frame->ndim < 3 || frame->shape[1] == 1 ||
        tarry__shape_size(frame->shape + 2, frame->ndim - 2) == 1)
        return false;
    for (size_t member = 0; member < pipeline->count; member++) {
        const tarry__call *call = pipeline->members[member]->data;
        tarry__chunk *chunk = result_of(call);
        bool is_known = chunk->is_channels_last;
        for (size_t other = 0; call->is_into && other < member; other++)
            is_known |= result_of(pipeline->members[other]->data) == chunk;
        if (!TARRY__SAME_SHAPE(call->outputs, frame) ||
            (call->is_into ? !is_known : !is_free_to_change(chunk, is_preferred)))
            return false;
    }
    return true;
}

void tarry__layout_choose(const tarry__pipeline *pipeline) {
    bool is_given = false, may_begin = false, is_preferred = false;
    for (size_t member = 0; member < pipeline->count; member++) {
        const tarry__call *call = pipeline->members[member]->data;
        is_given |= tarry__layout_follow(call);
        is_given |=
            call->rows.taste != TARRY__CHANNELS_FIRST && tarry__lies_channels_last(call->inputs);
        may_begin |= call->rows.taste == TARRY__MAKES_CHANNELS_LAST;
    }
    if (!(is_given || may_begin) || !may_all_change(pipeline, &is_preferred) ||
        !(is_given || is_preferred))
        return;
    for (size_t member = 0; member < pipeline->count; member++)
        result_of(pipeline->members[member]->data)->is_channels_last = true;
    for (size_t member = 0; member < pipeline->count; member++)
        tarry__layout_follow(pipeline->members[member]->data);
}
