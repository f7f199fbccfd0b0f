$(BUILD)/tests/unit/display: $(call objects,cli/display.c cli/name.c)
$(OBJ)/cli/doctor.o: LOCAL_CFLAGS = $(BACKENDS_CFLAGS)
