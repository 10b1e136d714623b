PYTHON ?= python3
BIN := .venv/bin
STUBS := .venv/micropython-stubs
NUMPY := .venv/numpy-for-types
# The tests start hundreds of commands, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: install demo test test-boards test-clinic test-pico test-prometheus lint wheels docs

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) scripts/provide.py venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[all]'
	touch $@

# Apart from the rest, since they would hide CPython's own modules from mypy.
$(STUBS):
	$(BIN)/pip install --quiet --target $@ 'micropython-esp32-stubs==1.29.*'

# Types are checked against the last NumPy for Python 3.11, whichever one the tests run on.
$(NUMPY): | install
	$(BIN)/pip install --quiet --no-compile --target $@ 'numpy==2.4.*'

demo: install
	@$(PYTHON) scripts/provide.py micropython || echo "Going on without MicroPython."
	@$(BIN)/hushmote demo $(if $(TRACE),--trace "$(TRACE)") $(OPTIONS)

docs: install
	$(BIN)/python scripts/command_reference.py

lint: install | $(STUBS) $(NUMPY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=$(NUMPY) $(BIN)/mypy
	$(BIN)/mypy --config-file firmware/mypy.ini
	$(BIN)/lint-imports --no-logo

test: lint
	$(PYTHON) scripts/provide.py micropython mosquitto qemu dbus cc chromium
	$(BIN)/pytest --numprocesses 4 tests hil_tests -m 'not thorough'
	$(BIN)/pytest --numprocesses 4 hil_tests -m 'not thorough' --board qemu

test-boards: install
	$(PYTHON) scripts/provide.py micropython mosquitto qemu
	$(BIN)/pytest --numprocesses 4 hil_tests
	$(BIN)/pytest --numprocesses 4 hil_tests --board qemu

test-clinic: install
	$(PYTHON) scripts/provide.py micropython mosquitto
	$(BIN)/pytest tests/end_to_end/test_clinic.py

test-pico: install
	$(PYTHON) scripts/provide.py mosquitto pico
	$(BIN)/pytest --numprocesses auto --timeout 3600 hil_tests --board pico

test-arm: install
	$(PYTHON) scripts/provide.py micropython mosquitto arm
	$(BIN)/pip install --quiet uv
	$(BIN)/pytest --timeout 3600 tests/test_on_arm.py

test-prometheus: install
	$(PYTHON) scripts/provide.py micropython mosquitto prometheus
	$(BIN)/pytest tests/end_to_end/prometheus_recipe.py

bench-gateway: PEERS := node-red
bench-zigbee2mqtt: PEERS := zigbee2mqtt

wheels: install
	$(BIN)/pip install --quiet uv
	PATH=$(BIN):$$PATH scripts/wheels.sh

bench-%: install
	$(PYTHON) scripts/provide.py micropython mosquitto qemu dbus cc chromium $(PEERS)
	$(BIN)/python -m benchmarks.$* $(ONLY)
