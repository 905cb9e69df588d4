/* Searching what is sorted. NaN comes after every number. */
#ifndef TARRY_KERNELS_INDEX_SEARCH_H
#define TARRY_KERNELS_INDEX_SEARCH_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef enum {
    TARRY__SEARCH_LEFT,  /* gives as int64 how many elements are less */
    TARRY__SEARCH_RIGHT, /* gives as int64 how many are not greater */
    TARRY__SEARCH_PRESENT,
    TARRY__SEARCH_ABSENT, /* these two give bools, and never find NaN */
} tarry__search_kind;

/* Looks up each of the dense `wanted` in an ascending vector of the same dtype. */
void tarry__search(const tarry__team *team, void *out, const tarry__view *sorted,
                   const tarry__view *wanted, tarry__search_kind kind);

#endif
