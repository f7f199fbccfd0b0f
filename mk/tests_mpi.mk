# MPI programs for MPICH, in Fortran, and beside other tools. Those for Open MPI in C are in tests.mk.
MPICC_MPICH ?= mpicc.mpich
MPIFC ?= mpifort.openmpi
MPIFC_MPICH ?= mpifort.mpich
BESIDE := $(PROGRAM_DIR)/beside
FORTRAN_BINDINGS := mpifh use_mpi f08

test-programs: $(patsubst %,$(PROGRAM_DIR)/mpich/mpi_%,bindings blocking collectives communicators concurrent groups \
	kernels random remote requests version4 stuck)
test-programs: $(foreach dir,$(PROGRAM_DIR) $(PROGRAM_DIR)/mpich,$(FORTRAN_BINDINGS:%=$(dir)/mpi_bindings_%))
test-programs: $(PROGRAM_DIR)/mpi_kernels_use_mpi $(PROGRAM_DIR)/mpi_kernels_f08
test-programs: $(addprefix $(BESIDE)/,tool_linked tool_built_in requests_asan serial serial_unknown serial_static \
	serial_asan serial_asan_defaults libsearches.so libclock_only.so)

# GCC takes MPICH's MPI_STATUSES_IGNORE, the address 1, for an empty array.
$(PROGRAM_DIR)/mpich/%: tests/programs/%.c $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(MPICC_MPICH) $(PROGRAM_CFLAGS) -Wno-stringop-overflow -o $@ $<

tidy/tests/programs/mpi_version4.c: OPENMPI_CFLAGS = $(MPICH_CFLAGS)

# $(call fortran,COMPILER,MORE): mpif.h has no interfaces, so the types of buffers disagree between calls.
define fortran
@mkdir -p $@.modules
$(1) -O2 -g -fno-optimize-sibling-calls -fno-crossjumping -fno-tree-tail-merge -fallow-argument-mismatch -w \
	-DBINDING_$* -J $@.modules -o $@ $< $(2)
endef

$(FORTRAN_BINDINGS:%=$(PROGRAM_DIR)/mpi_bindings_%): $(PROGRAM_DIR)/mpi_bindings_%: tests/programs/mpi_bindings.F90 \
		tests/programs/binding.inc
	$(call fortran,$(MPIFC))

$(FORTRAN_BINDINGS:%=$(PROGRAM_DIR)/mpich/mpi_bindings_%): $(PROGRAM_DIR)/mpich/mpi_bindings_%: \
		tests/programs/mpi_bindings.F90 tests/programs/binding.inc
	$(call fortran,$(MPIFC_MPICH))

$(PROGRAM_DIR)/mpi_kernels.o: tests/programs/mpi_kernels.c $(PROGRAM_HEADERS)
	@mkdir -p $(@D)
	$(MPICC) $(PROGRAM_CFLAGS) -c -o $@ $<

$(PROGRAM_DIR)/mpi_kernels_use_mpi $(PROGRAM_DIR)/mpi_kernels_f08: $(PROGRAM_DIR)/mpi_kernels_%: \
		tests/programs/mpi_kernels.F90 tests/programs/binding.inc $(PROGRAM_DIR)/mpi_kernels.o
	$(call fortran,$(MPIFC),$(filter %.o,$^))

# The libraries have no soname, so the programs find them by the absolute paths that they were linked with.
define link_beside
@mkdir -p $(@D)
$(LINKER) $(PROGRAM_CFLAGS) $(VARIANT) -o $@ $(filter %.c,$^) $(abspath $(filter %.so,$^))
endef

SERIAL := tests/programs/beside/serial.c
STUBS := tests/programs/beside/stubs.c
TOOL := tests/programs/beside/tool.c
BESIDE_MPI := $(addprefix $(BESIDE)/,libtool.so libsearches.so libclock_only.so tool_linked tool_built_in requests_asan)
BESIDE_SERIAL := $(addprefix $(BESIDE)/,libstubs.so libunknown.so serial serial_unknown serial_static serial_asan \
	serial_asan_defaults)

$(BESIDE_MPI): private LINKER = $(MPICC)
$(BESIDE_SERIAL): private LINKER = $(CC)
$(BESIDE)/libtool.so $(BESIDE)/libsearches.so $(BESIDE)/libstubs.so: private VARIANT = -shared -fPIC
$(BESIDE)/libunknown.so: private VARIANT = -shared -fPIC -DPROFILING
$(BESIDE)/libclock_only.so: private VARIANT = -shared -fPIC -I.
$(BESIDE)/serial_static: private VARIANT = -static
$(BESIDE)/serial_asan $(BESIDE)/requests_asan: private VARIANT = -fsanitize=address
$(BESIDE)/serial_asan_defaults: private VARIANT = -fsanitize=address -DOWN_ASAN_DEFAULTS

$(BESIDE)/libtool.so: $(TOOL)
$(BESIDE)/libsearches.so: tests/programs/beside/searches.c
$(BESIDE)/libclock_only.so: tests/programs/beside/clock_only.c
$(BESIDE)/tool_linked: tests/programs/mpi_blocking.c $(BESIDE)/libtool.so
$(BESIDE)/tool_built_in: tests/programs/mpi_blocking.c $(TOOL)
$(BESIDE)/requests_asan: tests/programs/mpi_requests.c
$(BESIDE)/libstubs.so $(BESIDE)/libunknown.so: $(STUBS)
$(BESIDE)/serial: $(SERIAL) $(BESIDE)/libstubs.so
$(BESIDE)/serial_unknown: $(SERIAL) $(BESIDE)/libunknown.so
$(BESIDE)/serial_static $(BESIDE)/serial_asan $(BESIDE)/serial_asan_defaults: $(SERIAL) $(STUBS)
$(BESIDE_MPI) $(BESIDE_SERIAL): $(PROGRAM_HEADERS) tests/programs/beside/stubs.h
	$(link_beside)
