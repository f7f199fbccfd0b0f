/* A set-up and a teardown for tests that work in an empty directory. */
#pragma once

#include "common/files.h"

#include <unistd.h>

static inline int enter_directory(void **state)
{
	*state = g_dir_make_tmp(NULL, NULL);
	return *state ? chdir(*state) : -1;
}

static inline int remove_directory(void **state)
{
	g_autofree char *directory = *state;
	return chdir("/") || !files_remove_tree(directory);
}
