/* LAPACK, loaded at first use, and the gate through which all calls into it pass.
 *
 * OpenBLAS has threads of its own and one count of them for the whole process, on which its bits
 * depend. So the size of a matrix alone says how it is treated. A large one has the library to
 * itself, with all those threads. Small ones run side by side, each on its caller's thread. Only
 * scipy-openblas32 is told so: the count of any other build may be the host's too. */
#ifndef TARRY_ENGINE_SYSTEM_LAPACK_H
#define TARRY_ENGINE_SYSTEM_LAPACK_H

#include <stdbool.h>
#include <stdint.h>

/* By their real names. For complex numbers ORGQR is ungqr, and SYEVD is heevd. */
typedef enum {
    TARRY__GBTF2,
    TARRY__GEEV,
    TARRY__GELSD,
    TARRY__GEQRF,
    TARRY__GESDD,
    TARRY__GESV,
    TARRY__GETRF,
    TARRY__ORGQR,
    TARRY__PBTF2,
    TARRY__POTRF,
    TARRY__SYEVD,
    TARRY__TRTRS,
    TARRY__ROUTINE_COUNT
} tarry__lapack_routine;

#define TARRY__LAPACK_ARGUMENTS 16

/* Gives NULL, or the reason why there is no library. The rest needs one. */
const char *tarry__lapack_load(void);

bool tarry__lapack_is_large(int64_t elements);

/* These may block. A thread that has entered does not enter again, and does not fork. */
void tarry__lapack_enter(bool is_large);
void tarry__lapack_leave(void);

/* The arguments are Fortran's, followed by NULLs. Strings have one letter. A bad argument would end
 * the process. */
void tarry__lapack_call(tarry__lapack_routine routine, bool is_complex, bool is_double,
                        const void *arguments[TARRY__LAPACK_ARGUMENTS]);

#endif
