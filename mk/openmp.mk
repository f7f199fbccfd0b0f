# OpenMP: the versions of the library's lock functions, and the test programs for each compiler.
OMP_VERSIONS := runtime/omp/versions.map

$(LIB)/libstrail.so: private override LDFLAGS += -Wl,--version-script=$(OMP_VERSIONS)

CLANG ?= clang
OMP_FC ?= gfortran
OMP_PROGRAMS := $(BUILD)/tests/programs/omp_
CLANG_CFLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls -fopenmp -Iinclude $(WARNINGS)

test-programs: $(addprefix $(OMP_PROGRAMS),constructs_clang kernel_clang fortran plugin_clang plugin_private)

$(addprefix $(OMP_PROGRAMS),constructs hybrid kernel plugin): PROGRAM_CFLAGS += -fopenmp
$(OMP_PROGRAMS)constructs $(BUILD)/tests/programs/threads_life: PROGRAM_CFLAGS += -Iinclude
$(OMP_PROGRAMS)plugin: PROGRAM_CFLAGS += -shared -fPIC '-Wl,-rpath,$$ORIGIN'
$(OMP_PROGRAMS)plugin_clang: CLANG_CFLAGS += -shared -fPIC
tidy/tests/programs/omp_%: TIDY_FLAGS += -fopenmp -Iinclude
tidy/tests/programs/threads_%: TIDY_FLAGS += -Iinclude

$(OMP_PROGRAMS)%_clang: tests/programs/omp_%.c $(wildcard tests/programs/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(CLANG_CFLAGS) -o $@ $<

$(OMP_PROGRAMS)tool: tests/programs/omp_tool.c
	@mkdir -p $(@D)
	$(CLANG) $(CLANG_CFLAGS) -shared -fPIC -o $@ $<

$(OMP_PROGRAMS)hybrid: tests/programs/omp_hybrid.c $(wildcard tests/programs/*.h)
	@mkdir -p $(@D)
	$(MPICC) $(PROGRAM_CFLAGS) -o $@ $<

$(OMP_PROGRAMS)fortran: tests/programs/omp_fortran.f90
	@mkdir -p $(@D)
	$(OMP_FC) -O2 -g -fopenmp -o $@ $<

# As in a Python wheel: beside the library lies a copy of libgomp under a name of its own.
$(OMP_PROGRAMS)plugin_private: $(OMP_PROGRAMS)plugin
	sed 's/libgomp\.so\.1/libgomX.so.1/g' $$($(CC) -print-file-name=libgomp.so.1) >$(@D)/libgomX.so.1
	sed 's/libgomp\.so\.1/libgomX.so.1/g' $< >$@
