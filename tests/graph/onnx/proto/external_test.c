/* Tensors in other files. */
#include <limits.h>

#include "tests/graph/onnx/reading.h"

static void put_floats(const char *path) {
    put_bytes(path, "w", (float[]){1, 2, 3, 4}, 4 * sizeof(float));
}

static wire pair_model(const char *location, wire settings) {
    return MODEL(WEIGHT("w", FLOAT, DIM(2), EXTERNAL(location), settings));
}

static tarry_error *try_location(const char *location) {
    return try_model_at("in/model.onnx", pair_model(location, NOTHING));
}

MODEL_TEST(weights_do_not_follow_their_file) {
    put_floats("data");
    ASSERT_OK(try_model(pair_model("data", NOTHING)));
    put_bytes("data", "w", (float[]){8, 9}, 2 * sizeof(float));
    ASSERT_ARRAY(value_of("w"), "(2,)", 1, 2);
}

MODEL_TEST(aligned_data_is_mapped_from_each_file_on_request) {
    graph_flags = TARRY_GRAPH_MAP_WEIGHTS;
    ASSERT(mkdir("more", 0700) == 0);
    put_floats("data");
    put_floats("more/data");
    int descriptors = count_files("/proc/self/fd");
    ASSERT_OK(
        try_model(MODEL(WEIGHT("a", FLOAT, DIM(4), EXTERNAL("data"), SETTING("checksum", "0")),
                        WEIGHT("b", FLOAT, DIM(2), EXTERNAL("./more/data"), SETTING("offset", "4"),
                               SETTING("length", "8")),
                        WEIGHT("c", FLOAT, EXTERNAL("data"), SETTING("offset", "12")),
                        WEIGHT("d", FLOAT, DIM(0), EXTERNAL("data"), SETTING("offset", "16")))));
    ASSERT_EQ(test_stats(engine).live_bytes, 0);
    ASSERT(unlink("data") == 0);
    ASSERT_ARRAY(value_of("a"), "(4,)", 1, 2, 3, 4);
    ASSERT_ARRAY(value_of("b"), "(2,)", 2, 3);
    ASSERT_ARRAY(value_of("c"), "()", 4);
    ASSERT_EMPTY(value_of("d"), "(0,)");
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(count_files("/proc/self/fd"), descriptors);
}

MODEL_TEST(unaligned_data_and_odd_bools_are_copied_before_the_load_returns) {
    graph_flags = TARRY_GRAPH_MAP_WEIGHTS;
    put_text("data", "\7");
    put_bytes("data", "a", (float[]){5, 6}, 8);
    ASSERT_OK(try_model(MODEL(WEIGHT("a", FLOAT, DIM(2), EXTERNAL("data"), SETTING("offset", "1")),
                              WEIGHT("b", BOOL, DIM(2), EXTERNAL("data")))));
    ASSERT(truncate("data", 0) == 0);
    ASSERT_ARRAY(value_of("a"), "(2,)", 5, 6);
    ASSERT_ARRAY(value_of("b"), "(2,)", 1, 0);
}

MODEL_TEST(a_range_has_to_match_the_shape_and_lie_in_the_file) {
    static const char *const cases[][3] = {
        {"offset", "9", "truncated"},
        {"offset", "18446744073709551615", "truncated"},
        {"offset", "18446744073709551616", "not a number"},
        {"offset", "-4", "not a number"},
        {"offset", "", "not a number"},
        {"length", "8 bytes", "not a number"},
        {"length", "12",
         "'w': external data 'data': the length is 12 bytes, but shape (2,) takes 8"},
        {"location", "", "no location"},
    };
    put_floats("data");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_ERROR(try_model(pair_model("data", SETTING(cases[i][0], cases[i][1]))),
                     TARRY_ERR_FORMAT, cases[i][2]);
}

MODEL_TEST(no_name_or_link_leads_out_of_the_folder) {
    char absolute[PATH_MAX];
    ASSERT(mkdir("in", 0700) == 0 && mkdir("inner", 0700) == 0);
    put_floats("outside");
    put_floats("inner/data");
    put_floats("in/..data");
    ASSERT(realpath("in/..data", absolute));
    ASSERT(symlink("../outside", "in/file") == 0 && symlink("../inner", "in/folder") == 0);
    ASSERT(symlink(absolute, "in/within") == 0);
    const char *locations[] = {"../outside", "folder/../outside", absolute, "file", "folder/data"};
    for (size_t i = 0; i < sizeof locations / sizeof *locations; i++)
        ASSERT_ERROR(try_location(locations[i]), TARRY_ERR_FORMAT, "outside the model's folder");
    ASSERT_OK(try_location("..data"));
    ASSERT_OK(try_location("within"));
    ASSERT(symlink("in", "alias") == 0);
    ASSERT_OK(try_path("alias/model.onnx"));
    ASSERT_ARRAY(value_of("w"), "(2,)", 1, 2);
}

