/* A raw file as it is, through the reader of its blocks. */
#include "tests/fuzz/logs.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), data, size);
	struct log log = log_unpack(file);
	log_clear(&log);
	return 0;
}
