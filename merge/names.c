#include "merge/names.h"

#include "common/calls.h"
#include "common/intern.h"
#include "merge/modules.h"
#include "merge/symbols.h"

#define INLINE_DEPTH_MAX 64

struct known_module {
	struct symbols *symbols;
	const char *path;
	bool is_missing;
	GHashTable *places; /* by address */
};

struct names {
	const char *raw_directory;
	GStringChunk *text;
	GHashTable *modules; /* by id */
	struct intern function_ids;
	GPtrArray *functions;
	GHashTable *whole_places; /* of the functions that have no address */
};

static void module_free(void *allocated)
{
	struct known_module *module = allocated;
	symbols_close(module->symbols);
	g_hash_table_unref(module->places);
	g_free(module);
}

struct names *names_new(const char *raw_directory)
{
	struct names *names = g_new(struct names, 1);
	*names = (struct names){.raw_directory = raw_directory,
	                        .text = g_string_chunk_new(1 << 16),
	                        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
	                        .functions = g_ptr_array_new_with_free_func(g_free),
	                        .whole_places = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	intern_init(&names->function_ids);
	return names;
}

void names_free(struct names *names)
{
	g_hash_table_unref(names->modules);
	g_hash_table_unref(names->whole_places);
	g_ptr_array_unref(names->functions);
	intern_clear(&names->function_ids);
	g_string_chunk_free(names->text);
	g_free(names);
}

/* The stored formats promise UTF-8, and a path is any bytes. */
static const char *keep(struct names *names, const char *text)
{
	g_autofree char *mended = text && !g_utf8_validate(text, -1, NULL) ? g_utf8_make_valid(text, -1) : NULL;
	return text ? g_string_chunk_insert_const(names->text, mended ? mended : text) : NULL;
}

static const struct function *add_function(struct names *names, struct function function)
{
	function.name = keep(names, function.name);
	function.mangled = function.mangled ? keep(names, function.mangled) : function.name;
	function.file = keep(names, function.file);
	uint32_t id = intern_id(&names->function_ids, TUPLE(function.kind, (uintptr_t)function.mangled,
	                                                    (uintptr_t)function.file, (uintptr_t)function.module));
	if (id == names->functions->len)
		g_ptr_array_add(names->functions, g_memdup2(&function, sizeof(function)));
	return names->functions->pdata[id];
}

const struct function *names_artificial(struct names *names, const char *name)
{
	return add_function(
	        names,
	        (struct function){.name = name, .kind = FUNCTION_ARTIFICIAL, .role = OTF2_REGION_ROLE_ARTIFICIAL});
}

static struct place *place_new(size_t count)
{
	struct place *place = g_malloc0(sizeof(*place) + count * sizeof(struct position));
	place->count = count;
	return place;
}

static const struct place *whole_place(struct names *names, const struct function *function)
{
	struct place *place = g_hash_table_lookup(names->whole_places, function);
	if (!place) {
		place = place_new(1);
		place->chain[0].function = function;
		g_hash_table_insert(names->whole_places, (void *)function, place);
	}
	return place;
}

static struct known_module *open_module(struct names *names, const struct module_fact *fact)
{
	struct known_module *module = g_hash_table_lookup(names->modules, fact->id);
	if (module)
		return module;
	struct symbols *symbols = modules_open(names->raw_directory, fact);
	module = g_new(struct known_module, 1);
	/* The kernel's own code, such as [vdso], never had a file. */
	*module =
	        (struct known_module){symbols ?: symbols_open(NULL, fact->path), keep(names, fact->path),
	                              !symbols && *fact->path == '/', g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	/* Every stack ends in the C library, whose debug information takes longer to unpack than most merges. */
	if (g_str_has_prefix(basename(fact->path), "libc.so") || g_str_has_prefix(basename(fact->path), "ld-linux"))
		symbols_use_names_only(module->symbols);
	g_hash_table_insert(names->modules, g_strdup(fact->id), module);
	return module;
}

static char *site_text(const struct symbol *symbol, const char *module, uint64_t address, uint32_t function_distance)
{
	if (symbol->file)
		return g_strdup_printf("%s:%d", basename(symbol->file), symbol->line);
	if (function_distance == NO_FUNCTION || strstr(symbol->name, "+0x"))
		return g_strdup_printf("%s+0x%" PRIx64, basename(module), address);
	return g_strdup_printf("%s+0x%x", symbol->name, function_distance);
}

static struct place *resolve(struct names *names, const struct known_module *module, const struct node *frame)
{
	struct symbol chain[INLINE_DEPTH_MAX];
	uint64_t address = frame_address(frame->key);
	uint64_t start = frame->function_distance == NO_FUNCTION ? 0 : address - frame->function_distance;
	struct place *place = place_new(symbols_resolve(module->symbols, address, start, chain, INLINE_DEPTH_MAX));
	place->missing_module = module->is_missing ? module->path : NULL;
	for (size_t i = 0; i < place->count; i++) {
		g_autofree char *site = site_text(&chain[i], module->path, address, frame->function_distance);
		struct function function = {.name = chain[i].name,
		                            .mangled = chain[i].mangled,
		                            .module = module->path,
		                            .file = chain[i].declared_file,
		                            .line = chain[i].declared_line,
		                            .kind = FUNCTION_SAMPLED,
		                            .role = OTF2_REGION_ROLE_FUNCTION};
		place->chain[i] = (struct position){add_function(names, function), keep(names, chain[i].file),
		                                    chain[i].line, keep(names, site)};
	}
	return place;
}

static const struct place *frame_place(struct names *names, const struct facts *facts, const struct node *frame)
{
	const struct module_fact *fact = facts_module(facts, frame_module(frame->key));
	if (!fact)
		return whole_place(names, names_artificial(names, "[generated code]"));
	struct known_module *module = open_module(names, fact);
	void *address = GSIZE_TO_POINTER(frame_address(frame->key));
	struct place *place = g_hash_table_lookup(module->places, address);
	if (!place) {
		place = resolve(names, module, frame);
		g_hash_table_insert(module->places, address, place);
	}
	return place;
}

static const struct function *call_function(struct names *names, enum call_id call)
{
	static const OTF2_RegionRole roles[] = {
	        [ROLE_FUNCTION] = OTF2_REGION_ROLE_FUNCTION,
	        [ROLE_CLOCK] = OTF2_REGION_ROLE_FUNCTION,
	        [ROLE_P2P] = OTF2_REGION_ROLE_POINT2POINT,
	        [ROLE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
	        [ROLE_ONE2ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
	        [ROLE_ALL2ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
	        [ROLE_ALL2ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
	        [ROLE_OTHER] = OTF2_REGION_ROLE_COLL_OTHER,
	        [ROLE_RMA] = OTF2_REGION_ROLE_RMA,
	        [ROLE_IO] = OTF2_REGION_ROLE_FILE_IO,
	        [ROLE_IO_METADATA] = OTF2_REGION_ROLE_FILE_IO_METADATA,
	};
	return add_function(names, (struct function){.name = call_infos[call].name,
	                                             .kind = call < MPI_CALL_COUNT ? FUNCTION_MPI : FUNCTION_IO,
	                                             .role = roles[call_infos[call].role]});
}

static const struct function *named_function(struct names *names, const struct facts *facts, uint64_t number)
{
	/* Numbered from 1 and, unless threads raced, noted in that order. */
	const GPtrArray *known = facts_all(facts, FACT_REGION_NAME);
	for (guint i = 0; i < known->len; i++) {
		uint64_t found;
		const char *name = facts_read_numbers(known->pdata[(number - 1 + i) % known->len], &found, 1);
		if (name && *name && found == number)
			return add_function(names, (struct function){.name = name + 1,
			                                             .kind = FUNCTION_NAMED,
			                                             .role = OTF2_REGION_ROLE_CODE});
	}
	return names_artificial(names, "[unnamed region]");
}

static const struct function *construct_function(struct names *names, const struct facts *facts,
                                                 const struct node *node)
{
#define CONSTRUCT_FUNCTION(id, text, otf2_role)                                                                        \
	[NODE_OMP_##id] = {.name = (text), .kind = FUNCTION_OPENMP, .role = OTF2_REGION_ROLE_##otf2_role},
	static const struct function constructs[] = {CONSTRUCTS(CONSTRUCT_FUNCTION)};
	struct function function = constructs[node->kind];
	const struct position *position = place_innermost(frame_place(names, facts, node));
	if (!position->site)
		return add_function(names, function);
	g_autofree char *name = g_strdup_printf("%s @%s", function.name, position->site);
	function.name = name;
	function.module = position->function->module;
	function.file = position->file;
	function.line = position->line;
	return add_function(names, function);
}

static const struct function *node_function(struct names *names, const struct facts *facts, const struct node *node)
{
	struct function function;
	const struct function *sampled;
	switch (node->kind) {
	case NODE_ROOT:
		function = (struct function){
		        .name = facts_program(facts), .kind = FUNCTION_PROGRAM, .role = OTF2_REGION_ROLE_ARTIFICIAL};
		return add_function(names, function);
	case NODE_BROKEN:
		return names_artificial(names, "[incomplete stack]");
	case NODE_CALL:
		return call_function(names, node->key);
	case NODE_NAMED:
		return named_function(names, facts, node->key);
	case NODE_FUNCTION:
		sampled = frame_place(names, facts, node)->chain[0].function;
		function = *sampled;
		function.sampled = sampled;
		function.kind = FUNCTION_INSTRUMENTED;
		return add_function(names, function);
	default:
		return node_kind_is_region(node->kind) ? construct_function(names, facts, node) : NULL;
	}
}

const struct place *names_place(struct names *names, const struct facts *facts, const struct node *node)
{
	if (node->kind == NODE_FRAME)
		return frame_place(names, facts, node);
	const struct function *function = node_function(names, facts, node);
	return function ? whole_place(names, function) : NULL;
}
