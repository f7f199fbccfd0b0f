/*
 * Elects one process for a piece of work, on file systems that lack flock(). The lock is a symbolic link that names
 * its holder, who keeps touching it; the lock of a holder that died is passed over.
 */
#pragma once

#include <glib.h>

struct lock;

/* Waits for as long as another holder shows signs of life. Returns NULL with errno set. */
struct lock *lock_take(const char *path);

void lock_release(struct lock *lock);

typedef struct lock Lock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, lock_release)
