/* Arrays. An array is a view (dtype, shape, strides, offset) of a chunk, and a chunk has one
 * variable that orders all access to it, except among tiles (partition.h). A chunk gets memory when
 * something first writes it, and reads as zeros until then. Shapes and strides count elements.
 *
 * Calls that queue work may block for back-pressure, as tarry_push does. */
#ifndef TARRY_ARRAY_H
#define TARRY_ARRAY_H

#include <tarry/dtype.h>
#include <tarry/task.h>

typedef struct tarry_array tarry_array;
typedef struct tarry_mapping tarry_mapping;

typedef enum {
    TARRY_DELAY_ALLOC = 0,
    TARRY_ALLOC_NOW
} tarry_alloc_mode;

/* Makes a dense row-major array of zeros. Fails with TARRY_ERR_LIMIT when it has more than
 * TARRY_MAX_NDIM dimensions or its size overflows. TARRY_ALLOC_NOW allocates in the call, which at
 * the memory limit blocks until running work has finished. */
TARRY_API tarry_error *tarry_array_create(tarry_engine *engine, tarry_dtype dtype,
                                          const int64_t *shape, size_t ndim, tarry_alloc_mode mode,
                                          tarry_array **out);

/* Queued work keeps a chunk alive, so a release may follow a call at once. */
TARRY_API tarry_array *tarry_array_retain(tarry_array *array);
TARRY_API void tarry_array_release(tarry_array *array);

/* An array's description never changes. Pointers are borrowed from the array. NULL gives zeros. */
TARRY_API tarry_engine *tarry_array_engine(const tarry_array *array);
TARRY_API tarry_dtype tarry_array_dtype(const tarry_array *array);
TARRY_API size_t tarry_array_ndim(const tarry_array *array);
TARRY_API const int64_t *tarry_array_shape(const tarry_array *array);
TARRY_API const int64_t *tarry_array_strides(const tarry_array *array);
TARRY_API int64_t tarry_array_size(const tarry_array *array); /* the number of elements */

/* Arrays are views of one chunk if this is equal, while both live. It is only for comparing. */
TARRY_API const void *tarry_array_chunk(const tarry_array *array);

/* Where the first element lies in the chunk. */
TARRY_API int64_t tarry_array_offset(const tarry_array *array);

/* Makes any view of the array's chunk, with its dtype. Fails if an element would lie outside the
 * chunk. Elements that no other array has reached may hold anything. The view cannot be written if
 * the array cannot, or if its elements may repeat. It is on no tile, even if the array is. */
TARRY_API tarry_error *tarry_array_view(tarry_array *array, int64_t offset, const int64_t *shape,
                                        const int64_t *strides, size_t ndim, tarry_array **out);

/* Whether the chunk has memory right now. Takes no lock and does not wait for queued work. */
TARRY_API bool tarry_array_is_allocated(const tarry_array *array);

/* False for a broadcast view, for read-only memory, and for any view of those. */
TARRY_API bool tarry_array_is_writable(const tarry_array *array);

/* Queues a copy. The dtypes must be equal, and `from` must broadcast to the shape of `to`. The two
 * may overlap. */
TARRY_API tarry_error *tarry_array_copy(tarry_array *to, tarry_array *from);

/* Queues a copy-on-write clone: the two share memory until either is written. A view of a small
 * part of its chunk, or one that cannot be written, is copied instead. */
TARRY_API tarry_error *tarry_array_clone(tarry_array *array, tarry_array **out);

/* A number that grows with each write to the array's chunk, as soon as that is pushed. */
TARRY_API uint64_t tarry_array_version(const tarry_array *array);

/* Whether a started tape or forward mode follows the array's chunk; see autograd.h. Whatever is
 * computed from its data outside ops would be a constant, so a binding refuses to do that unasked.
 */
TARRY_API bool tarry_array_is_recorded(const tarry_array *array);

/* The barriers of task.h, on the array's chunk. */
TARRY_API tarry_error *tarry_array_wait_to_read(tarry_array *array, int64_t timeout);
TARRY_API tarry_error *tarry_array_wait_to_write(tarry_array *array, int64_t timeout);

/* Lifts the chunk's mark, and so gives back the value that it had before the first write that was
 * skipped or cancelled. This is a wait, and comes after the work pushed so far. It fails, and the
 * mark stays, if a write stopped halfway or the array never had a value. */
TARRY_API tarry_error *tarry_array_recover(tarry_array *array, int64_t timeout);

/* Both take exactly the array's size in dense row-major bytes. Write has taken its copy when it
 * returns, and waits for queued work only as back-pressure. Read is a wait, and gives the chunk's
 * mark. */
TARRY_API tarry_error *tarry_array_write(tarry_array *array, const void *bytes, size_t size);
TARRY_API tarry_error *tarry_array_read(tarry_array *array, void *bytes, size_t size,
                                        int64_t timeout);

/* Waits for its turn in the chunk's queue, and holds that place until the mapping is released, from
 * any thread. Gives the chunk's mark, unless it overwrites the whole chunk. */
TARRY_API tarry_error *tarry_array_map(tarry_array *array, tarry_access access, int64_t timeout,
                                       tarry_mapping **out);

/* The first element; the others lie at the array's strides. Never write through a TARRY_READ
 * mapping: its memory may be shared. Under TARRY_OVERWRITE the contents start undefined. */
TARRY_API void *tarry_mapping_data(const tarry_mapping *mapping);
TARRY_API void tarry_mapping_release(tarry_mapping *mapping);

/* The borrowed variable by which a task names the array. Through a view that does not cover its
 * chunk, an overwrite counts as a write. Through a broadcast view, a push that writes fails. */
TARRY_API tarry_var *tarry_array_var(tarry_array *array);

/* The array's data, as for a mapping, valid until the task ends. Fails unless the task named the
 * array's chunk in its push. */
TARRY_API tarry_error *tarry_task_data(tarry_task *task, tarry_array *array, void **out);

/* For a host that cannot promise to drop a pointer when the task ends: copies out of or into an
 * array that the task named, in dense row-major bytes. To write, it must have named it for writing.
 */
TARRY_API tarry_error *tarry_task_read(tarry_task *task, tarry_array *array, void *bytes,
                                       size_t size);
TARRY_API tarry_error *tarry_task_write(tarry_task *task, tarry_array *array, const void *bytes,
                                        size_t size);

#endif
