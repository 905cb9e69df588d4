/* Importing through DLPack. The foreign memory becomes the buffer of a chunk that stays pinned. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/courier.h"
#include "engine/gpus.h"
#include "engine/memory/zero_pages.h"
#include "ndarray/core/array.h"
#include "ndarray/core/device_buffer.h"
#include "ndarray/core/host_bytes.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/core/write.h"
#include "ndarray/formats/dlpack/export.h"
#include "ndarray/formats/dlpack/streams.h"
#include "ndarray/formats/dlpack/tensor.h"

/* A tensor of either struct. */
typedef struct {
    const tarry__dl_tensor *tensor;
    bool read_only;
    uint32_t flags; /* the importer's */
    struct DLManagedTensorVersioned *versioned;
    struct DLManagedTensor *legacy;
} foreign;

typedef struct {
    tarry__device_buffer memory; /* on the CPU it has no `gpu`, and only its buffer is used */
    tarry__callback callback;
    foreign source;
} imported;

/* The memory that a tensor spans, and the tensor's place in it. */
typedef struct {
    char *first;
    size_t bytes;
    bool is_unaligned;
    tarry_device device;
    tarry__layout layout;
} extent;

void tarry_dlpack_release(struct DLManagedTensorVersioned *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

void tarry_dlpack_release_legacy(struct DLManagedTensor *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

static void call_deleter(const foreign *source) {
    tarry_dlpack_release(source->versioned);
    tarry_dlpack_release_legacy(source->legacy);
}

static void delete_now(tarry__callback *callback) {
    imported *self = (imported *)((char *)callback - offsetof(imported, callback));
    tarry__gpu *gpu = self->memory.gpu;
    if (gpu) /* the next wait gives its failure */
        tarry_error_release(tarry__timeline_await(&gpu->timeline, self->memory.used));
    call_deleter(&self->source);
    free(self);
}

/* The deleter may need a lock that a waiting thread holds, so no worker calls it. */
static void free_imported(tarry__buffer *buffer) {
    imported *self = (imported *)buffer;
    tarry__gpu *gpu = self->memory.gpu;
    if (tarry__current_task || (buffer->engine->flags & TARRY_ENGINE_HOST_QUEUE) ||
        (gpu && !tarry__timeline_ask(&gpu->timeline, self->memory.used)))
        tarry__courier_post(buffer->engine, &self->callback);
    else
        delete_now(&self->callback);
}

static tarry_error *read_dtype(const tarry__dl_tensor *tensor, tarry_dtype *out) {
    for (tarry_dtype dtype = TARRY_BOOL; dtype < TARRY__DTYPE_COUNT; dtype++) {
        if (tensor->code == tarry__dl_code(dtype) && tensor->bits == 8 * tarry__dtype_size(dtype) &&
            tensor->lanes == 1) {
            *out = dtype;
            return NULL;
        }
    }
    return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                         "no dtype has DLPack's type code %d with %d bits and %d lanes",
                         tensor->code, tensor->bits, tensor->lanes);
}

/* Sets the layout's offset, and gives the bytes from the lowest element to the end of the highest.
 */
static bool measure(tarry__layout *layout, size_t *bytes) {
    int64_t elements = 1;
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        int64_t reach = 0;
        if (layout->shape[axis] == 1)
            layout->strides[axis] = 1; /* it may have been anything */
        if (__builtin_mul_overflow(layout->shape[axis] - 1, layout->strides[axis], &reach) ||
            reach == INT64_MIN || __builtin_add_overflow(elements, imaxabs(reach), &elements))
            return false;
        layout->offset -= reach < 0 ? reach : 0;
    }
    ptrdiff_t total = 0;
    bool overflows = __builtin_mul_overflow(elements, tarry__dtype_size(layout->dtype), &total);
    *bytes = (size_t)total;
    return !overflows;
}

static tarry_error *read_device(const tarry__dl_tensor *tensor, tarry_device *out) {
    if (tensor->device_type == TARRY__DL_CPU)
        return NULL;
    if (tensor->device_type != TARRY__DL_CUDA)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "the tensor is on DLPack's device type %d, not the CPU or CUDA",
                             tensor->device_type);
    if (tensor->device_id < 0 || tensor->device_id >= TARRY_MAX_DEVICES - 1)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "no CUDA device has the number %d",
                             tensor->device_id);
    *out = tensor->device_id + 1;
    return NULL;
}

