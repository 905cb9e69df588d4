## Benchmarks go in EXTRA_PROGRAMS, so that they are built only on demand.
EXTRA_PROGRAMS += bench/allocation
bench_allocation_SOURCES = bench/allocation.c bench/bench.h bench/check.h

EXTRA_PROGRAMS += bench/gradients
bench_gradients_SOURCES = bench/gradients.c bench/bench.h bench/check.h

EXTRA_PROGRAMS += bench/elementwise
bench_elementwise_SOURCES = bench/elementwise.c bench/bench.h
bench_elementwise_CFLAGS = $(AM_CFLAGS) $(vector_optimization)
bench_elementwise_LDADD = libinternal.la $(dependency_libs)

EXTRA_PROGRAMS += bench/scheduler/tarry
bench_scheduler_tarry_SOURCES = bench/scheduler/tarry.c bench/scheduler/patterns.c bench/scheduler/runtime.h \
    bench/scheduler/work.c bench/scheduler/work.h

EXTRA_PROGRAMS += bench/cholesky/tarry
bench_cholesky_tarry_SOURCES = bench/cholesky/tarry.c bench/cholesky/measure.c bench/cholesky/runtime.h
bench_cholesky_tarry_LDADD = $(cholesky_kernels) $(LDADD)
EXTRA_bench_cholesky_tarry_DEPENDENCIES = $(cholesky_kernels)

EXTRA_PROGRAMS += bench/tensor/tarry
bench_tensor_tarry_SOURCES = bench/tensor/measure.c bench/tensor/work.c bench/tensor/work.h
bench_tensor_tarry_SOURCES += bench/tensor/training.c bench/tensor/training.h

EXTRA_PROGRAMS += bench/graph/models
bench_graph_models_SOURCES = bench/graph/models.c bench/graph/runs.h bench/resident.h

EXTRA_PROGRAMS += bench/graph/scaling
bench_graph_scaling_SOURCES = bench/graph/scaling.c bench/resident.h

EXTRA_PROGRAMS += bench/language/decoder
bench_language_decoder_LDADD = $(LDADD) $(JANSSON_LIBS)
bench_language_decoder_SOURCES = bench/language/decoder.c examples/llama.c examples/llama_load.c

EXTRA_DIST += bench/graph/onnx_runtime.py
EXTRA_DIST += bench/language/decoder.py
EXTRA_DIST += bench/language/llama_cpp.py
EXTRA_DIST += bench/language/prepare.py
EXTRA_DIST += bench/language/quality.py
EXTRA_PROGRAMS += bench/allreduce
bench_allreduce_LDADD = $(mpi_program_libs)
bench_allreduce_SOURCES = bench/allreduce.c bench/bench.h bench/check.h

EXTRA_DIST += bench/cholesky/peers/openmp.c
EXTRA_DIST += bench/cholesky/peers/starpu.c
EXTRA_DIST += bench/gpu/against_pytorch.py
EXTRA_DIST += bench/gpu/rivals.py
EXTRA_DIST += bench/clients/clients.py
EXTRA_DIST += bench/programs/frameworks.py
EXTRA_DIST += bench/programs/programs.py
EXTRA_DIST += bench/programs/run.py
EXTRA_DIST += bench/runner/__main__.py
EXTRA_DIST += bench/runner/chart.py
EXTRA_DIST += bench/runner/report.py
EXTRA_DIST += bench/runner/rounds.py
EXTRA_DIST += bench/runner/rows.py
EXTRA_DIST += bench/runner/sides.py
EXTRA_DIST += bench/scheduler/peers/mxnet.c
EXTRA_DIST += bench/scheduler/peers/openmp.c
EXTRA_DIST += bench/scheduler/peers/starpu.c
EXTRA_DIST += bench/scheduler/peers/taskflow.cpp
EXTRA_DIST += bench/tensor/libraries.py
EXTRA_DIST += bench/tensor/measure.py
EXTRA_DIST += bench/tensor/sweep.py
EXTRA_DIST += bench/tensor/sweep.toml
EXTRA_DIST += bench/tensor/training.py

## Where scripts/install-peers put them. Configure knows nothing of the peers: one that does not
## compile is missing. They get the driver and the malloc that Tarry's program has.
PEERS = $(abs_top_srcdir)/build/peers
MODELS = $(PEERS)/models
peer_driver = bench/scheduler/patterns.$(OBJEXT) bench/scheduler/work.$(OBJEXT)
any_peer_flags = -O2 -pthread -D_GNU_SOURCE -I$(top_srcdir) -o $@ $(JEMALLOC_PROGRAM_LIBS)
peer_flags = $(peer_driver) $(any_peer_flags)
starpu_flags = `$(PKG_CONFIG) --silence-errors --cflags --libs starpu-1.4 || $(PKG_CONFIG) --cflags --libs starpu-1.3`
peer_sources = $(top_srcdir)/bench/scheduler/peers

bench/scheduler/libgomp: $(peer_sources)/openmp.c $(peer_driver)
	gcc -fopenmp $(peer_sources)/openmp.c $(peer_flags)
bench/scheduler/libomp: $(peer_sources)/openmp.c $(peer_driver)
	clang -fopenmp=libomp $(peer_sources)/openmp.c $(peer_flags)
bench/scheduler/starpu: $(peer_sources)/starpu.c $(peer_driver)
	$(CC) $(peer_sources)/starpu.c $(peer_flags) $(starpu_flags)
