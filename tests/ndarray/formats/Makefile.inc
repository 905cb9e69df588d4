test_programs += tests/ndarray/formats/file-tests
tests_ndarray_formats_file_tests_LDADD = $(test_libs)
tests_ndarray_formats_file_tests_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=access,--wrap=fsync,--wrap=rename,--wrap=unlink
tests_ndarray_formats_file_tests_SOURCES = $(test_support)
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/atomic_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/attributes_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/files.h
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/kill_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/load_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/npy_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/npz_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/safetensors_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/samples_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/save_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/sharded_test.c
