/* Finding out, before any weight is read, whether Tarry has a model's ops and their version. */
#ifndef TARRY_GRAPH_ONNX_SURVEY_H
#define TARRY_GRAPH_ONNX_SURVEY_H

#include <tarry/error.h>

#include "graph/onnx/proto/onnx.pb-c.h"

/* Fails unless every op is supported, and gives the version of the default domain. */
tarry_error *tarry__onnx_survey(const Onnx__ModelProto *model, int64_t *opset);

#endif
