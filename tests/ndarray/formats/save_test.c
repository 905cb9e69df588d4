/* What a save writes, when it does, and which calls it refuses. */
#include "tests/ndarray/formats/files.h"
#include "tests/support/complex_parts.h"

static void assert_round_trip(const char *path, tarry_array *array) {
    ASSERT_OK(save_one(path, array, NULL));
    assert_same(load(path, NULL), array);
}

FILE_TEST(every_dtype_comes_back) {
    FOR_EVERY_FORMAT (path) {
        for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
            if (dtype != TARRY_BF16 || !strstr(*path, ".np"))
                assert_round_trip(*path, COUNTING(dtype, 2, 3));
        }
    }
}

FILE_TEST(complex_numbers_come_back_whole_or_are_refused) {
    tarry_array *narrow = as_complex(COUNTING(TARRY_F32, 2, 6));
    tarry_array *wide = as_complex(COUNTING(TARRY_F64, 2, 6));
    FOR_EVERY_FORMAT (path) {
        if (strstr(*path, ".np")) {
            assert_round_trip(*path, wide);
            assert_round_trip(*path, EVERY(wide, -2));
        } else {
            ASSERT_ERROR(save_one(*path, wide, NULL), TARRY_ERR_UNSUPPORTED, "save as npz");
            ASSERT_EQ(access(*path, F_OK), -1);
        }
        assert_round_trip(*path, narrow);
        assert_round_trip(*path, EVERY(narrow, -2));
    }
}

FILE_TEST(scalars_views_and_empty_and_unwritten_arrays_come_back) {
    FOR_EVERY_FORMAT (path) {
        assert_round_trip(*path, SCALAR(TARRY_F64, 0.1));
        assert_round_trip(*path, ZEROS(TARRY_F32, 3, 0));
        assert_round_trip(*path, ZEROS(TARRY_I16, 1000));
        assert_round_trip(*path, PART(COUNTING(TARRY_I32, 9), 2, 5));
        assert_round_trip(*path, EVERY(COUNTING(TARRY_I32, 2, 5), -2));
        assert_round_trip(*path, tarry_op_broadcast_to(scope, COUNTING(TARRY_U8, 3), DIMS(2, 3)));
    }
}

FILE_TEST(arrays_of_many_blocks_come_back) {
    tarry_array *x = COUNTING(TARRY_F64, 2, 3, 200001);
    assert_round_trip("x.npy", x);
    assert_round_trip("x.safetensors", EVERY(x, -1));
    assert_round_trip("x.npz", EVERY(COUNTING(TARRY_F64, 1100001), -2));
    tarry_array *rows = tarry_op_broadcast_to(scope, COUNTING(TARRY_I32, 999), DIMS(1100, 999));
    ASSERT_OK(tarry_file_save(engine, "x.npz", NULL, ARRAYS(rows),
                              OPTIONS(.flags = TARRY_SAVE_DEFLATE), NULL));
    ASSERT(status_of("x.npz").st_size < 1 << 20);
    assert_same(load("x.npz", NULL), rows);
}

FILE_TEST(names_and_metadata_come_back_in_order) {
    const char *const *names = NAMES("z", "größe/\"α\"", "", "z.npy");
    tarry_metadata metadata[] = {{"total_size", "a lot"}, {"é", "{[\n\\"}};
    tarry_array *x = SCALAR(TARRY_U8, 7), *y = COUNTING(TARRY_F64, 2);
    for (size_t format = 1; format < 4; format++) {
        size_t pairs = format > 1 ? 2 : 0;
        ASSERT_OK(tarry_file_save(engine, every_format[format], names, ARRAYS(x, y, x, y),
                                  OPTIONS(.metadata = metadata, .metadata_count = pairs), NULL));
        tarry_file *file = open_file(every_format[format]);
        for (size_t i = 0; i < 4; i++) {
            ASSERT_STR_EQ(tarry_file_at(file, i)->name, names[i]);
            assert_same(load_from(file, names[i]), i % 2 ? y : x);
        }
        ASSERT_EQ(tarry_file_metadata_count(file), pairs);
        for (size_t i = 0; i < pairs; i++) {
            const tarry_metadata *pair = &tarry_file_metadata(file)[i];
            ASSERT_STR_EQ(pair->value, metadata[strcmp(pair->key, "é") == 0].value);
        }
        tarry_file_release(file);
    }
}

FILE_TEST(a_file_may_have_no_arrays) {
    for (size_t format = 1; format < 4; format++) {
        ASSERT_OK(tarry_file_save(engine, every_format[format], NULL, NULL, 0, NULL, NULL));
        tarry_file *file = open_file(every_format[format]);
        ASSERT_EQ(tarry_file_count(file), 0);
        tarry_file_release(file);
    }
}

