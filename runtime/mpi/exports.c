#include "runtime/mpi/dispatch.h"

#define DEFINE_EXPORT(symbol, arity, parameters, call, ...)                                                            \
	EXPORT word symbol parameters;                                                                                 \
	EXPORT word symbol parameters                                                                                  \
	{                                                                                                              \
		word arguments[WORDS_FOR(arity)] = {__VA_ARGS__};                                                      \
		return call;                                                                                           \
	}

#define EXPORT_C(symbol, name, arity, parameters, ...)                                                                 \
	DEFINE_EXPORT(symbol, arity, parameters, mpi_call(CALL_##name, arity, arguments, CALLER), __VA_ARGS__)

#define EXPORT_PROFILING(symbol, name, arity, parameters, ...)                                                         \
	DEFINE_EXPORT(symbol, arity, parameters, mpi_call_profiling(CALL_##name, arity, arguments, CALLER), __VA_ARGS__)

#define EXPORT_FORTRAN(binding, symbol, name, arity, parameters, ...)                                                  \
	DEFINE_EXPORT(symbol, arity, parameters,                                                                       \
	              mpi_call_fortran((struct entry){CALL_##name, BINDING_##binding, arity}, arguments, CALLER),      \
	              __VA_ARGS__)

#define EXPORT_CLOCK(binding, symbol, name)                                                                            \
	EXPORT double symbol(void);                                                                                    \
	EXPORT double symbol(void)                                                                                     \
	{                                                                                                              \
		return mpi_read_clock((struct entry){CALL_##name, BINDING_##binding, 0}, CALLER);                      \
	}

#include "mpi_exports.h"
