/* The text of an event. */
#include "common/experiment.h"
#include "export/perfetto_parts.h"

#define FLUSH_BYTES (64 << 10)

char *perfetto_quote(const char *text)
{
	g_autoptr(json_t) string = experiment_json_text(text);
	return json_dumps(string, JSON_ENCODE_ANY);
}

/* printf() would take most of the time. */
void perfetto_add_number(GString *text, const char *before, uint64_t number)
{
	char digits[20], *first = digits + sizeof(digits);
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	g_string_append_len(g_string_append(text, before), first, digits + sizeof(digits) - first);
}

static void add_microseconds(GString *text, const char *before, int64_t ns)
{
	perfetto_add_number(text, before, ns / 1000);
	/* The thousand keeps the leading zeros, and then gives way to the point. */
	perfetto_add_number(text, "", 1000 + ns % 1000);
	text->str[text->len - 4] = '.';
}

/* Perfetto takes them for the kernel's ids: 0 is the idle task, and a thread with its process's id is the main one. */
void perfetto_open(const struct perfetto *perfetto, GString *text, char phase, uint32_t location,
                   enum perfetto_track track, int64_t time_ns)
{
	const struct trace *trace = perfetto->trace;
	g_string_append_c(g_string_append(text, ",\n{\"ph\":\""), phase);
	perfetto_add_number(text, "\",\"pid\":", 1 + trace->locations[location].rank);
	perfetto_add_number(text, ",\"tid\":", 1 + trace->process_count + (uint64_t)location * TRACKS + track);
	add_microseconds(text, ",\"ts\":", MAX(time_ns, 0));
}

void perfetto_flush(const struct perfetto *perfetto, GString *text)
{
	fwrite(text->str, 1, text->len, perfetto->out);
	g_string_truncate(text, 0);
}

void perfetto_close(const struct perfetto *perfetto, GString *text)
{
	g_string_append_c(text, '}');
	if (text->len >= FLUSH_BYTES)
		perfetto_flush(perfetto, text);
}
