#include "spank/got.h"

#include "common/got.h"

#include <string.h>

struct redirection {
	const char *name;
	void *replacement;
};

static bool choose_by_name(const ElfW(Sym) * symbol, const char *name, const void *context, void **replacement)
{
	const struct redirection *redirection = context;
	(void)symbol;
	*replacement = redirection->replacement;
	return strcmp(name, redirection->name) == 0;
}

bool got_redirect(const char *name, void *replacement)
{
	return got_rewrite(GOT_EXECUTABLE, choose_by_name, &(struct redirection){name, replacement});
}
