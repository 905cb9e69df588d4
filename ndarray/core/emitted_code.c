/* Gives the kernels, which make no system calls, their pages for code. */
#include "ndarray/core/emitted_code.h"

#include "engine/engine.h"
#include "engine/system/code_pages.h"

static tarry__code_cache cache = {tarry__code_pages_create, tarry__code_pages_destroy,
                                  .cost = TARRY__EMITTING_COST};

tarry__code_cache *tarry__emitted_code(const tarry_engine *engine) {
    return engine->flags & TARRY_ENGINE_NO_EMIT || tarry__code_pages_are_forbidden() ? NULL
                                                                                     : &cache;
}
