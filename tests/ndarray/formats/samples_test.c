/* Files that NumPy and the safetensors package wrote. They are not part of the project, so these
 * tests exist only where TARRY_TEST_DATA, or else ../shared/data from the sources, has them. */
#include <glob.h>
#include <limits.h>

#include "tests/ndarray/formats/files.h"

static char folder[PATH_MAX];

static void assert_sample(const char *path) {
    if (strstr(path, "ragged")) {
        ASSERT_ERROR(try_file(path, "arr_0"), TARRY_ERR_UNSUPPORTED, "pickle");
        return;
    }
    tarry_file *file = open_file(path);
    ASSERT(tarry_file_count(file) > 0);
    for (size_t i = 0; i < tarry_file_count(file); i++) {
        const tarry_file_entry *entry = tarry_file_at(file, i);
        if (entry->unsupported)
            ASSERT(strncmp(entry->unsupported, "F8_", 3) == 0);
        else
            ASSERT_OK(tarry_array_wait_to_read(load_from(file, entry->name), TARRY_FOREVER));
    }
    tarry_file_release(file);
    if (strstr(path, "_2x3_corder"))
        ASSERT_ARRAY(load(path, NULL), "(2, 3)", 0, 1, 2, 3, 4, 5);
    if (strstr(path, "_2x3_forder"))
        ASSERT_ARRAY(load(path, NULL), "(2, 3)", 0, 2, 4, 1, 3, 5);
    if (strstr(path, "_scalar_"))
        ASSERT_ARRAY(load(path, NULL), "()", 42);
}

static void assert_samples(void) {
    glob_t found;
    ASSERT(chdir(folder) == 0);
    ASSERT(glob("{*,*/*}/*.{npy,npz,safetensors,json}", GLOB_BRACE, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_sample(found.gl_pathv[i]);
    globfree(&found);
}

static void samples_read(int mapped) {
    open_flags = mapped ? TARRY_FILE_MAP : 0;
    with_engine((tarry_engine_options){0}, assert_samples);
}

__attribute__((constructor)) static void register_if_present(void) {
    static const TTest test = {"samples_read", samples_read, __FILE__, __LINE__};
    const char *data = getenv("TARRY_TEST_DATA"), *sources = getenv("srcdir");
    if (data)
        snprintf(folder, sizeof folder, "%s/arrays", data);
    else
        snprintf(folder, sizeof folder, "%s/../shared/data/arrays", sources ? sources : ".");
    if (data || access(folder, R_OK) == 0)
        test_register(&test, 2);
}
