/* Chooses the instructions for each primitive. A value whose home is in the frame is a memory
 * operand where the instruction takes one, and otherwise passes through a spare register. */
#include "ndarray/kernels/emit/vectors.h"

enum {
    SIMD_0F = TARRY__PREFIX_66 | TARRY__MAP_0F,
    SIMD_0F38 = TARRY__PREFIX_66 | TARRY__MAP_0F38,
    SIMD_0F3A = TARRY__PREFIX_66 | TARRY__MAP_0F3A,
    F3_0F38 = TARRY__PREFIX_F3 | TARRY__MAP_0F38,

    VMOVUPS = TARRY__MAP_0F | 0x10,
    VMOVUPS_STORE = TARRY__MAP_0F | 0x11,
    VMOVDQU16 = TARRY__PREFIX_F2 | TARRY__MAP_0F | TARRY__EVEX_W | 0x6f,
    VMOVDQU16_STORE = TARRY__PREFIX_F2 | TARRY__MAP_0F | TARRY__EVEX_W | 0x7f,
    VMOVQ_FROM_INTEGER = SIMD_0F | TARRY__EVEX_W | TARRY__VEX_W | 0x6e,
    VMOVQ_STORE = SIMD_0F | 0xd6,
    VMOVD_STORE = SIMD_0F | 0x7e,
    VPEXTRB = SIMD_0F3A | 0x14,
    VPEXTRW = SIMD_0F3A | 0x15,
    VPBROADCASTB = SIMD_0F38 | 0x78,
    VPBROADCASTW = SIMD_0F38 | 0x79,
    VPBROADCASTD = SIMD_0F38 | 0x58,
    VPBROADCASTQ = SIMD_0F38 | TARRY__EVEX_W | 0x59,
    VEXTRACTI128 = SIMD_0F3A | 0x39,
    VPACKUSDW = SIMD_0F38 | 0x2b,
    VPACKUSWB = SIMD_0F | 0x67,
    VCVTPH2PS = SIMD_0F38 | 0x13,
    VCVTPS2PH = SIMD_0F3A | 0x1d,
    VCVTPS2PD = TARRY__MAP_0F | 0x5a,
    VCVTPD2PS = SIMD_0F | TARRY__EVEX_W | 0x5a,
    VROUNDPS = SIMD_0F3A | 0x08,
    VROUNDPD = SIMD_0F3A | TARRY__EVEX_W | 0x09,
    VPSHIFTD = SIMD_0F | 0x72, /* its `reg` is 2 for down and 6 for up */
    VPADDD = SIMD_0F | 0xfe,
    VBLENDVPS = SIMD_0F3A | 0x4a,
    VBLENDMPS = SIMD_0F38 | 0x65,
    VPMOVM2D = F3_0F38 | 0x38,
    VPMOVD2M = F3_0F38 | 0x39,
    VSQRTPS = TARRY__MAP_0F | 0x51,
    VCMPPS = TARRY__MAP_0F | 0xc2,

    MOV_LOAD = 0x8b,
    CHOICE_MASK = 2 /* the mask register of comparisons and selects */
};

typedef tarry__vector_writer writer;
typedef tarry__x86_operand operand;

/* The opcode's twin for 64-bit lanes, if the formula has those. */
static unsigned for_lanes(const writer *self, unsigned opcode) {
    if (self->lane_bytes == 4)
        return opcode;
    return opcode | TARRY__EVEX_W | (opcode & TARRY__PREFIX_F2 ? 0 : TARRY__PREFIX_66);
}

static void put_sized(const writer *self, unsigned opcode, unsigned bytes, unsigned reg,
                      unsigned vvvv, operand rm) {
    tarry__x86_vector(self->code, (tarry__x86_instruction){opcode, bytes, reg, vvvv, .rm = rm});
}

static void put(const writer *self, unsigned opcode, unsigned reg, unsigned vvvv, operand rm) {
    put_sized(self, opcode, self->vector_bytes, reg, vvvv, rm);
}

static void put_immediate(const writer *self, unsigned byte) {
    tarry__x86_put(self->code, byte, 1);
}

static operand home_of(const tarry__primitive *primitive) {
    if (primitive->home < TARRY__FIRST_SLOT)
        return tarry__x86_register(primitive->home);
    const size_t slot = (size_t)primitive->home - TARRY__FIRST_SLOT;
    return tarry__x86_memory(TARRY__RDI, 0, offsetof(tarry__frame, slots) + 64 * slot);
}

static operand source(const writer *self, const tarry__primitive *user, size_t which) {
    return home_of(&self->primitives->at[user->operands[which]]);
}

static unsigned in_register(const writer *self, operand value, unsigned spare) {
    if (!value.is_memory)
        return value.number;
    put(self, VMOVUPS, self->registers + spare, 0, value);
    return self->registers + spare;
}

