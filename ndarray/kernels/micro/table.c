/* A vector source: the kernel table of the instruction set being compiled. */
#include "ndarray/kernels/micro/table.h"

#include "ndarray/kernels/micro/map/complex_loops.h"
#include "ndarray/kernels/micro/map/division_loops.h"
#include "ndarray/kernels/micro/map/float_loops.h"
#include "ndarray/kernels/micro/map/function_loops.h"
#include "ndarray/kernels/micro/map/half_loops.h"
#include "ndarray/kernels/micro/map/integer_loops.h"
#include "ndarray/kernels/micro/product/block_sums.h"
#include "ndarray/kernels/micro/product/panel.h"

#define QUOTED(name) #name
#define NAME_OF(isa) QUOTED(isa)

const tarry__kernel_table TARRY__ISA_NAME(tarry__table_for) = {
    .name = NAME_OF(TARRY_ISA),
    .has_fma = TARRY__HAS_FMA,
    .pass_columns = PASS_COLUMNS,
    .loops = {&TARRY__ISA_NAME(tarry__float_loops), &TARRY__ISA_NAME(tarry__integer_loops),
              &TARRY__ISA_NAME(tarry__function_loops), &TARRY__ISA_NAME(tarry__half_loops),
              &TARRY__ISA_NAME(tarry__division_loops), &TARRY__ISA_NAME(tarry__complex_loops)},
    .casts = &TARRY__ISA_NAME(tarry__casts),
    .movers = TARRY__ISA_NAME(tarry__movers),
    .accumulators = TARRY__ISA_NAME(tarry__accumulators),
    .widening_sums = TARRY__ISA_NAME(tarry__widening_sums),
    .scans = TARRY__ISA_NAME(tarry__scans),
    .norms = TARRY__ISA_NAME(tarry__norms),
    .rotations = TARRY__ISA_NAME(tarry__rotations),
    .bundles = TARRY__ISA_NAME(tarry__bundles),
    .windows = TARRY__ISA_NAME(tarry__windows),
    .multiply_block = TARRY__ISA_NAME(tarry__multiply_block),
    .multipliers = {{&TARRY__ISA_NAME(tarry__multiplier_i32),
                     &TARRY__ISA_NAME(tarry__multiplier_i64)},
                    {&TARRY__ISA_NAME(tarry__multiplier_f32),
                     &TARRY__ISA_NAME(tarry__multiplier_f64)}},
    .find_pair_multiplier = TARRY__ISA_NAME(tarry__find_pair_multiplier),
    .slide_block = TARRY__ISA_NAME(tarry__slide_block),
    .slide_line = TARRY__ISA_NAME(tarry__slide_line),
    .multiply_listed = TARRY__ISA_NAME(tarry__multiply_listed),
    .quantized = &TARRY__ISA_NAME(tarry__quantized),
    .integer_products = &TARRY__ISA_NAME(tarry__integer_products),
    .affine_products = &TARRY__ISA_NAME(tarry__affine_products),
    .factors = &TARRY__ISA_NAME(tarry__factors),
    .random = &TARRY__ISA_NAME(tarry__random),
    .sorts = &TARRY__ISA_NAME(tarry__sorts),
    .offsets = &TARRY__ISA_NAME(tarry__offsets),
    .slicing = &TARRY__ISA_NAME(tarry__slicing),
    .ffts = TARRY__ISA_NAME(tarry__ffts),
};
