/* Names files and their handles, and books what a call did to one. Async-signal-safe; errno is left alone. */
#pragma once

#include "common/log_io.h"
#include "runtime/call.h"

struct open_file {
	uint16_t file;
	uint16_t handle; /* only in traces */
};

/* Returns the file's number, or OTHER_FILES. */
uint16_t file_number(const char *path);

struct open_file file_handle(uint16_t file, struct handle_origin origin);

/* Before the call that closes it, since another thread may open it again at once. Returns whether to log that. */
bool file_release(const struct thread *thread, struct open_file file);

/* The rest come after call_stop(). This one adds the call to the totals of the file, and its bytes to its own. */
void file_count(struct thread *thread, uint16_t file, enum io_operation operation, uint64_t bytes);

/* These come after call_log(). `original` is NULL unless the handle is a duplicate. */
void file_log_open(struct thread *thread, struct open_file file, int flags, const struct open_file *original);
void file_log_close(struct thread *thread, struct open_file file);

struct file_transfer {
	struct open_file file;
	enum io_operation operation; /* read, write or sync */
	uint64_t wanted_bytes;
	uint64_t bytes;
};

INLINE uint64_t file_transfer_head(const struct file_transfer *transfer)
{
	return record_head((enum record_kind)(RECORD_FILE_READ + transfer->operation - IO_READ), transfer->file.handle);
}

/* Counts and logs it. */
void file_book_transfer(struct thread *thread, const struct file_transfer *transfer);

/* For the child of a fork, whose facts have none of its parent's names. */
void files_forget(void);
