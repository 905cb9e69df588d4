/* Clones of whole models: what they keep, and what they cost. */
#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ndarray/formats/dlpack/tensor.h"
#include "tests/ndarray/trees/building.h"
#include "tests/support/scratch.h"

ARRAY_TEST(changing_a_clone_leaves_the_original_and_its_settings) {
    tarry_tree *model = new_tree();
    ADD(model, 0, "weight", ARRAY, .array = COUNTING(TARRY_F32, 3));
    ADD(model, 0, "heads", VALUE, .value = {TARRY_VALUE_INT, .integer = 8});
    ADD(model, 0, "activation", TEXT, .text = "gelu");
    tarry_tree *clone = clone_of(model);
    ASSERT_EQ(node_at(clone, "heads").value.integer, 8);
    ASSERT_OK(tarry_array_copy(node_at(clone, "weight").array, SCALAR(TARRY_F32, 7)));
    ADD(clone, 0, "heads", VALUE, .value = {TARRY_VALUE_INT, .integer = 4});
    ASSERT_ARRAY(node_at(model, "weight").array, "(3,)", 0, 1, 2);
    ASSERT_EQ(node_at(model, "heads").value.integer, 8);
    tarry_tree_release(model);
    ASSERT_ARRAY(node_at(clone, "weight").array, "(3,)", 7, 7, 7);
    ASSERT_STR_EQ(node_at(clone, "activation").text, "gelu");
    tarry_tree_release(clone);
}

ARRAY_TEST(a_clone_keeps_ids_cycles_pointers_and_loose_nodes) {
    tarry_tree *model = new_tree();
    void *wild = (void *)(uintptr_t)8;
    tarry_node_id layer = ADD(model, 0, "layer", DICT);
    ADD(model, layer, "handle", POINTER, .pointer = wild);
    ASSERT_OK(tarry_tree_link(model, layer, "owner", 0));
    tarry_node_id loose = ADD(model, TARRY_NO_NODE, NULL, ARRAY, .array = COUNTING(TARRY_I8, 2));
    tarry_tree *clone = clone_of(model);
    ASSERT_EQ(tarry_tree_count(clone), tarry_tree_count(model));
    ASSERT_EQ(id_at(clone, "layer.owner.layer"), layer);
    ASSERT(node_at(clone, "layer.handle").pointer == wild);
    ASSERT_OK(tarry_array_copy(node_of(clone, loose).array, SCALAR(TARRY_I8, 7)));
    ASSERT_ARRAY(node_of(model, loose).array, "(2,)", 0, 1);
    tarry_tree_release(clone);
    tarry_tree_release(model);
}

ARRAY_TEST(tied_weights_stay_tied_and_views_aliased) {
    tarry_tree *model = new_tree();
    tarry_array *base = COUNTING(TARRY_F32, 5);
    ADD(model, 0, "part", ARRAY, .array = PART(base, 3, 4));
    ADD(model, 0, "reversed", ARRAY, .array = EVERY(base, -1));
    ADD(model, 0, "wide", ARRAY, .array = tarry_op_broadcast_to(scope, base, DIMS(2, 5)));
    ADD(model, 0, "embedding", ARRAY, .array = base);
    ADD(model, 0, "head", ARRAY, .array = base);
    tarry_tree *clone = clone_of(model);
    ASSERT(node_at(clone, "head").array == node_at(clone, "embedding").array);
    ASSERT_OK(tarry_array_copy(node_at(clone, "part").array, SCALAR(TARRY_F32, 9)));
    ASSERT_ARRAY(node_at(clone, "head").array, "(5,)", 0, 1, 2, 9, 4);
    ASSERT_ARRAY(node_at(clone, "reversed").array, "(5,)", 4, 9, 2, 1, 0);
    ASSERT_ARRAY(node_at(clone, "wide").array, "(2, 5)", 0, 1, 2, 9, 4, 0, 1, 2, 9, 4);
    ASSERT_ERROR(tarry_array_copy(node_at(clone, "wide").array, base), TARRY_ERR_INVALID,
                 "read-only");
    ASSERT_ARRAY(base, "(5,)", 0, 1, 2, 3, 4);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 5 * sizeof(float));
    tarry_tree_release(clone);
    tarry_tree_release(model);
}

