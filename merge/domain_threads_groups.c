/* Defines the communicators of threads, after those of MPI. Their members index a list of all locations. */
#include "merge/domain_threads.h"
#include "merge/teams.h"

struct owner {
	const struct process *process;
	uint32_t index; /* by which the process knows the thread */
};

struct thread_groups {
	const struct run_outputs *outputs;
	GArray *locations;
	GArray *owners; /* of the same locations */
	bool has_teams;
	bool has_contingents;
};

static void define_paradigm(struct definitions *definitions, OTF2_Paradigm paradigm, const char *name,
                            OTF2_ParadigmClass class, const char *comm_name)
{
	OTF2_GlobalDefWriter_WriteParadigm(definitions->writer, paradigm, define_string(definitions, name), class);
	OTF2_AttributeValue template = {.stringRef = define_string(definitions, comm_name)};
	OTF2_GlobalDefWriter_WriteParadigmProperty(
	        definitions->writer, paradigm, OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE, OTF2_TYPE_STRING, template);
}

static const struct teams *teams_of(const struct thread_groups *groups, guint process)
{
	return comms_teams(groups->outputs->comms, &run_process(groups->outputs->run, process)->facts);
}

void *thread_groups_open(const struct run_outputs *outputs)
{
	if (!outputs->definitions)
		return NULL;
	struct thread_groups *groups = g_new(struct thread_groups, 1);
	*groups = (struct thread_groups){.outputs = outputs,
	                                 .locations = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
	                                 .owners = g_array_new(FALSE, FALSE, sizeof(struct owner))};
	for (guint i = 0; i < outputs->run->processes->len; i++) {
		groups->has_teams |= teams_of(groups, i)->rosters->len > 0;
		groups->has_contingents |= teams_of(groups, i)->has_contingent;
	}
	if (groups->has_teams)
		define_paradigm(outputs->definitions, OTF2_PARADIGM_OPENMP, "OpenMP",
		                OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN, "Thread team ${id}");
	if (groups->has_contingents)
		define_paradigm(outputs->definitions, OTF2_PARADIGM_PTHREAD, "Pthread",
		                OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT, "Thread contingent ${id}");
	return groups;
}

void thread_groups_add(void *state, const struct named_table *named, OTF2_DefWriter *local)
{
	struct thread_groups *groups = state;
	if (!local)
		return;
	uint64_t location = record_pair(named->process->rank, named->thread);
	struct owner owner = {named->process, named->table->header.index};
	g_array_append_val(groups->locations, location);
	g_array_append_val(groups->owners, owner);
}

static void define_comm(struct thread_groups *groups, OTF2_CommRef id, OTF2_Paradigm paradigm, const GArray *members)
{
	struct definitions *definitions = groups->outputs->definitions;
	OTF2_GroupRef group = define_group(definitions, OTF2_GROUP_TYPE_COMM_GROUP, paradigm,
	                                   (const void *)members->data, members->len);
	OTF2_GlobalDefWriter_WriteComm(definitions->writer, id, define_string(definitions, ""), group,
	                               OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

/* OTF2 has no unknown member, so those without a log are left out. */
static void define_team(struct thread_groups *groups, OTF2_CommRef id, GBytes *roster, GHashTable *positions)
{
	size_t bytes;
	const uint32_t *indexes = g_bytes_get_data(roster, &bytes);
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (size_t rank = 0; rank < bytes / sizeof(*indexes); rank++) {
		void *position;
		if (g_hash_table_lookup_extended(positions, GUINT_TO_POINTER(indexes[rank]), NULL, &position))
			g_array_append_vals(members, &(uint64_t){GPOINTER_TO_SIZE(position)}, 1);
	}
	define_comm(groups, id, OTF2_PARADIGM_OPENMP, members);
}

/* The process's locations begin at `position`. Returns where they end. */
static uint64_t define_process(struct thread_groups *groups, const struct process *process, uint64_t position)
{
	g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct owner *owners = (const void *)groups->owners->data;
	for (; position < groups->owners->len && owners[position].process == process; position++) {
		g_hash_table_insert(positions, GUINT_TO_POINTER(owners[position].index), GSIZE_TO_POINTER(position));
		g_array_append_val(all, position);
	}
	const struct teams *teams = comms_teams(groups->outputs->comms, &process->facts);
	OTF2_CommRef id = comms_first_team(groups->outputs->comms, &process->facts);
	for (guint i = 0; i < teams->rosters->len; i++)
		define_team(groups, id++, teams->rosters->pdata[i], positions);
	if (teams->has_contingent)
		define_comm(groups, id, OTF2_PARADIGM_PTHREAD, all);
	return position;
}

static void define_locations(struct thread_groups *groups, OTF2_Paradigm paradigm)
{
	define_group(groups->outputs->definitions, OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigm,
	             (const void *)groups->locations->data, groups->locations->len);
}

void thread_groups_close(void *state)
{
	struct thread_groups *groups = state;
	if (!groups)
		return;
	if (groups->has_teams)
		define_locations(groups, OTF2_PARADIGM_OPENMP);
	if (groups->has_contingents)
		define_locations(groups, OTF2_PARADIGM_PTHREAD);
	const struct run *run = groups->outputs->run;
	for (uint64_t i = 0, position = 0; i < run->processes->len; i++)
		position = define_process(groups, run_process(run, i), position);
	g_array_unref(groups->locations);
	g_array_unref(groups->owners);
	g_free(groups);
}