static operand element_address(const writer *self, const tarry__primitive *access) {
    const unsigned pointer = self->pointers[access->port];
    if (pointer == TARRY__RAX)
        tarry__x86_integer(self->code, MOV_LOAD, pointer,
                           tarry__port_field(access->port, offsetof(tarry__port, data)));
    return tarry__x86_memory(pointer, access->action == TARRY__DO_SPLAT ? 0 : access->detail, 0);
}

/* The last byte of the opcodes that widen small elements to lanes, and of those that cut them. */
static unsigned resizing(const writer *self, const tarry__primitive *access) {
    if (access->detail == 2)
        return 0x33;
    return self->lane_bytes == 4 ? 0x31 : 0x32;
}

static bool is_resized(const writer *self, const tarry__primitive *access) {
    return access->detail != self->lane_bytes && !access->is_packed;
}

/* A mask has a bit for each element, so the opcode has to know their size. */
static void move_vector(const writer *self, const tarry__primitive *access, unsigned reg,
                        tarry__coverage coverage) {
    const bool loads = access->action == TARRY__DO_LOAD;
    const bool is_masked = coverage == TARRY__MASKED_VECTOR;
    unsigned opcode = loads ? VMOVUPS : VMOVUPS_STORE;
    if (is_resized(self, access))
        opcode = (loads ? SIMD_0F38 : F3_0F38) | resizing(self, access);
    else if (access->detail == 2 && is_masked)
        opcode = loads ? VMOVDQU16 : VMOVDQU16_STORE;
    else if (access->detail == 8)
        opcode = for_lanes(self, opcode);
    const operand address = element_address(self, access);
    tarry__x86_vector(self->code,
                      (tarry__x86_instruction){opcode, self->vector_bytes >> access->is_packed, reg,
                                               0, address, is_masked ? TARRY__TAIL_MASK : 0,
                                               is_masked && loads});
}

static void load(const writer *self, const tarry__primitive *access, unsigned to,
                 tarry__coverage coverage) {
    static const unsigned broadcasts[] = {VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ};
    if (access->action == TARRY__DO_SPLAT || coverage == TARRY__ONE_LANE)
        put(self, broadcasts[__builtin_ctz(access->detail)], to, 0, element_address(self, access));
    else
        move_vector(self, access, to, coverage);
}

static void store_low_bytes(const writer *self, operand address, unsigned from, unsigned count) {
    static const unsigned opcodes[] = {VPEXTRB, VPEXTRW, VMOVD_STORE, VMOVQ_STORE, VMOVUPS_STORE};
    put_sized(self, opcodes[__builtin_ctz(count)], 16, from, 0, address);
    if (count <= 2)
        put_immediate(self, 0);
}

/* AVX2 cuts lanes down by halving them. Their values fit, so nothing saturates. */
static void store_by_halving(const writer *self, const tarry__primitive *access, unsigned from) {
    const unsigned spare = self->registers + 1;
    const operand same = tarry__x86_register(spare);
    put(self, VEXTRACTI128, from, 0, same);
    put_immediate(self, 1);
    put_sized(self, VPACKUSDW, 16, spare, from, same);
    for (unsigned size = self->lane_bytes / 2; size > access->detail; size /= 2)
        put_sized(self, size == 4 ? VPACKUSDW : VPACKUSWB, 16, spare, spare, same);
    store_low_bytes(self, element_address(self, access), spare,
                    self->vector_bytes / self->lane_bytes * access->detail);
}

static void store(const writer *self, const tarry__primitive *access, tarry__coverage coverage) {
    const unsigned from = in_register(self, source(self, access, 0), 0);
    if (coverage == TARRY__ONE_LANE)
        store_low_bytes(self, element_address(self, access), from, access->detail);
    else if (is_resized(self, access) && !self->code->is_evex)
        store_by_halving(self, access, from);
    else
        move_vector(self, access, from, coverage);
}

static void make_constant(const writer *self, uint64_t bits, unsigned to) {
    tarry__x86_put(self->code, 0xb848, 2); /* mov rax, with the next eight bytes */
    tarry__x86_put(self->code, bits, 8);
    put_sized(self, VMOVQ_FROM_INTEGER, 16, to, 0, tarry__x86_register(TARRY__RAX));
    put(self, VPBROADCASTQ, to, 0, tarry__x86_register(to));
}

static void write_unary(const writer *self, const tarry__primitive *primitive, unsigned to) {
    const unsigned from = in_register(self, source(self, primitive, 0), 0);
    const operand a = tarry__x86_register(from);
    const bool is_wide = self->lane_bytes == 8;
    if (primitive->action == TARRY__DO_WIDEN) {
        put(self, is_wide ? VCVTPS2PD : VCVTPH2PS, to, 0, a);
    } else if (primitive->action == TARRY__DO_NARROW && is_wide) {
        put(self, VCVTPD2PS, to, 0, a);
    } else if (primitive->action == TARRY__DO_NARROW) {
        put(self, VCVTPS2PH, from, 0, tarry__x86_register(to));
        put_immediate(self, 0);
    } else if (primitive->action == TARRY__DO_ROOT) {
        put(self, for_lanes(self, VSQRTPS), to, 0, a);
    } else if (primitive->action == TARRY__DO_ROUND) {
        put(self, is_wide ? VROUNDPD : VROUNDPS, to, 0, a);
        put_immediate(self, primitive->detail);
    } else {
        put(self, VPSHIFTD, primitive->action == TARRY__DO_SHIFT_UP ? 6 : 2, to, a);
        put_immediate(self, 16);
    }
}

