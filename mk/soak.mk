# Many small jobs with random kills and faults on a private cluster: make soak [SOAK_JOBS=500] [SOAK_SEED=1]
SOAK_JOBS ?= 500
SOAK_SEED ?= 1

.PHONY: soak

soak: all $(addprefix $(BUILD)/tests/programs/,busy mpi_endings mpi_unruly)
	@python3 -B tests/soak --build $(BUILD) --jobs $(SOAK_JOBS) --seed $(SOAK_SEED)
