/* Where a random node of an imported model gets its numbers: from the run's generator if the caller
 * gave one, or else from its own seed, or else from the system's entropy. */
#ifndef TARRY_GRAPH_NODE_DRAWS_H
#define TARRY_GRAPH_NODE_DRAWS_H

#include "graph/node/node.h"

/* Part of the node's data. */
typedef struct {
    bool has_seed;
    uint64_t seed;
    _Atomic uint64_t count; /* of its draws from that seed, in all runs */
} tarry__draws;

/* Borrows a generator for one op. NULL, with an error in the scope, if it fails. */
tarry_generator *tarry__eval_generator(tarry__eval *eval, tarry__draws *draws);

#endif