static void write_binary(const writer *self, const tarry__primitive *primitive, unsigned to) {
    static const uint8_t opcodes[] = {
        [TARRY__DO_ADD] = 0x58,    [TARRY__DO_SUBTRACT] = 0x5c, [TARRY__DO_MULTIPLY] = 0x59,
        [TARRY__DO_DIVIDE] = 0x5e, [TARRY__DO_LARGER] = 0x5f,   [TARRY__DO_SMALLER] = 0x5d,
        [TARRY__DO_AND] = 0x54,    [TARRY__DO_AND_NOT] = 0x55,  [TARRY__DO_OR] = 0x56,
        [TARRY__DO_XOR] = 0x57};
    const unsigned opcode = primitive->action == TARRY__DO_ADD_BITS
                                ? VPADDD
                                : for_lanes(self, TARRY__MAP_0F | opcodes[primitive->action]);
    put(self, opcode, to, in_register(self, source(self, primitive, 0), 0),
        source(self, primitive, 1));
}

/* Whether AVX-512 can leave a comparison in its mask register, since the next primitive is a select
 * by it, and nothing else needs it. */
static bool stays_a_mask(const writer *self, size_t index) {
    const tarry__primitive *comparison = &self->primitives->at[index], *next = comparison + 1;
    return self->code->is_evex && comparison->action == TARRY__DO_COMPARE &&
           !comparison->is_invariant && comparison->last_use == index + 1 &&
           next->action == TARRY__DO_SELECT && next->operands[0] == index;
}

static void write_comparison(const writer *self, size_t index, unsigned to) {
    const tarry__primitive *primitive = &self->primitives->at[index];
    put(self, for_lanes(self, VCMPPS), self->code->is_evex ? CHOICE_MASK : to,
        in_register(self, source(self, primitive, 0), 0), source(self, primitive, 1));
    put_immediate(self, primitive->detail);
    if (self->code->is_evex && !stays_a_mask(self, index))
        put(self, for_lanes(self, VPMOVM2D), to, 0, tarry__x86_register(CHOICE_MASK));
}

static void write_select(const writer *self, const tarry__primitive *primitive, unsigned to) {
    const operand mask = source(self, primitive, 0), yes = source(self, primitive, 1);
    const unsigned no = in_register(self, source(self, primitive, 2), 0);
    if (!self->code->is_evex) {
        const unsigned chooser = in_register(self, mask, 1);
        put(self, VBLENDVPS, to, no, yes);
        put_immediate(self, chooser << 4);
        return;
    }
    if (!stays_a_mask(self, primitive->operands[0]))
        put(self, for_lanes(self, VPMOVD2M), CHOICE_MASK, 0,
            tarry__x86_register(in_register(self, mask, 1)));
    tarry__x86_vector(self->code,
                      (tarry__x86_instruction){for_lanes(self, VBLENDMPS), self->vector_bytes, to,
                                               no, yes, .mask = CHOICE_MASK});
}

static void write_primitive(const writer *self, size_t index, tarry__coverage coverage) {
    const tarry__primitive *primitive = &self->primitives->at[index];
    if (primitive->action == TARRY__DO_STORE) {
        store(self, primitive, coverage);
        return;
    }
    const operand home = home_of(primitive);
    const unsigned to = home.is_memory ? self->registers : home.number;
    if (primitive->action == TARRY__DO_CONSTANT)
        make_constant(self, primitive->bits, to);
    else if (primitive->action == TARRY__DO_SPLAT || primitive->action == TARRY__DO_LOAD)
        load(self, primitive, to, coverage);
    else if (primitive->action == TARRY__DO_COMPARE)
        write_comparison(self, index, to);
    else if (primitive->action == TARRY__DO_SELECT)
        write_select(self, primitive, to);
    else if (tarry__action_arity(primitive->action) == 1)
        write_unary(self, primitive, to);
    else
        write_binary(self, primitive, to);
    if (home.is_memory && !stays_a_mask(self, index))
        put(self, VMOVUPS_STORE, to, 0, home);
}

static void write_part(const writer *self, bool is_invariant, tarry__coverage coverage) {
    for (size_t index = 0; index < self->primitives->count; index++) {
        const tarry__primitive *primitive = &self->primitives->at[index];
        if (primitive->is_live && primitive->is_invariant == is_invariant)
            write_primitive(self, index, coverage);
    }
}

void tarry__vectors_write_invariants(const tarry__vector_writer *self) {
    write_part(self, true, TARRY__WHOLE_VECTOR);
}

void tarry__vectors_write_body(const tarry__vector_writer *self, tarry__coverage coverage) {
    write_part(self, false, coverage);
}
