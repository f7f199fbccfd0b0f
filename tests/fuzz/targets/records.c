/* The input of blocks.c through the converter alone, which is many times quicker and so gets deeper into the records.
 */
#include "merge/events.h"
#include "tests/fuzz/logs.h"
#include "tests/fuzz/target.h"

static OTF2_FlushType never_flush(void *data G_GNUC_UNUSED, OTF2_FileType type G_GNUC_UNUSED,
                                  OTF2_LocationRef location G_GNUC_UNUSED, void *caller G_GNUC_UNUSED,
                                  bool is_final G_GNUC_UNUSED)
{
	return OTF2_NO_FLUSH;
}

static void convert(struct raw *raw, const struct facts *facts)
{
	static const OTF2_FlushCallbacks flush = {never_flush, NULL};
	OTF2_Archive *archive = OTF2_Archive_Open(".", "unwritten", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
	                                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_NONE, OTF2_COMPRESSION_NONE);
	OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_OpenEvtFiles(archive);
	g_autoptr(GPtrArray) tables = raw_read_tables(raw, facts->threads);
	g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
	for (guint thread = 0; thread < tables->len; thread++)
		events_convert(raw, facts, tables->pdata[thread], thread, OTF2_Archive_GetEvtWriter(archive, thread),
		               marks);
	OTF2_Archive_Close(archive);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct log log = log_split(data, size);
	g_autoptr(GByteArray) file = log_pack(log);
	g_autoptr(Raw) raw = log_open(file);
	struct facts facts;
	if (raw_read_facts(raw, &facts))
		convert(raw, &facts);
	facts_clear(&facts);
	log_clear(&log);
	return 0;
}
