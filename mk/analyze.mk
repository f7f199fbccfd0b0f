# The analysis and the viewer belong to the command alone: the helper on the nodes stays small.
ANALYZE_SOURCES := $(wildcard analyze/*.c)

$(BIN)/strail: $(call objects,$(ANALYZE_SOURCES))
$(BUILD)/tests/unit/libstrail.a: $(call objects,$(ANALYZE_SOURCES))

# The programs that test the analysis.
test-programs: $(BUILD)/tests/programs/omp_waits_clang
$(BUILD)/tests/programs/omp_waits: PROGRAM_CFLAGS += -fopenmp
$(BUILD)/tests/programs/mpi_waits: PROGRAM_CFLAGS += -fopenmp -Iinclude
tidy/tests/programs/mpi_waits%: TIDY_FLAGS += -fopenmp -Iinclude
$(BUILD)/tests/unit/analysis: | $(BUILD)/tests/programs/generate_trace
