/* Safetensors in shards, with an index. */
#include <pthread.h>

#include "tests/ndarray/formats/files.h"

#define INDEX(shard) "{\"weight_map\": {\"arr_0\": \"" shard "\"}}"

static tarry_error *save_three(double first) {
    return tarry_file_save(
        engine, "m.safetensors.index.json", NAMES("a", "b", "c"),
        ARRAYS(SCALAR(TARRY_F32, first), SCALAR(TARRY_I32, 2), COUNTING(TARRY_F64, 3)),
        OPTIONS(.shard_bytes = 8), NULL);
}

FILE_TEST(arrays_fill_shards_in_order) {
    ASSERT_OK(save_three(1));
    ASSERT_EQ(count_files("."), 3);
    ASSERT_ARRAY(load("m-00001-of-00002.safetensors", "b"), "()", 2);
    ASSERT_ARRAY(load("m-00002-of-00002.safetensors", "c"), "(3,)", 0, 1, 2);
    ASSERT_ARRAY(load("m.safetensors.index.json", "c"), "(3,)", 0, 1, 2);
}

FILE_TEST(saving_again_leaves_only_the_new_shards) {
    for (int round = 0; round < 3; round++) {
        ASSERT_OK(save_three(round));
        ASSERT_ARRAY(load("m.safetensors.index.json", "a"), "()", round);
        ASSERT_EQ(count_files("."), 3);
    }
}

FILE_TEST(saving_again_keeps_files_that_are_not_its_own_shards) {
    ASSERT_OK(save_one("m-base.safetensors", SCALAR(TARRY_U8, 7), NULL));
    put_text("m.safetensors.index.json", INDEX("m-base.safetensors"));
    put_text("m-00002-of-00002.safetensors", "somebody else's");
    ASSERT_OK(save_three(1));
    ASSERT_EQ(count_files("."), 5);
    ASSERT_EQ(status_of("m-00002-of-00002.safetensors").st_size, strlen("somebody else's"));
}

FILE_TEST(an_index_may_have_a_bom_and_crlf) {
    ASSERT_OK(save_one("s.safetensors", SCALAR(TARRY_U8, 7), NULL));
    put_text("i", "\xef\xbb\xbf\r\n" INDEX("./s.safetensors") "\r\n");
    ASSERT_ARRAY(load("i", "arr_0"), "()", 7);
}

FILE_TEST(an_index_may_have_any_number_that_python_writes) {
    ASSERT_OK(save_one("s.safetensors", SCALAR(TARRY_U8, 7), NULL));
    put_text("i",
             "{\"metadata\": {\"a\": [NaN, -Infinity, 18446744073709551615], \"b\": \"\\\": NaN\"},"
             "\"weight_map\": {\"arr_0\": \"s.safetensors\"}}");
    tarry_file *file = open_file("i");
    ASSERT_STR_EQ(tarry_file_metadata(file)->value, "\": NaN");
    ASSERT_ARRAY(load_from(file, "arr_0"), "()", 7);
    tarry_file_release(file);
}

FILE_TEST(shards_lie_beside_a_linked_index_and_may_be_links) {
    ASSERT(mkdir("blobs", 0700) == 0 && mkdir("model", 0700) == 0);
    ASSERT_OK(save_one("blobs/1.safetensors", SCALAR(TARRY_U8, 7), NULL));
    put_text("blobs/2", INDEX("s"));
    ASSERT(symlink("../blobs/1.safetensors", "model/s") == 0);
    ASSERT(symlink("../blobs/2", "model/i") == 0);
    ASSERT_ARRAY(load("model/i", "arr_0"), "()", 7);
}

FILE_TEST(a_save_through_a_link_replaces_the_checkpoint_that_it_leads_to) {
    ASSERT(mkdir("run", 0700) == 0 && symlink("run/m.json", "latest.json") == 0);
    ASSERT_OK(save_one("m.json", SCALAR(TARRY_U8, 9), NULL)); /* whose shard has the same name */
    ASSERT_OK(save_one("run/m.json", SCALAR(TARRY_U8, 1), NULL));
    for (int value = 2; value < 5; value++) {
        ASSERT_ARRAY(load("latest.json", NULL), "()", value - 1);
        ASSERT_OK(save_one("latest.json", SCALAR(TARRY_U8, value), NULL));
        ASSERT_ARRAY(load("run/m.json", NULL), "()", value);
        ASSERT(count_files("run") == 2 && count_files(".") == 4);
    }
    ASSERT_ARRAY(load("m.json", NULL), "()", 9);
}

FILE_TEST(shards_that_lie_only_beside_a_link_are_replaced_there) {
    ASSERT(mkdir("blobs", 0700) == 0);
    ASSERT_OK(save_one("m.json", SCALAR(TARRY_U8, 1), NULL));
    ASSERT(rename("m.json", "blobs/1") == 0 && symlink("blobs/1", "m.json") == 0);
    ASSERT_OK(save_one("m.json", SCALAR(TARRY_U8, 2), NULL));
    ASSERT_ARRAY(load("m.json", NULL), "()", 2);
    ASSERT(count_files("blobs") == 1 && count_files(".") == 3);
}

