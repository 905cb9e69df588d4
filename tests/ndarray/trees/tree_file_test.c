/* Trees in files. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "ndarray/ops/attrs.h"
#include "tests/ndarray/trees/building.h"
#include "tests/support/scratch.h"

static const char *const paths[] = {"t.safetensors", "t.npz", "t.safetensors.index.json"};

/* FILE_TEST(name) { ... } runs with each `path` above, and a new `tree`. */
static const char *path;
static tarry_tree *tree;
#define FILE_TEST(name)                                                                            \
    static void name(void);                                                                        \
    TEST_LOOP(name, 3) {                                                                           \
        with_file(paths[_i], name);                                                                \
    }                                                                                              \
    static void name(void)

static void with_file(const char *name, void (*body)(void)) {
    test_enter_scratch_folder();
    path = name;
    engine = ENGINE(.workers = 2);
    scope = tarry_scope_open(engine);
    tree = new_tree();
    body();
    tarry_tree_release(tree);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

static void load(void) {
    tarry_tree_release(tree);
    ASSERT_OK(tarry_tree_load(engine, path, 0, &tree));
}

static void save_and_load(void) {
    ASSERT_OK(tarry_tree_save(tree, path, NULL, NULL));
    load();
}

static void assert_refused(tarry_code code, const char *part) {
    ASSERT_ERROR(tarry_tree_save(tree, path, NULL, NULL), code, part);
    ASSERT_EQ(access(path, F_OK), -1);
}

static tarry_file *open_file(void) {
    tarry_file *file = NULL;
    ASSERT_OK(tarry_file_open(engine, path, 0, &file));
    return file;
}

FILE_TEST(dicts_of_arrays_need_only_their_dotted_names) {
    ADD(tree, ADD(tree, 0, "z", DICT), "w", ARRAY, .array = COUNTING(TARRY_U8, 3));
    ADD(tree, 0, "a", ARRAY, .array = COUNTING(TARRY_F64, 2));
    save_and_load();
    ASSERT_STR_EQ(child_name(tree, 0, 0), "z");
    ASSERT_EQ(node_at(tree, "z").kind, TARRY_NODE_DICT);
    ASSERT_ARRAY(node_at(tree, "z.w").array, "(3,)", 0, 1, 2);
    tarry_file *file = open_file();
    ASSERT(tarry_file_find(file, "z.w"));
    ASSERT_EQ(tarry_file_count(file), 2);
    for (size_t i = 0; i < tarry_file_metadata_count(file); i++)
        ASSERT(strcmp(tarry_file_metadata(file)[i].key, TARRY_TREE_KEY) != 0);
    tarry_file_release(file);
}

FILE_TEST(an_outline_can_be_asked_for_and_adds_no_entry) {
    ADD(tree, ADD(tree, 0, "z", DICT), "w", ARRAY, .array = COUNTING(TARRY_U8, 3));
    tarry_save_options options = {sizeof options, .flags = TARRY_SAVE_OUTLINE};
    ASSERT_OK(tarry_tree_save(tree, path, &options, NULL));
    tarry_file *file = open_file();
    ASSERT_EQ(tarry_file_count(file), 1);
    ASSERT_EQ(tarry_file_metadata_count(file), 1);
    ASSERT_STR_EQ(tarry_file_metadata(file)[0].key, TARRY_TREE_KEY);
    tarry_file_release(file);
    load();
    ASSERT_ARRAY(node_at(tree, "z.w").array, "(3,)", 0, 1, 2);
}

FILE_TEST(an_outline_too_long_for_a_zip_comment_comes_back) {
    static char text[70000];
    memset(text, 'x', sizeof text - 1);
    ADD(tree, 0, "notes", TEXT, .text = text);
    save_and_load();
    ASSERT(strcmp(node_at(tree, "notes").text, text) == 0);
}

FILE_TEST(a_transpose_comes_back_tied) {
    tarry_array *weight = COUNTING(TARRY_F32, 2, 3);
    ADD(tree, 0, "head", ARRAY, .array = tarry_op_matrix_transpose(scope, weight));
    ADD(tree, 0, "embedding", ARRAY, .array = weight);
    save_and_load();
    tarry_array *head = node_at(tree, "head").array;
    ASSERT_ARRAY(head, "(3, 2)", 0, 3, 1, 4, 2, 5);
    ASSERT(tarry_array_is_writable(head));
    ASSERT_OK(tarry_array_copy(node_at(tree, "embedding").array, ZEROS(TARRY_F32, 1)));
    ASSERT_ARRAY(head, "(3, 2)", 0, 0, 0, 0, 0, 0);
}

FILE_TEST(settings_lists_and_empty_containers_come_back) {
    const tarry_value values[] = {
        {TARRY_VALUE_NONE, .integer = 0},        {TARRY_VALUE_BOOL, .integer = 1},
        {TARRY_VALUE_INT, .integer = INT64_MIN}, {TARRY_VALUE_UINT, .integer = -1},
        {TARRY_VALUE_FLOAT, .real = 3},          {TARRY_VALUE_FLOAT, .real = -0.0},
        {TARRY_VALUE_FLOAT, .real = 0.1 + 0.2},  {TARRY_VALUE_FLOAT, .real = 5e-324},
        {TARRY_VALUE_FLOAT, .real = 1e300},      {TARRY_VALUE_FLOAT, .real = -INFINITY},
        {TARRY_VALUE_FLOAT, .real = NAN},        tarry__complex_value(0.1, -0.0),
        tarry__complex_value(NAN, -INFINITY)};
    const size_t count = sizeof values / sizeof *values;
    tarry_node_id list = ADD(tree, 0, "values", LIST);
    for (size_t i = 0; i < count; i++)
        ADD(tree, list, NULL, VALUE, .value = values[i]);
    ADD(tree, 0, "\"\n\\é", TEXT, .text = "\"array\"\t\\ü");
    ADD(tree, 0, "no items", LIST);
    ADD(tree, 0, "no.names", DICT);
    ADD(tree, TARRY_NO_NODE, NULL, POINTER);
    save_and_load();
    ASSERT_EQ(node_at(tree, "values").kind, TARRY_NODE_LIST);
    for (size_t i = 0; i < count; i++) {
        tarry_node_id id = 0;
        ASSERT_OK(tarry_tree_child(tree, id_at(tree, "values"), i, NULL, &id));
        tarry_value value = node_of(tree, id).value;
        ASSERT_EQ(value.kind, values[i].kind);
        ASSERT_EQ(value.integer, values[i].integer);
        ASSERT_NEAR(value.real, values[i].real, 0);
        ASSERT_EQ(!signbit(value.real), !signbit(values[i].real));
    }
    ASSERT_STR_EQ(node_at(tree, "\"\n\\é").text, "\"array\"\t\\ü");
    ASSERT_EQ(node_at(tree, "no items").kind, TARRY_NODE_LIST);
    ASSERT_EQ(node_at(tree, "no.names").kind, TARRY_NODE_DICT);
    ASSERT_STR_EQ(child_name(tree, 0, 3), "no.names");
}

FILE_TEST(a_shared_array_is_written_under_each_name_and_comes_back_tied) {
    tarry_array *weight = COUNTING(TARRY_F32, 2);
    tarry_node_id layers = ADD(tree, 0, "layers", LIST), layer = ADD(tree, layers, NULL, DICT);
    ADD(tree, layer, "w", ARRAY, .array = weight);
    ASSERT_OK(tarry_tree_link(tree, layers, NULL, layer));
    ADD(tree, 0, "head", ARRAY, .array = weight);
    save_and_load();
    ASSERT_EQ(id_at(tree, "layers.0"), id_at(tree, "layers.1"));
    ASSERT_EQ(id_at(tree, "head"), id_at(tree, "layers.1.w"));
    ASSERT_ARRAY(node_at(tree, "head").array, "(2,)", 0, 1);
    tarry_file *file = open_file();
    ASSERT(tarry_file_find(file, "layers.0.w") && tarry_file_find(file, "layers.1.w") &&
           tarry_file_find(file, "head"));
    tarry_file_release(file);
}

FILE_TEST(an_empty_dict_or_a_lone_array_may_be_the_root) {
    save_and_load();
    ASSERT_EQ(node_of(tree, 0).kind, TARRY_NODE_DICT);
    ASSERT_ERROR(tarry_tree_save(tree, "t.npy", NULL, NULL), TARRY_ERR_INVALID, "one array");
    tarry_tree_release(tree);
    ASSERT_OK(tarry_tree_create(engine, &tree));
    ASSERT_ERROR(tarry_tree_save(tree, path, NULL, NULL), TARRY_ERR_INVALID, "no root");
    ADD(tree, TARRY_NO_NODE, NULL, ARRAY, .array = COUNTING(TARRY_I32, 2));
    save_and_load();
    path = "t.npy";
    save_and_load();
    ASSERT_ARRAY(node_of(tree, 0).array, "(2,)", 0, 1);
}

FILE_TEST(a_foreign_file_loads_whatever_its_names) {
    const char *names[] = {"a.b.c", "a", "a.b", "x..y", ".", "x.", "p.0", "p.0.q", "p.1.q"};
    enum {
        COUNT = sizeof names / sizeof *names
    };
    tarry_array *arrays[COUNT];
    for (int i = 0; i < COUNT; i++)
        arrays[i] = SCALAR(TARRY_I32, i);
    ASSERT_OK(tarry_file_save(engine, path, names, arrays, COUNT, NULL, NULL));
    load();
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT; i++)
            ASSERT_ARRAY(node_at(tree, names[i]).array, "()", i);
        ASSERT_EQ(node_at(tree, "p.1").kind, TARRY_NODE_DICT);
        save_and_load();
    }
}

