test_programs += tests/ndarray/kernels/kernel-tests
tests_ndarray_kernels_kernel_tests_LDADD = $(test_libs)
tests_ndarray_kernels_kernel_tests_SOURCES = $(test_support)
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/conv/windows.h
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/reversed_team.h
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/elements.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/elements.h
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/random_views.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/random_views.h
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/team_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/quantized/product_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/quantized/integer_product_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/emit/code_cache_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/emit/eager_code.h

## These use one thread.
if !SANITIZE_THREADS
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/reduce/layer_norm_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/product/matmul_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/product/panel_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/conv/gradient_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/conv/window_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/fft/fft_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/random/random_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/index/slices_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/index/sort_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/reduce/reduce_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/reduce/scan_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/reduce/softmax_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/map/complex_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/map/copy_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/map/loops_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/map/program_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/scratch_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/emit/emit_test.c
tests_ndarray_kernels_kernel_tests_SOURCES += tests/ndarray/kernels/emit/x86_test.c
endif
