# Every target does its own set-up. It needs Python 3.15 and make, and most need Node.js 26.

PYTHON ?= python3
BIN := .venv/bin
VENV := .venv/.installed
DEMO := .venv/.demo
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
CDK := node_modules/.package-lock.json
MINISTACK := tests/emulator/.venv/.installed
DYNALITE := tests/emulator/node_modules/.package-lock.json

.PHONY: setup demo generate test lint soak mutate bench test-terraform test-emulator test-aws

setup: $(VENV) $(CDK)

demo: $(DEMO)
	$(BIN)/tagbind demo

generate: $(VENV)
	$(BIN)/python -m tagbind_cdk.generate

test: $(VENV) $(CDK)
	$(BIN)/pytest -n 2

lint: $(VENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(VENV)
	$(BIN)/python -m tests.simulation.soak

mutate: $(VENV)
	$(BIN)/python -m tests.simulation.mutate

bench: $(VENV)
	$(BIN)/python -m benchmarks

test-terraform: $(VENV) .venv/tofu/bin/tofu
	$(BIN)/pytest tests/terraform -m terraform

test-emulator: $(VENV) $(CDK) $(MINISTACK) $(DYNALITE)
	$(BIN)/python -m pytest -p tests.emulator.dynalite tests/store tests/workqueue
	$(BIN)/pytest -n 2 --dist loadgroup -m "" tests/emulator

test-aws: $(VENV)
	$(BIN)/python -m tests.contract "$(ACCOUNT)" -k "$(ONLY)"

$(MINISTACK): tests/emulator/requirements.txt | $(VENV)
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(DYNALITE): tests/emulator/package-lock.json
	cd $(<D) && npm ci --no-audit --no-fund --ignore-scripts

.venv/tofu/bin/tofu: | $(VENV)
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/tofu --override-channels \
		--channel conda-forge opentofu=1.11.5 terraform-provider-aws=6.46.0

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("tagbind needs Python 3.15 or newer: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

# Only what the demo imports, at the pinned versions.
$(DEMO): requirements.txt | $(BIN)/pip
	@echo "Installing tagbind's demo into .venv" >&2
	grep == requirements.txt > .venv/constraints.txt
	$(PIP) --no-compile --constraint .venv/constraints.txt --editable '.[demo]'
	@touch $@

$(VENV): requirements.txt | $(BIN)/pip
	@echo "Installing tagbind into .venv" >&2
	$(PIP) --requirement requirements.txt
	@touch $@ $(DEMO)

$(CDK): package-lock.json
	npm ci --no-audit --no-fund