ARRAY_TEST(reading_and_releasing_a_clone_copies_nothing) {
    tarry_tree *model = new_tree();
    tarry_array *weight = COUNTING(TARRY_F32, 1000);
    ADD(model, 0, "small view", ARRAY, .array = PART(weight, 998, 1000));
    ADD(model, 0, "lazy", ARRAY, .array = ZEROS(TARRY_F32, 1000));
    tarry_stats before = settled_stats();
    tarry_tree *clone = clone_of(model);
    float values[2];
    ASSERT_OK(
        tarry_array_read(node_at(clone, "small view").array, values, sizeof values, TARRY_FOREVER));
    ASSERT_NEAR(values[1], 999, 0);
    tarry_tree_release(clone);
    ASSERT_EQ(settled_stats().allocations, before.allocations);
    ASSERT_OK(tarry_array_copy(weight, SCALAR(TARRY_F32, 1)));
    ASSERT_EQ(settled_stats().cow_copied_bytes, 0);
    tarry_tree_release(model);
}

static size_t count_events(const char *path, const char *name) {
    json_t *trace = json_load_file(path, 0, NULL);
    json_t *events = json_is_object(trace) ? json_object_get(trace, "traceEvents") : trace;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *found = json_string_value(json_object_get(json_array_get(events, i), "name"));
        count += found && strcmp(found, name) == 0;
    }
    json_decref(trace);
    return count;
}

ARRAY_TEST(a_pinned_buffer_is_copied_once_and_that_shows) {
    test_enter_scratch_folder();
    tarry_tree *model = new_tree();
    tarry_array *pinned = COUNTING(TARRY_F32, 3);
    ADD(model, 0, "pinned", ARRAY, .array = pinned);
    ADD(model, 0, "view", ARRAY, .array = PART(pinned, 0, 1));
    ADD(model, 0, "free", ARRAY, .array = COUNTING(TARRY_F32, 100));
    struct DLManagedTensor *exported = NULL;
    ASSERT_OK(tarry_array_to_dlpack_legacy(pinned, TARRY_FOREVER, &exported));
    ASSERT_OK(tarry_trace_start(engine, "trace.json"));
    tarry_tree *clone = clone_of(model);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 3 * sizeof(float));
    ASSERT_OK(tarry_trace_stop(engine));
    ASSERT_EQ(count_events("trace.json", "copy of a pinned buffer"), 1);
    *(float *)exported->tensor.data = 9;
    ASSERT_ARRAY(node_at(clone, "pinned").array, "(3,)", 0, 1, 2);
    exported->deleter(exported);
    tarry_tree_release(clone);
    tarry_tree_release(model);
}

ARRAY_TEST(the_clone_of_a_read_only_import_can_be_written) {
    static float values[] = {1, 2, 3};
    static int64_t length = 3;
    static struct DLManagedTensorVersioned foreign = {
        .major = 1,
        .flags = TARRY__DL_READ_ONLY,
        .tensor = {values, TARRY__DL_CPU, .ndim = 1, TARRY__DL_FLOAT, 32, 1, &length}};
    tarry_array *weight = NULL;
    ASSERT_OK(tarry_array_from_dlpack(engine, &foreign, &weight));
    tarry_tree *model = new_tree();
    ADD(model, 0, "weight", ARRAY, .array = weight);
    ADD(model, 0, "part", ARRAY, .array = PART(weight, 0, 1));
    tarry_tree *clone = clone_of(model);
    ASSERT_OK(tarry_array_copy(node_at(clone, "part").array, SCALAR(TARRY_F32, 9)));
    ASSERT_ARRAY(node_at(clone, "weight").array, "(3,)", 9, 2, 3);
    ASSERT_ARRAY(weight, "(3,)", 1, 2, 3);
    tarry_tree_release(clone);
    tarry_tree_release(model);
    tarry_array_release(weight);
}

