$(BUILD)/tests/unit/display: $(call objects,cli/display.c cli/name.c)
