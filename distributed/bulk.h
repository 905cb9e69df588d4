/* Moving the data that does not travel with a vote, once the ranks have agreed on the exchange.
 * Each function gives an error only if MPI itself fails. */
#ifndef TARRY_DISTRIBUTED_BULK_H
#define TARRY_DISTRIBUTED_BULK_H

#include "distributed/exchange.h"
#include "distributed/ranks.h"

/* Makes a blocking collective, which MPI libraries tune far better than the other kind. After a
 * vote every rank's thread is on its way into the same call, so it waits for nobody for long. */
tarry_error *tarry__bulk_collective(const tarry__ranks *ranks, const tarry__exchange *exchange,
                                    bool needs_headroom);

/* Starts the part of a send or receive that follows the first `moved` bytes, and adds it to those.
 */
tarry_error *tarry__bulk_start_part(const tarry__ranks *ranks, const tarry__exchange *exchange,
                                    int64_t *moved, MPI_Request *request);

#endif
