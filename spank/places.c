#include "spank/places.h"

#include "common/scratch.h"
#include "config/text.h"
#include "spank/say.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Takes `directory`. */
static bool describe(struct place *place, char *directory, const char *name)
{
	place->directory = directory;
	place->anchor = text_copy(directory);
	if (!place->anchor)
		return false;
	for (char *slash; stat(place->anchor, &place->anchor_status) && (slash = strrchr(place->anchor + 1, '/'));)
		*slash = '\0';
	place->stage_path = text_format("%s/%s", directory, name);
	return place->stage_path;
}

bool places_list(struct places *places, const char *stage_path, const char *experiment)
{
	const char *name = basename(stage_path);
	void *shared = mmap(NULL, sizeof(*places->chosen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	places->chosen = shared;
	return shared != MAP_FAILED && describe(&places->all[0], strndup(stage_path, name - 1 - stage_path), name) &&
	       describe(&places->all[1], strdup(SCRATCH_FALLBACK), name) &&
	       describe(&places->all[2], text_format("%s/raw", experiment), name);
}

/* What is missing on both sides counts as the same: the runtime says what is wrong with it. */
static bool looks_the_same(const struct place *place)
{
	struct stat status = {0};
	stat(place->anchor, &status);
	return status.st_dev == place->anchor_status.st_dev && status.st_ino == place->anchor_status.st_ino;
}

static bool is_usable(const struct place *place, bool speaks)
{
	if (!looks_the_same(place))
		return false;
	AUTO_FREE char *danger = scratch_prepare(place->directory);
	if (danger && speaks)
		say_line(danger);
	return !danger;
}

bool places_choose(const struct places *places, bool speaks)
{
	unsigned index = 0;
	while (index < PLACE_COUNT - 1 && !is_usable(&places->all[index], speaks))
		index++;
	*places->chosen = index;
	return index;
}

const char *places_stage_path(const struct places *places)
{
	/* Read once: the user's processes can write there. */
	unsigned index = *places->chosen;
	return places->all[MIN(index, PLACE_COUNT - 1)].stage_path;
}
