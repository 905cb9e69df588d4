/* The loops of a substitution, for each dtype. */
#include "ndarray/kernels/linalg/substitution.h"

#define NUMBER float
#define SUBSTITUTE substitute_f32
#include "ndarray/kernels/linalg/substitution_template.h"

#define NUMBER double
#define SUBSTITUTE substitute_f64
#include "ndarray/kernels/linalg/substitution_template.h"

#define NUMBER float _Complex
#define SUBSTITUTE substitute_c64
#include "ndarray/kernels/linalg/substitution_template.h"

#define NUMBER double _Complex
#define SUBSTITUTE substitute_c128
#include "ndarray/kernels/linalg/substitution_template.h"

void tarry__substitute(tarry_dtype dtype, const tarry__triangle *triangle, void *sides, int count) {
    if (dtype == TARRY_F32)
        substitute_f32(triangle, sides, count);
    else if (dtype == TARRY_F64)
        substitute_f64(triangle, sides, count);
    else if (dtype == TARRY_C64)
        substitute_c64(triangle, sides, count);
    else
        substitute_c128(triangle, sides, count);
}