static void *clone_deep_tree(void *unused) {
    const size_t depth = 1000000;
    tarry_tree *model = new_tree();
    for (tarry_node_id level = 0; level < depth; level++)
        ADD(model, level, "n", DICT);
    tarry_node_id leaf = ADD(model, depth, "weight", ARRAY, .array = COUNTING(TARRY_F32, 2));
    ASSERT_OK(tarry_tree_link(model, depth, "top", 0));
    tarry_tree *clone = clone_of(model);
    ASSERT_ERROR(tarry_tree_save(model, "deep.npz", NULL, NULL), TARRY_ERR_LIMIT, "n.n.n");
    ASSERT(node_of(clone, leaf).array != node_of(model, leaf).array);
    tarry_tree_release(model);
    ASSERT_EQ(tarry_tree_count(clone), depth + 2);
    ASSERT_ARRAY(node_of(clone, leaf).array, "(2,)", 0, 1);
    tarry_tree_release(clone);
    return unused;
}

static void clone_on_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    ASSERT_EQ(pthread_attr_init(&attributes), 0);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
    ASSERT_EQ(pthread_create(&thread, &attributes, clone_deep_tree, NULL), 0);
    ASSERT_EQ(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
}

TEST(a_million_levels_clone_and_free_on_a_small_stack) {
    with_engine((tarry_engine_options){.workers = 1}, clone_on_a_small_stack);
}

enum {
    TENSORS = 256,
    TENSOR_BYTES = 4 << 20,
    HEADER_BYTES = 32760,
    CLONES = 100
};

/* The data is one hole, so the file takes no room. */
static void write_gibibyte_file(const char *path) {
    FILE *file = fopen(path, "wb");
    ASSERT(file);
    fwrite((unsigned char[8]){HEADER_BYTES & 0xff, HEADER_BYTES >> 8}, 1, 8, file);
    for (long i = 0; i < TENSORS; i++)
        fprintf(file,
                "%c\"layers.%ld.weight\":{\"dtype\":\"F32\",\"shape\":[1024,1024],"
                "\"data_offsets\":[%ld,%ld]}",
                i == 0 ? '{' : ',', i, i * TENSOR_BYTES, (i + 1) * TENSOR_BYTES);
    fprintf(file, "%-*s", (int)(8 + HEADER_BYTES - ftell(file)), "}");
    ASSERT_EQ(fclose(file), 0);
    ASSERT_EQ(truncate(path, 8 + HEADER_BYTES + (off_t)TENSORS * TENSOR_BYTES), 0);
}

static long resident_bytes(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    ASSERT(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static tarry_array *corner_of(tarry_tree *model) {
    tarry_array *weight = node_at(model, "layers.7.weight").array;
    return PART(tarry_op_slice(scope, weight, 0, 0, 1, 1), 0, 1);
}

static void clone_mapped_model(void) {
    test_enter_scratch_folder();
    write_gibibyte_file("model.safetensors");
    tarry_tree *model = NULL, *clones[CLONES];
    long extra = -resident_bytes();
    ASSERT_OK(tarry_tree_load(engine, "model.safetensors", TARRY_FILE_MAP, &model));
    for (int i = 0; i < CLONES; i++)
        clones[i] = clone_of(model);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 0);
    extra += resident_bytes();
    printf("# mapping 1 GiB and cloning it %d times took %ld KiB\n", CLONES, extra >> 10);
    fflush(stdout);
#ifndef TARRY_SANITIZE /* whose own records would count */
    ASSERT_MSG(extra < 32 << 20, "%ld more bytes are resident", extra);
#endif
    ASSERT_OK(tarry_array_copy(corner_of(clones[3]), SCALAR(TARRY_F32, 5)));
    ASSERT_EQ(settled_stats().cow_copied_bytes, TENSOR_BYTES);
    ASSERT_ARRAY(corner_of(clones[3]), "(1, 1)", 5);
    ASSERT_ARRAY(corner_of(clones[4]), "(1, 1)", 0);
    ASSERT_ARRAY(corner_of(model), "(1, 1)", 0);
    for (int i = 0; i < CLONES; i++)
        tarry_tree_release(clones[i]);
    tarry_tree_release(model);
}

TEST(a_mapped_gibibyte_clones_cheaply_and_a_write_copies_one_tensor) {
    with_engine((tarry_engine_options){.workers = 2}, clone_mapped_model);
}
