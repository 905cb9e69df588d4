/* The rewrite of a layer normalisation that is spelled out. */
#ifndef TARRY_GRAPH_REWRITES_LAYER_NORM_H
#define TARRY_GRAPH_REWRITES_LAYER_NORM_H

#include "graph/rewrites/rewriter.h"

tarry__rewrite tarry__rewrite_layer_norm;

#endif
