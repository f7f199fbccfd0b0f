#include "runtime/mpi/dispatch.h"

#define EXPORT_CALL(name, arity, parameters, ...)                                                                      \
	EXPORT word MPI_##name parameters;                                                                             \
	EXPORT word MPI_##name parameters                                                                              \
	{                                                                                                              \
		word arguments[(arity) <= FEW_WORDS ? FEW_WORDS : MANY_WORDS] = {__VA_ARGS__};                         \
		return mpi_call(CALL_##name, arguments, CALLER);                                                       \
	}

#define EXPORT_CLOCK(name)                                                                                             \
	EXPORT double MPI_##name(void);                                                                                \
	EXPORT double MPI_##name(void)                                                                                 \
	{                                                                                                              \
		return mpi_read_clock(CALL_##name, CALLER);                                                            \
	}

#include "mpi_exports.h"
