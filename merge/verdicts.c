#include "merge/verdicts.h"

#include "common/error.h"
#include "common/filter.h"
#include "merge/symbols.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <unistd.h>

static bool is_cplusplus(const struct symbol *symbol)
{
	return g_str_has_prefix(symbol->mangled, "_Z");
}

/* Score-P's name for a function depends on its compiler: solve, solve_, mesh::refine(int), refine. */
static char *other_name(const struct symbol *symbol)
{
	if (is_cplusplus(symbol))
		return cplus_demangle(symbol->mangled, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS);
	const char *separator = g_strrstr(symbol->name, "::");
	if (separator)
		return strdup(separator + 2);
	return strndup(symbol->name, strlen(symbol->name) - g_str_has_suffix(symbol->name, "_"));
}

static enum filter_verdict judge(const struct filter *filter, struct symbols *symbols, uint64_t start)
{
	struct symbol symbol;
	symbols_resolve(symbols, start, start, &symbol, 1);
	const char *linked_name = symbols_linked_name(symbols, start);
	char *other = other_name(&symbol);
	struct filter_subject subject = {.names = {symbol.name, other, is_cplusplus(&symbol) ? NULL : linked_name},
	                                 .mangled = linked_name,
	                                 .file = symbol.declared_file ? symbol.declared_file : symbol.file};
	enum filter_verdict verdict = filter_judge(filter, &subject);
	free(other);
	return verdict;
}

static void add(GArray *words, uint64_t address, enum filter_verdict verdict)
{
	uint64_t word = address << VERDICT_BITS | verdict;
	while (words->len && g_array_index(words, uint64_t, words->len - 1) >> VERDICT_BITS >= address)
		words->len--;
	g_array_append_val(words, word);
}

static GArray *judge_module(const struct filter *filter, const char *module)
{
	GArray *words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct symbols *symbols = symbols_open(module, module);
	if (!filter_has_file_rules(filter))
		symbols_use_names_only(symbols);
	enum filter_verdict nameless = filter_judge(filter, &(struct filter_subject){.names = {""}});
	add(words, 0, nameless);
	uint64_t start, end;
	for (size_t i = 0; symbols_function_at(symbols, i, &start, &end); i++) {
		add(words, start, judge(filter, symbols, start));
		add(words, end, nameless);
	}
	symbols_close(symbols);
	return g_array_append_vals(words, &(uint64_t){VERDICTS_END}, 1);
}

static gboolean write_words(const GArray *words, const char *path, GError **error)
{
	FILE *file = fopen(path, "r+e");
	bool written = file && fwrite(words->data, sizeof(uint64_t), words->len, file) == words->len;
	return (file && !fclose(file) && written) || fail_errno(error, "cannot write %s", path);
}

gboolean verdicts_write(const char *filter_path, const char *module, const char *output, GError **error)
{
	if (access(module, R_OK))
		return fail_errno(error, "cannot read %s", module);
	struct filter_fault fault;
	struct filter *filter = filter_read(filter_path, &fault);
	if (!filter)
		return fault.line ? fail(error, "%s:%u: %s", filter_path, fault.line, fault.text)
		                  : fail(error, "cannot read the filter file %s: %s", filter_path, fault.text);
	g_autoptr(GArray) words = judge_module(filter, module);
	filter_free(filter);
	return write_words(words, output, error);
}
