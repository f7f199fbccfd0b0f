/*
 * What differs between MPIs beyond their mpi.h. A back end links to no MPI: it finds the few symbols that it needs
 * when it is bound. None of these functions communicates.
 */
#pragma once

#include "runtime/compiler.h"
#include "runtime/mpi/library.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

// clang-format off
#define QUERIES(X) \
	X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_size) X(Comm_test_inter) X(Comm_get_parent) \
	X(Cart_shift) X(Cartdim_get) X(Dist_graph_neighbors_count) X(Graph_neighbors_count) X(Topo_test) \
	X(Group_rank) X(Group_free) X(Group_size) X(Group_translate_ranks) \
	X(Error_class) X(Get_library_version) X(Query_thread) X(Type_size_x)
// clang-format on

#define DECLARE_QUERY(name) __typeof__(PMPI_##name) *(name);
static struct {
	QUERIES(DECLARE_QUERY)
} query;

static bool find_queries(void)
{
#define FIND_QUERY(name) (query.name = mpi_find_next("PMPI_" #name)) &&
	return QUERIES(FIND_QUERY) true;
}

/* Both families can be built for MPI 5's own ABI, which is that of neither. */
static bool has_standard_abi(void)
{
	int (*get_version)(int *, int *) = mpi_find_next("PMPI_Abi_get_version");
	int major = -1, minor;
	if (get_version)
		get_version(&major, &minor);
	return major >= 0;
}

#if defined(OPEN_MPI)

/* Open MPI's predefined handles are the addresses of its variables. */
#define GLOBALS(X)                                                                                                     \
	X(ompi_mpi_comm_world)                                                                                         \
	X(ompi_mpi_comm_self) X(ompi_mpi_comm_null) X(ompi_request_null) X(ompi_request_empty) X(ompi_mpi_op_no_op)
#define DECLARE_GLOBAL(name) void *(name);
static struct {
	GLOBALS(DECLARE_GLOBAL)
} globals;
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name) ((type)globals.name)

static bool abi_matches(void)
{
#define FIND_GLOBAL(name) (globals.name = mpi_find_symbol(#name)) &&
	return GLOBALS(FIND_GLOBAL) !has_standard_abi() && find_queries();
}

static const char *abi_world_name(void)
{
	return getenv("PMIX_NAMESPACE");
}

#define ISENDRECV_HAS_STATUS true

/* Whether it is the handle of all requests that were complete from the start. */
INLINE bool abi_request_is_shared(MPI_Request handle)
{
	return handle == globals.ompi_request_empty;
}

/* MPI_Get_count() would need the datatype, which the program may have freed by now. */
INLINE uint64_t status_bytes(const MPI_Status *status)
{
	return status->_ucount;
}

INLINE bool status_cancelled(const MPI_Status *status)
{
	return status->_cancelled;
}

#elif defined(MPICH)

/* The symbol is part of the ABI that MPICH shares with Intel MPI, Cray MPICH and MVAPICH. */
static bool abi_matches(void)
{
	return mpi_find_symbol("MPIR_Dup_fn") && !has_standard_abi() && find_queries();
}

/* Under mpiexec, the PMIx variables of a rank are those of its proxy. */
static const char *abi_world_name(void)
{
	return getenv("PMI_JOBID");
}

/* It is empty in MPICH 4.0 and Intel MPI, and left over from another request in MPICH 5. */
#define ISENDRECV_HAS_STATUS false

/* The top bits mark a built-in object. */
INLINE bool abi_request_is_shared(MPI_Request handle)
{
	return (uint32_t)handle >> 30 == 1;
}

INLINE uint64_t status_bytes(const MPI_Status *status)
{
	return (uint32_t)status->count_lo | (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32;
}

INLINE bool status_cancelled(const MPI_Status *status)
{
	return status->count_hi_and_cancelled & 1;
}

#else
#error "strail has no back end for this MPI"
#endif
