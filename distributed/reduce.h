/* The arithmetic of an allreduce: which type and operation of MPI's serve a dtype, the operations
 * that replace MPI's own, and the scaling that keeps a total from overflowing. */
#ifndef TARRY_DISTRIBUTED_REDUCE_H
#define TARRY_DISTRIBUTED_REDUCE_H

#include <tarry/mpi.h>

/* This library's operations, by reduction. A mean has none, since it is a sum. */
typedef struct {
    MPI_Op of[TARRY_REDUCE_MAX + 1];
} tarry__mpi_ops;

/* After a failure there is nothing to free. */
tarry_error *tarry__mpi_ops_create(tarry__mpi_ops *ops);
void tarry__mpi_ops_free(tarry__mpi_ops *ops);

/* The dtype in which arrays of this one are reduced. All below take only such a dtype. */
tarry_dtype tarry__reduction_dtype(tarry_dtype dtype);

MPI_Datatype tarry__mpi_type(tarry_dtype dtype);
MPI_Op tarry__mpi_op(const tarry__mpi_ops *ops, tarry_reduction reduction, tarry_dtype dtype);

/* The least power of two that is not below the number of ranks. */
double tarry__headroom(int ranks);

/* Whether these numbers are so large that the ranks' total could overflow on the way to a result
 * that fits. All ranks then divide theirs by tarry__headroom first. */
bool tarry__needs_headroom(const void *data, int64_t count, tarry_dtype dtype,
                           tarry_reduction reduction, int ranks);

void tarry__divide_floats(void *data, int64_t count, tarry_dtype dtype, double divisor);

#endif