static tarry_error *read_extent(const tarry__dl_tensor *tensor, extent *out) {
    if (tensor->ndim < 0)
        return tarry__invalid("the tensor has %d dimensions", tensor->ndim);
    tarry_dtype dtype = TARRY_NO_DTYPE;
    size_t ndim = (size_t)tensor->ndim;
    tarry_error *error = read_device(tensor, &out->device);
    if (!error)
        error = read_dtype(tensor, &dtype);
    if (!error)
        error = tarry__check_shape(dtype, tensor->shape, ndim, &out->bytes);
    if (error)
        return error;
    tarry__layout *layout = &out->layout;
    tarry__layout_set(layout, dtype, tensor->shape, ndim);
    tarry__dense_strides(layout->strides, layout->shape, ndim);
    if (out->bytes == 0)
        return NULL;

    for (size_t axis = 0; tensor->strides && axis < ndim; axis++)
        layout->strides[axis] = tensor->strides[axis];
    if (!tensor->data)
        return tarry__invalid("the tensor has shape %s, but its data is NULL",
                              TARRY__SHAPE(layout));
    if (!measure(layout, &out->bytes))
        return tarry__errorf(TARRY_ERR_LIMIT, "the strides %s overflow",
                             tarry__format_shape(layout->strides, ndim).text);
    size_t width = tarry__dtype_size(dtype);
    out->first = (char *)tensor->data + tensor->byte_offset - (size_t)layout->offset * width;
    out->is_unaligned = !tarry__is_aligned_for((uintptr_t)out->first, dtype);
    return NULL;
}

static tarry_error *view_of(tarry__chunk *chunk, const extent *place, bool read_only,
                            tarry_array **out) {
    tarry__writability writability =
        read_only ? TARRY__WRITES_NOTHING : tarry__writability_on(chunk, &place->layout);
    return tarry__array_on_chunk(chunk, &place->layout, writability, out);
}

static tarry_error *copy_unaligned(tarry_engine *engine, const foreign *source, const extent *place,
                                   tarry_array **out) {
    if (!(source->flags & TARRY_DLPACK_COPY_UNALIGNED) || place->device)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "the data is not aligned for %s; import a copy",
                             tarry_dtype_name(place->layout.dtype));
    tarry_array *base = NULL;
    tarry_error *error =
        tarry__array_create(engine, TARRY_U8, &(int64_t){(int64_t)place->bytes}, 1, &base);
    if (!error)
        error = tarry__array_initialise(base, place->first);
    if (!error)
        error = view_of(base->chunk, place, false, out);
    tarry_array_release(base);
    return error;
}

/* `*out` stays NULL if the memory needs a chunk of its own. Otherwise the tensor is no longer
 * needed. A view's end goes unnoticed, so a chunk that it makes synchronous stays so.
 *
 * No view starts between two of a chunk's elements. A second chunk there would not be ordered with
 * the first, unless both are synchronous. */
static tarry_error *recognise(tarry_engine *engine, const foreign *source, extent place,
                              tarry_array **out) {
    tarry_array *exported =
        place.bytes > 0 ? tarry__find_export(engine, place.first, place.bytes) : NULL;
    if (!exported || tarry_array_device(exported) != place.device) {
        tarry_array_release(exported);
        return NULL;
    }
    tarry__chunk *chunk = exported->chunk;
    tarry_error *error = NULL;
    const bool waits = source->flags & TARRY_DLPACK_SYNCHRONOUS;
    size_t width = tarry__dtype_size(place.layout.dtype);
    size_t distance = (size_t)(place.first - tarry__chunk_data(chunk));
    if (distance % width == 0) {
        tarry__dlpack_receive(chunk);
        place.layout.offset += (int64_t)(distance / width);
        error = view_of(chunk, &place, source->read_only, out);
        if (*out && waits && !tarry__chunk_is_synchronous(chunk))
            atomic_fetch_add_explicit(&chunk->synchronous_shares, 1, memory_order_relaxed);
    } else if (!waits || !tarry__chunk_is_synchronous(chunk)) {
        error = copy_unaligned(engine, source, &place, out);
    }
    tarry_array_release(exported);
    return error;
}

