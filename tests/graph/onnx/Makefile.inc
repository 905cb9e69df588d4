test_programs += tests/graph/onnx/reader-tests
tests_graph_onnx_reader_tests_LDADD = $(test_libs)
tests_graph_onnx_reader_tests_SOURCES = $(test_support)
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/reading.h
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/wire.h
if HAVE_ONNX
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/proto/external_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/ops/lowering_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/ops/values_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/inline_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/model_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/proto/tensor_test.c
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/proto/unpack_test.c

test_programs += tests/graph/onnx/cases
tests_graph_onnx_cases_LDADD = $(test_libs)
tests_graph_onnx_cases_SOURCES = tests/graph/onnx/cases.c

test_programs += tests/graph/onnx/op-list
tests_graph_onnx_op_list_LDADD = $(test_libs)
tests_graph_onnx_op_list_SOURCES = tests/graph/onnx/op_list.c
else
tests_graph_onnx_reader_tests_SOURCES += tests/graph/onnx/absent_test.c
endif

## The table of ops in docs/onnx.md is committed, so that it can be read without a build.
.PHONY: onnx-ops
onnx-ops: built-sources
	$(MAKE) $(AM_MAKEFLAGS) tests/graph/onnx/op-list$(EXEEXT)
	srcdir=$(srcdir) tests/graph/onnx/op-list --write