MODEL_TEST(a_cache_may_keep_the_model_and_its_data_as_links_into_one_folder) {
    ASSERT(mkdir("in", 0700) == 0 && mkdir("blobs", 0700) == 0);
    put_floats("blobs/2");
    put_floats("outside");
    ASSERT(symlink("../blobs/1", "in/model.onnx") == 0 && symlink("../blobs/2", "in/data") == 0);
    ASSERT(symlink("../outside", "in/other") == 0);
    ASSERT_OK(try_location("data"));
    ASSERT_ARRAY(value_of("w"), "(2,)", 1, 2);
    ASSERT_ERROR(try_location("other"), TARRY_ERR_FORMAT, "outside the model's folder");
}

MODEL_TEST(blobs_may_be_links_into_a_store_that_repositories_share) {
    const char *folders[] = {"repository", "repository/in", "repository/blobs",
                             "blobs",      "blobs/a",       "blobs/b"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        ASSERT(mkdir(folders[i], 0700) == 0);
    put_floats("blobs/b/2");
    put_floats("outside");
    ASSERT(chdir("repository") == 0);
    put_floats("blobs/3");
    ASSERT(symlink("../blobs/1", "in/model.onnx") == 0 && symlink("../blobs/2", "in/shared") == 0);
    ASSERT(symlink("../blobs/3", "in/own") == 0 && symlink("../blobs/4", "in/other") == 0);
    ASSERT(symlink("../../blobs/b/2", "blobs/2") == 0 && symlink("../../outside", "blobs/4") == 0);
    ASSERT_OK(try_location("shared"));
    ASSERT(unlink("blobs/1") == 0 && symlink("../../blobs/a/1", "blobs/1") == 0);
    ASSERT_OK(try_location("shared"));
    ASSERT_OK(try_location("own"));
    ASSERT_ERROR(try_location("other"), TARRY_ERR_FORMAT, "outside the model's folder");
    ASSERT(unlink("in/model.onnx") == 0);
    ASSERT_ERROR(try_location("shared"), TARRY_ERR_FORMAT, "outside the model's folder");
}

MODEL_TEST(only_a_regular_file_holds_data) {
    ASSERT(mkdir("in", 0700) == 0 && mkdir("in/folder", 0700) == 0 && mkfifo("in/pipe", 0600) == 0);
    ASSERT_ERROR(try_location("pipe"), TARRY_ERR_IO, "not a regular file");
    ASSERT_ERROR(try_location("folder"), TARRY_ERR_IO, "a directory");
    ASSERT_ERROR(try_location("absent"), TARRY_ERR_IO, "external data 'absent': cannot open");
}

MODEL_TEST(a_model_in_memory_has_no_external_data) {
    put_floats("data");
    wire model = pair_model("data", NOTHING);
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, model.data, model.size, NULL, &graph),
                 TARRY_ERR_UNSUPPORTED, "a model in memory");
}

/* A sparse tensor with no values uses up all but 10 bytes of the limit, and takes no memory. */
MODEL_TEST(copying_more_than_a_file_has_counts_towards_the_limit) {
    graph_flags = TARRY_GRAPH_MAP_WEIGHTS;
    put_floats("data");
    ASSERT(link("data", "again") == 0);
    wire most = SPARSE_WEIGHT(TENSOR("s", INT8, DIM(0)), NOTHING, wire_number(3, (1 << 30) - 10));
    wire copied = JOIN(DIM(3), SETTING("offset", "1"));
    wire two = JOIN(WEIGHT("a", FLOAT, EXTERNAL("data"), copied),
                    WEIGHT("b", FLOAT, EXTERNAL("again"), copied));
    ASSERT_OK(try_model(MODEL(most, two, WEIGHT("c", FLOAT, EXTERNAL("data"), DIM(3)))));
    ASSERT_ERROR(try_model(MODEL(most, two, WEIGHT("c", FLOAT, EXTERNAL("data"), copied))),
                 TARRY_ERR_LIMIT, "limit of 1 GiB");
}
