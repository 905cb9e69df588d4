/* The exports that are alive, for an import to recognise its own memory. */
#ifndef TARRY_FORMATS_DLPACK_EXPORT_H
#define TARRY_FORMATS_DLPACK_EXPORT_H

#include <tarry/dlpack.h>

/* Gives a new reference to an array of this engine that is exported now, and whose chunk's memory
 * holds all of [first, first + bytes), or NULL. */
tarry_array *tarry__find_export(tarry_engine *engine, const char *first, size_t bytes);

#endif
