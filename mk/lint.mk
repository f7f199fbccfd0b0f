# `make lint` runs every linter, and goes on after a finding. `make format` rewrites the C files.
SOURCE_DIRS := $(sort $(patsubst %/,%,$(dir $(wildcard */*.c))) contrib include tests .ci)
find_sources = $(sort $(shell find $(SOURCE_DIRS) -type f \( $(1) \)))
C_FILES = $(call find_sources,-name '*.[ch]')
SHELL_FILES = $(sort $(call find_sources,-name '*.bats' -o -name '*.bash' -o -name '*.sh') \
	$(shell grep -rlE '^\#!.*\b(ba)?sh$$' $(SOURCE_DIRS)))
PYTHON_FILES = $(call find_sources,-name '*.py')
TIDY_FLAGS = $(BASE_CFLAGS) $(TOOL_CFLAGS) $(CPPFLAGS) $(OPENMPI_CFLAGS) $(BACKENDS_CFLAGS) -DBACKEND_NAME=openmpi_backend
# The states that the analyser explores in a function. Its own default, 225000, takes twice as long, and more than CI has.
TIDY_STATES ?= 75000

.PHONY: lint lint-all lint-format lint-folders lint-tidy lint-shell lint-python lint-warnings format generated

lint:
	@contrib/deps build lint
	@$(MAKE) $(SUBMAKE_FLAGS) --silent --keep-going --output-sync lint-all

lint-all: lint-format lint-folders lint-shell lint-python lint-warnings lint-tidy

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

format:
	clang-format -i $(C_FILES)

lint-folders:
	awk -f tests/folders.awk docs/architecture.md $(filter-out tests/% contrib/%,$(C_FILES))

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	flake8 $(PYTHON_FILES)

# A tree of its own, so that no warning hides in an object that is up to date.
lint-warnings:
	$(MAKE) BUILD=$(BUILD)/lint WERROR=-Werror all unit-tests test-programs examples

# One file alone: make tidy/merge/seal.c
lint-tidy: $(addprefix tidy/,$(filter %.c,$(C_FILES)))

tidy/%: % generated
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STATES)
