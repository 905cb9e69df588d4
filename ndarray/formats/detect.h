/* Telling a file's format by its first bytes. `start` has up to TARRY__START_SIZE of them, and is
 * padded with zeros to one more than that. */
#ifndef TARRY_FORMATS_DETECT_H
#define TARRY_FORMATS_DETECT_H

#include <tarry/file.h>

#include "engine/base/error.h"

enum {
    TARRY__START_SIZE = 256
};

tarry_format tarry__detect_format(const char *start, size_t size);

/* Says what the file is if people often mistake it for one of arrays. Otherwise gives NULL. */
tarry_error *tarry__refuse_lookalike(const char *start, size_t size);

/* Says why a file of no known format is refused. */
TARRY__MAKES_ERROR tarry_error *tarry__refuse_unknown_format(const char *start, size_t size);

#endif
