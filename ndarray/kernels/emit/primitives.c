/* Spells each term out in primitives. The precompiled loops of micro/map define the results. */
#include "ndarray/kernels/emit/primitives.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/half.h"

/* The processor's numbers for comparisons that raise nothing on a quiet NaN, and for roundings. */
enum {
    EQUAL = 0,
    UNORDERED = 3,
    NOT_EQUAL = 4,
    LESS = 17,
    LESS_EQUAL = 18,
    TO_NEAREST = 8,
    DOWNWARD = 9,
    UPWARD = 10,
    TOWARD_ZERO = 11
};

typedef uint16_t primitive_index;

typedef struct {
    primitive_index lanes;
    primitive_index packed; /* for a dtype that memory holds so */
    bool is_bfloat16;       /* all of its values are, whatever its dtype */
    bool has_short_nans;    /* any NaN in it is a quiet bfloat16 */
} term_value;

typedef struct {
    tarry__primitives *primitives;
    const tarry__formula *formula;
    term_value values[TARRY__MAX_TERMS];
    uint8_t ports[TARRY__MAX_TERMS];
} expansion;

static primitive_index append(expansion *self, tarry__primitive primitive) {
    tarry__primitives *all = self->primitives;
    primitive.is_invariant =
        primitive.action != TARRY__DO_LOAD && primitive.action != TARRY__DO_STORE;
    for (size_t i = 0; i < tarry__action_arity(primitive.action); i++)
        primitive.is_invariant &= all->at[primitive.operands[i]].is_invariant;
    all->at[all->count] = primitive;
    return (primitive_index)all->count++;
}

static primitive_index unary(expansion *self, tarry__action action, primitive_index a) {
    return append(self, (tarry__primitive){.action = action, .operands = {a}});
}

static primitive_index binary(expansion *self, tarry__action action, primitive_index a,
                              primitive_index b) {
    return append(self, (tarry__primitive){.action = action, .operands = {a, b}});
}

static primitive_index compare(expansion *self, uint8_t how, primitive_index a, primitive_index b) {
    return append(self, (tarry__primitive){TARRY__DO_COMPARE, how, .operands = {a, b}});
}

static primitive_index choose(expansion *self, primitive_index mask, primitive_index yes,
                              primitive_index no) {
    return append(self, (tarry__primitive){TARRY__DO_SELECT, .operands = {mask, yes, no}});
}

static primitive_index to_integer(expansion *self, uint8_t how, primitive_index a) {
    return append(self, (tarry__primitive){TARRY__DO_ROUND, how, .operands = {a}});
}

/* The constant that has these bits in each lane. */
static primitive_index pattern(expansion *self, uint64_t bits) {
    if (self->formula->lane_bytes == 4)
        bits = (uint32_t)bits * UINT64_C(0x100000001);
    for (size_t i = 0; i < self->primitives->count; i++) {
        const tarry__primitive *known = &self->primitives->at[i];
        if (known->action == TARRY__DO_CONSTANT && known->bits == bits)
            return (primitive_index)i;
    }
    return append(self, (tarry__primitive){TARRY__DO_CONSTANT, .bits = bits});
}

static primitive_index number(expansion *self, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return pattern(self, self->formula->lane_bytes == 4 ? tarry__f32_bits((float)value) : bits);
}

static primitive_index magnitude(expansion *self, primitive_index a) {
    return binary(self, TARRY__DO_AND_NOT, number(self, -0.0), a);
}

/* A NaN on either side gives NaN. */
static primitive_index extreme(expansion *self, tarry__action action, primitive_index a,
                               primitive_index b) {
    const primitive_index found = binary(self, action, a, b);
    return choose(self, compare(self, UNORDERED, a, a), a, found);
}

/* A lower bound that is NaN stands in for the upper one, which for scalars is settled once. */
static primitive_index clip(expansion *self, primitive_index a, primitive_index low,
                            primitive_index high) {
    high = choose(self, compare(self, UNORDERED, low, low), low, high);
    const primitive_index found =
        binary(self, TARRY__DO_SMALLER, binary(self, TARRY__DO_LARGER, a, low), high);
    return choose(self, compare(self, UNORDERED, a, a), a, found);
}

static primitive_index sign(expansion *self, primitive_index a) {
    const primitive_index zero = number(self, 0), one = number(self, 1), minus = number(self, -1);
    primitive_index result = binary(self, TARRY__DO_ADD, a, zero);
    result = choose(self, compare(self, LESS, a, zero), minus, result);
    return choose(self, compare(self, LESS, zero, a), one, result);
}

static primitive_index copy_sign(expansion *self, primitive_index a, primitive_index b) {
    const primitive_index size = magnitude(self, a);
    return binary(self, TARRY__DO_OR, size, binary(self, TARRY__DO_AND, number(self, -0.0), b));
}

