/* Writes primitives as AVX2 or AVX-512 instructions. */
#ifndef TARRY_KERNELS_EMIT_VECTORS_H
#define TARRY_KERNELS_EMIT_VECTORS_H

#include "ndarray/kernels/emit/primitives.h"
#include "ndarray/kernels/emit/x86.h"

/* The last two vector registers are no value's home. */
#define TARRY__SPARE_REGISTERS 2

/* The mask register that has a bit for each element of a row's tail. */
#define TARRY__TAIL_MASK 1

/* How much of a vector is loaded and stored. */
typedef enum {
    TARRY__WHOLE_VECTOR,
    TARRY__MASKED_VECTOR, /* AVX-512 only */
    TARRY__ONE_LANE
} tarry__coverage;

/* The frame is in rdi and the column in rcx. Instructions may spoil rax. */
typedef struct {
    tarry__assembly *code;
    const tarry__primitives *primitives;
    unsigned vector_bytes, lane_bytes, registers;
    /* The register that points at each port's row, or TARRY__RAX if the frame does. */
    uint8_t pointers[TARRY__MAX_TERMS];
} tarry__vector_writer;

static inline tarry__x86_operand tarry__port_field(size_t port, size_t offset) {
    return tarry__x86_memory(TARRY__RDI, 0,
                             offsetof(tarry__frame, ports) + port * sizeof(tarry__port) + offset);
}

/* What is the same all along a row. */
void tarry__vectors_write_invariants(const tarry__vector_writer *self);

/* The rest, for the elements from the current column on. */
void tarry__vectors_write_body(const tarry__vector_writer *self, tarry__coverage coverage);

#endif
