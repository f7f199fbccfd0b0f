# The preloaded library. It holds a back end for each MPI whose headers are found, and links to none of them.
mpi_cflags = $(if $(1),-isystem $(dir $(or $(wildcard $(1)/include/mpi.h),$(error there is no $(1)/include/mpi.h))), \
	$(call system_cflags,$(2)))
OPENMPI_CFLAGS ?= $(strip $(call mpi_cflags,$(OPENMPI_PREFIX),ompi-c))
MPICH_CFLAGS ?= $(strip $(call mpi_cflags,$(MPICH_PREFIX),mpich))
BACKENDS := $(if $(OPENMPI_CFLAGS),openmpi) $(if $(MPICH_CFLAGS),mpich)
openmpi_CFLAGS = $(OPENMPI_CFLAGS)
mpich_CFLAGS = $(MPICH_CFLAGS)

GENERATED := $(addprefix $(BUILD)/gen/mpi_,ids.h exports.h glue.h)
RUNTIME_SOURCES := $(wildcard runtime/*.c runtime/*/*.c) common/clock.c common/calls.c common/got.c common/headroom.c \
	common/launch.c common/restore.c
RUNTIME_OBJECTS := $(call objects,$(RUNTIME_SOURCES)) $(BACKENDS:%=$(OBJ)/runtime/mpi/backend/%.o)
BACKENDS_CFLAGS := '-DMPI_BACKENDS=$(patsubst %,BACKEND(%),$(BACKENDS))'

.PHONY: generated
generated: $(GENERATED)
runtime: $(LIB)/libstrail.so

$(GENERATED): $(BUILD)/gen/mpi_%.h: runtime/mpi/calls.table runtime/mpi/generate.awk
	@mkdir -p $(@D)
	awk -v part=$* -f runtime/mpi/generate.awk $< >$@.new && mv $@.new $@

$(RUNTIME_OBJECTS) $(call objects,$(wildcard analyze/*.c cli/*.c merge/*.c tests/unit/*.c)): | $(GENERATED)
# Vector loads of fields that were just stored one by one stall for longer than the rest of a wrapper takes.
$(RUNTIME_OBJECTS): BASE_CFLAGS += -fno-tree-slp-vectorize -fno-plt
# Distributions ask for link-time optimisation, which does not see what our assembly defines and uses.
$(RUNTIME_OBJECTS): override CFLAGS += -fno-lto
$(OBJ)/runtime/mpi/dispatch.o: LOCAL_CFLAGS = $(BACKENDS_CFLAGS)

# Its own mpi.h goes before any other that CPPFLAGS or a loaded module's CPATH may lead to.
$(BACKENDS:%=$(OBJ)/runtime/mpi/backend/%.o): private BASE_CFLAGS += $(subst -isystem ,-I,$($*_CFLAGS))
$(BACKENDS:%=$(OBJ)/runtime/mpi/backend/%.o): LOCAL_CFLAGS = -DBACKEND_NAME=$*_backend
$(BACKENDS:%=$(OBJ)/runtime/mpi/backend/%.o): $(OBJ)/runtime/mpi/backend/%.o: runtime/mpi/backend/backend.c
	$(compile)

# What every command of a job touches as it starts goes first, to share a few pages: each further one costs it a fault.
LOAD_TIME_OBJECTS := $(call objects,$(addprefix runtime/,process.c sparse.c bypass.c library_symbol.c io/next.c exec.c \
	warn.c window.c thread.c sample/sampler.c sample/ticker.c sample/ticker_signal.c) \
	common/restore.c common/clock.c common/got.c runtime/origin.c)

# Bound at load time, since the lazy resolver is not safe in a signal handler.
$(LIB)/libstrail.so: $(LOAD_TIME_OBJECTS) $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete,-z,noseparate-code,--as-needed \
		-o $@ $(LOAD_TIME_OBJECTS) $(filter-out $(LOAD_TIME_OBJECTS),$^) -pthread -ldl -lrt
	$(if $(BACKENDS),,$(warning no MPI was found, so no MPI call will be recorded. Set OPENMPI_PREFIX or MPICH_PREFIX))
