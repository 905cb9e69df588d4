/* A tape's node stands for a chunk that depends on a watched one, and is the note of that chunk's
 * following. It holds no reference to the chunk, so results are freed as they would be without a
 * tape. */
#ifndef TARRY_AUTOGRAD_CORE_TAPE_NODE_H
#define TARRY_AUTOGRAD_CORE_TAPE_NODE_H

#include <tarry/device.h>

#include "engine/base/list.h"

/* The entries that are replayed together; see reverse/checkpoint.h. */
typedef struct {
    tarry__link link; /* in its tape */
    uint64_t number;
    tarry__list entries; /* the oldest first */
} tarry__region;

typedef struct {
    tarry__link link;    /* in its tape */
    tarry_dtype dtype;   /* of the first array; others may be its parts, or pairs of it */
    tarry_device device; /* of the chunk, and so of all that the node keeps */
    int64_t size;        /* of the chunk, in elements; set once there are batches */
    bool is_watched;

    /* During a backward pass: a mirror with the gradient of the chunk's value at that point, or
     * NULL for zeros. Unless it is the node's own, it may be in use elsewhere and must not be
     * changed. */
    tarry_array *gradient;
    bool owns_gradient;
    int64_t terms;       /* added to the gradient so far */
    tarry__list batches; /* more of the gradient, not yet added; see gradient.h */
    int64_t batched;     /* roughly the elements that they hold */
    tarry_array *result; /* for a watched chunk: the gradient where the watch began */

    /* See reverse/checkpoint.h. */
    const tarry__region *region;  /* whose replay gives the chunk's present value, or NULL */
    const tarry__link *last_user; /* among its entries; only for comparing */
    tarry_array *replica;         /* during the replay: a mirror with the chunk's value */
} tarry__tape_node;

#endif