FILE_TEST(a_copy_of_an_index_keeps_its_shards) {
    ASSERT_OK(save_three(1));
    ASSERT(link("m.safetensors.index.json", "best.json") == 0);
    ASSERT_OK(save_three(2));
    ASSERT_OK(save_three(3));
    ASSERT_ARRAY(load("best.json", "a"), "()", 1);
    ASSERT_EQ(count_files("."), 6);
}

static tarry_error *open_gate(void *gate) {
    static bool is_open;
    if (!is_open)
        test_gate_open(gate);
    is_open = true;
    return NULL;
}

FILE_TEST(an_open_waits_for_a_queued_save_of_a_shard) {
    static test_gate gate;
    tarry_array *slow = SCALAR(TARRY_U8, 2);
    tarry_var *done = NULL;
    ASSERT_OK(save_one("s.safetensors", SCALAR(TARRY_U8, 1), NULL));
    put_text("i", INDEX("s.safetensors"));
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(slow))});
    ASSERT_OK(save_one("s.safetensors", slow, &done));
    ASSERT_OK(tarry_engine_set_interrupt(engine, open_gate, &gate));
    ASSERT_ARRAY(load("i", NULL), "()", 2);
    ASSERT_OK(finish(done));
}

FILE_TEST(a_bad_index_gives_its_cause) {
    ASSERT_OK(save_one("s.safetensors", SCALAR(TARRY_U8, 7), NULL));
    ASSERT(mkdir("d", 0700) == 0);
    static const char *const cases[][2] = {
        {INDEX("../s.safetensors"), "outside the index's folder"},
        {INDEX(".//../s.safetensors"), "outside the index's folder"},
        {INDEX("/s.safetensors"), "outside the index's folder"},
        {INDEX(""), "not a file name"},
        {"{\"model_type\": \"bert\"}", "no 'weight_map'"},
        {"{\"weight_map\": {\n,", "line 2"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_text("d/i", cases[i][0]);
        ASSERT_ERROR(try_file("d/i", NULL), TARRY_ERR_FORMAT, cases[i][1]);
    }
    put_text("i", INDEX("gone"));
    ASSERT_ERROR(try_file("i", NULL), TARRY_ERR_IO, "shard 'gone': cannot open");
    put_text("i", INDEX("i"));
    ASSERT_ERROR(try_file("i", NULL), TARRY_ERR_LIMIT, "shard 'i'");
    put_text("i", "{\"weight_map\": {\"w\": \"s.safetensors\"}}");
    ASSERT_ERROR(try_file("i", NULL), TARRY_ERR_FORMAT, "lacks entry 'w'");
}

enum {
    SHARDS = 8,
    ROUNDS = 20
};

typedef struct {
    tarry_engine *engine;
    int32_t first_value;
    pthread_t thread;
    atomic_bool finished;
} saver;

/* Each save puts one value, of its own, in every shard. */
static void *save_rounds(void *data) {
    saver *self = data;
    for (int32_t value = self->first_value; value < self->first_value + ROUNDS; value++) {
        tarry_array *arrays[SHARDS];
        ASSERT_OK(tarry_array_create(self->engine, TARRY_I32, NULL, 0, TARRY_DELAY_ALLOC, arrays));
        ASSERT_OK(tarry_array_write(arrays[0], &value, sizeof value));
        for (int i = 1; i < SHARDS; i++)
            arrays[i] = arrays[0];
        ASSERT_OK(tarry_file_save(self->engine, "m.json", NULL, arrays, SHARDS,
                                  OPTIONS(.shard_bytes = 1), NULL));
        tarry_array_release(arrays[0]);
    }
    self->finished = true;
    return NULL;
}

static void assert_shards_are_of_one_save(void) {
    tarry_file *file = open_file("m.json");
    int32_t values[SHARDS];
    for (size_t i = 0; i < tarry_file_count(file); i++) {
        tarry_array *array = load_from(file, tarry_file_at(file, i)->name);
        ASSERT_OK(tarry_array_read(array, &values[i], sizeof *values, TARRY_FOREVER));
        ASSERT_EQ(values[i], values[0]);
    }
    tarry_file_release(file);
    ASSERT_OK(tarry_scope_reset(scope));
}

/* Other engines share no lane with this one, as other processes would not. */
static void open_during_saves(size_t count) {
    saver savers[2] = {{.first_value = 100}, {.first_value = 200}};
    ASSERT_OK(tarry_file_save(engine, "m.json", NULL, NULL, 0, NULL, NULL));
    for (saver *each = savers; each < savers + count; each++) {
        ASSERT_OK(tarry_engine_create(NULL, &each->engine));
        ASSERT_EQ(pthread_create(&each->thread, NULL, save_rounds, each), 0);
    }
    for (saver *each = savers; each < savers + count; each++) {
        while (!each->finished)
            assert_shards_are_of_one_save();
        ASSERT_EQ(pthread_join(each->thread, NULL), 0);
        tarry_engine_release(each->engine);
    }
    assert_shards_are_of_one_save();
}

FILE_TEST(an_open_during_saves_sees_one_save_whole) {
    open_during_saves(1);
    ASSERT_EQ(count_files("."), 1 + SHARDS);
}

FILE_TEST(saves_that_race_never_mix_their_shards) {
    open_during_saves(2);
    ASSERT_EQ(count_files("."), 1 + SHARDS);
}
