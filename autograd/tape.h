/* The inside of a tape.
 *
 * A node stands for a chunk that depends on a watched one. It holds no reference to the chunk, so
 * results are freed as they would be without a tape. An entry is one op: which parts of which nodes
 * it read and wrote, and the values that its rule needs.
 *
 * The mutex guards all of it. It is not held while a recorded op runs. */
#ifndef TARRY_AUTOGRAD_TAPE_H
#define TARRY_AUTOGRAD_TAPE_H

#include <pthread.h>

#include "autograd/rule.h"
#include "ndarray/scope.h"
#include "ndarray/trees/pointer_map.h"

typedef struct tarry__tape_node {
    struct tarry__tape_node *older;
    tarry_dtype dtype;
    int64_t size;     /* of the chunk, in elements */
    uint64_t version; /* the chunk's count of writes, as the tape knows it */
    bool is_watched;

    /* During a backward pass: the gradient of the chunk's value at that point, or NULL for zeros.
     * It has any shape, and its elements in row-major order are the chunk's. Unless it is the
     * node's own, it may be in use elsewhere and must not be changed. */
    tarry_array *gradient;
    bool owns_gradient;
    int64_t terms;       /* added to the gradient so far */
    tarry_array *result; /* for a watched chunk: the gradient where the watch began */
} tarry__tape_node;

/* An input or output of an entry. */
typedef struct {
    tarry__tape_node *node; /* NULL for a constant */
    tarry_array *saved;     /* or NULL */
    tarry__view view;       /* with no data */
    int64_t offset;
} tarry__slot;

typedef struct tarry__entry {
    struct tarry__entry *older;
    const tarry_op *op; /* NULL where the watch of its one slot began */
    const tarry__gradient_rule *rule;
    size_t input_count, output_count;
    tarry_value *attrs;
    tarry__slot slots[]; /* the inputs, then the outputs */
} tarry__entry;

struct tarry_tape {
    tarry__recorder recorder; /* first, so that a scope's recorder is its tape */
    atomic_size_t references;
    tarry_engine *engine; /* retained */
    pthread_mutex_t mutex;
    tarry__pointer_map nodes_by_serial;
    tarry__tape_node *newest_node;
    tarry__entry *newest_entry;
    bool is_spent; /* a backward pass has released the record, or recording has failed halfway */
    bool has_results;
    _Atomic(pthread_t) holder; /* the thread that has the mutex, or 0 */
};

/* Ops are pushed under the mutex, so its holder may be waiting for room. */
void tarry__tape_lock(tarry_tape *tape);
void tarry__tape_unlock(tarry_tape *tape);

/* Whether the caller already holds the mutex, being a rule or an interrupt check. */
static inline bool tarry__tape_is_reentered(const tarry_tape *tape) {
    return pthread_equal(atomic_load_explicit(&tape->holder, memory_order_relaxed), pthread_self());
}

/* Fails unless the tape is there, its engine is open, and the caller is not one of its rules. */
tarry_error *tarry__tape_check(const tarry_tape *tape, const char *function);

/* The same, and the array has to be there and of a dtype that has gradients. */
tarry_error *tarry__tape_check_array(const tarry_tape *tape, const tarry_array *array,
                                     const char *function);

/* The functions below need the mutex. */

/* The node of an array's chunk, or NULL. */
tarry_error *tarry__tape_find(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out);

/* The same for a use of the array's value, which fails after a write that the tape has not seen. */
tarry_error *tarry__tape_use(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out);

/* The same, but it makes the node if there is none. */
tarry_error *tarry__tape_follow(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out);

void tarry__entry_free(tarry__entry *entry);

/* What a scope with a tape does in place of an op; it takes the mutex itself. */
bool tarry__tape_record(tarry_scope *scope, const tarry__request *request);

#endif
