/* The default floating-point environment, in which all our arithmetic runs: rounding to nearest,
 * with subnormal numbers and without traps. The host's may be any other, and is put back with its
 * sticky flags.
 *
 * tarry__floats_reset gives the thread the default environment and returns the one that it had.
 * fegetenv and fesetenv take longer than a small op, so both it and tarry__floats_restore use the
 * registers themselves. */
#ifndef TARRY_ENGINE_BASE_FLOATS_H
#define TARRY_ENGINE_BASE_FLOATS_H

#include <fenv.h>
#include <stdint.h>

#if defined(__x86_64__)

/* We compute with SSE alone, and so raise no flag in the x87 unit. Its control word still matters,
 * since printf and strtod take their rounding from there. */
typedef struct {
    uint32_t sse;
    uint16_t x87;
} tarry__floats;

enum {
    TARRY__SSE_FLAGS = 0x3f,
    TARRY__SSE_DEFAULT = 0x1f80,
    TARRY__X87_DEFAULT = 0x37f
};

static inline uint16_t tarry__x87_exchange(uint16_t control) {
    uint16_t former;
    __asm__ volatile("fnstcw %0" : "=m"(former));
    if (former != control)
        __asm__ volatile("fldcw %0" : : "m"(control) : "memory");
    return former;
}

static inline tarry__floats tarry__floats_reset(void) {
    uint32_t former;
    __asm__ volatile("stmxcsr %0" : "=m"(former) : : "memory");
    const uint32_t wanted = TARRY__SSE_DEFAULT | (former & TARRY__SSE_FLAGS);
    if (former != wanted)
        __asm__ volatile("ldmxcsr %0" : : "m"(wanted) : "memory");
    return (tarry__floats){former, tarry__x87_exchange(TARRY__X87_DEFAULT)};
}

static inline void tarry__floats_restore(const tarry__floats *former) {
    __asm__ volatile("ldmxcsr %0" : : "m"(former->sse) : "memory");
    tarry__x87_exchange(former->x87);
}

#elif defined(__aarch64__)

typedef struct {
    uint64_t control, status;
} tarry__floats;

/* Writing the control register stalls some cores, even with the value that it has. */
static inline uint64_t tarry__fpcr_exchange(uint64_t control) {
    uint64_t former;
    __asm__ volatile("mrs %0, fpcr" : "=r"(former));
    if (former != control)
        __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
    return former;
}

static inline tarry__floats tarry__floats_reset(void) {
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
    return (tarry__floats){tarry__fpcr_exchange(0), status};
}

static inline void tarry__floats_restore(const tarry__floats *former) {
    __asm__ volatile("msr fpsr, %0" : : "r"(former->status) : "memory");
    tarry__fpcr_exchange(former->control);
}

#else

typedef fenv_t tarry__floats;

static inline tarry__floats tarry__floats_reset(void) {
    fenv_t former;
    fegetenv(&former);
    fesetenv(FE_DFL_ENV);
    return former;
}

static inline void tarry__floats_restore(const tarry__floats *former) {
    fesetenv(former);
}

#endif

/* The default environment holds from this statement to the end of its block. Every public call that
 * computes, converts, parses or prints a float passes through one. */
#define TARRY__DEFAULT_FLOATS                                                                      \
    __attribute__((cleanup(tarry__floats_restore), unused)) const tarry__floats hosts_floats =     \
        tarry__floats_reset()

#endif
