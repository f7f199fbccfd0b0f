#include "runtime/mpi/errors.h"

#define DEFINE_EXPORT(dispatch, may_be_thin, binding, symbol, name, arity, parameters, ...)                            \
	EXPORT word symbol parameters;                                                                                 \
	EXPORT word symbol parameters                                                                                  \
	{                                                                                                              \
		struct entry entry = {CALL_##name, BINDING_##binding, arity};                                          \
		if (likely((may_be_thin) && mpi_await_thin(entry, CALLER)))                                            \
			return ((__typeof__(&(symbol)))route_of(entry)->next)(__VA_ARGS__);                            \
		return dispatch(entry, (word[WORDS_FOR(arity)]){__VA_ARGS__}, CALLER);                                 \
	}

/* With constants, and an indirect call that has one target, these are quicker. For all there would be too much code. */
#define EXPORT_FREQUENT(...) DEFINE_EXPORT(mpi_dispatch, __VA_ARGS__)
#define EXPORT_OTHER(...) DEFINE_EXPORT(mpi_call, __VA_ARGS__)
#define EXPORT_WITH_ERROR_HANDLER(...) DEFINE_EXPORT(mpi_call_with_error_handler, __VA_ARGS__)

#define EXPORT_CLOCK(binding, symbol, name)                                                                            \
	EXPORT double symbol(void);                                                                                    \
	EXPORT double symbol(void)                                                                                     \
	{                                                                                                              \
		return mpi_read_clock((struct entry){CALL_##name, BINDING_##binding, 0}, CALLER);                      \
	}

#include "mpi_exports.h"
