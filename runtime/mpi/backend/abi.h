/*
 * What differs between MPIs beyond their mpi.h. A back end links to no MPI: it finds the few symbols that it needs
 * when it is bound. None of these functions communicates.
 */
#pragma once

#include "common/hash.h"
#include "runtime/compiler.h"
#include "runtime/mpi/library.h"
#include "runtime/unwind/memory.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

// clang-format off
#define QUERIES(X) \
	X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_size) X(Comm_test_inter) X(Comm_get_parent) \
	X(Cart_shift) X(Cartdim_get) X(Dist_graph_neighbors_count) X(Graph_neighbors_count) X(Topo_test) \
	X(Group_incl) X(Group_rank) X(Group_free) X(Group_size) X(Group_translate_ranks) \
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
#define HAS_THIN_BINDINGS true

/*
 * A group points to an array of its members, each a name or the address of an object that has one, and a name's upper
 * half is the rank in its world. The offsets are no part of the ABI, so they are tried on the world first.
 */
#define GROUP_MEMBERS_OFFSET 32
#define PROCESS_NAME_OFFSET 40

static bool groups_are_legible;

/* Memory outside `trusted` is read by a system call, which cannot fault. A sparse group has no array. */
static int read_world_rank(MPI_Group group, int rank, struct stack_range trusted)
{
	uintptr_t members, name;
	if (!memory_read_word(trusted, (uintptr_t)group + GROUP_MEMBERS_OFFSET, &members) || !members ||
	    !memory_read_word(trusted, members + (size_t)rank * sizeof(name), &name) || !name)
		return -1;
	bool is_address = !(name & 1);
	return is_address && !memory_read_word(trusted, name + PROCESS_NAME_OFFSET, &name) ? -1 : (int)(name >> 32);
}

static void abi_learn_groups(MPI_Group world, int rank, int size)
{
	struct stack_range nothing = {0, 0};
	groups_are_legible = size > 1 && read_world_rank(world, rank, nothing) == rank &&
	                     read_world_rank(world, size - 1, nothing) == size - 1;
}

/* Returns -1 for no guess. That for a member of another world is wrong. */
static int abi_guess_world_rank(MPI_Group group, int rank)
{
	return groups_are_legible ? read_world_rank(group, rank, (struct stack_range){0, SIZE_MAX}) : -1;
}

#define BASIC_TYPE_BITS 8

static struct basic_type {
	MPI_Datatype handle;
	MPI_Count size;
} basic_types[1U << BASIC_TYPE_BITS];

INLINE struct basic_type *basic_type_slot(MPI_Datatype handle)
{
	return &basic_types[hash_spread((uintptr_t)handle) >> (64 - BASIC_TYPE_BITS)];
}

/* The commonest come last, to win a slot that two share. */
static void abi_learn_types(void)
{
	static const char names[][32] = {
	        "ompi_mpi_packed",   "ompi_mpi_unsigned",      "ompi_mpi_unsigned_long", "ompi_mpi_uint64_t",
	        "ompi_mpi_int64_t",  "ompi_mpi_long_long_int", "ompi_mpi_long",          "ompi_mpi_c_double_complex",
	        "ompi_mpi_dblcplex", "ompi_mpi_real",          "ompi_mpi_real8",         "ompi_mpi_char",
	        "ompi_mpi_float",    "ompi_mpi_integer",       "ompi_mpi_byte",          "ompi_mpi_int",
	        "ompi_mpi_dblprec",  "ompi_mpi_double"};
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		struct basic_type type = {mpi_find_symbol(names[i]), 0};
		if (type.handle && !query.Type_size_x(type.handle, &type.size))
			*basic_type_slot(type.handle) = type;
	}
}

/* The size of a predefined type, or 0 if MPI has to be asked. A derived type's handle may come to mean another. */
INLINE uint64_t abi_basic_size(MPI_Datatype handle)
{
	const struct basic_type *type = basic_type_slot(handle);
	return likely(type->handle == handle) ? type->size : 0;
}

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
/* They call MPI_ names, and make datatypes for sections of arrays. */
#define HAS_THIN_BINDINGS false

static void abi_learn_groups(MPI_Group world, int rank, int size)
{
	(void)world, (void)rank, (void)size;
}

static int abi_guess_world_rank(MPI_Group group, int rank)
{
	(void)group, (void)rank;
	return -1;
}

static void abi_learn_types(void)
{
}

/* A built-in type's handle holds its size. */
INLINE uint64_t abi_basic_size(MPI_Datatype handle)
{
	return (uint32_t)handle >> 24 == 0x4c ? (uint32_t)handle >> 8 & 0xff : 0;
}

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
