# `make fuzz` runs each target of tests/fuzz/targets/ for FUZZ_S seconds; FUZZ=NAME narrows it. What it finds, and the
# inputs that it has learnt, stay in $(BUILD)/fuzz. To repeat a finding: $(BUILD)/fuzz/targets/NAME FILE
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_S ?= 60
FUZZ_CC ?= clang
FUZZ_LOG_OBJECTS := $(call objects,$(addprefix tests/fuzz/,log_sample.c log_merge.c trace_check.c))
FUZZ_ARCHIVE := $(BUILD)/tests/unit/libstrail.a

.PHONY: fuzz fuzz-all

fuzz:
	@contrib/deps build fuzz
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' fuzz-all

fuzz-all: $(FUZZ:%=fuzz/%)

fuzz/%: $(BUILD)/targets/% $(BUILD)/seeds
	@$(BUILD)/seeds $(BUILD)/corpus && mkdir -p $(BUILD)/corpus/$*
	@G_SLICE=always-malloc nice $< -max_total_time=$(FUZZ_S) -timeout=20 -malloc_limit_mb=256 -max_len=8192 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) >$(BUILD)/$*.log 2>&1 || \
		{ tail -n 60 $(BUILD)/$*.log; false; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

$(FUZZ:%=$(BUILD)/targets/%): $(BUILD)/targets/%: $(OBJ)/tests/fuzz/targets/%.o $(FUZZ_LOG_OBJECTS) $(FUZZ_ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

$(BUILD)/seeds: $(OBJ)/tests/fuzz/seeds.o $(FUZZ_LOG_OBJECTS) $(FUZZ_ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(FUZZ_LOG_OBJECTS) $(FUZZ:%=$(OBJ)/tests/fuzz/targets/%.o): | generated
$(BUILD)/tests/unit/log_damage: $(FUZZ_LOG_OBJECTS)