FILE_TEST(what_cannot_be_saved_is_refused_with_its_path) {
    tarry_node_id inner = ADD(tree, ADD(tree, 0, "a", LIST), NULL, DICT);
    ASSERT_OK(tarry_tree_link(tree, inner, "x", 0));
    assert_refused(TARRY_ERR_INVALID, "at 'a.0.x': a cycle");
    ADD(tree, inner, "x", POINTER);
    assert_refused(TARRY_ERR_INVALID, "at 'a.0.x': an opaque pointer");
    ADD(tree, inner, "x", TEXT, .text = "\xff");
    assert_refused(TARRY_ERR_INVALID, "at 'a.0.x': the text is not UTF-8");
    ADD(tree, inner, "x", ARRAY, .array = ZEROS(TARRY_F32, 1));
    ADD(tree, 0, "a.0.x", ARRAY, .array = ZEROS(TARRY_F32, 1));
    assert_refused(TARRY_ERR_INVALID, "at 'a.0.x': two paths");
    ADD(tree, inner, "x", DICT);
    ADD(tree, 0, TARRY_TREE_KEY, ARRAY, .array = ZEROS(TARRY_U8, 1));
    assert_refused(TARRY_ERR_INVALID, "reserved");
    ADD(tree, inner, "\xff", DICT);
    assert_refused(TARRY_ERR_INVALID, "at 'a.0.\xff': the name is not UTF-8");
}

