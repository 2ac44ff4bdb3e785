PYTHON ?= python3
BIN := .venv/bin
APP := .venv/.app-installed
READY := .venv/.installed
BENCHMARKS := accuracy controls papers ablations audits remedies planted words weights reports latency speed growth scale loading steering search sliders browsing

.PHONY: run test check lint pytest test-gpu check-install samples bench

run: $(APP)
	$(BIN)/heed app $(ARGS)

# mypy uses one core, so it runs beside the tests.
test: $(READY)
	$(MAKE) -j2 lint pytest

check: $(READY)
	$(MAKE) -j2 lint pytest ARGS="-m 'not slow' $(ARGS)"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadgroup $(ARGS)

# It fails if there is no card. It installs nothing, so as to keep the PyTorch that fits your GPU.
test-gpu:
	HEED_TEST_DEVICE=$${HEED_TEST_DEVICE:-cuda} $(PYTHON) -m pytest -q tests/gpu
	test -z "$$HEED_REAL_DATA" || $(PYTHON) -m benchmarks.gpu

check-install: $(READY)
	$(BIN)/python -m scripts.check_install

samples: $(READY)
	$(BIN)/python -m sample_data.generate
	$(BIN)/python -m sample_data.train

bench: $(READY)
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit 1; done
	$(BIN)/python -m benchmarks.browsing memory
	test -x runs/peers/bin/python || $(PYTHON) -m venv runs/peers
	runs/peers/bin/python -m pip install -q -r benchmarks/peers/requirements.txt
	$(BIN)/python -m benchmarks.peers runs/peers/bin/python

$(APP): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements.txt
	$(BIN)/python -m pip install -q --no-deps -e .
	touch $@

# The tools for working on Heed, and Ray.
$(READY): $(APP) requirements-dev.txt
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	touch $@
