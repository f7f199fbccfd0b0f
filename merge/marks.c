#include "merge/marks.h"

/* The last few places are kept for collectives, which reach more nodes than messages do. */
#define MESSAGE_CHANNELS (MARK_CHANNELS - 4)

struct channel *marks_find_channel(struct marks *marks, uint64_t local_key)
{
	uint32_t slot = marks_slot(local_key);
	while (marks->channels[slot].local_key && marks->channels[slot].local_key != local_key)
		slot = (slot + 1) % G_N_ELEMENTS(marks->channels);
	struct channel *channel = &marks->channels[slot];
	if (channel->local_key)
		return channel;
	if (marks->is_closed ||
	    marks->channel_count >= ((local_key & 3) == CHANNEL_COLLECTIVE ? MARK_CHANNELS : MESSAGE_CHANNELS))
		return NULL;
	marks->channel_count++;
	*channel = (struct channel){local_key, 0, 1, g_malloc0_n(MARKS_PER_CHANNEL, sizeof(*channel->ticks))};
	return channel;
}

void marks_keep(struct channel *channel, uint64_t enter_ticks, uint64_t leave_ticks)
{
	if ((channel->count - 1) / channel->stride == MARKS_PER_CHANNEL) {
		for (size_t i = 1; i < MARKS_PER_CHANNEL / 2; i++)
			memcpy(channel->ticks[i], channel->ticks[2 * i], sizeof(*channel->ticks));
		memset(channel->ticks[MARKS_PER_CHANNEL / 2], 0, MARKS_PER_CHANNEL / 2 * sizeof(*channel->ticks));
		channel->stride *= 2;
	}
	uint64_t *kept = channel->ticks[(channel->count - 1) / channel->stride];
	kept[0] = enter_ticks;
	kept[1] = leave_ticks;
}

/* Returns false for the communicators that say nothing about two nodes' clocks, or are hard to count on. */
static bool find_comm(const struct facts *facts, uint32_t id, struct comm_fact *comm)
{
	*comm = (struct comm_fact){.key = COMM_WORLD, .id = COMM_WORLD, .rank = facts->mpi_rank};
	for (guint i = 0; comm->id != id && i < facts->comms->len; i++)
		*comm = g_array_index(facts->comms, struct comm_fact, i);
	return comm->id == id && comm->side == COMM_INTRA;
}

static void export_channel(const struct channel *channel, const struct facts *facts, GArray *all)
{
	enum channel_kind kind = channel->local_key & 3;
	uint32_t peer = (uint32_t)(channel->local_key >> 2);
	struct comm_fact comm;
	if (!find_comm(facts, channel->local_key >> 34, &comm))
		return;
	uint64_t ends = kind == CHANNEL_SEND      ? record_pair(comm.rank, peer)
	                : kind == CHANNEL_RECEIVE ? record_pair(peer, comm.rank)
	                                          : UINT64_MAX;
	for (size_t i = 0; i < MARKS_PER_CHANNEL && channel->ticks[i][1]; i++) {
		uint64_t key = hash_combine(hash_combine(comm.key, ends), i * channel->stride);
		struct mark marks[] = {{key, channel->ticks[i][0], false}, {key, channel->ticks[i][1], true}};
		g_array_append_vals(all, &marks[kind == CHANNEL_RECEIVE], kind == CHANNEL_COLLECTIVE ? 2 : 1);
	}
}

void marks_export(struct marks *marks, const struct facts *facts, GArray *all)
{
	for (size_t slot = 0; slot < G_N_ELEMENTS(marks->channels); slot++) {
		if (marks->channels[slot].local_key)
			export_channel(&marks->channels[slot], facts, all);
		g_free(marks->channels[slot].ticks);
	}
}
