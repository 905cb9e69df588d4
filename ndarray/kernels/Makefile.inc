## A file in vector_sources is compiled once for each instruction set, which TARRY_ISA names.
## Other sources, and all headers, go in library_sources.
vector_sources = \
    ndarray/kernels/cast_loops.c \
    ndarray/kernels/float_loops.c \
    ndarray/kernels/fold.c \
    ndarray/kernels/integer_loops.c \
    ndarray/kernels/move_loops.c

vector_sources += ndarray/kernels/channelwise.c
vector_sources += ndarray/kernels/layer_norm.c
vector_sources += ndarray/kernels/window_vector.c
vector_sources += ndarray/kernels/matmul_vector.c
vector_sources += ndarray/kernels/panel.c
vector_sources += ndarray/kernels/random_vector.c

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

library_sources += ndarray/kernels/combine.h
library_sources += ndarray/kernels/total.h
library_sources += ndarray/kernels/wide_sum.h
library_sources += ndarray/kernels/repeats.c
library_sources += ndarray/kernels/repeats.h
library_sources += ndarray/kernels/scan.c
library_sources += ndarray/kernels/scan.h
library_sources += ndarray/kernels/scatter_floats.c
library_sources += ndarray/kernels/scatter_floats.h
library_sources += ndarray/kernels/search.c
library_sources += ndarray/kernels/slices.c
library_sources += ndarray/kernels/slices.h
library_sources += ndarray/kernels/sort.c
library_sources += ndarray/kernels/sort.h
library_sources += ndarray/kernels/sort_key.h

library_sources += \
    ndarray/kernels/copy.c \
    ndarray/kernels/copy.h \
    ndarray/kernels/copy_loops.h \
    ndarray/kernels/division_template.h \
    ndarray/kernels/exponential.h \
    ndarray/kernels/float_template.h \
    ndarray/kernels/fold.h \
    ndarray/kernels/fold_dtype.h \
    ndarray/kernels/fold_float.h \
    ndarray/kernels/fold_kernel.h \
    ndarray/kernels/fold_lanes.h \
    ndarray/kernels/fold_ranked.h \
    ndarray/kernels/functions.h \
    ndarray/kernels/half.h \
    ndarray/kernels/integer_template.h \
    ndarray/kernels/loop.c \
    ndarray/kernels/loop.h \
    ndarray/kernels/loop_define.h \
    ndarray/kernels/move_template.h \
    ndarray/kernels/program.c \
    ndarray/kernels/program.h \
    ndarray/kernels/reduce.c \
    ndarray/kernels/reduce.h \
    ndarray/kernels/reduce_again.c \
    ndarray/kernels/reduce_again.h \
    ndarray/kernels/reduce_plan.c \
    ndarray/kernels/reduce_plan.h \
    ndarray/kernels/scalar_loops.c \
    ndarray/kernels/softmax.c \
    ndarray/kernels/softmax.h \
    ndarray/kernels/tiling.c \
    ndarray/kernels/tiling.h \
    ndarray/kernels/vector.h

library_sources += ndarray/kernels/conv.c
library_sources += ndarray/kernels/conv.h
library_sources += ndarray/kernels/block_vector.h
library_sources += ndarray/kernels/channelwise.h
library_sources += ndarray/kernels/layer.c
library_sources += ndarray/kernels/layer.h
library_sources += ndarray/kernels/layer_pack.c
library_sources += ndarray/kernels/segments.c
library_sources += ndarray/kernels/segments.h
library_sources += ndarray/kernels/layer_norm.h
library_sources += ndarray/kernels/layer_norm_template.h
library_sources += ndarray/kernels/slide.c
library_sources += ndarray/kernels/slide.h
library_sources += ndarray/kernels/window.h
library_sources += ndarray/kernels/window_template.h
library_sources += ndarray/kernels/window_vector.h
library_sources += ndarray/kernels/deep_product.c
library_sources += ndarray/kernels/deep_product.h
library_sources += ndarray/kernels/gemm.c
library_sources += ndarray/kernels/gemm.h
library_sources += ndarray/kernels/matmul.c
library_sources += ndarray/kernels/matmul.h
library_sources += ndarray/kernels/matmul_loops.h
library_sources += ndarray/kernels/matmul_vector.h
library_sources += ndarray/kernels/overflow.h
library_sources += ndarray/kernels/panel.h
library_sources += ndarray/kernels/random.c
library_sources += ndarray/kernels/random.h
library_sources += ndarray/kernels/random_vector.h
library_sources += ndarray/kernels/take.c
library_sources += ndarray/kernels/take.h
library_sources += ndarray/kernels/dtype.c
library_sources += ndarray/kernels/dtype.h
library_sources += ndarray/kernels/isa.c
library_sources += ndarray/kernels/isa.h
library_sources += ndarray/kernels/view.h
library_sources += ndarray/kernels/counts.h
