/* The loops around a formula's vector instructions:
 *
 *     for each row
 *         compute the invariants, unless they are those of the row before
 *         for each whole vector: the body
 *         the tail: the body under a mask with AVX-512, and for one element at a time with AVX2
 *         move each port on by a row
 *
 * No memory is touched but the frame and the ports' own elements. */
#include "ndarray/kernels/emit/emit.h"

#include "ndarray/kernels/emit/homes.h"
#include "ndarray/kernels/emit/vectors.h"

enum {
    ROWS = TARRY__RSI,
    COLUMNS = TARRY__RDX,
    COLUMN = TARRY__RCX,
    WHOLE_COLUMNS = TARRY__R8
};

/* Opcodes. Those on a small constant tell what they do by their `reg`. */
enum {
    ADD = 0x03,
    ADD_TO_MEMORY = 0x01,
    OR = 0x0b,
    SUB = 0x2b,
    XOR = 0x33,
    CMP = 0x3b,
    MOV = 0x8b,
    BTS = 0x0fab,
    PUSH = 0x50,
    POP = 0x58,
    WITH_CONSTANT = 0x83,
    PLUS = 0,
    AND = 4,
    KMOVW = TARRY__VEX_ONLY | TARRY__MAP_0F | 0x92,
    IF_BELOW = 2,
    IF_NOT_BELOW = 3,
    IF_ZERO = 4,
    IF_NOT_ZERO = 5
};

/* The registers for ports. From the fourth on, they are the caller's and have to be saved. */
static const uint8_t pointers[] = {TARRY__R9,  TARRY__R10, TARRY__R11, TARRY__RBX,
                                   TARRY__R12, TARRY__R14, TARRY__R15, TARRY__R13};
enum {
    FIRST_SAVED = 3
};

static void with_register(tarry__assembly *code, unsigned opcode, unsigned to, unsigned from) {
    tarry__x86_integer(code, opcode, to, tarry__x86_register(from));
}

static void with_constant(tarry__assembly *code, unsigned operation, unsigned to, int constant) {
    with_register(code, WITH_CONSTANT, operation, to);
    tarry__x86_put(code, (uint8_t)constant, 1);
}

static int lane_count(const tarry__vector_writer *writer) {
    return (int)(writer->vector_bytes / writer->lane_bytes);
}

/* Gives the number of registers that it took. */
static size_t load_pointers(tarry__vector_writer *writer) {
    size_t count = 0;
    for (size_t i = 0; i < writer->primitives->count && count < sizeof pointers; i++) {
        const tarry__primitive *access = &writer->primitives->at[i];
        if (access->action != TARRY__DO_LOAD && access->action != TARRY__DO_STORE)
            continue;
        if (count >= FIRST_SAVED)
            tarry__x86_stack(writer->code, PUSH, pointers[count]);
        writer->pointers[access->port] = pointers[count];
        tarry__x86_integer(writer->code, MOV, pointers[count++],
                           tarry__port_field(access->port, offsetof(tarry__port, data)));
    }
    return count;
}

static void split_off_tail(const tarry__vector_writer *writer) {
    tarry__assembly *code = writer->code;
    with_register(code, MOV, WHOLE_COLUMNS, COLUMNS);
    with_constant(code, AND, WHOLE_COLUMNS, -lane_count(writer));
    if (!code->is_evex)
        return;
    with_register(code, MOV, COLUMN, COLUMNS);
    with_register(code, SUB, COLUMN, WHOLE_COLUMNS);
    with_register(code, XOR, TARRY__RAX, TARRY__RAX);
    with_register(code, BTS, COLUMN, TARRY__RAX);
    with_constant(code, PLUS, TARRY__RAX, -1);
    tarry__x86_vector(code, (tarry__x86_instruction){KMOVW, 16, TARRY__TAIL_MASK,
                                                     .rm = tarry__x86_register(TARRY__RAX)});
}

