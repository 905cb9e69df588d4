/* A model that is fed an array on a GPU. */
#include "tests/graph/onnx/reading.h"
#include "tests/support/gpu.h"

GPU_TEST(a_model_uploads_its_weights_once_and_its_shapes_never) {
    test_enter_scratch_folder();
    ASSERT_OK(try_model(
        MODEL(INPUT("x", TYPE(DOUBLE, LENGTH(4))), WEIGHT("w", DOUBLE, DIM(2), RAW(double, 2, 3)),
              WEIGHT("shape", INT64, DIM(2), RAW(int64_t, -1, 2)),
              NODE("Reshape", FROM("x"), FROM("shape"), TO("rows")),
              NODE("Mul", FROM("rows"), FROM("w"), TO("y")), OUTPUT("y", NOTHING))));
    tarry_array *x = ON_GPU(COUNTING(TARRY_F64, 4));
    computed("y", FEEDS({"x", x}));
    tarry_array *y = computed("y", FEEDS({"x", x}));
    tarry_device_stats stats = {.size = sizeof stats};
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_engine_device_stats(engine, gpu, &stats));
    ASSERT_EQ(stats.uploaded_bytes, (4 + 2) * sizeof(double));
    ASSERT_EQ(stats.downloaded_bytes, 0);
    ASSERT_SAME(y, ARRAY(TARRY_F64, DIMS(2, 2), 0, 3, 4, 9));
    unload();
}

GPU_TEST(the_items_of_a_sequence_meet_on_the_gpu) {
    test_enter_scratch_folder();
    const wire axis = MESSAGE(5, wire_text(1, "axis"), wire_number(20, 2), wire_number(3, 0));
    ASSERT_OK(try_model(MODEL(INPUT("s", NOTHING), WEIGHT("w", INT64, DIM(1), RAW(int64_t, 7)),
                              NODE("SequenceInsert", FROM("s"), FROM("w"), TO("longer")),
                              NODE("ConcatFromSequence", FROM("longer"), TO("y"), axis))));
    tarry_array *items[] = {COUNTING(TARRY_I64, 1), ON_GPU(COUNTING(TARRY_I64, 2))};
    const tarry_graph_data feed = {"s", .items = items, .count = 2, .kind = TARRY_GRAPH_SEQUENCE};
    tarry_graph_data outputs[2];
    ASSERT(tarry_graph_run_with(scope, graph, &feed, 1, (const char *[]){"y", "longer"}, 2,
                                TARRY_FOREVER, NULL, outputs));
    ASSERT_SAME(outputs[0].array, ARRAY(TARRY_I64, DIMS(4), 0, 0, 1, 7));
    ASSERT_SAME(outputs[1].items[0], items[0]);
    ASSERT_SAME(outputs[1].items[2], ARRAY(TARRY_I64, DIMS(1), 7));
    unload();
}
