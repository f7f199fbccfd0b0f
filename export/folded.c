/* Folded stacks, as flame graphs read them: "main;solve;MPI_Send 1250", in microseconds. */
#include "common/intern.h"
#include "export/tables.h"

#include <math.h>

#define NO_STACK UINT32_MAX

/* Returns each function's frame. Equal ones are one pointer. */
static const char **name_frames(const struct profile *profile, GStringChunk *strings)
{
	/* flamegraph.pl takes "step 1 250" for two counts of "step", and draws their difference. */
	g_autoptr(GRegex) before_number = g_regex_new("\\s(?=\\d+(\\.\\d*)?$)", 0, 0, NULL);
	const char **frames = g_new(const char *, profile->functions->len + 1);
	for (guint i = 0; i < profile->functions->len; i++) {
		const struct profile_function *function = profile->functions->pdata[i];
		g_autofree char *plain = export_plain_text(function->name);
		/* The format has no way to escape its separator. */
		g_strstrip(g_strdelimit(plain, ";", ':'));
		g_autofree char *name = g_regex_replace_literal(before_number, plain, -1, 0, "_", 0, NULL);
		frames[function->index] = g_string_chunk_insert_const(strings, *name ? name : "?");
	}
	return frames;
}

static void write_stack(FILE *out, const struct intern *stacks, uint32_t stack, GPtrArray *frames)
{
	g_ptr_array_set_size(frames, 0);
	for (; stack != NO_STACK; stack = intern_parts(stacks, stack)[0])
		g_ptr_array_add(frames, (void *)intern_parts(stacks, stack)[1]);
	for (guint i = frames->len; i--;) {
		fputs(frames->pdata[i], out);
		fputc(i ? ';' : ' ', out);
	}
}

gboolean folded_write(FILE *out, const struct export_profile *source, GError **error G_GNUC_UNUSED)
{
	const struct profile *profile = source->profile;
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autofree const char **frames = name_frames(profile, strings);
	g_autofree uint32_t *stack_of = g_new(uint32_t, profile->paths->len + 1);
	g_autofree double *seconds = g_new0(double, profile->paths->len + 1);
	/* Paths that differ only in their call sites are one stack. */
	struct intern stacks;
	intern_init(&stacks);
	for (guint i = 0; i < profile->paths->len; i++) {
		const struct profile_path *path = profile->paths->pdata[i];
		uint32_t parent = path->parent ? stack_of[path->parent->index] : NO_STACK;
		stack_of[i] = intern_id(&stacks, TUPLE(parent, (uintptr_t)frames[path->function->index]));
		seconds[stack_of[i]] += path->values[PROFILE_TIME];
	}
	g_autoptr(GPtrArray) line = g_ptr_array_new();
	for (uint32_t stack = 0; stack < intern_count(&stacks) && !ferror(out); stack++) {
		long long microseconds = llround(seconds[stack] * 1e6);
		if (microseconds <= 0)
			continue;
		write_stack(out, &stacks, stack, line);
		fprintf(out, "%lld\n", microseconds);
	}
	intern_clear(&stacks);
	return TRUE;
}
