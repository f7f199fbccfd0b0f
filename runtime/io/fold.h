/* Short calls of stdio that follow each other closely share one record for each call site and file. */
#pragma once

#include "runtime/io/files.h"

/* After call_stop(): counts and logs the call and its transfer, or returns false if it needs records of its own. */
bool fold_transfer(struct thread *thread, const struct file_transfer *transfer);
