PYTHON ?= python3
BIN := .venv/bin
DEBIAN_PACKAGES := gcc g++ clang cmake libc6-dev gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm python3-venv
CAMPAIGNS := usual slow fast wheelsets abrupt
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test lint setup debian-packages shipped-model shipped-radius-model

demo: setup
	$(BIN)/axlenode demo

test: lint
	$(BIN)/pytest --numprocesses 2

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

setup: .venv/.installed

debian-packages:
	@installed=$$(dpkg-query -W -f '$${Status}\n' $(DEBIAN_PACKAGES) 2>/dev/null | grep -c 'ok installed'); \
	if [ "$$installed" -lt $(words $(DEBIAN_PACKAGES)) ]; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y -qq --no-install-recommends $(DEBIAN_PACKAGES); \
	fi

# torch is pinned to the release that the tests and the shipped model were made with.
.venv/.installed: pyproject.toml | debian-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[train,flash,mf4,parquet,test]'
	touch $@

shipped-model: setup
	for campaign in $(CAMPAIGNS); do \
		$(BIN)/axlenode simulate train/campaigns/$$campaign.toml --out build/$$campaign || exit; \
	done
	$(BIN)/axlenode import $(addprefix build/,$(CAMPAIGNS)) --out build/all
	$(BIN)/axlenode train build/all --epochs 36 --start scratch --out core/axle_core/shipped/flat

shipped-radius-model: setup
	$(BIN)/axlenode simulate --fault radius --runs 24000 --seed 2 --out build/radius
	$(BIN)/axlenode train build/radius --task radius --epochs 20 --start scratch \
		--out core/axle_core/shipped/radius

# The wheel and a git URL, installed with no extra in a new environment, and the README run on that.
.PHONY: test-wheel

test-wheel: setup
	$(BIN)/pytest tests/installed/check_wheel.py

# Our .tflite on other runtimes. tflite-runtime 2.14 has no wheel for a Python after 3.11.
.PHONY: test-runtimes against-converter
TFLITE_RUNTIME_PYTHON ?= python3.11

test-runtimes: setup .venvs/tensorflow/.installed .venvs/tflite-runtime/.installed
	$(BIN)/pytest tests/runtimes/check_*.py

against-converter: setup .venvs/tensorflow/.installed
	$(BIN)/python benchmarks/against_converter.py .venvs/tensorflow/bin/python

.venvs/tflite-runtime/.installed: override PYTHON = $(TFLITE_RUNTIME_PYTHON)
.venvs/%/.installed: tests/runtimes/%.txt | setup
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

# The long forms of tests that `make test` runs briefly.
.PHONY: many-graphs fuzz soak

many-graphs: setup
	$(BIN)/python tests/many_graphs.py 10000

fuzz: setup
	AXLENODE_FUZZ_PACKETS=10000000 $(BIN)/pytest tests/firmware/test_endurance.py -k no_packet
	AXLENODE_MUTANTS=3000 $(BIN)/pytest tests/export/test_fuzz.py

soak: setup
	AXLENODE_SOAK_HOURS=24 $(BIN)/pytest tests/firmware/test_watch.py -k long_watch
