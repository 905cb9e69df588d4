library_sources += autograd/check.c
library_sources += autograd/core/backward_step.c
library_sources += autograd/core/backward_step.h
library_sources += autograd/core/custom.c
library_sources += autograd/core/custom.h
library_sources += autograd/core/entry.c
library_sources += autograd/core/entry.h
library_sources += autograd/core/gradient.c
library_sources += autograd/core/gradient.h
library_sources += autograd/core/mirror.c
library_sources += autograd/core/mirror.h
library_sources += autograd/core/offer.c
library_sources += autograd/core/offer.h
library_sources += autograd/core/rows.c
library_sources += autograd/core/rows.h
library_sources += autograd/core/rule.h
library_sources += autograd/core/tape_node.h
library_sources += autograd/forward/tangent_rules.c
library_sources += autograd/forward/tangent_rules.h
library_sources += autograd/forward/tangents.c
library_sources += autograd/reverse/backward.c
library_sources += autograd/reverse/checkpoint.c
library_sources += autograd/reverse/checkpoint.h
library_sources += autograd/reverse/record.c
library_sources += autograd/reverse/results.c
library_sources += autograd/reverse/tape.c
library_sources += autograd/reverse/tape.h
library_sources += autograd/rules/matrix_steps.c
library_sources += autograd/rules/matrix_steps.h
library_sources += autograd/rules/table.c
library_sources += autograd/rules/table.h

## The file NAME.c of a family defines tarry__NAME_rules.
rule_families =
rule_families += autograd/rules/complex.c
rule_families += autograd/rules/elementwise.c
rule_families += autograd/rules/fft.c
rule_families += autograd/rules/factorisation.c
rule_families += autograd/rules/layer.c
rule_families += autograd/rules/movement.c
rule_families += autograd/rules/reduction.c
rule_families += autograd/rules/recurrence.c
rule_families += autograd/rules/resize.c
rule_families += autograd/rules/selection.c
rule_families += autograd/rules/spectrum.c
rule_families += autograd/rules/window.c
library_sources += $(rule_families)

BUILT_SOURCES += autograd/rules/families.h
autograd/rules/families.h: autograd/Makefile.inc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    printf 'FAMILY(%s)\n' $(basename $(notdir $(rule_families))) >$@
