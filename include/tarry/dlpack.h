/* Sharing memory with other libraries through DLPack, without a copy. Include DLPack's own header
 * for the structs.
 *
 * This is the one case of a data pointer outside the queue. Foreign code has to call
 * tarry_array_wait_to_read before it reads the memory, and tarry_array_wait_to_write before it
 * writes, unless the memory is shared with TARRY_DLPACK_SYNCHRONOUS. While it is shared the memory
 * never moves, and a clone of it is a copy.
 *
 * On a GPU, work on shared memory also follows what other libraries have enqueued on the legacy
 * default stream by the time that it is enqueued itself. It does not follow their other streams. */
#ifndef TARRY_DLPACK_H
#define TARRY_DLPACK_H

#include <tarry/array.h>
#include <tarry/device.h>

struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* Acts as a write: it waits for all earlier work on the array, gives its mark, and makes sure that
 * it has memory of its own. Afterwards it holds no place in the queue. The export keeps the memory
 * alive until its deleter is called, once, from any thread. A view that cannot be written is
 * exported as read-only. */
TARRY_API tarry_error *tarry_array_to_dlpack(tarry_array *array, int64_t timeout,
                                             struct DLManagedTensorVersioned **out);

/* Takes over a DLPack 1.x tensor on the CPU or a CUDA device, or after a failure leaves it to the
 * caller. A tensor that is flagged read-only, or whose elements may overlap, gives an array that
 * cannot be written. Memory that this engine has exported gives a view of the same chunk. Two
 * imports of other memory are separate chunks even if they overlap, so order their work with the
 * barriers or with TARRY_DLPACK_SYNCHRONOUS.
 *
 * The deleter runs when neither arrays nor queued work need the memory: in that last release, or
 * through the host queue if it comes from a task or the engine has TARRY_ENGINE_HOST_QUEUE.
 * On a GPU it also goes there if work is still enqueued, and then blocks until that has ended. */
TARRY_API tarry_error *tarry_array_from_dlpack(tarry_engine *engine,
                                               struct DLManagedTensorVersioned *tensor,
                                               tarry_array **out);

/* The same with the struct from before DLPack 1.0. It has no read-only flag, so exporting a view
 * that cannot be written fails with TARRY_ERR_UNSUPPORTED. */
TARRY_API tarry_error *tarry_array_to_dlpack_legacy(tarry_array *array, int64_t timeout,
                                                    struct DLManagedTensor **out);
TARRY_API tarry_error *tarry_array_from_dlpack_legacy(tarry_engine *engine,
                                                      struct DLManagedTensor *tensor,
                                                      tarry_array **out);

enum {
    /* For as long as the memory is shared, each op, clone, write, save or graph run that touches
     * it, through any view, has finished with it when the call returns. The call ends with
     * tarry_array_wait_to_write, so it gives the array's mark, and inside a task it is refused with
     * TARRY_ERR_DEADLOCK. Only an interrupted call leaves its work queued.
     *
     * tarry_push and the collectives never wait; see tarry_array_is_synchronous. An import ignores
     * the flag if the tensor says that it is a copy. */
    TARRY_DLPACK_SYNCHRONOUS = 1 << 0,
    /* For an export: gives a writable copy, which the tensor's flags call one. */
    TARRY_DLPACK_COPY = 1 << 1,
    /* For an import on the CPU: copies data that is not aligned for its dtype, which is otherwise
     * refused. Both complex dtypes need 8 bytes. Memory that this engine has exported must also
     * lie a whole number of elements from its chunk's start, unless both sides are synchronous. */
    TARRY_DLPACK_COPY_UNALIGNED = 1 << 2,
};

/* The four calls above, with those flags. */
TARRY_API tarry_error *tarry_array_to_dlpack_with(tarry_array *array, uint32_t flags,
                                                  int64_t timeout,
                                                  struct DLManagedTensorVersioned **out);
TARRY_API tarry_error *tarry_array_from_dlpack_with(tarry_engine *engine,
                                                    struct DLManagedTensorVersioned *tensor,
                                                    uint32_t flags, tarry_array **out);
TARRY_API tarry_error *tarry_array_to_dlpack_legacy_with(tarry_array *array, uint32_t flags,
                                                         int64_t timeout,
                                                         struct DLManagedTensor **out);
TARRY_API tarry_error *tarry_array_from_dlpack_legacy_with(tarry_engine *engine,
                                                           struct DLManagedTensor *tensor,
                                                           uint32_t flags, tarry_array **out);

/* Beside a `CUstream`, DLPack has these. */
#define TARRY_DLPACK_LEGACY_STREAM ((void *)1)
#define TARRY_DLPACK_PER_THREAD_STREAM ((void *)2)
#define TARRY_DLPACK_NO_ORDER ((void *)-1)

/* The exports, for a consumer that has named its stream. They wait until the earlier work on the
 * array has been enqueued, and have that stream wait for it, unless it is TARRY_DLPACK_NO_ORDER.
 * With NULL, the only stream for the CPU, they wait for its end, as the other exports do.
 *
 * Later work, and any reuse of the memory, follows what the consumer has enqueued when it calls the
 * deleter: on the legacy stream, or if it named another, on any. That one need no longer exist. No
 * stream may be in a graph's capture at that moment, or the device is lost. */
TARRY_API tarry_error *tarry_array_to_dlpack_on(tarry_array *array, void *stream, uint32_t flags,
                                                int64_t timeout,
                                                struct DLManagedTensorVersioned **out);
TARRY_API tarry_error *tarry_array_to_dlpack_legacy_on(tarry_array *array, void *stream,
                                                       uint32_t flags, int64_t timeout,
                                                       struct DLManagedTensor **out);

/* The stream to name to a producer, which has to make it wait for the tensor before the import. It
 * lasts as long as the engine. For the CPU it is NULL. */
TARRY_API tarry_error *tarry_dlpack_stream(tarry_engine *engine, tarry_device device,
                                           void **stream);

/* Whether the array's memory is shared with TARRY_DLPACK_SYNCHRONOUS. To keep that promise for a
 * task of your own, ask after the push, and then call tarry_array_wait_to_write. */
TARRY_API bool tarry_array_is_synchronous(const tarry_array *array);

/* Each calls a tensor's deleter, for a host that passes tensors on without knowing their layout. */
TARRY_API void tarry_dlpack_release(struct DLManagedTensorVersioned *tensor);
TARRY_API void tarry_dlpack_release_legacy(struct DLManagedTensor *tensor);

#endif
