# The test that reads a log after each instruction of a program.
$(PROGRAM_DIR)/mpi_stepped $(PROGRAM_DIR)/log_churn: private PROGRAM_CFLAGS += -fopenmp

$(PROGRAM_DIR)/log_stepper: $(OBJ)/tests/programs/log_stepper.o $(UNIT_DIR)/libstrail.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
