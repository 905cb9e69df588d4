## "make fuzz" needs clang with libFuzzer, and is no part of "make check".
FUZZ_CC = clang
FUZZ_PARSERS = gguf npy npz safetensors sharded
if HAVE_ONNX
FUZZ_PARSERS += onnx
endif
FUZZ_SECONDS = 300
fuzz_cflags = $(UV_CFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(ZIP_CFLAGS) $(ZLIB_CFLAGS) \
    $(PROTOBUF_C_CFLAGS)

EXTRA_PROGRAMS += tests/fuzz/seeds
tests_fuzz_seeds_SOURCES = tests/fuzz/seeds.c
EXTRA_DIST += tests/fuzz/onnx_mutator.c
EXTRA_DIST += tests/fuzz/onnx_target.c
EXTRA_DIST += tests/fuzz/run
EXTRA_DIST += tests/fuzz/target.c
EXTRA_DIST += tests/fuzz/words.dict

.PHONY: fuzz
fuzz: built-sources
	$(MAKE) $(AM_MAKEFLAGS) tests/fuzz/seeds
	FUZZ_CC='$(FUZZ_CC)' FUZZ_PARSERS='$(FUZZ_PARSERS)' FUZZ_SECONDS='$(FUZZ_SECONDS)' \
	    FUZZ_CFLAGS='$(fuzz_cflags)' FUZZ_LIBS='$(dependency_libs)' \
	    FUZZ_GRAPH_SOURCES='$(filter graph/%.c,$(library_sources))' \
	    $(srcdir)/tests/fuzz/run $(srcdir)