bench/scheduler/taskflow: $(peer_sources)/taskflow.cpp $(peer_driver)
	c++ -std=c++20 -DNDEBUG -idirafter $(PEERS)/conda/include $(peer_sources)/taskflow.cpp $(peer_flags)
bench/scheduler/mxnet: $(peer_sources)/mxnet.c $(peer_driver)
	$(CC) -isystem $(PEERS)/mxnet/mxnet/include $(peer_sources)/mxnet.c $(peer_flags) \
	    -L$(PEERS)/mxnet/mxnet -Wl,-rpath,$(PEERS)/mxnet/mxnet -lmxnet

## All sides of the Cholesky benchmark link one object for the tile kernels. It is aligned, since
## where the linker happens to put their inner loop changes its speed by a quarter.
cholesky_kernels = bench/cholesky/kernels.$(OBJEXT)
CLEANFILES += $(cholesky_kernels)
$(cholesky_kernels): $(top_srcdir)/examples/tile_kernels.c $(top_srcdir)/examples/tile_kernels.h
	$(MKDIR_P) bench/cholesky
	$(CC) -O2 -falign-functions=64 -falign-loops=32 -c -o $@ $(top_srcdir)/examples/tile_kernels.c

cholesky_driver = bench/cholesky/measure.$(OBJEXT) $(cholesky_kernels)
cholesky_flags = $(cholesky_driver) $(any_peer_flags) -lm
cholesky_sources = $(top_srcdir)/bench/cholesky/peers

bench/cholesky/libgomp: $(cholesky_sources)/openmp.c $(cholesky_driver)
	gcc -fopenmp $(cholesky_sources)/openmp.c $(cholesky_flags)
bench/cholesky/libomp: $(cholesky_sources)/openmp.c $(cholesky_driver)
	clang -fopenmp=libomp $(cholesky_sources)/openmp.c $(cholesky_flags)
bench/cholesky/starpu: $(cholesky_sources)/starpu.c $(cholesky_driver)
	$(CC) $(cholesky_sources)/starpu.c $(cholesky_flags) $(starpu_flags)

## The package is built apart from any other, which may hold another build folder's library.
python_binding = $(top_srcdir)/bindings/python
bench/python-package: libtarry.la $(python_binding)/src/* $(python_binding)/src/*/* \
    $(python_binding)/tarry/*.py $(python_binding)/tarry/*/*.py $(python_binding)/tarry/*/*/*.py
	rm -rf bench/python $@ && $(MKDIR_P) bench/python
	printf '[build]\nbuild_base = %s\n' $(abs_builddir)/bench/python/build >bench/python/setup.cfg
	DIST_EXTRA_CONFIG=$(abs_builddir)/bench/python/setup.cfg TARRY_BUILD_FOLDER=$(abs_builddir) \
	    $(PEERS)/venv/bin/python -m pip install --no-build-isolation --no-deps \
	    --target bench/python/site $(abs_top_srcdir)
	touch $@

optional_sides = bench/scheduler/libgomp bench/scheduler/libomp bench/scheduler/starpu \
    bench/scheduler/taskflow bench/scheduler/mxnet bench/python-package
optional_sides += bench/cholesky/libgomp bench/cholesky/libomp bench/cholesky/starpu
CLEANFILES += $(optional_sides) bench/*.log

## Only the report goes to standard output, so that `make -s bench` can give clean JSON.
.PHONY: bench bench-programs bench-allocation bench-gradients bench-elementwise bench-allreduce
bench-programs:
	@$(MAKE) $(AM_MAKEFLAGS) built-sources >&2
	@$(MAKE) $(AM_MAKEFLAGS) bench/allocation bench/gradients bench/elementwise bench/scheduler/tarry \
	    bench/cholesky/tarry bench/tensor/tarry bench/graph/models bench/graph/scaling \
	    bench/language/decoder >&2
	@for side in $(optional_sides); do \
	    log=bench/$$(echo $${side#bench/} | tr / -).log; \
	    $(MAKE) $(AM_MAKEFLAGS) $$side >$$log 2>&1 || \
	        { rm -f $$side; echo "Going on without $$side; $$log says why" >&2; }; \
	done
bench: bench-programs
	@python3 $(top_srcdir)/bench/runner --peers $(PEERS) --models '$(MODELS)' $(BENCH_FLAGS)
	@$(if $(BENCH_FLAGS),:,bench/gradients && bench/elementwise && bench/allocation)
bench-allocation: built-sources
	@$(MAKE) $(AM_MAKEFLAGS) bench/allocation
	bench/allocation
bench-gradients: built-sources
	@$(MAKE) $(AM_MAKEFLAGS) bench/gradients
	bench/gradients
bench-elementwise: built-sources
	@$(MAKE) $(AM_MAKEFLAGS) bench/elementwise
	bench/elementwise

## TEXT is a file of at least 1,024 tokens in UTF-8.
.PHONY: check-language
check-language: bench-programs
	@$(MAKE) $(AM_MAKEFLAGS) examples/generate >&2
	PYTHONPATH=bench/python/site:$(top_srcdir)/examples $(PEERS)/venv/bin/python -B \
	    $(top_srcdir)/bench/language/quality.py . $(PEERS) '$(MODELS)' '$(TEXT)'

MPIRUN_FLAGS = -n 2
bench-allreduce: built-sources
	@$(MAKE) $(AM_MAKEFLAGS) bench/allreduce
	$(MPIRUN) $(MPIRUN_FLAGS) bench/allreduce
