/* A build without ONNX. */
#include <tarry/onnx.h>

#include "tests/support/engine.h"

TEST(loading_says_that_the_build_lacks_onnx) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_graph *graph = NULL;
    ASSERT_ERROR(tarry_onnx_load(engine, "model.onnx", NULL, &graph), TARRY_ERR_UNSUPPORTED,
                 "model.onnx: this build of Tarry reads no ONNX models");
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, "", 0, NULL, &graph), TARRY_ERR_UNSUPPORTED,
                 "--with-onnx");
    test_engine_finish(engine);
}
