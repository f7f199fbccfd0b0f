# The generator of traces, which tests and benchmarks share.
$(BUILD)/tests/programs/generate_trace: $(OBJ)/tests/programs/generate_trace.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $(TOOL_LIBS)

$(addprefix $(BUILD)/tests/unit/view_,answers index query): | $(BUILD)/tests/programs/generate_trace
