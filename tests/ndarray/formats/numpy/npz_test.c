/* Zip archives with other members than NumPy's own, and damaged ones. */
#include <fcntl.h>
#include <zip.h>

#include "tests/ndarray/formats/files.h"

static const char seven[] =
    "\x93NUMPY\1\0\x31\0{'descr':'|u1','fortran_order':False,'shape':()}\n\7";

static void add_member(const char *name, const char *bytes, size_t size) {
    zip_t *zip = zip_open("x", ZIP_CREATE, NULL);
    ASSERT(zip && zip_file_add(zip, name, zip_source_buffer(zip, bytes, size, 0), 0) >= 0);
    ASSERT_EQ(zip_close(zip), 0);
}

/* Fields of a member's record in the directory. */
enum {
    METHOD = 10,
    CRC = 16,
    SIZE = 24,
    LOCAL_HEADER = 42
};

/* Adds to the 32-bit field that lies `offset` bytes after the last `marker` of a small file. */
static void damage(const char *marker, int offset, uint32_t change) {
    char bytes[4096];
    int descriptor = open("x", O_RDWR);
    ssize_t at = read(descriptor, bytes, sizeof bytes) - (ssize_t)strlen(marker);
    while (at >= 0 && memcmp(bytes + at, marker, strlen(marker)) != 0)
        at--;
    ASSERT(at >= 0);
    uint32_t field = 0;
    memcpy(&field, bytes + at + offset, sizeof field);
    field += change;
    ASSERT(pwrite(descriptor, &field, sizeof field, at + offset) == sizeof field);
    close(descriptor);
}

static void save_npz(uint32_t flags, tarry_array *const *arrays, size_t count) {
    ASSERT_OK(tarry_file_save(engine, "x", NAMES("a", "b"), arrays, count,
                              OPTIONS(.format = TARRY_FORMAT_NPZ, .flags = flags), NULL));
}

FILE_TEST(members_are_arrays_by_their_content) {
    add_member("bare", BYTES(seven));
    add_member("folder/", "", 0);
    add_member("folder/größe.npy", BYTES(seven));
    add_member("caf\x82.npy", BYTES(seven));
    add_member("README", BYTES("These are arrays."));
    add_member("__MACOSX/._bare", BYTES("Finder's notes"));
    tarry_file *file = open_file("x");
    ASSERT_EQ(tarry_file_format(file), TARRY_FORMAT_NPZ);
    ASSERT_EQ(tarry_file_count(file), 4);
    ASSERT_ARRAY(load_from(file, "bare"), "()", 7);
    ASSERT_ARRAY(load_from(file, "folder/größe"), "()", 7);
    ASSERT_ARRAY(load_from(file, "café"), "()", 7);
    tarry_file_release(file);
    ASSERT_ERROR(try_file("x", "README"), TARRY_ERR_UNSUPPORTED, "'README': it is not an array");

    add_member("bare.npy", BYTES(seven));
    add_member("notes/data.pkl", BYTES("\x80\2."));
    ASSERT_ARRAY(load("x", "bare"), "()", 7);
    ASSERT_ARRAY(load("x", "bare.npy"), "()", 7);
}

FILE_TEST(a_pytorch_checkpoint_is_refused) {
    add_member("archive/data.pkl", BYTES("\x80\2."));
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_UNSUPPORTED, "PyTorch pickle");
}

FILE_TEST(a_bad_checksum_spoils_that_entry_alone) {
    for (uint32_t flags = 0; flags <= TARRY_SAVE_DEFLATE; flags++) {
        save_npz(flags, ARRAYS(COUNTING(TARRY_U8, 2), COUNTING(TARRY_U8, 9)));
        damage("PK\1\2", CRC, 1);
        ASSERT_ERROR(try_file("x", "b"), TARRY_ERR_FORMAT, "entry 'b': the data is damaged");
        ASSERT_ARRAY(load("x", "a"), "(2,)", 0, 1);
    }
}

FILE_TEST(a_declared_size_that_lies_is_refused) {
    static const uint32_t lies[] = {1, (uint32_t)-1, 1U << 30};
    for (uint32_t flags = 0; flags <= TARRY_SAVE_DEFLATE; flags++) {
        for (size_t i = 0; i < 3; i++) {
            save_npz(flags, ARRAYS(COUNTING(TARRY_U8, 9)));
            damage("PK\1\2", SIZE, lies[i]);
            ASSERT_ERROR(try_file("x", "a"), TARRY_ERR_FORMAT, "entry 'a'");
        }
    }
}

/* The size agrees with the npy header, so only inflating can tell. */
FILE_TEST(data_that_inflates_to_another_size_is_refused) {
    char padded[400] = {0};
    memcpy(padded, seven, sizeof seven);
    add_member("a", padded, sizeof padded);
    damage("PK\1\2", SIZE, (uint32_t)(sizeof seven - 1 - sizeof padded));
    ASSERT_ERROR(try_file("x", "a"), TARRY_ERR_FORMAT, "inflates to more");

    unlink("x");
    memcpy(padded,
           BYTES("\x93NUMPY\1\0\x35\0{'descr':'|u1','fortran_order':False,'shape':(900,)}\n"));
    add_member("a", padded, sizeof padded);
    damage("PK\1\2", SIZE, 10 + 0x35 + 900 - sizeof padded);
    ASSERT_ERROR(try_file("x", "a"), TARRY_ERR_FORMAT, "inflates to less");
}

FILE_TEST(members_that_share_their_data_are_refused) {
    tarry_array *x = COUNTING(TARRY_U8, 9);
    save_npz(0, ARRAYS(x));
    uint32_t member_size = (uint32_t)status_of("x").st_size - 22 - 46 - strlen("a.npy");
    save_npz(0, ARRAYS(x, x));
    damage("PK\1\2", LOCAL_HEADER, -member_size);
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_FORMAT, "overlap");
}

FILE_TEST(another_compression_spoils_that_member_alone) {
    save_npz(0, ARRAYS(COUNTING(TARRY_U8, 2), COUNTING(TARRY_U8, 9)));
    damage("PK\1\2", METHOD, ZIP_CM_LZMA);
    ASSERT_ERROR(try_file("x", "b"), TARRY_ERR_UNSUPPORTED, "another method");
    ASSERT_ARRAY(load("x", "a"), "(2,)", 0, 1);
}

static void more_members_than_16_bits_count(void) {
    enum {
        COUNT = UINT16_MAX + 2
    };
    tarry_array **arrays = calloc(COUNT, sizeof *arrays);
    ASSERT(arrays);
    for (size_t i = 0; i < COUNT; i++)
        arrays[i] = i == 0 || i == COUNT - 1 ? SCALAR(TARRY_I32, (double)i) : arrays[0];
    ASSERT_OK(tarry_file_save(engine, "x.npz", NULL, arrays, COUNT, NULL, NULL));
    ASSERT_ARRAY(load("x.npz", "arr_65536"), "()", 65536);
    free(arrays);
}

TEST(a_zip64_archive_is_written_and_read) {
    test_enter_scratch_folder();
    with_engine((tarry_engine_options){0}, more_members_than_16_bits_count);
}
