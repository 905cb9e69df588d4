/* Tarry, an asynchronous tensor engine. This header includes all the others. */
#ifndef TARRY_TARRY_H
#define TARRY_TARRY_H

#include <tarry/array.h>
#include <tarry/autograd.h>
#include <tarry/base.h>
#include <tarry/debug.h>
#include <tarry/device.h>
#include <tarry/dlpack.h>
#include <tarry/dtype.h>
#include <tarry/element.h>
#include <tarry/engine.h>
#include <tarry/error.h>
#include <tarry/extend.h>
#include <tarry/file.h>
#include <tarry/graph.h>
#include <tarry/host.h>
#include <tarry/onnx.h>
#include <tarry/op.h>
#include <tarry/ops.h>
#include <tarry/partition.h>
#include <tarry/print.h>
#include <tarry/quantized.h>
#include <tarry/random.h>
#include <tarry/scope.h>
#include <tarry/task.h>
#include <tarry/tree.h>

#endif
