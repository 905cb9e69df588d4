/* An engine's settings: the caller's options, then the environment, then the defaults. */
#ifndef TARRY_ENGINE_BASE_SETTINGS_H
#define TARRY_ENGINE_BASE_SETTINGS_H

#include <tarry/engine.h>

typedef struct {
    tarry_engine_options options; /* with defaults filled in, except for `workers` */
    uint64_t shuffle;             /* not 0 for a random schedule */
    bool poisons;                 /* freed array memory */
} tarry__settings;

tarry_error *tarry__settings_read(tarry__settings *settings, const tarry_engine_options *given);

#endif
