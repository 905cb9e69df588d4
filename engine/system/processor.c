/* Asks once, since in a virtual machine that takes microseconds. */
#include "engine/system/processor.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

static bool ask(void) {
#if defined(__x86_64__)
    enum {
        AVX_VNNI = 1 << 4
    };
    unsigned features[4];
    return __get_cpuid_count(7, 1, features, features + 1, features + 2, features + 3) &&
           features[0] & AVX_VNNI;
#elif defined(HWCAP_ASIMDDP)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

bool tarry__has_byte_dots(void) {
    static atomic_int known;
    int answer = atomic_load_explicit(&known, memory_order_relaxed);
    if (!answer)
        atomic_store_explicit(&known, answer = ask() ? 1 : -1, memory_order_relaxed);
    return answer > 0;
}
