/*
 * Explicit tasks. A task that begins inside another suspends it, and takes its place in the call tree: recursive tasks
 * would otherwise have as many call paths as instances.
 */
#pragma once

#include "runtime/omp/construct.h"

/* A task's id is below 2^TASK_ID_BITS. */
#define TASK_ID_BITS 42

/* Returns the id of a new task, or 0 if the thread is not recorded. */
uint64_t task_create(struct caller caller);

struct task {
	uint64_t id;
	uintptr_t address;  /* of its line, or 0 */
	uintptr_t identity; /* any value that tells it from the others on this thread */
	bool is_resumed;    /* an untied task that has run before */
};

/* Frames from the caller up are the runtime's. */
void task_begin(struct caller caller, struct task task);

/* Does nothing unless that task is the one that the thread runs. */
void task_end(struct caller caller, uintptr_t identity, bool is_complete);

/* Returns the identity of the task that the thread runs or, at depth 1, of the one that this suspended; else 0. */
uintptr_t task_running(unsigned depth);
