/*
 * Shares the ticks' signal with the program, which goes on seeing its own handler and mask for it.
 *
 * Since the wrappers keep the signal unblocked, sigprocmask() does not hold off ticks.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Ignored by default, so that a tick after exec or after a reset of all handlers is harmless. */
#define TICKER_SIGNAL SIGURG

/* Puts `handler` in front of the program's. `on_unblock` is called when a thread unblocks the signal. */
void ticker_signal_claim(void (*handler)(int, siginfo_t *, void *), void (*on_unblock)(void));

/* Lets the signal through to the calling thread, while it stays blocked for the program if it was. */
void ticker_signal_admit(void);

/* In the handler, for a signal that is no tick: whether the program has it blocked in this thread. */
bool ticker_signal_is_blocked(const ucontext_t *context);

/* In the handler: makes the signal pending again, and really blocks it in this thread. */
void ticker_signal_defer(siginfo_t *info, ucontext_t *context);

/* In the handler: does what the program asked for. */
void ticker_signal_forward(siginfo_t *info, ucontext_t *context);

/*
 * In the handler, after a tick. The kernel drops a signal that is sent to a thread with a tick pending. Go preempts by
 * this one and never repeats it, but does not mind needless ones, so it gets every tick too.
 */
void ticker_signal_share(siginfo_t *info, ucontext_t *context);

/* In the child of a fork. */
void ticker_signal_forked(void);