FILE_TEST(a_save_has_the_values_and_the_folder_of_its_call) {
    static test_gate gate;
    tarry_array *x = COUNTING(TARRY_F32, 2);
    tarry_var *done = NULL;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    ASSERT_OK(tarry_array_copy(x, SCALAR(TARRY_F32, 5)));
    ASSERT_OK(save_one("x.npy", x, &done));
    ASSERT_OK(tarry_array_copy(x, SCALAR(TARRY_F32, 6)));
    ASSERT(mkdir("d", 0700) == 0 && chdir("d") == 0);
    test_gate_open(&gate);
    ASSERT_OK(finish(done));
    ASSERT_ARRAY(load("../x.npy", NULL), "(2,)", 5, 5);
}

static tarry_error *open_gate_once(void *data) {
    test_gate **gate = data;
    if (*gate)
        test_gate_open(*gate);
    *gate = NULL;
    return NULL;
}

FILE_TEST(saves_and_opens_of_one_file_keep_the_order_of_their_calls) {
    static test_gate gate, *closed = &gate;
    tarry_array *slow = SCALAR(TARRY_F32, 1);
    tarry_var *first = NULL, *second = NULL;
    ASSERT(symlink("x.npy", "link.npy") == 0);
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(slow))});
    ASSERT_OK(save_one("x.npy", slow, &first));
    ASSERT_OK(save_one("./link.npy", SCALAR(TARRY_F32, 2), &second));
    ASSERT_OK(save_one("other.npy", SCALAR(TARRY_F32, 3), NULL));
    ASSERT_ERROR(tarry_var_wait_to_read(second, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "save");
    ASSERT_OK(tarry_engine_set_interrupt(engine, open_gate_once, &closed));
    ASSERT_ARRAY(load("x.npy", NULL), "()", 2);
    ASSERT_OK(finish(first));
    ASSERT_OK(finish(second));
}

static tarry_error *save_and_wait(tarry_task *task, void *array) {
    (void)task;
    return save_one("x.npy", array, NULL);
}

FILE_TEST(a_task_that_would_wait_for_its_save_queues_nothing) {
    PUSH(engine, .fn = save_and_wait, .data = SCALAR(TARRY_U8, 7));
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_DEADLOCK, "tarry_file_save");
    ASSERT_EQ(count_files("."), 0);
}

#define REFUSES(path, names, options, part)                                                        \
    ASSERT_ERROR(tarry_file_save(engine, path, names, ARRAYS(x, x), options, NULL),                \
                 TARRY_ERR_INVALID, part)

FILE_TEST(a_bad_call_writes_nothing) {
    tarry_array *x = SCALAR(TARRY_U8, 7);
    tarry_metadata pairs[] = {{"k", "1"}, {"k", "2"}};
    REFUSES("x.txt", NULL, NULL, "x.txt: no format is given");
    REFUSES("x.npy", NULL, NULL, "one array, not 2");
    REFUSES("x", NULL, OPTIONS(.format = 9), "9 is not a format");
    REFUSES("x.npz", NAMES("a", "a"), NULL, "'a' comes twice");
    REFUSES("x.npz", NAMES("a", "\xff"), NULL, "array 1: its name is NULL or not UTF-8");
    REFUSES("x.npz", NAMES("a", "\1"), NULL, "control character");
    REFUSES("x.json", NAMES("a", "__metadata__"), NULL, "reserves");
    REFUSES("x.npz", NULL, OPTIONS(.metadata = pairs, .metadata_count = 1), "hold metadata");
    REFUSES("x.json", NULL, OPTIONS(.metadata = pairs, .metadata_count = 2), "'k' twice");
    REFUSES("x.safetensors", NULL, OPTIONS(.flags = TARRY_SAVE_DEFLATE), "be compressed");
    REFUSES("x.safetensors", NULL, OPTIONS(.shard_bytes = 1), "no shards");
    ASSERT_ERROR(save_one("x.npy", NULL, NULL), TARRY_ERR_INVALID, "is NULL");
    ASSERT_ERROR(save_one("x.npy", ZEROS(TARRY_BF16, 1), NULL), TARRY_ERR_UNSUPPORTED, "bfloat16");
    ASSERT_ERROR(save_one("gone/x.npy", x, NULL), TARRY_ERR_IO, "gone/x.npy: cannot find");
    ASSERT_EQ(count_files("."), 0);
}
