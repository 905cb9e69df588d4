## Files that need the schema go in onnx_sources.
onnx_sources =
onnx_sources += graph/onnx/import.c
onnx_sources += graph/onnx/import.h
onnx_sources += graph/onnx/infer.c
onnx_sources += graph/onnx/infer.h
onnx_sources += graph/onnx/inline.c
onnx_sources += graph/onnx/inline.h
onnx_sources += graph/onnx/load.c
onnx_sources += graph/onnx/order.c
onnx_sources += graph/onnx/order.h
onnx_sources += graph/onnx/signature.c
onnx_sources += graph/onnx/signature.h
onnx_sources += graph/onnx/survey.c
onnx_sources += graph/onnx/survey.h
onnx_sources += graph/onnx/proto/element.c
onnx_sources += graph/onnx/proto/element.h
onnx_sources += graph/onnx/proto/expansion.c
onnx_sources += graph/onnx/proto/expansion.h
onnx_sources += graph/onnx/proto/external.c
onnx_sources += graph/onnx/proto/external.h
onnx_sources += graph/onnx/proto/function.c
onnx_sources += graph/onnx/proto/function.h
onnx_sources += graph/onnx/proto/skeleton.c
onnx_sources += graph/onnx/proto/skeleton.h
onnx_sources += graph/onnx/proto/tensor.c
onnx_sources += graph/onnx/proto/tensor.h
onnx_sources += graph/onnx/proto/type.c
onnx_sources += graph/onnx/proto/type.h
onnx_sources += graph/onnx/proto/unpack.c
onnx_sources += graph/onnx/proto/unpack.h

include graph/onnx/ops/Makefile.inc

if HAVE_ONNX
library_sources += $(onnx_sources)
nodist_libinternal_la_SOURCES += graph/onnx/proto/onnx.pb-c.c
BUILT_SOURCES += graph/onnx/proto/onnx.pb-c.c graph/onnx/proto/onnx.pb-c.h
else
library_sources += graph/onnx/absent.c
endif

## One run writes both files. Macros give the symbols our prefix, so that the static library does
## not clash with a program's own parser.
graph/onnx/proto/onnx.pb-c.c: graph/onnx/proto/onnx.pb-c.h
	@:
graph/onnx/proto/onnx.pb-c.h: $(ONNX_SCHEMA) graph/onnx/Makefile.inc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --c_out=$(@D) --proto_path=$(<D) $< && \
	    { grep -ow 'onnx__[a-z0-9_]*' $@ | sort -u | sed 's/.*/#define & tarry__&/' && cat $@; } \
	    >$@.tmp && mv $@.tmp $@
