/* Division and powers for one width of integer. Included once for each, with INT and UINT its
 * types, and NAME() adding a suffix. */

TARRY__BINARY(NAME(floor_divide_signed), INT, INT, floored_quotient(a, b))
TARRY__BINARY(NAME(floor_divide_unsigned), UINT, UINT, b ? a / b : 0)
TARRY__BINARY(NAME(remainder_signed), INT, INT, floored_rest(a, b))
TARRY__BINARY(NAME(remainder_unsigned), UINT, UINT, b ? a % b : 0)
TARRY__BINARY(NAME(fmod_signed), INT, INT, truncated_rest(a, b))
TARRY__BINARY(NAME(pow_signed), INT, INT, signed_power(a, b))
TARRY__BINARY(NAME(pow_unsigned), UINT, UINT, unsigned_power(a, b))
TARRY__UNARY(NAME(reciprocal_signed), INT, INT, signed_power(a, -1))
TARRY__UNARY(NAME(reciprocal_unsigned), UINT, UINT, a == 1)

#undef INT
#undef UINT
#undef NAME