static void add_doubling_levels(int count) {
    for (tarry_node_id level = 0; count-- > 0; level++)
        ASSERT_OK(tarry_tree_link(tree, level, "r", ADD(tree, level, "l", DICT)));
}

FILE_TEST(exponentially_many_paths_are_refused) {
    add_doubling_levels(25);
    assert_refused(TARRY_ERR_LIMIT, "more than 1000000 paths");
    tarry_tree_release(tree);
    tree = new_tree();
    add_doubling_levels(200);
    assert_refused(TARRY_ERR_LIMIT, "bytes together");
}

static void assert_bad_outline(const char *key, const char *text, tarry_code code,
                               const char *part) {
    const char *names[] = {"a", "b"};
    tarry_array *arrays[] = {ZEROS(TARRY_F32, 1), ZEROS(TARRY_F32, 2)};
    tarry_save_options options = {sizeof options, .metadata = &(tarry_metadata){key, text},
                                  .metadata_count = 1};
    ASSERT_OK(tarry_file_save(engine, "bad.safetensors", names, arrays, 2, &options, NULL));
    tarry_tree *loaded = NULL;
    ASSERT_ERROR(tarry_tree_load(engine, "bad.safetensors", 0, &loaded), code, part);
    ASSERT(!loaded);
}

#define NODES(list) "{\"nodes\":[" list "]}"

ARRAY_TEST(an_outline_that_does_not_fit_its_file_is_an_error) {
    test_enter_scratch_folder();
    const char *cases[][2] = {
        {"{", "bad JSON"},
        {NODES(""), "no nodes"},
        {NODES("[1]"), "none of the 1 nodes"},
        {NODES("{\"a\":-1}"), "none of the 1 nodes"},
        {NODES("[\"uint\",\"-1\"]"), "no known form"},
        {NODES("{\"c\":1},[\"array\"]"), "at 'c'"},
        {NODES("{\"a\":1},[\"array\"]"), "accounts for 1 entries, but there are 2"},
        {NODES("{\"a\":1,\"b\":1},[\"array\"]"), "shared array differ"},
        {NODES("{},[\"array\"]"), "does not lead to"},
        {"{\"nodes\":[{\"a\":1,\"b\":2},[\"array\"],[\"array\"]],\"views\":[[2,1,1]]}", "view 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_bad_outline(TARRY_TREE_KEY, cases[i][0], TARRY_ERR_FORMAT, cases[i][1]);
    assert_bad_outline(TARRY_TREE_KEY, NODES("[0]"), TARRY_ERR_INVALID, "a cycle");
    assert_bad_outline("__tarry_tree_v2__", "", TARRY_ERR_UNSUPPORTED, "v2");
    char deep[4000] = {0};
    memset(deep, '[', sizeof deep - 1);
    assert_bad_outline(TARRY_TREE_KEY, deep, TARRY_ERR_LIMIT, "nests deeper");
}

ARRAY_TEST(metadata_is_kept_but_an_old_outline_is_not) {
    test_enter_scratch_folder();
    path = paths[0];
    tree = new_tree();
    tarry_metadata metadata[] = {{TARRY_TREE_KEY, "old"}, {"format", "pt"}};
    tarry_save_options options = {sizeof options, .metadata = metadata, .metadata_count = 2};
    tarry_var *done = NULL;
    ASSERT_OK(tarry_tree_save(tree, path, &options, &done));
    tarry_tree_release(tree);
    ASSERT_OK(test_mark(done));
    tarry_var_release(done);
    tarry_file *file = open_file();
    ASSERT_EQ(tarry_file_metadata_count(file), 1);
    ASSERT_STR_EQ(tarry_file_metadata(file)->value, "pt");
    tarry_file_release(file);
}
