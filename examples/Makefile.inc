## Examples use only the public headers and link to the shared library (LDADD). "make check" runs
## those in tested_examples without arguments, and expects status 0. One that needs arguments goes
## in noinst_PROGRAMS, with a script in TESTS.
tested_examples =
noinst_PROGRAMS += $(tested_examples)
TESTS += $(tested_examples)

tested_examples += examples/cholesky
examples_cholesky_SOURCES = examples/cholesky.c examples/check.h
examples_cholesky_SOURCES += examples/tile_kernels.c examples/tile_kernels.h

tested_examples += examples/copy_then_initialise
examples_copy_then_initialise_SOURCES = examples/copy_then_initialise.c examples/check.h

tested_examples += examples/event_loop
examples_event_loop_LDADD = $(LDADD) $(UV_LIBS)
examples_event_loop_SOURCES = examples/event_loop.c examples/check.h

expression_sources = examples/check.h examples/expression.h examples/model.h
tested_examples += examples/fit_expression
examples_fit_expression_SOURCES = examples/fit_expression.c $(expression_sources)

tested_examples += examples/newton
examples_newton_SOURCES = examples/newton.c $(expression_sources)

tested_examples += examples/tasks
examples_tasks_SOURCES = examples/tasks.c examples/check.h

training_sources = examples/check.h examples/model.h
training_sources += examples/batch.c examples/batch.h
training_sources += examples/dataset.c examples/dataset.h
training_sources += examples/idx.c examples/idx.h
training_sources += examples/network.c examples/network.h
training_sources += examples/options.c examples/options.h

if HAVE_MPI
noinst_PROGRAMS += examples/train_parallel
endif
examples_train_parallel_LDADD = $(mpi_program_libs) $(ZLIB_LIBS)
examples_train_parallel_SOURCES = examples/train_parallel.c $(training_sources)

noinst_PROGRAMS += examples/train
examples_train_LDADD = $(LDADD) $(ZLIB_LIBS)
examples_train_SOURCES = examples/train.c $(training_sources)
TESTS += tests/examples/train.sh
EXTRA_DIST += tests/examples/train.sh

llama_sources = examples/check.h examples/llama.c examples/llama.h examples/llama_load.c examples/llama_load.h
noinst_PROGRAMS += examples/generate
examples_generate_LDADD = $(LDADD) $(JANSSON_LIBS)
examples_generate_SOURCES = examples/generate.c $(llama_sources)
EXTRA_DIST += examples/chat.py
EXTRA_DIST += examples/llama.py
EXTRA_DIST += examples/speak.py
TESTS += tests/examples/generate.sh
EXTRA_DIST += tests/examples/generate.sh
EXTRA_DIST += tests/examples/tiny_llama.py
