/* Tells which kernels this process uses. */
#include <tarry/debug.h>

#include "engine/base/error.h"
#include "engine/base/sized.h"
#include "ndarray/kernels/product/gemm.h"
#include "ndarray/kernels/simd/isa.h"

tarry_error *tarry_kernels_describe(tarry_kernels_info *info) {
    static const char *const names[] = {[TARRY__ISA_BASELINE] = "baseline",
                                        [TARRY__ISA_AVX2] = "avx2",
                                        [TARRY__ISA_AVX512] = "avx512"};
    if (!info)
        return tarry__null_argument("info");
    tarry_kernels_info all = {.instruction_set = names[tarry__isa_current()],
                              .float32_matmul = tarry__gemm_prepare() ? "oneDNN" : "BLIS",
                              .float64_matmul = "BLIS"};
    return tarry__sized_write(info, &all, sizeof all, "tarry_kernels_info");
}
