/* Whether a scratch directory is safe from other users. Needs libc alone. */
#pragma once

/* Where logs go if the chosen scratch will not do. */
#define SCRATCH_FALLBACK "/var/tmp"

/*
 * As the user. Creates what is missing of the absolute path, as far as it can. Returns NULL unless another user could
 * replace a stage in it; then a line that says so, for the caller to free.
 */
char *scratch_prepare(const char *scratch);
