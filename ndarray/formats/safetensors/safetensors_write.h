/* Writing one safetensors file. */
#ifndef TARRY_FORMATS_SAFETENSORS_SAFETENSORS_WRITE_H
#define TARRY_FORMATS_SAFETENSORS_SAFETENSORS_WRITE_H

#include "ndarray/formats/base/payload.h"

tarry_error *tarry__safetensors_write(tarry__draft *draft, const tarry__payload *payload);

#endif
