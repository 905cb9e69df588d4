/* The loops for one width of integer. Included once for each, with INT and UINT its types, and
 * NAME() adding a suffix. Where the sign makes no difference, one unsigned loop serves both, and
 * wraps. `1U *` keeps a narrow type from being promoted to int, which could overflow. */

#define BITS (sizeof(UINT) * 8)

TARRY__UNARY(NAME(identity), UINT, UINT, a)
TARRY__TERNARY(NAME(where), uint8_t, UINT, a ? b : c)

TARRY__BINARY(NAME(add), UINT, UINT, a + b)
TARRY__BINARY(NAME(subtract), UINT, UINT, a - b)
TARRY__BINARY(NAME(multiply), UINT, UINT, 1U * a * b)
TARRY__UNARY(NAME(negative), UINT, UINT, -a)
TARRY__UNARY(NAME(square), UINT, UINT, 1U * a * a)
TARRY__UNARY(NAME(abs), UINT, INT, a < 0 ? (UINT)(0 - (UINT)a) : (UINT)a)
TARRY__UNARY(NAME(relu), INT, INT, a < 0 ? 0 : a)
TARRY__UNARY(NAME(sign_signed), INT, INT, (a > 0) - (a < 0))
TARRY__UNARY(NAME(sign_unsigned), UINT, UINT, a != 0)

TARRY__BINARY(NAME(maximum_signed), INT, INT, a > b ? a : b)
TARRY__BINARY(NAME(maximum_unsigned), UINT, UINT, a > b ? a : b)
TARRY__BINARY(NAME(minimum_signed), INT, INT, a > b ? b : a)
TARRY__BINARY(NAME(minimum_unsigned), UINT, UINT, a > b ? b : a)
TARRY__TERNARY(NAME(clip_signed), INT, INT, (a > b ? a : b) > c ? c : (a > b ? a : b))
TARRY__TERNARY(NAME(clip_unsigned), UINT, UINT, (a > b ? a : b) > c ? c : (a > b ? a : b))

TARRY__BINARY(NAME(and), UINT, UINT, (a & b))
TARRY__BINARY(NAME(or), UINT, UINT, a | b)
TARRY__BINARY(NAME(xor), UINT, UINT, a ^ b)
TARRY__UNARY(NAME(invert), UINT, UINT, ~a)

/* A count that is negative or too large shifts every bit out. */
TARRY__BINARY(NAME(left_shift), UINT, UINT, b < BITS ? 1U * a << b : 0)
TARRY__BINARY(NAME(right_shift_unsigned), UINT, UINT, b < BITS ? a >> b : 0)
TARRY__BINARY(NAME(right_shift_signed), INT, UINT, (INT)a >> (b < BITS ? b : BITS - 1))

TARRY__BINARY(NAME(equal), uint8_t, UINT, a == b)
TARRY__BINARY(NAME(not_equal), uint8_t, UINT, a != b)
TARRY__BINARY(NAME(less_signed), uint8_t, INT, a < b)
TARRY__BINARY(NAME(less_unsigned), uint8_t, UINT, a < b)
TARRY__BINARY(NAME(less_equal_signed), uint8_t, INT, a <= b)
TARRY__BINARY(NAME(less_equal_unsigned), uint8_t, UINT, a <= b)

#undef BITS
#undef INT
#undef UINT
#undef NAME
