/* A parallel loop for a call that may not wait for the engine's workers, which can all be busy,
 * blocked, or the caller itself. The caller takes pieces, and so do threads from the pool if they
 * come in time. */
#ifndef TARRY_CORE_CREW_H
#define TARRY_CORE_CREW_H

#include "engine/engine.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef struct tarry__crew tarry__crew;

typedef tarry_error *(*tarry__piece_fn)(tarry__crew *crew, void *data, size_t piece);

/* Calls `fn` for each piece below `count`, on at most `threads` threads and as many as the engine
 * has workers. The first failure ends the loop, and no call is running when this returns. */
tarry_error *tarry__crew_run(tarry_engine *engine, tarry__piece_fn fn, void *data, size_t count,
                             size_t threads);

/* A piece asks this often, and fails with what it gives: the host's interrupt, or an error that
 * stands for another piece's. */
tarry_error *tarry__crew_check(tarry__crew *crew);

/* A team for kernels. It cannot be interrupted, and without memory it is the caller alone. */
tarry__team tarry__crew_team(tarry_engine *engine);

#endif
