## One program has all the tests that need a GPU or its stand-in.
include tests/cuda/stand_in/Makefile.inc

if HAVE_CUDA
check_LTLIBRARIES = $(stand_ins)
test_programs += tests/cuda/cuda-tests
if !SANITIZE
test_programs += tests/cuda/toolkit-tests
cuda_test_environment = test -z '$(CUDA_LIBDIR)' || \
    export TARRY_STAND_IN_REAL_NVRTC='$(CUDA_LIBDIR)/libnvrtc.so.$(CUDA_MAJOR)';
endif
else
TESTS += tests/cuda/skip.sh
endif
EXTRA_DIST += tests/cuda/skip.sh

mostlyclean-local:
	rm -rf tests/cuda/cache

## It has the back end within it, and NVIDIA's libraries in place of the stand-ins.
tests_cuda_toolkit_tests_CFLAGS = $(AM_CFLAGS) $(CUDA_CFLAGS) -DCUDA_LIBDIR='"$(CUDA_LIBDIR)"'
tests_cuda_toolkit_tests_LDADD = $(test_libs)
tests_cuda_toolkit_tests_SOURCES = $(test_support) $(libtarry_cuda_la_SOURCES)
tests_cuda_toolkit_tests_SOURCES += tests/cuda/toolkit_test.c

## It loads these libraries when it runs.
EXTRA_tests_cuda_cuda_tests_DEPENDENCIES = $(stand_ins) libtarry-cuda.la
tests_cuda_cuda_tests_CFLAGS = $(AM_CFLAGS) $(CUDA_CFLAGS)
tests_cuda_cuda_tests_LDADD = $(test_libs)
tests_cuda_cuda_tests_SOURCES = $(test_support)
tests_cuda_cuda_tests_SOURCES += tests/support/driver.c
tests_cuda_cuda_tests_SOURCES += tests/support/driver.h
tests_cuda_cuda_tests_SOURCES += tests/support/gpu.h
tests_cuda_cuda_tests_SOURCES += tests/support/samples.c
tests_cuda_cuda_tests_SOURCES += tests/support/samples.h
tests_cuda_cuda_tests_SOURCES += tests/cuda/samples_test.c
tests_cuda_cuda_tests_SOURCES += cuda/cache.c
tests_cuda_cuda_tests_SOURCES += tests/cuda/backend_test.c
tests_cuda_cuda_tests_SOURCES += tests/cuda/cache_test.c
tests_cuda_cuda_tests_SOURCES += tests/cuda/planted_test.c
tests_cuda_cuda_tests_SOURCES += tests/cuda/products_test.c
tests_cuda_cuda_tests_SOURCES += tests/cuda/table.h
tests_cuda_cuda_tests_SOURCES += tests/cuda/stand_in/stand_in_test.c
tests_cuda_cuda_tests_SOURCES += tests/autograd/gpu_test.c
tests_cuda_cuda_tests_SOURCES += tests/graph/gpu_test.c
if HAVE_ONNX
tests_cuda_cuda_tests_SOURCES += tests/graph/onnx/gpu_test.c
endif
tests_cuda_cuda_tests_SOURCES += tests/ndarray/formats/gpu_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/trees/gpu_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/home_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/formats/dlpack/streams_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/both.h
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/creation_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/index_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/product_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/complex_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/failure_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/order_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/stress_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/map_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/program_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/reduce_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/layer_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/kernels/device/table_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/device/pipeline_test.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/plan/random_program.c
tests_cuda_cuda_tests_SOURCES += tests/ndarray/plan/user_map.c
