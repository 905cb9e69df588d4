/* The calls of MPI that the communicator's thread makes for a lane. Each gives an error only if MPI
 * itself fails. */
#ifndef TARRY_DISTRIBUTED_WIRE_H
#define TARRY_DISTRIBUTED_WIRE_H

#include "distributed/comm.h"

/* NULL for MPI_SUCCESS. */
tarry_error *tarry__mpi_error(int status);

/* The dtype in which arrays of this one are reduced. */
tarry_dtype tarry__reduction_dtype(tarry_dtype dtype);

/* Starts to show the lane's own card, with its requests. */
tarry_error *tarry__wire_show(tarry_comm *comm, tarry__channel *lane);

/* Once those have ended: gives the cards, of which there are none if all is well. */
tarry_error *tarry__wire_collect(tarry_comm *comm, tarry__channel *lane, const tarry__card **cards,
                                 size_t *count);

/* Once the ranks agree: starts to move the next part of the data, with the lane's requests, or
 * tells that none is left. */
tarry_error *tarry__wire_move(tarry_comm *comm, tarry__channel *lane, bool *is_done);

#endif
