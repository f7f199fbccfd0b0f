/* A stack for each thread's ticks, since the one that they interrupt may have little room left. Async-signal-safe. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Not re-entrant. Does nothing if there is no memory for the stack. */
void side_stack_run(const void *ucontext, uint64_t cpu_ns, void (*work)(const void *ucontext, uint64_t cpu_ns));

void side_stack_free(void);

/*
 * The kernel still puts the signal's frame on the thread's own stack. Returns the attributes for a new thread: if they
 * ask for a small stack, `copy`, which asks for more and needs no destruction.
 */
const pthread_attr_t *side_stack_pad(const pthread_attr_t *attributes, pthread_attr_t *copy);
