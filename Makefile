# make demo | test | test-lowest | lint | pretrain [ARGS=...]
# make m5-gnban | m5-baseline | favorita-gnban | favorita-baseline | walmart-stgnn [DATA=DIR] [RECIPE=paper] [OUT=DIR]

PYTHON = python3
RECIPE = default
DATA =
OUT = out/$@
ARGS =

# The shell reads these from the environment, so spaces and quotes in a path stay part of it.
export DATA OUT

VENV = .venv/bin/python -m
INSTALL = $(VENV) pip install --quiet --constraint constraints.txt --editable
RUN = $(VENV) gnban_rdl run $${DATA:+--data "$$DATA"} --recipe $(RECIPE) --out "$$OUT" $(ARGS)
EVERYTHING = ".[baselines,dev,postgres,spark]"
TORCH = $(shell grep '^torch==' constraints.txt)
LOWEST = $(shell sed -nE '/"(torch|hatchling)>/d; s/.*"([a-z0-9-]+)>=([^";]+)".*/\1==\2/p' pyproject.toml)
BENCHMARKS = m5-gnban m5-baseline favorita-gnban favorita-baseline walmart-stgnn

.PHONY: demo pretrain test test-lowest lint lock $(BENCHMARKS)

demo: .venv/installed
	$(VENV) gnban_rdl simulate --out "$$OUT/data"
	$(RUN) "$$OUT/data/task.yaml"

m5-gnban favorita-gnban: %-gnban: .venv/installed
	$(RUN) $*

m5-baseline favorita-baseline: %-baseline: .venv/installed
	$(RUN) $* --model base-graph

walmart-stgnn: .venv/installed
	$(RUN) walmart-weekly --model stgnn

pretrain: .venv/installed
	$(VENV) gnban_rdl.forecasters.gnban.default.pretrain $(ARGS)

test: .venv/installed-dev
	$(VENV) pytest $(ARGS)

# The tests on the oldest releases that pyproject.toml allows. Only torch stays at its pinned release.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet $(TORCH) $(LOWEST) --editable $(EVERYTHING)
	.venv-lowest/bin/python -m pytest $(ARGS)

lint: .venv/installed-dev
	$(VENV) ruff check
	$(VENV) ruff format --check
	$(VENV) mypy

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) $(EVERYTHING)
	touch .venv/installed $@

# Pin the newest releases that go with the pinned torch, which is changed by hand.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/python -m pip install --quiet $(TORCH) --editable $(EVERYTHING)
	.venv-lock/bin/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
	rm -r .venv-lock