/* Runs the body until the column has reached the register `end`. */
static void write_columns(const tarry__vector_writer *writer, unsigned end,
                          tarry__coverage coverage) {
    tarry__assembly *code = writer->code;
    with_register(code, CMP, COLUMN, end);
    const size_t skip = tarry__x86_jump(code, IF_NOT_BELOW);
    if (coverage == TARRY__WHOLE_VECTOR)
        tarry__x86_align(code, 64);
    const size_t top = code->size;
    tarry__vectors_write_body(writer, coverage);
    if (coverage != TARRY__MASKED_VECTOR) {
        with_constant(code, PLUS, COLUMN, coverage == TARRY__ONE_LANE ? 1 : lane_count(writer));
        with_register(code, CMP, COLUMN, end);
        tarry__x86_aim(code, tarry__x86_jump(code, IF_BELOW), top);
    }
    tarry__x86_aim(code, skip, code->size);
}

static void advance_ports(const tarry__vector_writer *writer, tarry__action action) {
    for (size_t i = 0; i < writer->primitives->count; i++) {
        if (writer->primitives->at[i].action != action)
            continue;
        const size_t port = writer->primitives->at[i].port;
        const unsigned pointer = writer->pointers[port];
        tarry__x86_integer(writer->code, pointer == TARRY__RAX ? MOV : ADD, pointer,
                           tarry__port_field(port, offsetof(tarry__port, row_bytes)));
        if (pointer == TARRY__RAX)
            tarry__x86_integer(writer->code, ADD_TO_MEMORY, pointer,
                               tarry__port_field(port, offsetof(tarry__port, data)));
    }
}

/* Sets the zero flag if every splat has the same element for all rows. */
static void test_splats(const tarry__vector_writer *writer) {
    with_register(writer->code, XOR, TARRY__RAX, TARRY__RAX);
    for (size_t i = 0; i < writer->primitives->count; i++) {
        const tarry__primitive *splat = &writer->primitives->at[i];
        if (splat->action == TARRY__DO_SPLAT)
            tarry__x86_integer(writer->code, OR, TARRY__RAX,
                               tarry__port_field(splat->port, offsetof(tarry__port, row_bytes)));
    }
}

static void write_rows(const tarry__vector_writer *writer) {
    tarry__assembly *code = writer->code;
    const size_t top = code->size;
    tarry__vectors_write_invariants(writer);
    advance_ports(writer, TARRY__DO_SPLAT);
    const size_t row = code->size;
    with_register(code, XOR, COLUMN, COLUMN);
    write_columns(writer, WHOLE_COLUMNS, TARRY__WHOLE_VECTOR);
    write_columns(writer, COLUMNS, code->is_evex ? TARRY__MASKED_VECTOR : TARRY__ONE_LANE);
    advance_ports(writer, TARRY__DO_LOAD);
    advance_ports(writer, TARRY__DO_STORE);
    with_constant(code, PLUS, ROWS, -1);
    const size_t leave = tarry__x86_jump(code, IF_ZERO);
    test_splats(writer);
    tarry__x86_aim(code, tarry__x86_jump(code, IF_ZERO), row);
    tarry__x86_aim(code, tarry__x86_jump(code, IF_NOT_ZERO), top);
    tarry__x86_aim(code, leave, code->size);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the bytes are written through `code` */
size_t tarry__emit(const tarry__formula *formula, uint8_t *bytes, size_t capacity) {
    tarry__assembly code = {bytes, capacity, .is_evex = formula->vector_bytes == 64};
    tarry__primitives primitives;
    tarry__vector_writer writer = {&code, &primitives, formula->vector_bytes, formula->lane_bytes,
                                   .registers = (code.is_evex ? 32 : 16) - TARRY__SPARE_REGISTERS};
    tarry__primitives_expand(&primitives, formula);
    if (!tarry__homes_assign(&primitives, writer.registers))
        return 0;

    tarry__x86_put(&code, 0xfa1e0ff3, 4); /* endbr64, which lets an indirect call land here */
    size_t pointer_count = load_pointers(&writer);
    split_off_tail(&writer);
    write_rows(&writer);
    while (pointer_count-- > FIRST_SAVED)
        tarry__x86_stack(&code, POP, pointers[pointer_count]);
    tarry__x86_put(&code, 0xc377f8c5, 4); /* vzeroupper, and ret */
    return code.size <= capacity ? code.size : 0;
}