static primitive_index test(expansion *self, tarry__function function, primitive_index a,
                            primitive_index b) {
    switch (function) {
    case TARRY__FN_ISNAN:
        return compare(self, UNORDERED, a, a);
    case TARRY__FN_ISINF:
    case TARRY__FN_ISFINITE:
        b = number(self, INFINITY);
        return compare(self, function == TARRY__FN_ISINF ? EQUAL : LESS, magnitude(self, a), b);
    case TARRY__FN_EQUAL:
        return compare(self, EQUAL, a, b);
    case TARRY__FN_NOT_EQUAL:
        return compare(self, NOT_EQUAL, a, b);
    case TARRY__FN_LESS:
        return compare(self, LESS, a, b);
    case TARRY__FN_LESS_EQUAL:
        return compare(self, LESS_EQUAL, a, b);
    case TARRY__FN_AND:
        return binary(self, TARRY__DO_AND, a, b);
    case TARRY__FN_OR:
        return binary(self, TARRY__DO_OR, a, b);
    case TARRY__FN_XOR:
        return binary(self, TARRY__DO_XOR, a, b);
    default:
        return binary(self, TARRY__DO_XOR, a, pattern(self, UINT64_MAX));
    }
}

static primitive_index compute(expansion *self, tarry__function function, primitive_index a,
                               primitive_index b, primitive_index c) {
    switch (function) {
    case TARRY__FN_WHERE:
        return choose(self, a, b, c);
    case TARRY__FN_ADD:
        return binary(self, TARRY__DO_ADD, a, b);
    case TARRY__FN_SUBTRACT:
        return binary(self, TARRY__DO_SUBTRACT, a, b);
    case TARRY__FN_MULTIPLY:
        return binary(self, TARRY__DO_MULTIPLY, a, b);
    case TARRY__FN_DIVIDE:
        return binary(self, TARRY__DO_DIVIDE, a, b);
    case TARRY__FN_SQUARE:
        return binary(self, TARRY__DO_MULTIPLY, a, a);
    case TARRY__FN_RECIPROCAL:
        return binary(self, TARRY__DO_DIVIDE, number(self, 1), a);
    case TARRY__FN_SQRT:
        return unary(self, TARRY__DO_ROOT, a);
    case TARRY__FN_NEGATIVE:
        return binary(self, TARRY__DO_XOR, a, number(self, -0.0));
    case TARRY__FN_ABS:
        return magnitude(self, a);
    case TARRY__FN_COPYSIGN:
        return copy_sign(self, a, b);
    case TARRY__FN_SIGN:
        return sign(self, a);
    case TARRY__FN_MAXIMUM:
        return extreme(self, TARRY__DO_LARGER, a, b);
    case TARRY__FN_MINIMUM:
        return extreme(self, TARRY__DO_SMALLER, a, b);
    case TARRY__FN_CLIP:
        return clip(self, a, b, c);
    case TARRY__FN_RELU:
        b = number(self, 0);
        return choose(self, compare(self, LESS_EQUAL, a, b), b, a);
    case TARRY__FN_FLOOR:
        return to_integer(self, DOWNWARD, a);
    case TARRY__FN_CEIL:
        return to_integer(self, UPWARD, a);
    case TARRY__FN_TRUNC:
        return to_integer(self, TOWARD_ZERO, a);
    default:
        return to_integer(self, TO_NEAREST, a);
    }
}

static bool is_packed(const expansion *self, tarry_dtype dtype) {
    return dtype == TARRY_F16 || (dtype == TARRY_F32 && self->formula->lane_bytes == 8);
}

static term_value widen(expansion *self, primitive_index packed) {
    return (term_value){.lanes = unary(self, TARRY__DO_WIDEN, packed), .packed = packed};
}

/* Rounding leaves a short NaN as it is, and so only others need to be looked for. */
static term_value round_to_bfloat16(expansion *self, term_value value) {
    const primitive_index a = value.lanes, one = pattern(self, 1);
    primitive_index bits = binary(self, TARRY__DO_AND, unary(self, TARRY__DO_SHIFT_DOWN, a), one);
    bits = binary(self, TARRY__DO_ADD_BITS, bits, pattern(self, 0x7fff));
    bits = binary(self, TARRY__DO_ADD_BITS, bits, a);
    if (!value.has_short_nans) {
        const primitive_index quiet = binary(self, TARRY__DO_OR, a, pattern(self, 0x400000));
        bits = choose(self, compare(self, UNORDERED, a, a), quiet, bits);
    }
    return (term_value){.lanes = binary(self, TARRY__DO_AND, bits, pattern(self, 0xffff0000)),
                        .is_bfloat16 = true};
}

static term_value round_to(expansion *self, term_value value, tarry_dtype dtype) {
    if (is_packed(self, dtype))
        return widen(self, unary(self, TARRY__DO_NARROW, value.lanes));
    return dtype == TARRY_BF16 ? round_to_bfloat16(self, value) : value;
}

