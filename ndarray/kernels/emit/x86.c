/* Prefixes, operand bytes and jumps. Each instruction has one form here, even where a shorter one
 * exists: an offset takes four bytes, which AVX-512 does not scale. */
#include "ndarray/kernels/emit/x86.h"

void tarry__x86_put(tarry__assembly *code, uint64_t bytes, size_t count) {
    for (size_t i = 0; i < count; i++, code->size++) {
        if (code->size < code->capacity)
            code->bytes[code->size] = (uint8_t)(bytes >> 8 * i);
    }
}

static void put_byte(tarry__assembly *code, unsigned byte) {
    tarry__x86_put(code, byte, 1);
}

static unsigned bit(unsigned number, unsigned place) {
    return number >> place & 1;
}

/* A base whose low bits are 4 needs the scale byte, and one whose low bits are 5 an offset. */
static void put_operands(tarry__assembly *code, unsigned reg, tarry__x86_operand rm) {
    const unsigned low = rm.number & 7U, middle = (reg & 7) << 3;
    if (!rm.is_memory) {
        put_byte(code, 0xc0 | middle | low);
        return;
    }
    const bool has_offset = rm.offset != 0 || low == 5;
    put_byte(code, (has_offset ? 0x80 : 0) | middle | (rm.scale ? 4 : low));
    if (rm.scale)
        put_byte(code, (unsigned)__builtin_ctz(rm.scale) << 6 | TARRY__RCX << 3 | low);
    else if (low == 4)
        put_byte(code, 0x24);
    if (has_offset)
        tarry__x86_put(code, (uint32_t)rm.offset, 4);
}

/* Both prefixes hold the high bits of register numbers inverted. */
void tarry__x86_vector(tarry__assembly *code, tarry__x86_instruction instruction) {
    const unsigned opcode = instruction.opcode, reg = instruction.reg, rm = instruction.rm.number;
    const unsigned map = opcode >> 8 & 3, prefix = opcode >> 10 & 3;
    const unsigned high = bit(reg, 3) << 7 | bit(rm, 4) << 6 | bit(rm, 3) << 5;
    const unsigned length = instruction.bytes / 32, vvvv = (~instruction.vvvv & 15) << 3;
    if (code->is_evex && !(opcode & TARRY__VEX_ONLY)) {
        put_byte(code, 0x62);
        put_byte(code, ((high | bit(reg, 4) << 4) ^ 0xf0) | map);
        put_byte(code, (opcode & TARRY__EVEX_W ? 0x80 : 0) | vvvv | 4 | prefix);
        put_byte(code, (instruction.zeroes ? 0x80 : 0) | length << 5 |
                           bit(~instruction.vvvv, 4) << 3 | instruction.mask);
    } else {
        put_byte(code, 0xc4);
        put_byte(code, (high ^ 0xe0) | map);
        put_byte(code, (opcode & TARRY__VEX_W ? 0x80 : 0) | vvvv | length << 2 | prefix);
    }
    put_byte(code, opcode & 0xff);
    put_operands(code, reg, instruction.rm);
}

void tarry__x86_integer(tarry__assembly *code, unsigned opcode, unsigned reg,
                        tarry__x86_operand rm) {
    put_byte(code, 0x48 | bit(reg, 3) << 2 | bit(rm.number, 3));
    if (opcode > 0xff)
        put_byte(code, opcode >> 8);
    put_byte(code, opcode & 0xff);
    put_operands(code, reg, rm);
}

void tarry__x86_stack(tarry__assembly *code, unsigned opcode, unsigned number) {
    if (bit(number, 3))
        put_byte(code, 0x41);
    put_byte(code, opcode | (number & 7));
}

size_t tarry__x86_jump(tarry__assembly *code, unsigned condition) {
    put_byte(code, 0x0f);
    put_byte(code, 0x80 | condition);
    tarry__x86_put(code, 0, 4);
    return code->size;
}

void tarry__x86_aim(tarry__assembly *code, size_t jump, size_t target) {
    const size_t size = code->size;
    code->size = jump - 4;
    tarry__x86_put(code, target - jump, 4);
    code->size = size;
}

void tarry__x86_align(tarry__assembly *code, size_t alignment) {
    static const uint64_t fillers[] = {0,          0x90,       0x9066,       0x001f0f,  0x00401f0f,
                                       0x00441f0f, 0x441f0f66, 0x0000801f0f, 0x00841f0f};
    for (size_t gap; (gap = -code->size & (alignment - 1)) > 0;)
        tarry__x86_put(code, fillers[gap < 8 ? gap : 8], gap < 8 ? gap : 8);
}
