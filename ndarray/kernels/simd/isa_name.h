/* A vector source is compiled once for each instruction set, with TARRY_ISA set to the set's name.
 * What it exports carries that name, and is reached through micro/table.h. */
#ifndef TARRY_KERNELS_SIMD_ISA_NAME_H
#define TARRY_KERNELS_SIMD_ISA_NAME_H

#define TARRY__ISA_NAME(name) TARRY__ISA_EXPAND(name, TARRY_ISA)
#define TARRY__ISA_EXPAND(name, isa) TARRY__ISA_JOIN(name, isa)
#define TARRY__ISA_JOIN(name, isa) name##_##isa

#endif
