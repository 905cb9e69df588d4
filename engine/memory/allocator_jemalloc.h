/* Array memory from jemalloc, with one arena for each NUMA node.
 *
 * The arenas belong to the process and are made on first use, without a lock. They purge pages as
 * soon as those are freed: an idle arena never decays, so anything it kept would sit outside the
 * storage's bounds. */
#ifndef TARRY_ENGINE_MEMORY_ALLOCATOR_JEMALLOC_H
#define TARRY_ENGINE_MEMORY_ALLOCATOR_JEMALLOC_H

#include "engine/memory/allocator.h"

/* NULL without jemalloc. */
const tarry__allocator *tarry__jemalloc_allocator(void);

#endif
