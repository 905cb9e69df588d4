/* Whether two views of memory can have a byte in common. */
#ifndef TARRY_CORE_OVERLAP_H
#define TARRY_CORE_OVERLAP_H

#include "ndarray/kernels/base/view.h"

/* False is certain. True may be a false alarm, but is none for two tiles of one partition. */
bool tarry__views_may_overlap(const tarry__view *a, const tarry__view *b);

#endif
