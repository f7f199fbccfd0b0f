/* The rarer forms of exec, which inside libc would go past the wrappers in exec.c. */
#include "runtime/process.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	__typeof__(fexecve) *next = dlsym(RTLD_NEXT, "fexecve");
	process_note_exec(true);
	int result = next(fd, argv, envp);
	process_note_exec(false);
	return result;
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	__typeof__(execveat) *next = dlsym(RTLD_NEXT, "execveat");
	process_note_exec(true);
	int result = next(fd, path, argv, envp, flags);
	process_note_exec(false);
	return result;
}
#endif

/* `rest` holds the arguments after the first, a NULL and, with `has_environment`, the environment. */
static int exec_list(__typeof__(execve) *exec, const char *program, const char *first, va_list rest,
                     bool has_environment)
{
	size_t count = 1;
	va_list counted;
	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);
	char *argv[count];
	for (size_t i = 0; i < count; i++)
		argv[i] = i ? va_arg(rest, char *) : (char *)first;
	return exec(program, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, vector_form, has_environment)                                                           \
	EXPORT int name(const char *program, const char *first, ...)                                                   \
	{                                                                                                              \
		va_list rest;                                                                                          \
		va_start(rest, first);                                                                                 \
		int result = exec_list(vector_form, program, first, rest, has_environment);                            \
		va_end(rest);                                                                                          \
		return result;                                                                                         \
	}

DEFINE_LIST_FORM(execl, execve, false)
DEFINE_LIST_FORM(execlp, execvpe, false)
DEFINE_LIST_FORM(execle, execve, true)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
