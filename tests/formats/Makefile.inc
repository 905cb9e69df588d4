test_programs += tests/formats/file-tests
tests_formats_file_tests_LDADD = $(test_libs)
tests_formats_file_tests_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=access,--wrap=fsync,--wrap=rename,--wrap=unlink
tests_formats_file_tests_SOURCES = $(test_support)
tests_formats_file_tests_SOURCES += tests/formats/atomic_test.c
tests_formats_file_tests_SOURCES += tests/formats/attributes_test.c
tests_formats_file_tests_SOURCES += tests/formats/files.h
tests_formats_file_tests_SOURCES += tests/formats/kill_test.c
tests_formats_file_tests_SOURCES += tests/formats/load_test.c
tests_formats_file_tests_SOURCES += tests/formats/npy_test.c
tests_formats_file_tests_SOURCES += tests/formats/npz_test.c
tests_formats_file_tests_SOURCES += tests/formats/safetensors_test.c
tests_formats_file_tests_SOURCES += tests/formats/samples_test.c
tests_formats_file_tests_SOURCES += tests/formats/save_test.c
tests_formats_file_tests_SOURCES += tests/formats/sharded_test.c
