EXAMPLE_DIR := $(BUILD)/examples

.PHONY: demo examples

demo:
	@contrib/deps build cluster
	@echo "Building in $(BUILD)"
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all examples
	@contrib/demo $(BUILD)

examples: $(patsubst contrib/examples/%.c,$(EXAMPLE_DIR)/%,$(wildcard contrib/examples/*.c))

$(EXAMPLE_DIR)/%: contrib/examples/%.c
	@mkdir -p $(@D)
	$(MPICC) -O2 -g $(WARNINGS) -o $@ $< -lm
