/* A fixture for tests of files, which must load alike whether they are read or mapped. */
#ifndef TARRY_TESTS_NDARRAY_FORMATS_FILES_H
#define TARRY_TESTS_NDARRAY_FORMATS_FILES_H

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ndarray/ops/scope.h"
#include "tests/support/arrays.h"
#include "tests/support/plain_files.h"
#include "tests/support/scratch.h"

static uint32_t open_flags;

/* FILE_TEST(name) { ... } runs twice in an empty folder: reading files, then mapping them. */
#define FILE_TEST(name)                                                                            \
    static void name(void);                                                                        \
    TEST_LOOP(name, 2) {                                                                           \
        test_enter_scratch_folder();                                                               \
        open_flags = _i ? TARRY_FILE_MAP : 0;                                                      \
        with_engine((tarry_engine_options){.workers = 2}, name);                                   \
    }                                                                                              \
    static void name(void)

#define NAMES(...) ((const char *const[]){__VA_ARGS__})
#define ARRAYS(...)                                                                                \
    (tarry_array *const[]){__VA_ARGS__}, sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(void *)
#define OPTIONS(...) (&(tarry_save_options){.size = sizeof(tarry_save_options), __VA_ARGS__})

/* One path of each format. */
static const char *const every_format[] = {"x.npy", "x.npz", "x.safetensors", "x.json"};
#define FOR_EVERY_FORMAT(path)                                                                     \
    for (const char *const *(path) = every_format; (path) < every_format + 4; (path)++)

static inline void put_safetensors(const char *path, const char *header, const void *data,
                                   size_t size) {
    uint64_t header_size = strlen(header);
    put_bytes(path, "w", &header_size, sizeof header_size);
    put_bytes(path, "a", header, header_size);
    put_bytes(path, "a", data, size);
}

static inline tarry_file *open_file(const char *path) {
    tarry_file *file = NULL;
    ASSERT_OK(tarry_file_open(engine, path, open_flags, &file));
    return file;
}

/* The scope owns what these two give. */
static inline tarry_array *load_from(tarry_file *file, const char *name) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_file_load(file, name, &array));
    ASSERT_OK(tarry__scope_reserve(scope, 1));
    return tarry__scope_own(scope, array);
}

static inline tarry_array *load(const char *path, const char *name) {
    tarry_file *file = open_file(path);
    tarry_array *array = load_from(file, name ? name : tarry_file_at(file, 0)->name);
    tarry_file_release(file);
    return array;
}

/* The error of opening the file, or else of loading the entry, if one is named. */
static inline tarry_error *try_file(const char *path, const char *name) {
    tarry_file *file = NULL;
    tarry_array *array = NULL;
    tarry_error *error = tarry_file_open(engine, path, open_flags, &file);
    ASSERT(!error != !file);
    if (!error && name && !(error = tarry_file_load(file, name, &array)))
        error = tarry_array_wait_to_read(array, TARRY_FOREVER);
    ASSERT_MSG(!error || strstr(tarry_error_message(error), path), "'%s' does not name the file",
               tarry_error_message(error));
    tarry_array_release(array);
    tarry_file_release(file);
    return error;
}

static inline tarry_error *save_one(const char *path, tarry_array *array, tarry_var **done) {
    return tarry_file_save(engine, path, NULL, &array, 1, NULL, done);
}

/* Waits for a save, and releases its variable. */
static inline tarry_error *finish(tarry_var *done) {
    tarry_error *error = test_mark(done);
    tarry_var_release(done);
    return error;
}

static inline void assert_same(tarry_array *actual, tarry_array *expected) {
    ASSERT_OK(tarry_scope_error(scope));
    ASSERT_EQ(actual->dtype, expected->dtype);
    ASSERT_STR_EQ(TARRY__SHAPE(actual), TARRY__SHAPE(expected));
    size_t size = tarry__array_bytes(actual);
    char *bytes = malloc(2 * size + 1);
    ASSERT(bytes);
    ASSERT_OK(tarry_array_read(actual, bytes, size, TARRY_FOREVER));
    ASSERT_OK(tarry_array_read(expected, bytes + size, size, TARRY_FOREVER));
    ASSERT(memcmp(bytes, bytes + size, size) == 0);
    free(bytes);
}

#endif