static tarry_error *adopt(tarry_engine *engine, const foreign *source, const extent *place,
                          tarry_array **out) {
    imported *self = malloc(sizeof *self);
    if (!self)
        return tarry__no_memory();
    tarry_array *base = NULL;
    tarry_error *error = tarry__array_create_on(engine, place->device, TARRY_U8,
                                                &(int64_t){(int64_t)place->bytes}, 1, &base);
    if (!error)
        error = view_of(base->chunk, place, source->read_only, out);
    if (error) {
        free(self);
    } else {
        *self = (imported){.callback.run = delete_now, .source = *source};
        tarry__buffer *buffer = &self->memory.buffer;
        tarry__buffer_init_foreign(buffer, engine, place->first, false, free_imported);
        self->memory.gpu = place->device ? tarry__gpu_of(base->variable) : NULL;
        base->chunk->misalignment = (uintptr_t)place->first % 8;
        atomic_init(&base->chunk->pins, 1);
        if (source->flags & TARRY_DLPACK_SYNCHRONOUS)
            atomic_init(&base->chunk->synchronous_shares, 1);
        tarry__chunk_adopt(base->chunk, buffer);
        tarry__dlpack_receive(base->chunk);
    }
    tarry_array_release(base);
    return error;
}

static tarry_error *import(tarry_engine *engine, const foreign *source, const char *function,
                           tarry_array **out) {
    tarry_error *error = tarry__engine_check(engine, function);
    if (error)
        return error;
    if (source->flags & ~(uint32_t)(TARRY_DLPACK_SYNCHRONOUS | TARRY_DLPACK_COPY_UNALIGNED))
        return tarry__invalid("%s: the flags %#x are not those of an import", function,
                              source->flags);
    extent place = {.first = (char *)tarry__zero_pages(0)};
    error = place.first ? read_extent(source->tensor, &place) : tarry__no_memory();
    if (!error)
        error = place.is_unaligned ? copy_unaligned(engine, source, &place, out)
                                   : recognise(engine, source, place, out);
    if (*out)
        call_deleter(source);
    else if (!error)
        error = adopt(engine, source, &place, out);
    return error ? tarry__error_wrap(error, "%s", function) : NULL;
}

tarry_error *tarry_array_from_dlpack_with(tarry_engine *engine,
                                          struct DLManagedTensorVersioned *tensor, uint32_t flags,
                                          tarry_array **out) {
    const char *function = "tarry_array_from_dlpack";
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!tensor)
        return tarry__null_argument("tensor");
    if (tensor->major != TARRY__DL_MAJOR)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "%s: the tensor is of DLPack %" PRIu32 ".%" PRIu32 ", not 1.x",
                             function, tensor->major, tensor->minor);
    if (tensor->flags & TARRY__DL_IS_COPIED)
        flags &= ~(uint32_t)TARRY_DLPACK_SYNCHRONOUS;
    foreign source = {&tensor->tensor, tensor->flags & TARRY__DL_READ_ONLY, flags,
                      .versioned = tensor};
    return import(engine, &source, function, out);
}

tarry_error *tarry_array_from_dlpack_legacy_with(tarry_engine *engine,
                                                 struct DLManagedTensor *tensor, uint32_t flags,
                                                 tarry_array **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!tensor)
        return tarry__null_argument("tensor");
    foreign source = {.tensor = &tensor->tensor, .flags = flags, .legacy = tensor};
    return import(engine, &source, "tarry_array_from_dlpack_legacy", out);
}

tarry_error *tarry_array_from_dlpack(tarry_engine *engine, struct DLManagedTensorVersioned *tensor,
                                     tarry_array **out) {
    return tarry_array_from_dlpack_with(engine, tensor, 0, out);
}

tarry_error *tarry_array_from_dlpack_legacy(tarry_engine *engine, struct DLManagedTensor *tensor,
                                            tarry_array **out) {
    return tarry_array_from_dlpack_legacy_with(engine, tensor, 0, out);
}
