/* The arithmetic of an allreduce that is not left to MPI. */
#ifndef TARRY_DISTRIBUTED_REDUCE_H
#define TARRY_DISTRIBUTED_REDUCE_H

#include "distributed/comm.h"

/* For floats and unsigned integers. MPI's own may lose a NaN, and on some ranks only, and those of
 * MPICH 4.0 compare unsigned integers as signed. */
MPI_User_function tarry__minimum, tarry__maximum;

/* Whether this rank's floats are so large that a total could overflow on the way to a result that
 * fits. All ranks then divide theirs by tarry__headroom first. */
bool tarry__needs_headroom(const tarry__exchange *exchange);

/* The least power of two that is not below the number of ranks. */
double tarry__headroom(const tarry_comm *comm);

/* Divides the floats of the exchange's destination. */
void tarry__divide_destination(const tarry__exchange *exchange, double divisor);

#endif