static term_value cast(expansion *self, const tarry__term *term) {
    term_value value = self->values[term->operands[0]];
    if (self->formula->terms[term->operands[0]].dtype == TARRY_BOOL) {
        if (term->dtype == TARRY_BOOL)
            return value;
        value = (term_value){.lanes = binary(self, TARRY__DO_AND, value.lanes, number(self, 1)),
                             .is_bfloat16 = true,
                             .has_short_nans = true};
    } else if (term->dtype == TARRY_BOOL) {
        return (term_value){.lanes = compare(self, NOT_EQUAL, value.lanes, number(self, 0))};
    }
    return round_to(self, value, term->dtype);
}

static term_value apply(expansion *self, const tarry__term *term) {
    primitive_index at[3] = {0};
    bool are_bfloat16 = true;
    for (size_t i = 0; i < term->operand_count; i++) {
        at[i] = self->values[term->operands[i]].lanes;
        are_bfloat16 &= self->values[term->operands[i]].is_bfloat16;
    }
    const tarry__function function = term->function;
    if (function == TARRY__FN_IDENTITY)
        return self->values[term->operands[0]];
    if (term->dtype == TARRY_BOOL)
        return (term_value){.lanes = test(self, function, at[0], at[1])};
    if (term->dtype == TARRY_F16 && (function == TARRY__FN_NEGATIVE || function == TARRY__FN_ABS))
        return widen(self,
                     binary(self, function == TARRY__FN_ABS ? TARRY__DO_AND_NOT : TARRY__DO_XOR,
                            pattern(self, 0x80008000), self->values[term->operands[0]].packed));

    /* Arithmetic gives the default NaN, or an operand's made quiet. The rest needs no rounding. */
    const primitive_index result = compute(self, function, at[0], at[1], at[2]);
    const tarry__action action = self->primitives->at[result].action;
    const bool is_arithmetic = action >= TARRY__DO_ROOT && action <= TARRY__DO_DIVIDE;
    if (term->dtype == TARRY_BF16 && !is_arithmetic)
        return (term_value){.lanes = result, .is_bfloat16 = true};
    return round_to(self,
                    (term_value){.lanes = result, .has_short_nans = is_arithmetic && are_bfloat16},
                    term->dtype);
}

static tarry__primitive access_port(const expansion *self, size_t index, tarry__action action) {
    const tarry_dtype dtype = self->formula->terms[index].dtype;
    return (tarry__primitive){action, (uint8_t)tarry__dtype_size(dtype), self->ports[index],
                              .is_packed = is_packed(self, dtype)};
}

static term_value load(expansion *self, size_t index) {
    const tarry__term *term = &self->formula->terms[index];
    const tarry__action action = term->kind == TARRY__TERM_LOAD ? TARRY__DO_LOAD : TARRY__DO_SPLAT;
    const primitive_index raw = append(self, access_port(self, index, action));
    if (term->dtype == TARRY_BOOL)
        return (term_value){.lanes = compare(self, NOT_EQUAL, raw, number(self, 0))};
    if (term->dtype == TARRY_BF16)
        return (term_value){.lanes = unary(self, TARRY__DO_SHIFT_UP, raw), .is_bfloat16 = true};
    return is_packed(self, term->dtype) ? widen(self, raw) : (term_value){.lanes = raw};
}

static void store(expansion *self, size_t index) {
    const tarry__term *term = &self->formula->terms[index];
    const term_value value = self->values[term->operands[0]];
    tarry__primitive primitive = access_port(self, index, TARRY__DO_STORE);
    if (term->dtype == TARRY_BOOL)
        primitive.operands[0] = binary(self, TARRY__DO_AND, value.lanes, pattern(self, 1));
    else if (term->dtype == TARRY_BF16)
        primitive.operands[0] = unary(self, TARRY__DO_SHIFT_DOWN, value.lanes);
    else
        primitive.operands[0] = primitive.is_packed ? value.packed : value.lanes;
    append(self, primitive);
}

void tarry__primitives_expand(tarry__primitives *primitives, const tarry__formula *formula) {
    expansion self = {.primitives = primitives, .formula = formula};
    primitives->count = primitives->port_count = 0;
    for (size_t i = 0; i < formula->count; i++) {
        const tarry__term *term = &formula->terms[i];
        if (term->kind <= TARRY__TERM_STORE)
            self.ports[i] = (uint8_t)primitives->port_count++;
        if (term->kind == TARRY__TERM_APPLY)
            self.values[i] = apply(&self, term);
        else if (term->kind == TARRY__TERM_CAST)
            self.values[i] = cast(&self, term);
        else if (term->kind != TARRY__TERM_STORE)
            self.values[i] = load(&self, i);
    }
    /* Large arrays start at like places in their pages, and a processor that compares only those
     * would keep a load waiting behind a store to another array. */
    for (size_t i = 0; i < formula->count; i++) {
        if (formula->terms[i].kind == TARRY__TERM_STORE)
            store(&self, i);
    }
}
