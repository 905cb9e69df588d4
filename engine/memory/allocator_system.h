/* The allocator of last resort. Large allocations are mappings of their own, so they arrive as
 * untouched zero pages and leave the process when released. Small ones come from the C library. */
#ifndef TARRY_ENGINE_MEMORY_ALLOCATOR_SYSTEM_H
#define TARRY_ENGINE_MEMORY_ALLOCATOR_SYSTEM_H

#include "engine/memory/allocator.h"

extern const tarry__allocator tarry__system_allocator;

#endif
