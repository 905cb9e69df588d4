/* A descriptor that is readable from when it is rung until it is silenced, for a host to poll. */
#ifndef TARRY_ENGINE_SYSTEM_DOORBELL_H
#define TARRY_ENGINE_SYSTEM_DOORBELL_H

#include <tarry/error.h>

/* On failure `*out` is -1. */
tarry_error *tarry__doorbell_open(int *out);
void tarry__doorbell_close(int doorbell);

void tarry__doorbell_ring(int doorbell);
void tarry__doorbell_silence(int doorbell);

#endif
