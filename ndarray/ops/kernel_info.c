/* Tells which kernels this process uses. */
#include <tarry/debug.h>

#include "engine/base/error.h"
#include "engine/base/sized.h"
#include "ndarray/kernels/micro/kernels.h"

tarry_error *tarry_kernels_describe(tarry_kernels_info *info) {
    if (!info)
        return tarry__null_argument("info");
    tarry_kernels_info all = {.instruction_set = tarry__kernels->name,
                              .float32_matmul = "Tarry",
                              .float64_matmul = "Tarry"};
    return tarry__sized_write(info, &all, sizeof all, "tarry_kernels_info");
}
