/* The part of a reduction that one thread does at a time; see reduce_order.h. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_PIECE_H
#define TARRY_KERNELS_REDUCE_REDUCE_PIECE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/reduce/reduce_order.h"

typedef struct {
    const tarry__team *team;
    const tarry__reduction *reduction;
    const tarry__view *input;
    char *results;
    tarry_dtype result_dtype;
    char *partials;          /* a tile of them for each piece, when tiles have several pieces */
    atomic_bool *is_settled; /* for a lone result that one leaf may settle, or NULL */
    atomic_bool is_unsound;  /* some result needed an input that is gone */
    tarry__reduce_order order;
} tarry__reduce_job;

typedef struct {
    _Alignas(64) char tree[TARRY__PIECE_LEVELS][TARRY__PARTIALS_BYTES];
    _Alignas(64) char gathered[TARRY__GATHER_BYTES];
    _Alignas(64) char centers[TARRY__PARTIALS_BYTES];
    _Alignas(64) char last_row[TARRY__PARTIALS_BYTES];
} tarry__reduce_space;

/* Whether the job can use `is_settled`. */
bool tarry__reduce_may_settle(const tarry__reduction *reduction, const tarry__reduce_order *order);

/* Copies a tile's centers, if there are any, next to each other, for each of the rows abreast. */
void tarry__gather_centers(const tarry__reduce_job *job, const tarry__reduce_run *tile, char *to);

/* Leaves the piece's partials in tree[0]. */
void tarry__reduce_piece(const tarry__reduce_job *job, tarry__reduce_space *space,
                         const tarry__reduce_run *tile, int64_t piece);

#endif
