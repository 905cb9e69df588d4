/* Includes the file that TEMPLATE names twice, for float32 and for float64. There,
 *
 *     REAL, VECTOR     are the type and its vector
 *     MASK, WORDS      are the vectors of signed and unsigned integers of that width
 *     NAME(), LIBM()   add the suffix of our functions, and that of the C library's
 *     SLEEF()          names a function of SLEEF
 *     PICK(a, b)       is `a` for float32 and `b` for float64
 *     TERMS(a, b)      is the same for two lists of a polynomial's terms, each in parentheses
 *
 * and the rest are short names for the functions of vector.h and real.h. */

#define SPLAT NAME(tarry__splat)
#define SELECT NAME(tarry__select)
#define FMA NAME(tarry__multiply_add)
#define ABS NAME(tarry__magnitude)
#define SIGN NAME(tarry__sign_bit)
#define FLIP NAME(tarry__flip)
#define KEEP NAME(tarry__keep)
#define AT_MOST NAME(tarry__at_most)
#define AT_LEAST NAME(tarry__at_least)
#define SQRT NAME(tarry__square_root)
#define ANY(mask) tarry__any_lane((tarry__vi64)(mask))
#define POLYNOMIAL(x, terms) NAME(tarry__polynomial)(x, terms, sizeof(terms) / sizeof(REAL))
#define LISTED(...) __VA_ARGS__
#define TERMS(f32, f64) PICK(LISTED f32, LISTED f64)

#define REAL float
#define VECTOR tarry__vf32
#define MASK tarry__vi32
#define WORDS tarry__vu32
#define NAME(name) name##_f32
#define LIBM(name) name##f
#define SLEEF TARRY__SLEEF_F32
#define PICK(f32, f64) f32
#include TEMPLATE
#undef REAL
#undef VECTOR
#undef MASK
#undef WORDS
#undef NAME
#undef LIBM
#undef SLEEF
#undef PICK

#define REAL double
#define VECTOR tarry__vf64
#define MASK tarry__vi64
#define WORDS tarry__vu64
#define NAME(name) name##_f64
#define LIBM(name) name
#define SLEEF TARRY__SLEEF_F64
#define PICK(f32, f64) f64
#include TEMPLATE
#undef REAL
#undef VECTOR
#undef MASK
#undef WORDS
#undef NAME
#undef LIBM
#undef SLEEF
#undef PICK

#undef SPLAT
#undef SELECT
#undef FMA
#undef ABS
#undef SIGN
#undef FLIP
#undef KEEP
#undef AT_MOST
#undef AT_LEAST
#undef SQRT
#undef ANY
#undef POLYNOMIAL
#undef LISTED
#undef TERMS
#undef TEMPLATE
