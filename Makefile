# make demo | test | lint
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
BENCHMARKS = m5-gnban m5-baseline favorita-gnban favorita-baseline walmart-stgnn

.PHONY: demo test lint lock $(BENCHMARKS)

demo: .venv/installed
	$(VENV) gnban_rdl simulate --out "$$OUT/data"
	$(RUN) "$$OUT/data/task.yaml"

m5-gnban favorita-gnban: %-gnban: .venv/installed
	$(RUN) $*

m5-baseline favorita-baseline: %-baseline: .venv/installed
	$(RUN) $* --model base-graph

walmart-stgnn: .venv/installed
	$(RUN) walmart-weekly --model stgnn

test: .venv/installed-dev
	$(VENV) pytest $(ARGS)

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
	$(INSTALL) ".[baselines,dev]"
	touch .venv/installed $@

# Pin the newest releases that go with the pinned torch, which is changed by hand.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/python -m pip install --quiet "$$(grep '^torch==' constraints.txt)" --editable ".[baselines,dev]"
	.venv-lock/bin/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
	rm -r .venv-lock
