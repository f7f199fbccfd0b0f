/* Opens an OTF2 archive for writing, and turns the library's errors into ours. */
#pragma once

#include <glib.h>
#include <otf2/otf2.h>

/* Local and global ids that converting and sealing agree on. */
enum {
	ATTRIBUTE_SITE,
	ATTRIBUTE_CALLS
};
enum {
	LOCAL_STRING_PROGRAM
};
enum {
	SAMPLE_GENERATOR
};

/*
 * The archive "traces" in `directory`. No definition may list more than `longest_list` ids. One thread uses it from
 * open to close.
 */
OTF2_Archive *archive_open(const char *directory, uint32_t longest_list, GError **error);

/* Fails if anything has since archive_open(). */
gboolean archive_close(OTF2_Archive *archive, const char *directory, GError **error);
