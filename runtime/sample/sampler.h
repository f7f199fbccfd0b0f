/* What a thread's ticks do: wake a busy process, show signs of life, and take samples. All async-signal-safe. */
#pragma once

#include <stdbool.h>

/* Slow ticks for the calling thread, which notice when it is worth recording. */
void sampler_watch_thread(void);

/* Ticks at the sample rate in the modes that sample, else slow ones. */
void sampler_sample_thread(void);

void sampler_stop_thread(void);

/* As a recording process exits. */
void sampler_end_process(void);

/* While held, the calling thread ignores its ticks. Returns the state before. */
bool sampler_hold(bool held);

void sampler_restart_in_child(void);
