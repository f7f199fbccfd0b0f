# The test programs of file I/O, counters and sampling that need more than the common rule.
IO_PROGRAMS := $(addprefix $(BUILD)/tests/programs/,io_streams io_fortran io_calls_asan stress_exceptions)
IO_CXXFLAGS = -O2 -g -pthread -Wall -Wextra $(WERROR)

test-programs: $(IO_PROGRAMS)

$(addprefix $(BUILD)/tests/programs/,io_streams stress_exceptions): $(BUILD)/tests/programs/%: tests/programs/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(IO_CXXFLAGS) -o $@ $<

$(BUILD)/tests/programs/io_fortran: tests/programs/io_fortran.f90
	@mkdir -p $(@D)
	gfortran -O2 -g -Wall $(WERROR) -o $@ $<

# Without built-ins, so that the compiler does not turn one function into another.
$(addprefix $(BUILD)/tests/programs/,io_calls io_calls_asan io_hazards): PROGRAM_CFLAGS += -fno-builtin -U_FORTIFY_SOURCE

$(BUILD)/tests/programs/io_calls_asan: tests/programs/io_calls.c tests/programs/scenario.h
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_CFLAGS) -fsanitize=address -o $@ $<

$(addprefix $(BUILD)/tests/programs/,io_mpi counters_mpi): CC = $(MPICC)

# Libraries. The first has only the older of the two kinds of symbol table.
$(BUILD)/tests/programs/io_interposer: PROGRAM_CFLAGS += -shared -fPIC -Wl,--hash-style=sysv
$(BUILD)/tests/programs/stress_plugin: PROGRAM_CFLAGS += -shared -fPIC
