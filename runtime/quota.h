/* How much trace the processes of a job may write on one node. Async-signal-safe. */
#pragma once

#include <stddef.h>

enum quota_answer {
	QUOTA_GRANTED,
	QUOTA_JUST_SPENT, /* for exactly one caller on the node */
	QUOTA_SPENT,
};

enum quota_answer quota_take(size_t bytes);
