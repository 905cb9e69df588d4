/* Writing .npz, with a tree's outline in the zip's comments. */
#ifndef TARRY_FORMATS_NUMPY_NPZ_WRITE_H
#define TARRY_FORMATS_NUMPY_NPZ_WRITE_H

#include "ndarray/formats/base/payload.h"

/* The bytes of an outline that one comment in a zip archive takes. */
#define TARRY__OUTLINE_PER_COMMENT ((size_t)65000)

tarry_error *tarry__npz_write(tarry__draft *draft, const tarry__payload *payload);

#endif
