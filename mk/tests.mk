# `make check` runs everything. UNIT=NAME and E2E=NAME narrow `make check-unit` and `make check-e2e` to some files.
MPICC ?= mpicc.openmpi
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# The Makefile asks pkg-config as it is read, so targets that install packages build in a second make.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

UNIT ?= $(basename $(notdir $(wildcard tests/unit/*.c)))
E2E ?= $(basename $(notdir $(sort $(wildcard tests/e2e/*.bats))))
UNIT_DIR := $(BUILD)/tests/unit
UNIT_RUNS = $(UNIT:%=$(UNIT_DIR)/%) $(UNIT:%=$(BUILD)/sanitize/tests/unit/%)
E2E_RUNS = $(E2E:%=tests/e2e/%.bats)
PROGRAM_DIR := $(BUILD)/tests/programs

.PHONY: deps check check-build check-unit check-e2e unit-tests sanitized-unit-tests test-programs

deps:
	@contrib/deps build

check-build:
	@contrib/deps build cluster test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all examples test-programs unit-tests sanitized-unit-tests

check: check-build
	@BUILD=$(BUILD) tests/run $(UNIT_RUNS) $(E2E_RUNS)

check-unit: unit-tests sanitized-unit-tests
	@BUILD=$(BUILD) tests/run $(UNIT_RUNS)

check-e2e: all examples test-programs
	@BUILD=$(BUILD) tests/run $(E2E_RUNS)

# A unit test takes what it needs from the archive. For more, add a line to any file in mk/:
#   $(BUILD)/tests/unit/NAME: $(call objects,cli/table.c)
UNIT_ARCHIVE_SOURCES := $(filter-out merge/node_main.c, \
	$(wildcard common/*.c config/*.c merge/*.c runtime/unwind/*.c runtime/sample/ticker*.c runtime/library_symbol.c))

$(UNIT_DIR)/libstrail.a: $(call objects,$(UNIT_ARCHIVE_SOURCES))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(UNIT:%=$(UNIT_DIR)/%): $(UNIT_DIR)/%: $(OBJ)/tests/unit/%.o $(UNIT_DIR)/libstrail.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LOCAL_LIBS) $(TOOL_LIBS) -lcmocka

$(UNIT_DIR)/ticker: private override LDFLAGS += -rdynamic
$(UNIT_DIR)/modules: private override LDFLAGS += -Wl,--wrap=files_copy,--wrap=symbols_open

unit-tests: $(UNIT:%=$(UNIT_DIR)/%)

sanitized-unit-tests:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' WERROR= unit-tests

# The programs that tests trace ignore CFLAGS, because tests rely on their lines and frames. Those named mpi_* link MPI.
PROGRAM_CFLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread -rdynamic -fomit-frame-pointer \
	-fno-optimize-sibling-calls -fno-crossjumping -fno-tree-tail-merge -fno-ipa-cp -fno-ipa-icf $(WARNINGS)
PROGRAM_HEADERS := $(wildcard tests/programs/*.h)

test-programs: $(patsubst tests/programs/%.c,$(PROGRAM_DIR)/%,$(filter-out %/mpi_version4.c,$(wildcard tests/programs/*.c)))

$(PROGRAM_DIR)/mpi_%: tests/programs/mpi_%.c $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(MPICC) $(PROGRAM_CFLAGS) -o $@ $<

$(PROGRAM_DIR)/%: tests/programs/%.c $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_CFLAGS) -o $@ $<
