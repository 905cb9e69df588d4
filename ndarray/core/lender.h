/* Lends kernels their scratch from an engine's storage, which counts and caches it like array data.
 */
#ifndef TARRY_CORE_LENDER_H
#define TARRY_CORE_LENDER_H

#include "engine/memory/storage.h"
#include "ndarray/kernels/base/scratch.h"

typedef struct {
    tarry__lender lender; /* for the team */
    tarry__storage *storage;
    _Atomic(tarry_error *) refusal; /* the last one, which has the sizes */
} tarry__storage_lender;

void tarry__lender_open(tarry__storage_lender *self, tarry__storage *storage);

/* Takes what the op gave. If that says only that memory was short, it gives the refusal instead. */
tarry_error *tarry__lender_close(tarry__storage_lender *self, tarry_error *error);

#endif
