/* Finding out, before any weight is read, whether Tarry has a model's ops and their versions. */
#ifndef TARRY_GRAPH_ONNX_SURVEY_H
#define TARRY_GRAPH_ONNX_SURVEY_H

#include "graph/onnx/inline.h"

/* Fails unless every op of the model's inlined graph is supported. */
tarry_error *tarry__onnx_survey(const Onnx__ModelProto *model, const Onnx__GraphProto *graph);

#endif
