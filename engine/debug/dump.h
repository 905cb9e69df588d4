/* The list of pending tasks, as text. Tasks may end while it is made, but none is pushed. */
#ifndef TARRY_ENGINE_DEBUG_DUMP_H
#define TARRY_ENGINE_DEBUG_DUMP_H

#include "engine/queue/admission.h"

tarry_error *tarry__dump(tarry__admission *admission, char **out);

#endif
