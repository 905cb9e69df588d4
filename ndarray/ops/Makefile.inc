## Files that declare ops go in op_families, and other sources and headers in library_sources.
op_families =
op_families += ndarray/ops/map/activation.c
op_families += ndarray/ops/map/arithmetic.c
op_families += ndarray/ops/layers/batch_norm.c
op_families += ndarray/ops/product/contraction.c
op_families += ndarray/ops/product/einsum.c
op_families += ndarray/ops/layers/conv.c
op_families += ndarray/ops/map/complex.c
op_families += ndarray/ops/map/copy.c
op_families += ndarray/ops/creation/creation.c
op_families += ndarray/ops/layout/diagonal.c
op_families += ndarray/ops/reduce/difference.c
op_families += ndarray/ops/fft/frequencies.c
op_families += ndarray/ops/fft/several_axes.c
op_families += ndarray/ops/fft/transform.c
op_families += ndarray/ops/layout/join.c
op_families += ndarray/ops/reduce/cumulative.c
op_families += ndarray/ops/layers/layer_norm.c
op_families += ndarray/ops/linalg/algebra.c
op_families += ndarray/ops/linalg/decomposition.c
op_families += ndarray/ops/linalg/norm.c
op_families += ndarray/ops/map/logic.c
op_families += ndarray/ops/index/mask.c
op_families += ndarray/ops/product/matmul.c
op_families += ndarray/ops/layout/pad.c
op_families += ndarray/ops/layers/pool.c
op_families += ndarray/ops/creation/random.c
op_families += ndarray/ops/reduce/reduction.c
op_families += ndarray/ops/layout/repeat.c
op_families += ndarray/ops/layout/reshape.c
op_families += ndarray/ops/layout/roll.c
op_families += ndarray/ops/creation/sequence.c
op_families += ndarray/ops/layout/slice.c
op_families += ndarray/ops/index/scatter.c
op_families += ndarray/ops/reduce/softmax.c
op_families += ndarray/ops/reduce/logsumexp.c
op_families += ndarray/ops/layers/rope.c
op_families += ndarray/ops/layers/recurrence.c
op_families += ndarray/ops/layers/resize.c
op_families += ndarray/ops/layers/suppression.c
op_families += ndarray/ops/layers/attention.c
op_families += ndarray/ops/layers/cross_entropy.c
op_families += ndarray/ops/layers/categorical.c
op_families += ndarray/ops/index/top_k.c
op_families += ndarray/ops/layout/retype.c
op_families += ndarray/ops/product/quantized.c
op_families += ndarray/ops/product/integers.c
library_sources += ndarray/ops/product/affine.h
library_sources += ndarray/ops/product/affine.c
op_families += ndarray/ops/index/sort.c
op_families += ndarray/ops/index/take.c
op_families += ndarray/ops/map/transcendental.c
op_families += ndarray/ops/index/unique.c
op_families += ndarray/ops/layout/to_device.c
op_families += ndarray/ops/layout/view.c

library_sources += $(op_families)
library_sources += ndarray/ops/layers/batch_norm.h
library_sources += ndarray/ops/compose.c
library_sources += ndarray/ops/compose.h
library_sources += ndarray/ops/linalg/matrices.c
library_sources += ndarray/ops/linalg/matrices.h
library_sources += ndarray/ops/fft/transform.h
library_sources += ndarray/ops/map/elementwise.c
library_sources += ndarray/ops/map/elementwise.h
library_sources += ndarray/ops/one_moment.c
library_sources += ndarray/ops/one_moment.h
library_sources += ndarray/ops/op.h
library_sources += ndarray/ops/text_value.h
library_sources += ndarray/ops/layers/conv.h
library_sources += ndarray/ops/layers/direct_layer.c
library_sources += ndarray/ops/layers/direct_layer.h
library_sources += ndarray/ops/index/mask.h
library_sources += ndarray/ops/index/selection.c
library_sources += ndarray/ops/index/selection.h
library_sources += ndarray/ops/product/pair_order.c
library_sources += ndarray/ops/product/pair_order.h
library_sources += ndarray/ops/product/subscripts.c
library_sources += ndarray/ops/product/subscripts.h
library_sources += ndarray/ops/product/term.c
library_sources += ndarray/ops/product/term.h
library_sources += ndarray/ops/reduce/complex.c
library_sources += ndarray/ops/reduce/complex.h
library_sources += ndarray/ops/layers/pool.h
library_sources += ndarray/ops/layers/recurrence.h
library_sources += ndarray/ops/layers/resize.h
library_sources += ndarray/ops/layers/window.c
library_sources += ndarray/ops/layers/window.h
library_sources += ndarray/ops/layers/work.c
library_sources += ndarray/ops/layers/work.h

## The table and the typed wrappers are generated from the declarations.
EXTRA_DIST += ndarray/ops/generate.awk
BUILT_SOURCES += include/tarry/ops.h ndarray/ops/generated.c ndarray/ops/rows.h
nodist_pkginclude_HEADERS += include/tarry/ops.h
nodist_libinternal_la_SOURCES = ndarray/ops/generated.c ndarray/ops/rows.h

## An unchanged file keeps its time, so editing a kernel rule does not rebuild all that includes it.
## The stamp has the time of the last run.
CLEANFILES += ndarray/ops/generated.stamp
generate_ops = $(MKDIR_P) $(dir $2) && (cd $(srcdir) && LC_ALL=C $(AWK) -v part=$1 \
    -f ndarray/ops/generate.awk $(op_families)) >$2.tmp && \
    if cmp -s $2.tmp $2; then rm $2.tmp; else mv $2.tmp $2; fi

ndarray/ops/generated.stamp: ndarray/ops/generate.awk $(op_families) Makefile
	$(AM_V_GEN)$(call generate_ops,header,include/tarry/ops.h) && \
	    $(call generate_ops,rows,ndarray/ops/rows.h) && \
	    $(call generate_ops,source,ndarray/ops/generated.c) && touch $@

include/tarry/ops.h: ndarray/ops/generated.stamp
	@test -f $@ || { $(call generate_ops,header,$@); }

ndarray/ops/generated.c: ndarray/ops/generated.stamp
	@test -f $@ || { $(call generate_ops,source,$@); }

ndarray/ops/rows.h: ndarray/ops/generated.stamp
	@test -f $@ || { $(call generate_ops,rows,$@); }
