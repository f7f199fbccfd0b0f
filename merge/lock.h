/*
 * Elects one process for a piece of work, on file systems that lack flock(). The lock is a symbolic link that names
 * its holder, who keeps touching it; the lock of a holder that died is passed over.
 */
#pragma once

#include <glib.h>

struct lock;

/* Waits for as long as another holder shows signs of life, and says so if that is long. Returns NULL with errno set. */
struct lock *lock_take(const char *path);

/* A free path for the holder's unfinished work. It is removed on release, or by the successor of a holder that died. */
const char *lock_workspace(const struct lock *lock);

/* False if the holder stood still for so long that it was taken for dead. */
gboolean lock_is_held(const struct lock *lock);

void lock_release(struct lock *lock);

typedef struct lock Lock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, lock_release)
