/* Extensions of the processor that no compiler's built-in tells of. */
#ifndef TARRY_ENGINE_SYSTEM_PROCESSOR_H
#define TARRY_ENGINE_SYSTEM_PROCESSOR_H

#include <stdbool.h>

/* AVX-VNNI on x86-64, or the dot product on arm64. */
bool tarry__has_byte_dots(void);

#endif
