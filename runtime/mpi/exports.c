#include "runtime/mpi/dispatch.h"

#define DEFINE_EXPORT(dispatch, binding, symbol, name, arity, parameters, ...)                                         \
	EXPORT word symbol parameters;                                                                                 \
	EXPORT word symbol parameters                                                                                  \
	{                                                                                                              \
		word arguments[WORDS_FOR(arity)] = {__VA_ARGS__};                                                      \
		return dispatch((struct entry){CALL_##name, BINDING_##binding, arity}, arguments, CALLER);             \
	}

/* With constants, and an indirect call that has one target, these are quicker. For all there would be too much code. */
#define EXPORT_FREQUENT(...) DEFINE_EXPORT(mpi_dispatch, __VA_ARGS__)
#define EXPORT_OTHER(...) DEFINE_EXPORT(mpi_call, __VA_ARGS__)

#define EXPORT_CLOCK(binding, symbol, name)                                                                            \
	EXPORT double symbol(void);                                                                                    \
	EXPORT double symbol(void)                                                                                     \
	{                                                                                                              \
		return mpi_read_clock((struct entry){CALL_##name, BINDING_##binding, 0}, CALLER);                      \
	}

#include "mpi_exports.h"
