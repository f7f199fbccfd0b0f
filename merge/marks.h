/*
 * The times of a bounded sample of a thread's messages and collectives, from which sealing fits the nodes' clocks. Both
 * ends count a channel's messages and keep every 2^n-th, so they pick the same ones without knowing of each other.
 */
#pragma once

#include "common/hash.h"
#include "merge/facts.h"

#define MARK_CHANNELS 32
#define MARKS_PER_CHANNEL 128

/* The n-th receive cannot end before the n-th send began, whatever their tags and order. */
struct mark {
	uint64_t key; /* of the channel and n */
	uint64_t ticks;
	uint64_t is_effect; /* no effect is earlier than a cause with its key */
};

enum channel_kind {
	CHANNEL_SEND = 1,
	CHANNEL_RECEIVE,
	CHANNEL_COLLECTIVE
};

struct channel {
	uint64_t local_key; /* 0 for a free slot */
	uint64_t count;
	uint64_t stride;
	uint64_t (*ticks)[2]; /* enter and leave of every stride-th */
};

struct marks {
	bool is_closed; /* counting stops at the first gap in the trace */
	uint32_t channel_count;
	struct channel channels[2 * MARK_CHANNELS];
};

struct channel *marks_find_channel(struct marks *marks, uint64_t local_key);
void marks_keep(struct channel *channel, uint64_t enter_ticks, uint64_t leave_ticks);

static inline uint32_t marks_slot(uint64_t local_key)
{
	return hash_spread(local_key) >> 32 & (2 * MARK_CHANNELS - 1);
}

static inline void marks_count(struct marks *marks, enum channel_kind kind, uint32_t comm, uint32_t peer,
                               uint64_t enter_ticks, uint64_t leave_ticks)
{
	uint64_t local_key = record_pair(peer, comm) << 2 | kind;
	struct channel *channel = &marks->channels[marks_slot(local_key)];
	if (channel->local_key != local_key && !(channel = marks_find_channel(marks, local_key)))
		return;
	if (!(channel->count++ & (channel->stride - 1)) && !marks->is_closed)
		marks_keep(channel, enter_ticks, leave_ticks);
}

/* Appends the thread's struct mark to `all`, and frees what `marks` holds. */
void marks_export(struct marks *marks, const struct facts *facts, GArray *all);
