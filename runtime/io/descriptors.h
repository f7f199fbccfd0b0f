/*
 * Which of the program's descriptors are files. One that was not seen being opened is looked up at its first use.
 * Async-signal-safe; errno is left alone.
 */
#pragma once

#include "runtime/io/files.h"

/* Numbers that no file has. */
enum {
	FILE_UNKNOWN,
	NO_FILE
};
_Static_assert(NO_FILE < OTHER_FILES, "see is_file()");

INLINE bool is_file(struct open_file file)
{
	return file.file > NO_FILE;
}

/* As a process starts to record. */
void descriptors_start(void);

/* False in the child of a vfork, which has this process's memory but its own descriptors. Costs a system call. */
bool descriptors_are_ours(void);

/* Whether the path is in /proc, /sys or /dev. */
bool is_system_path(const char *path);

struct open_file descriptor_find(int fd, enum io_paradigm paradigm);

/* Asks the kernel. Returns the file's number or NO_FILE. */
uint16_t descriptor_identify(int fd);

/* Notes a new descriptor of a file. */
struct open_file descriptor_add(int fd, uint16_t file, struct handle_origin origin);

/* Returns what was known of it. */
struct open_file descriptor_forget(int fd);

void descriptors_forget(unsigned first, unsigned last);
