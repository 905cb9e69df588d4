/* The rewrites of convolutions, products and pooling, with the ops that follow them. */
#ifndef TARRY_GRAPH_REWRITES_LAYERS_H
#define TARRY_GRAPH_REWRITES_LAYERS_H

#include "graph/rewrites/rewriter.h"

tarry__rewrite tarry__rewrite_conv, tarry__rewrite_matmul, tarry__rewrite_pool;

#endif
