/* The files of a run: their totals in the profile, and their definitions in the trace. */
#include "merge/domain_io.h"

#include "common/profile_schema.h"

/* The system tree's root: equal paths on two nodes are taken for one file. */
#define FILE_SCOPE 0

struct run_files {
	const struct run_outputs *outputs;
	GPtrArray *names; /* by id; the first stands for other files */
	GHashTable *ids;  /* by name */
	struct intern handle_ids;
	GArray *handles; /* struct handle_fact by id, with the id of its file */
	sqlite3_stmt *add_file, *add_io;
	int64_t location;

	/* Of the process at hand. */
	uint32_t file_ids[FILE_NUMBER_LIMIT];
	OTF2_IdMap *handle_map;
};

static uint32_t add_name(struct run_files *files, char *name)
{
	uint32_t id = files->names->len;
	g_ptr_array_add(files->names, name);
	g_hash_table_insert(files->ids, name, GUINT_TO_POINTER(id));
	sqlite3_bind_int64(files->add_file, 1, id);
	sqlite3_bind_text(files->add_file, 2, name, -1, SQLITE_STATIC);
	domain_insert(files->outputs, files->add_file);
	return id;
}

static void *open_files(const struct run_outputs *outputs)
{
	struct run_files *files = g_new0(struct run_files, 1);
	files->outputs = outputs;
	files->names = g_ptr_array_new_with_free_func(g_free);
	files->ids = g_hash_table_new(g_str_hash, g_str_equal);
	files->handles = g_array_new(FALSE, FALSE, sizeof(struct handle_fact));
	intern_init(&files->handle_ids);
	sqlite3_prepare_v2(outputs->profile, "INSERT INTO file VALUES (?, ?)", -1, &files->add_file, NULL);
	sqlite3_prepare_v2(
	        outputs->profile,
	        "INSERT INTO file_io VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (location, file, operation) "
	        "DO UPDATE SET calls = calls + ?4, bytes = bytes + ?5, time = time + ?6",
	        -1, &files->add_io, NULL);
	add_name(files, g_strdup(PROFILE_OTHER_FILES));
	return files;
}

static void name_files(struct run_files *files, const struct facts *facts)
{
	memset(files->file_ids, 0, sizeof(files->file_ids));
	const GPtrArray *texts = facts_all(facts, FACT_FILE);
	for (guint i = 0; i < texts->len; i++) {
		uint64_t number;
		const char *path = facts_read_numbers(texts->pdata[i], &number, 1);
		if (!path || !*path || number >= FILE_NUMBER_LIMIT)
			continue;
		g_autofree char *name = g_utf8_make_valid(path + 1, -1);
		uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(files->ids, name));
		files->file_ids[number] = id ? id : add_name(files, g_steal_pointer(&name));
	}
}

/* The ranks that opened a file together share its handle. */
static uint32_t handle_id(struct run_files *files, uint32_t rank, uint32_t number, struct handle_fact handle)
{
	struct handle_origin origin = handle.origin;
	handle.file = files->file_ids[handle.file];
	uint32_t id = intern_id(&files->handle_ids,
	                        origin.comm_key ? TUPLE(origin.comm_key, origin.instance, handle.file, origin.is_found)
	                                        : TUPLE(0, rank, number));
	if (id == files->handles->len)
		g_array_append_val(files->handles, handle);
	return id;
}

static void map_handles(struct run_files *files, const struct process *process)
{
	g_clear_pointer(&files->handle_map, OTF2_IdMap_Free);
	guint count = facts_all(&process->facts, FACT_FILE_HANDLE)->len;
	if (!count || !files->outputs->definitions)
		return;
	g_autofree struct handle_fact *handles = io_read_handles(&process->facts);
	files->handle_map = OTF2_IdMap_Create(OTF2_ID_MAP_SPARSE, count);
	for (uint32_t number = 0; number < FILE_NUMBER_LIMIT; number++)
		if (handles[number].is_known)
			OTF2_IdMap_AddIdPair(files->handle_map, number,
			                     handle_id(files, process->rank, number, handles[number]));
}

static void add_totals(struct run_files *files, const struct node *node, double ticks_per_s)
{
	static const char *const operations[IO_OPERATIONS] = {"open", "read", "write", "sync", "close"};
	uint32_t number = (uint32_t)node->key, operation = node->key >> 32;
	if (number >= FILE_NUMBER_LIMIT || operation >= IO_OPERATIONS)
		return;
	sqlite3_bind_int64(files->add_io, 1, files->location);
	sqlite3_bind_int64(files->add_io, 2, files->file_ids[number]);
	sqlite3_bind_text(files->add_io, 3, operations[operation], -1, SQLITE_STATIC);
	sqlite3_bind_int64(files->add_io, 4, (int64_t)node->count);
	sqlite3_bind_int64(files->add_io, 5, (int64_t)(node->bytes_sent + node->bytes_received));
	sqlite3_bind_double(files->add_io, 6, (double)node->ticks / ticks_per_s);
	domain_insert(files->outputs, files->add_io);
}

