PYTHON ?= python3
DEVICE ?= cpu
# More extras to install, as in `make test EXTRAS=cuda13`.
EXTRAS ?=

BIN := .venv/bin
comma := ,
stamp = .venv/installed-$(1)$(if $(EXTRAS),$(comma)$(EXTRAS))

.PHONY: demo test lint conformance clients
.PRECIOUS: .venv/installed-%

demo: $(call stamp,wgpu)
	$(BIN)/python -m array_api_frame

test: $(call stamp,test)
	$(BIN)/python -m pytest -n auto

lint: $(call stamp,lint)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: $(call stamp,test)
	$(BIN)/python conformance/standard.py --device $(DEVICE) $(ARGS)

clients: $(call stamp,test)
	$(BIN)/python conformance/clients.py --device $(DEVICE) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
