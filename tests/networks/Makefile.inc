EXTRA_DIST += tests/networks/compare.py
EXTRA_DIST += tests/networks/export.py
EXTRA_DIST += tests/networks/fetch.py
EXTRA_DIST += tests/networks/inputs.py
EXTRA_DIST += tests/networks/modules.py
EXTRA_DIST += tests/networks/networks.py
EXTRA_DIST += tests/networks/requirements.txt

## It downloads PyTorch and 550 MB of models, so `make check` leaves it out.
.PHONY: check-models
check-models: built-sources
	MODELS='$(MODELS)' $(top_srcdir)/scripts/install-peers --only-onnx '$(PEERS)'
	@$(MAKE) $(AM_MAKEFLAGS) bench/python-package
	PYTHONPATH=bench/python/site '$(PEERS)/venv/bin/python' -B \
	    $(top_srcdir)/tests/networks/compare.py '$(MODELS)' $(MODELS_FLAGS)
