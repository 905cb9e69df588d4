/* Encodes the x86-64 instructions that emitted loops use. */
#ifndef TARRY_KERNELS_EMIT_X86_H
#define TARRY_KERNELS_EMIT_X86_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes beyond the capacity are counted, but not written. */
typedef struct {
    uint8_t *bytes;
    size_t capacity, size;
    bool is_evex; /* vector instructions take AVX-512's encoding, and otherwise AVX's */
} tarry__assembly;

enum {
    TARRY__RAX,
    TARRY__RCX,
    TARRY__RDX,
    TARRY__RBX,
    TARRY__RSI = 6,
    TARRY__RDI,
    TARRY__R8,
    TARRY__R9,
    TARRY__R10,
    TARRY__R11,
    TARRY__R12,
    TARRY__R13,
    TARRY__R14,
    TARRY__R15
};

/* A register of the kind that the instruction takes, or memory at base + scale * rcx + offset. */
typedef struct {
    bool is_memory;
    uint8_t number; /* of the register or the base */
    uint8_t scale;  /* 0, 1, 2, 4 or 8 */
    int32_t offset;
} tarry__x86_operand;

static inline tarry__x86_operand tarry__x86_register(unsigned number) {
    return (tarry__x86_operand){.number = (uint8_t)number};
}

static inline tarry__x86_operand tarry__x86_memory(unsigned base, unsigned scale, size_t offset) {
    return (tarry__x86_operand){true, (uint8_t)base, (uint8_t)scale, (int32_t)offset};
}

/* A vector opcode is its last byte, with these. */
enum {
    TARRY__MAP_0F = 1 << 8,
    TARRY__MAP_0F38 = 2 << 8,
    TARRY__MAP_0F3A = 3 << 8,
    TARRY__PREFIX_66 = 1 << 10,
    TARRY__PREFIX_F3 = 2 << 10,
    TARRY__PREFIX_F2 = 3 << 10,
    TARRY__EVEX_W = 1 << 12, /* the W bit, in AVX-512's encoding */
    TARRY__VEX_W = 1 << 13,
    TARRY__VEX_ONLY = 1 << 14
};

/* The fields have the manuals' names. A `vvvv` that is not used is 0. */
typedef struct {
    unsigned opcode;
    unsigned bytes; /* of the longest vector */
    unsigned reg, vvvv;
    tarry__x86_operand rm;
    unsigned mask; /* a mask register, or 0 */
    bool zeroes;   /* the lanes that the mask leaves out */
} tarry__x86_instruction;

/* Appends the low `count` bytes, the lowest first. */
void tarry__x86_put(tarry__assembly *code, uint64_t bytes, size_t count);

void tarry__x86_vector(tarry__assembly *code, tarry__x86_instruction instruction);

/* An instruction on 64-bit integers. An opcode of two bytes has 0x0f as its higher one. */
void tarry__x86_integer(tarry__assembly *code, unsigned opcode, unsigned reg,
                        tarry__x86_operand rm);

/* For an opcode that holds the register's number, as those of push and pop do. */
void tarry__x86_stack(tarry__assembly *code, unsigned opcode, unsigned number);

/* Appends a conditional jump, and gives its end, by which it is then aimed at an offset. */
size_t tarry__x86_jump(tarry__assembly *code, unsigned condition);
void tarry__x86_aim(tarry__assembly *code, size_t jump, size_t target);

/* Pads with instructions that do nothing, up to a multiple of a power of two. */
void tarry__x86_align(tarry__assembly *code, size_t alignment);

#endif
