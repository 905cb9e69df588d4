/* .npz: a zip archive of .npy files. */
#ifndef TARRY_FORMATS_NUMPY_NPZ_H
#define TARRY_FORMATS_NUMPY_NPZ_H

#include "ndarray/formats/base/contents.h"

tarry_error *tarry__npz_read(tarry__contents *contents, tarry__source *source);

#endif