static void add_thread(void *state, const struct named_table *named, OTF2_DefWriter *local)
{
	struct run_files *files = state;
	if (!named->thread) {
		name_files(files, &named->process->facts);
		map_handles(files, named->process);
	}
	if (local && files->handle_map)
		OTF2_DefWriter_WriteMappingTable(local, OTF2_MAPPING_IO_HANDLE, files->handle_map);
	for (uint32_t id = 0; id < named->table->header.node_count; id++)
		if (named->table->nodes[id].kind == NODE_FILE)
			add_totals(files, &named->table->nodes[id], facts_ticks_per_s(&named->process->facts));
	files->location++;
}

/* With the identifications that OTF2 lists as known. */
static void define_paradigms(struct definitions *definitions)
{
	static const struct {
		const char *identification, *name;
		OTF2_IoParadigmClass class;
		OTF2_IoParadigmFlag flags;
	} paradigms[IO_PARADIGMS] = {
	        [IO_POSIX] = {"POSIX", "POSIX I/O", OTF2_IO_PARADIGM_CLASS_SERIAL, OTF2_IO_PARADIGM_FLAG_OS},
	        [IO_STDIO] = {"ISOC", "ISO C I/O", OTF2_IO_PARADIGM_CLASS_SERIAL, OTF2_IO_PARADIGM_FLAG_NONE},
	        [IO_MPI] = {"MPI-IO", "MPI-IO", OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_NONE},
	};
	for (int id = 0; id < IO_PARADIGMS; id++) {
		OTF2_StringRef identification = define_string(definitions, paradigms[id].identification);
		OTF2_GlobalDefWriter_WriteIoParadigm(definitions->writer, id, identification,
		                                     define_string(definitions, paradigms[id].name),
		                                     paradigms[id].class, paradigms[id].flags, 0, NULL, NULL, NULL);
	}
}

static void define_handle(const struct run_files *files, uint32_t id)
{
	struct definitions *definitions = files->outputs->definitions;
	const struct handle_fact *handle = &g_array_index(files->handles, struct handle_fact, id);
	struct handle_origin origin = handle->origin;
	OTF2_GlobalDefWriter_WriteIoHandle(
	        definitions->writer, id, define_string(definitions, files->names->pdata[handle->file]), handle->file,
	        origin.paradigm, origin.is_found ? OTF2_IO_HANDLE_FLAG_PRE_CREATED : OTF2_IO_HANDLE_FLAG_NONE,
	        comms_find(files->outputs->comms, origin.comm_key), OTF2_UNDEFINED_IO_HANDLE);
	if (origin.is_found)
		OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(definitions->writer, id, io_access_mode(origin.flags),
		                                                  io_status_flags(origin.flags));
}

static void define_files(const struct run_files *files)
{
	struct definitions *definitions = files->outputs->definitions;
	define_paradigms(definitions);
	for (guint id = 0; id < files->names->len; id++)
		OTF2_GlobalDefWriter_WriteIoRegularFile(
		        definitions->writer, id, define_string(definitions, files->names->pdata[id]), FILE_SCOPE);
	for (guint id = 0; id < files->handles->len; id++)
		define_handle(files, id);
}

static void close_files(void *state)
{
	struct run_files *files = state;
	if (files->handles->len)
		define_files(files);
	sqlite3_finalize(files->add_file);
	sqlite3_finalize(files->add_io);
	g_clear_pointer(&files->handle_map, OTF2_IdMap_Free);
	intern_clear(&files->handle_ids);
	g_array_unref(files->handles);
	g_hash_table_unref(files->ids);
	g_ptr_array_unref(files->names);
	g_free(files);
}

#define WORDS(kind) [(kind)-RECORD_FIRST_IO]
const struct domain io_domain = {
        .first_kind = RECORD_FIRST_IO,
        .record_words = {WORDS(RECORD_FILE_OPEN) = 2, WORDS(RECORD_FILE_DUPLICATE) = 2, WORDS(RECORD_FILE_CLOSE) = 1,
                         WORDS(RECORD_FILE_READ) = TRANSFER_WORDS, WORDS(RECORD_FILE_WRITE) = TRANSFER_WORDS,
                         WORDS(RECORD_FILE_SYNC) = TRANSFER_WORDS},
        .write_event = io_write_event,
        .end_events = io_end_events,
        .open = open_files,
        .add_thread = add_thread,
        .close = close_files,
};
