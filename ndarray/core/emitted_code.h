/* The process's cache of emitted loops, which all engines share. */
#ifndef TARRY_CORE_EMITTED_CODE_H
#define TARRY_CORE_EMITTED_CODE_H

#include <tarry/engine.h>

#include "ndarray/kernels/emit/code_cache.h"

/* NULL if the engine is not to emit code, or the host forbids it. */
tarry__code_cache *tarry__emitted_code(const tarry_engine *engine);

#endif
