/* Arrays across processes. This is libtarry-mpi, a library of its own, so tarry.h leaves it out.
 *
 * Each call queues a task and returns, and may block for back-pressure as tarry_push does. A task
 * that waits for another rank counts as running, unless that rank waits for this one in turn. A
 * small collective may start in the call, and poll for a few microseconds. An array on a GPU goes
 * through a copy on the host.
 *
 * All ranks make the same collective calls in the same order. Before any result is stored, the
 * ranks compare what they were asked for. If they disagree, or one has an array that failed or a
 * call that was refused, the task fails on all of them, and later calls still work. */
#ifndef TARRY_MPI_H
#define TARRY_MPI_H

#include <mpi.h>
#include <tarry/tree.h>

typedef struct tarry_comm tarry_comm;

/* Joins the ranks of `communicator`, all of which call this. It blocks until they have, and works
 * on a duplicate, so your own messages stay apart. Fails with TARRY_ERR_UNSUPPORTED unless MPI was
 * initialised with MPI_THREAD_MULTIPLE. */
TARRY_API tarry_error *tarry_comm_create(tarry_engine *engine, MPI_Comm communicator,
                                         tarry_comm **out);

/* With the last release, or at MPI_Finalize, a rank finishes the calls that it has made and leaves.
 * Whatever the other ranks then still expect of it fails with TARRY_ERR_CLOSED. Only MPI_Finalize
 * waits for that. */
TARRY_API tarry_comm *tarry_comm_retain(tarry_comm *comm);
TARRY_API void tarry_comm_release(tarry_comm *comm);

/* NULL gives 0. */
TARRY_API int tarry_comm_rank(const tarry_comm *comm);
TARRY_API int tarry_comm_size(const tarry_comm *comm);

/* Integers wrap around, NaN spreads, and for bools a sum is "or" and a product "and". */
typedef enum {
    TARRY_REDUCE_SUM = 1,
    TARRY_REDUCE_MEAN, /* of floats and complex numbers only */
    TARRY_REDUCE_PROD,
    TARRY_REDUCE_MIN, /* this and the next: not of complex numbers */
    TARRY_REDUCE_MAX
} tarry_reduction;

/* In all of these, arrays may have any strides, and `to` may overlap `from`. */

/* Combines the ranks' `from`, element by element. `to` has the same shape and dtype. */
TARRY_API tarry_error *tarry_comm_allreduce(tarry_comm *comm, tarry_array *to, tarry_array *from,
                                            tarry_reduction reduction);

/* Overwrites the array with that of the rank `root`. */
TARRY_API tarry_error *tarry_comm_broadcast(tarry_comm *comm, tarry_array *array, int root);

/* Lines up the ranks' `from`. The shape of `to` is that of all of them stacked along a new first
 * axis, or joined along their first. */
TARRY_API tarry_error *tarry_comm_allgather(tarry_comm *comm, tarry_array *to, tarry_array *from);

/* One rank's sends to another meet that one's receives from it in call order. A send takes a
 * copy-on-write clone, so it holds up nothing else. It writes nothing either, so its failure comes
 * from tarry_wait_all. */
TARRY_API tarry_error *tarry_comm_send(tarry_comm *comm, tarry_array *from, int rank);
TARRY_API tarry_error *tarry_comm_receive(tarry_comm *comm, tarry_array *to, int rank);

/* The same in place, for each array that the tree's root leads to. The ranks' trees have the same
 * names in the same order; their other leaves stay as they are. Small arrays travel together, and
 * so fail together. */
TARRY_API tarry_error *tarry_comm_allreduce_tree(tarry_comm *comm, tarry_tree *tree,
                                                 tarry_reduction reduction);
TARRY_API tarry_error *tarry_comm_broadcast_tree(tarry_comm *comm, tarry_tree *tree, int root);

#endif
