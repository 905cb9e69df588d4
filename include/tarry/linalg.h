/* Which LAPACK the linalg_ ops use. It is loaded by the first of them that needs it, and for good:
 * the library that TARRY_LAPACK names, or else the one given here, or else liblapack.so.3. */
#ifndef TARRY_LINALG_H
#define TARRY_LINALG_H

#include <tarry/error.h>

/* For a binding or a program that brings a LAPACK with 32-bit integers. The path is copied, and is
 * not opened yet. It fails once an op has looked for a library. */
TARRY_API tarry_error *tarry_linalg_set_library(const char *path);

#endif
