PYTHON ?= python3
WORKERS ?= 3
BIN := .venv/bin
LOWEST := .venv-lowest
RELEASED := tests/compatibility/released

# Without bytecode, each of the hundreds of processes that the tests start would compile its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-d3rlpy test-encoder test-lowest test-old-gym test-xland lint protos surface clean

run: .venv/installed
	$(BIN)/lcn-sen run nine-room --fresh
	$(BIN)/lcn-sen run examples/orchard.py --episodes 30 --fresh

# Many tests wait on servers, so two cores need three workers. Thread pools would only spin beside them.
test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

test-d3rlpy: .venv/d3rlpy
	PYTHONPATH=$< $(BIN)/pytest -m d3rlpy tests/test_d3rlpy.py

# Downloads the multilingual encoder, once.
test-encoder: .venv/dev-installed
	$(BIN)/pytest -m encoder tests/agent/lcn/test_multilingual.py

test-old-gym: .venv/dev-installed .venv/gym-minigrid-1.0.3 .venv/gym-minigrid-1.2.2
	$(BIN)/pytest -m old_gym tests/test_old_gym.py

# Installs JAX, which `make test` does without.
test-xland: .venv/xland-installed
	$(BIN)/pytest -m xland tests/env_server/test_xland.py

# The tests in tests/lowest.txt, on the oldest dependencies that pyproject.toml admits. Each worker
# compiles the kernels anew, so a third would not pay.
test-lowest: WORKERS = 2
test-lowest: $(LOWEST)/installed
	OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(CURDIR)/$(LOWEST)/numba $(LOWEST)/bin/pytest \
		--numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder $$(grep -v '^#' tests/lowest.txt)

lint: .venv/dev-installed .venv/generator/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf format --diff --exit-code protos
	$(BIN)/buf breaking protos --against $(RELEASED)/contracts.binpb
	protos/generate --check

# Regenerates the Python code for the contracts.
protos: .venv/dev-installed .venv/generator/installed
	protos/generate

# Adds today's public names and contracts to those that later versions must keep.
surface: lint
	$(BIN)/python tests/support/surface.py $(RELEASED)/surface.txt
	$(BIN)/buf build protos --exclude-source-info --output $(RELEASED)/contracts.binpb

# Removes Python's and Numba's caches.
clean:
	find agent cli env_server experiments memory_store services tests -name __pycache__ -prune -exec rm -r {} +
	rm -rf $(LOWEST)/numba

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/xland-installed: .venv/dev-installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[xland]'
	touch $@

# d3rlpy pins an old Gymnasium, so it lies in a folder of its own, with only what .venv lacks.
.venv/d3rlpy: | .venv/dev-installed
	$(BIN)/pip install --quiet --target $@ --no-deps d3rlpy==2.8.1 gymnasium==1.0.0 gym==0.26.2 gym-notices \
		colorama dataclasses-json==0.6.7 'marshmallow<4' typing-inspect || (rm -r $@; false)

# 1.0.3 is the last that has gym's old `reset` and `step`, and it does not bound gym's version.
.venv/gym-minigrid-1.0.3: OLD_GYM := gym==0.23.1
.venv/gym-minigrid-%: | .venv/installed
	$(PYTHON) -m venv --without-pip $@
	$(BIN)/pip --python $@/bin/python install --quiet gym-minigrid==$* $(OLD_GYM) 'numpy<2' grpcio || (rm -r $@; false)

# These old releases need Python 3.11, which uv fetches if it finds none.
.venv/generator/installed: .venv/dev-installed
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --group generator
	touch $@

$(LOWEST)/installed: .venv/dev-installed .ci/install-lowest
	.ci/install-lowest $(@D)
	touch $@
