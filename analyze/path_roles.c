#include "analyze/path_roles.h"

#include "common/profile.h"

#include <string.h>

const char *path_roles_device_library(const char *file)
{
	static const char *const libraries[][2] = {
	        {"libcuda", "CUDA"},    {"libcudart", "CUDA"},   {"libcublas", "CUDA"},       {"libcublasLt", "CUDA"},
	        {"libcufft", "CUDA"},   {"libcusolver", "CUDA"}, {"libcusparse", "CUDA"},     {"libcudnn", "CUDA"},
	        {"libamdhip64", "HIP"}, {"libhip_hcc", "HIP"},   {"libhsa-runtime64", "HIP"}, {"librocblas", "HIP"},
	        {"libnccl", "NCCL"},    {"librccl", "RCCL"},
	};
	const char *name = file ? basename(file) : "";
	/* Python's wheels put a hash into the name: libcudart-d0da41ae.so.11.0. */
	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (g_str_has_prefix(name, libraries[i][0]) && strspn(name + strlen(libraries[i][0]), ".-"))
			return libraries[i][1];
	return NULL;
}

/* A construct's name ends in " @file:line" where that is known. */
static gboolean is_construct(const char *name, const char *const constructs[])
{
	for (; *constructs; constructs++) {
		size_t length = strlen(*constructs);
		if (!strncmp(name, *constructs, length) && (!name[length] || g_str_has_prefix(name + length, " @")))
			return TRUE;
	}
	return FALSE;
}

enum path_role path_role_of(const struct profile_function *function, gboolean has_mpi)
{
	static const char *const edges[] = {"MPI_Init", "MPI_Init_thread", "MPI_Finalize", PROFILE_PAUSED, NULL};
	static const char *const barriers[] = {"!$omp implicit barrier", "!$omp barrier",   "!$omp ibarrier",
	                                       "!$omp taskwait",         "!$omp taskgroup", NULL};
	static const char *const locks[] = {"!$omp critical", "!$omp ordered", "omp_set_lock", "omp_set_nest_lock",
	                                    NULL};
	const char *name = function->name;
	/* Recording starts with MPI_Init at the latest; without MPI, what comes before it is work. */
	if (g_strv_contains(edges, name) || (has_mpi && g_str_equal(name, "[before recording]")))
		return PATH_OUTSIDE;
	if (profile_is_kind(function, "mpi"))
		return PATH_MPI;
	if (profile_is_kind(function, "device") || path_roles_device_library(function->module))
		return PATH_DEVICE;
	if (profile_is_kind(function, "io"))
		return PATH_IO;
	if (g_str_equal(name, PROFILE_IDLE))
		return PATH_IDLE;
	return is_construct(name, barriers) ? PATH_BARRIER : is_construct(name, locks) ? PATH_LOCK : PATH_WORK;
}

static gboolean covers_callees(enum path_role role)
{
	return role == PATH_OUTSIDE || role == PATH_MPI || role == PATH_DEVICE;
}

struct path_info *path_roles(const struct profile *profile)
{
	gboolean has_mpi = FALSE;
	for (guint i = 0; i < profile->functions->len; i++)
		has_mpi |= profile_is_kind(profile->functions->pdata[i], "mpi");
	g_autofree enum path_role *own = g_new0(enum path_role, profile->functions->len + 1);
	for (guint i = 0; i < profile->functions->len; i++)
		own[i] = path_role_of(profile->functions->pdata[i], has_mpi);
	struct path_info *infos = g_new0(struct path_info, profile->paths->len + 1);
	for (guint i = 0; i < profile->paths->len; i++) {
		const struct profile_path *path = profile->paths->pdata[i];
		struct path_info above = path->parent ? infos[path->parent->index] : (struct path_info){0};
		gboolean is_team = g_str_has_prefix(path->function->name, "!$omp parallel");
		infos[i].role = covers_callees(above.role) ? above.role : own[path->function->index];
		infos[i].team = above.team || !is_team ? above.team : path;
	}
	return infos;
}
