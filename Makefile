PYTHON ?= python3
BIN := .venv/bin
# Python byte-compiles only what it imports, which is far less than pip would.
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
# Workers and their children would each compile every module anew, if the environment forbade writing byte-code.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-fast lint bar dqn-bar tuning-bar navigation-bar study bench validate calls bench-queue bench-viewer bench-outputs bench-navigators bench-steering route-choice learned-navigator

demo: .venv/.installed
	$(BIN)/trafficsim run downtown

test: .venv/.installed-dev
	$(PYTEST)

test-fast: .venv/.installed-dev
	$(PYTEST) -m 'not slow'

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bar: .venv/.installed
	$(BIN)/python benchmarks/model_bar.py

dqn-bar: .venv/.installed-train
	$(BIN)/python benchmarks/dqn_bar.py

tuning-bar: .venv/.installed-train
	$(BIN)/python benchmarks/tuning.py guided
	$(BIN)/python benchmarks/tuning.py neutral --maps $(MAPS)

navigation-bar: .venv/.installed
	$(BIN)/python benchmarks/navigation.py

study: .venv/.installed
	$(BIN)/trafficsim compare examples/smollm2-study.toml

route-choice: .venv/.installed
	$(BIN)/python benchmarks/route_choice.py

learned-navigator: .venv/.installed-train
	for job in savings calibration cost parts; do $(BIN)/python benchmarks/learned_navigator.py $$job $(MAPS) || exit; done

bench-navigators: .venv/.installed
	$(BIN)/python benchmarks/navigator_cost.py

bench-steering: .venv/.installed
	$(BIN)/python benchmarks/steering.py

bench-viewer: .venv/.installed
	$(BIN)/python benchmarks/viewer_speed.py

bench: .venv/.installed-benchmarks
	$(BIN)/python benchmarks/speed.py --maps $(MAPS)

validate: .venv/.installed-benchmarks
	$(BIN)/python benchmarks/validate.py

bench-outputs: .venv/.installed-benchmarks
	$(BIN)/python benchmarks/outputs.py $(MAP)

calls: .venv/.installed-benchmarks
	$(BIN)/python benchmarks/calls.py

bench-queue: .venv/.installed-dev
	$(BIN)/python benchmarks/queue_speed.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "trafficsim needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	@touch $@
