/* Instruction sets. A vector source is compiled once for each, with TARRY_ISA set to its name, and
 * defines a table of functions. Callers pick one of those tables at run time. */
#ifndef TARRY_KERNELS_SIMD_ISA_H
#define TARRY_KERNELS_SIMD_ISA_H

typedef enum {
    TARRY__ISA_BASELINE,
    TARRY__ISA_AVX2,
    TARRY__ISA_AVX512
} tarry__isa;

/* The set in use: the best that the processor has, unless it was capped. */
extern tarry__isa tarry__isa_in_use __attribute__((visibility("hidden")));
static inline tarry__isa tarry__isa_current(void) {
    return tarry__isa_in_use;
}

/* For tests: uses the best set up to `cap`, and gives it. No kernel may be running. */
tarry__isa tarry__isa_cap(tarry__isa cap);

/* In a vector source, the name of this set's table. */
#define TARRY__ISA_NAME(table) TARRY__ISA_EXPAND(table, TARRY_ISA)
#define TARRY__ISA_EXPAND(table, isa) TARRY__ISA_JOIN(table, isa)
#define TARRY__ISA_JOIN(table, isa) table##_##isa

/* Declares the tables of all sets, and points at the one in use. */
#define TARRY__ISA_DECLARE(type, table)                                                            \
    extern const type table##_baseline, table##_avx2, table##_avx512
#ifdef __x86_64__
#define TARRY__ISA_PICK(table)                                                                     \
    (tarry__isa_current() == TARRY__ISA_AVX512 ? &table##_avx512                                   \
     : tarry__isa_current() == TARRY__ISA_AVX2 ? &table##_avx2                                     \
                                               : &table##_baseline)
#else
#define TARRY__ISA_PICK(table) (&table##_baseline)
#endif

#endif
