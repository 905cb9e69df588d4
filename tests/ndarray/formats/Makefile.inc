test_programs += tests/ndarray/formats/file-tests
tests_ndarray_formats_file_tests_LDADD = $(test_libs)
tests_ndarray_formats_file_tests_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=access,--wrap=fsync,--wrap=rename,--wrap=unlink
tests_ndarray_formats_file_tests_SOURCES = $(test_support)
tests_ndarray_formats_file_tests_SOURCES += tests/engine/system/files/draft_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/atomic_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/attributes_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/dlpack/dlpack_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/files.h
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/kill_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/load_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/numpy/npy_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/numpy/npz_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/safetensors/safetensors_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/safetensors/sharded_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/samples_test.c
tests_ndarray_formats_file_tests_SOURCES += tests/ndarray/formats/save_test.c
