## A file in vector_sources is compiled once for each instruction set, which TARRY_ISA names.
## Other sources, and all headers, go in library_sources.
vector_sources = \
    ndarray/kernels/map/cast_loops.c \
    ndarray/kernels/map/float_loops.c \
    ndarray/kernels/reduce/reduce_vector.c \
    ndarray/kernels/map/integer_loops.c \
    ndarray/kernels/map/move_loops.c

vector_sources += ndarray/kernels/conv/channelwise.c
vector_sources += ndarray/kernels/reduce/layer_norm.c
vector_sources += ndarray/kernels/conv/window_vector.c
vector_sources += ndarray/kernels/product/matmul_vector.c
vector_sources += ndarray/kernels/product/panel.c
vector_sources += ndarray/kernels/random/random_vector.c

vector_libraries = ndarray/kernels/libbaseline.la
ndarray_kernels_libbaseline_la_SOURCES = $(vector_sources)
ndarray_kernels_libbaseline_la_LDFLAGS =
ndarray_kernels_libbaseline_la_CFLAGS = $(AM_CFLAGS) $(vector_optimization) -DTARRY_ISA=baseline

if X86_64
avx2_flags = -DTARRY_ISA=avx2 -mavx2 -mfma -mf16c
avx512_flags = -DTARRY_ISA=avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c

vector_libraries += ndarray/kernels/libavx2.la
ndarray_kernels_libavx2_la_SOURCES = $(vector_sources)
ndarray_kernels_libavx2_la_LDFLAGS =
ndarray_kernels_libavx2_la_CFLAGS = $(AM_CFLAGS) $(vector_optimization) $(avx2_flags)

vector_libraries += ndarray/kernels/libavx512.la
ndarray_kernels_libavx512_la_SOURCES = $(vector_sources)
ndarray_kernels_libavx512_la_LDFLAGS =
ndarray_kernels_libavx512_la_CFLAGS = $(AM_CFLAGS) $(vector_optimization) $(avx512_flags)
endif

noinst_LTLIBRARIES += $(vector_libraries)

library_sources += ndarray/kernels/base/combine.h
library_sources += ndarray/kernels/base/total.h
library_sources += ndarray/kernels/base/wide_sum.h
library_sources += ndarray/kernels/index/repeats.c
library_sources += ndarray/kernels/index/repeats.h
library_sources += ndarray/kernels/reduce/scan.c
library_sources += ndarray/kernels/reduce/scan.h
library_sources += ndarray/kernels/index/scatter_floats.c
library_sources += ndarray/kernels/index/scatter_floats.h
library_sources += ndarray/kernels/index/search.c
library_sources += ndarray/kernels/index/slices.c
library_sources += ndarray/kernels/index/slices.h
library_sources += ndarray/kernels/index/sort.c
library_sources += ndarray/kernels/index/sort.h
library_sources += ndarray/kernels/index/sort_key.h

library_sources += \
    ndarray/kernels/map/copy.c \
    ndarray/kernels/map/copy.h \
    ndarray/kernels/map/copy_loops.h \
    ndarray/kernels/map/division_template.h \
    ndarray/kernels/simd/exponential.h \
    ndarray/kernels/map/float_template.h \
    ndarray/kernels/reduce/reduce_vector.h \
    ndarray/kernels/reduce/dtype_template.h \
    ndarray/kernels/reduce/float_template.h \
    ndarray/kernels/reduce/kernel_template.h \
    ndarray/kernels/simd/lanes.h \
    ndarray/kernels/reduce/ranked_template.h \
    ndarray/kernels/map/functions.h \
    ndarray/kernels/base/half.h \
    ndarray/kernels/map/integer_template.h \
    ndarray/kernels/map/loop.c \
    ndarray/kernels/map/loop.h \
    ndarray/kernels/map/loop_define.h \
    ndarray/kernels/map/move_template.h \
    ndarray/kernels/map/program.c \
    ndarray/kernels/map/program.h \
    ndarray/kernels/reduce/reduce.c \
    ndarray/kernels/reduce/reduce.h \
    ndarray/kernels/reduce/reduce_again.c \
    ndarray/kernels/reduce/reduce_again.h \
    ndarray/kernels/reduce/reduce_plan.c \
    ndarray/kernels/reduce/reduce_plan.h \
    ndarray/kernels/map/scalar_loops.c \
    ndarray/kernels/reduce/softmax.c \
    ndarray/kernels/reduce/softmax.h \
    ndarray/kernels/map/tiling.c \
    ndarray/kernels/map/tiling.h \
    ndarray/kernels/simd/vector.h

library_sources += ndarray/kernels/conv/conv.c
library_sources += ndarray/kernels/conv/conv.h
library_sources += ndarray/kernels/product/block_vector.h
library_sources += ndarray/kernels/conv/channelwise.h
library_sources += ndarray/kernels/conv/direct.c
library_sources += ndarray/kernels/conv/direct.h
library_sources += ndarray/kernels/conv/direct_pack.c
library_sources += ndarray/kernels/conv/segments.c
library_sources += ndarray/kernels/conv/segments.h
library_sources += ndarray/kernels/reduce/layer_norm.h
library_sources += ndarray/kernels/reduce/layer_norm_template.h
library_sources += ndarray/kernels/conv/slide.c
library_sources += ndarray/kernels/conv/slide.h
library_sources += ndarray/kernels/conv/window.h
library_sources += ndarray/kernels/conv/window_template.h
library_sources += ndarray/kernels/conv/window_vector.h
library_sources += ndarray/kernels/product/deep_product.c
library_sources += ndarray/kernels/product/deep_product.h
library_sources += ndarray/kernels/product/gemm.c
library_sources += ndarray/kernels/product/gemm.h
library_sources += ndarray/kernels/product/matmul.c
library_sources += ndarray/kernels/product/matmul.h
library_sources += ndarray/kernels/product/matmul_loops.h
library_sources += ndarray/kernels/product/matmul_vector.h
library_sources += ndarray/kernels/base/overflow.h
library_sources += ndarray/kernels/product/panel.h
library_sources += ndarray/kernels/random/random.c
library_sources += ndarray/kernels/random/random.h
library_sources += ndarray/kernels/random/random_vector.h
library_sources += ndarray/kernels/index/take.c
library_sources += ndarray/kernels/index/take.h
library_sources += ndarray/kernels/base/dtype.c
library_sources += ndarray/kernels/base/dtype.h
library_sources += ndarray/kernels/simd/isa.c
library_sources += ndarray/kernels/simd/isa.h
library_sources += ndarray/kernels/base/view.h
library_sources += ndarray/kernels/base/counts.h
library_sources += ndarray/kernels/base/team.h
