/* Names a packing by the view that it is made from, and borrows it from the engine's cache. */
#include "ndarray/core/weights.h"

enum {
    KEY_HEAD = 6,
    MOST_AXES = (sizeof(tarry__packed_key) / sizeof(int64_t) - KEY_HEAD) / 2
};

static const void *find(void *context, const tarry__packer *packer) {
    tarry__weights *self = context;
    const tarry__call *call = self->call;
    const tarry__view *view = &call->views[self->input];
    tarry__packed_key key = {{(intptr_t)view->data, view->dtype, (int64_t)view->ndim,
                              (intptr_t)packer->form, packer->variant, (int64_t)packer->size}};
    for (size_t axis = 0; axis < view->ndim; axis++) {
        key.words[KEY_HEAD + 2 * axis] = view->shape[axis];
        key.words[KEY_HEAD + 2 * axis + 1] = view->strides[axis];
    }
    tarry__buffer *buffer = call->locations[self->input].chunk->buffer;
    bool is_new = false;
    self->borrowed = tarry__packed_borrow(&call->engine->packed, &buffer->packed, &key,
                                          packer->size, self->is_costly, &is_new);
    if (!self->borrowed)
        return NULL;
    if (is_new)
        packer->pack(packer->data, tarry__packed_data(self->borrowed));
    return tarry__packed_data(self->borrowed);
}

/* Foreign code writes a pinned buffer without passing the gate. */
const tarry__keeper *tarry__weights_open(tarry__weights *self, const tarry__call *call,
                                         size_t input) {
    *self = (tarry__weights){{find, self}, call, input, NULL, false};
    if (!(call->steady_inputs >> input & 1) || call->engine->packed.limit == 0)
        return NULL;
    const tarry__chunk *chunk = call->locations[input].chunk;
    const bool may = chunk->buffer && !tarry__chunk_is_pinned(chunk);
    return may && call->views[input].ndim <= MOST_AXES ? &self->keeper : NULL;
}

void tarry__weights_close(const tarry__weights *self) {
    if (self->borrowed)
        tarry__packed_return(&self->call->engine->packed, self->borrowed,
                             !tarry__has_stopped(self->call->team->stop));
}
