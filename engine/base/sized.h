/* Public structs that begin with their size, so that programs built against an older or newer
 * header keep working. */
#ifndef TARRY_ENGINE_BASE_SIZED_H
#define TARRY_ENGINE_BASE_SIZED_H

#include <tarry/error.h>

/* Copies the caller's options, with zeros for fields that it does not have. `given` may be NULL.
 * A field that this version does not know must be zero. */
tarry_error *tarry__sized_read(void *ours, size_t our_size, const void *given, const char *type);

/* Fills the caller's struct as far as its size, which stays. */
tarry_error *tarry__sized_write(void *theirs, const void *ours, size_t our_size, const char *type);

#endif
