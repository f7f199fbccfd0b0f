#include "runtime/sample/ticker_signal.h"

#include "runtime/compiler.h"
#include "runtime/library_symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(signal) ((uint64_t)1 << ((signal)-1))

/*
 * A blocked tick would stay pending, to come out of sigwait() or to interrupt ppoll(), so the signal is kept unblocked.
 * Whether the program has blocked it is noted in the mask bit of SIGSTKFLT, which Linux never raises. Unlike a
 * variable, that bit follows new threads, handlers, siglongjmp() and setcontext().
 */
#define TICK BIT(TICKER_SIGNAL)
#define STAND_IN BIT(SIGSTKFLT)
/* Marks the masks that come from sigfillset(), and so hold SIGSTKFLT without meaning it. */
#define BLANKET BIT(SIGPWR)
/* For thread cancellation and setuid(); libc lets nobody block them. */
#define LIBC_SIGNALS (BIT(32) | BIT(33))

#define ACTION_SLOTS 4

/* Other names for libc's own functions. dlsym() would not do: these may first be called in a signal handler. */
extern int libc_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction");
extern sighandler_t libc_signal(int, sighandler_t) __asm__("ssignal");

static void (*tick_handler)(int, siginfo_t *, void *);
static void (*unblock_hook)(void);
static _Atomic long claiming_process;

/* Slots take turns, so that a handler in another thread never sees half an action. */
static struct sigaction program_actions[ACTION_SLOTS];
static _Atomic unsigned current_action, actions_set;
static _Atomic sighandler_t go_handler, other_handler; /* the last of each kind that the loader was asked about */

static uint64_t bits_of(const sigset_t *set)
{
	uint64_t bits;

	memcpy(&bits, set, sizeof(bits));
	return bits;
}

static uint64_t change_mask(int how, uint64_t bits)
{
	uint64_t before = 0;

	syscall(SYS_rt_sigprocmask, how, &bits, &before, sizeof(bits));
	return before;
}

static uint64_t to_kernel(uint64_t mask)
{
	if (mask & TICK)
		return (mask & ~TICK) | STAND_IN;
	return mask & BLANKET ? mask & ~STAND_IN : mask;
}

static uint64_t to_program(uint64_t mask)
{
	return (mask & ~STAND_IN) | (mask & STAND_IN ? TICK : 0) | (mask & BLANKET ? STAND_IN : 0);
}

static bool has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* No handler of the program may interrupt a tick, for it might never return. Faults have to get through. */
static int install_handler(int flags, struct sigaction *before)
{
	struct sigaction action = {.sa_sigaction = tick_handler, .sa_flags = SA_SIGINFO | flags};
	uint64_t mask = ~(STAND_IN | LIBC_SIGNALS | BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGSYS));

	memcpy(&action.sa_mask, &mask, sizeof(mask));
	return libc_sigaction(TICKER_SIGNAL, &action, before);
}

/* Go sets its action again from inside its handler, where the loader's lock must not be taken: so the verdict is kept.
 */
static void look_for_go(const struct sigaction *action)
{
	const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
	sighandler_t handler = action->sa_handler;
	Dl_info info;
	struct link_map *library;

	if (!has_handler(action) || handler == go_handler || handler == other_handler ||
	    (action->sa_flags & flags) != flags || !(bits_of(&action->sa_mask) & BLANKET))
		return;
	if (dladdr1(handler, &info, (void **)&library, RTLD_DL_LINKMAP) && library_symbol(library, "_cgo_topofstack"))
		go_handler = handler;
	else
		other_handler = handler;
}

static bool has_go_handler(const struct sigaction *action)
{
	return has_handler(action) && action->sa_handler == go_handler;
}

static void set_program_action(const struct sigaction *action)
{
	unsigned slot = ++actions_set % ACTION_SLOTS;

	look_for_go(action);
	program_actions[slot] = *action;
	current_action = slot;
	install_handler(has_handler(action) ? action->sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART, NULL);
}

void ticker_signal_claim(void (*handler)(int, siginfo_t *, void *), void (*on_unblock)(void))
{
	if (claiming_process)
		return;
	tick_handler = handler;
	unblock_hook = on_unblock;
	if (install_handler(SA_RESTART, &program_actions[0]) < 0)
		return;
	if (has_handler(&program_actions[0]))
		set_program_action(&program_actions[0]);
	claiming_process = syscall(SYS_getpid);
}

void ticker_signal_forked(void)
{
	if (claiming_process)
		claiming_process = syscall(SYS_getpid);
}

void ticker_signal_admit(void)
{
	uint64_t mask = change_mask(SIG_BLOCK, 0);

	if (mask & TICK)
		change_mask(SIG_SETMASK, to_kernel(mask));
}

bool ticker_signal_is_blocked(const ucontext_t *context)
{
	/* Under sigsuspend() and the like, the context holds the mask to go back to, not the one in force. */
	return (bits_of(&context->uc_sigmask) & (TICK | STAND_IN)) == STAND_IN && change_mask(SIG_BLOCK, 0) & STAND_IN;
}

void ticker_signal_defer(siginfo_t *info, ucontext_t *context)
{
	long process = syscall(SYS_getpid);

	sigaddset(&context->uc_sigmask, TICKER_SIGNAL);
	if (info->si_code == SI_TKILL)
		syscall(SYS_rt_tgsigqueueinfo, process, syscall(SYS_gettid), TICKER_SIGNAL, info);
	/* Only the main thread may pass on who the sender was. */
	else if (syscall(SYS_rt_sigqueueinfo, process, TICKER_SIGNAL, info) < 0)
		syscall(SYS_kill, process, TICKER_SIGNAL);
}

void ticker_signal_forward(siginfo_t *info, ucontext_t *context)
{
	struct sigaction action = program_actions[current_action];

	if (!has_handler(&action))
		return;
	if (action.sa_flags & SA_RESETHAND) {
		struct sigaction reset = action;

		reset.sa_handler = SIG_DFL;
		set_program_action(&reset);
	}

	uint64_t added = bits_of(&action.sa_mask) | (action.sa_flags & SA_NODEFER ? 0 : TICK);

	/* A tick inside Go's handler could not be passed on, so it waits. */
	change_mask(SIG_SETMASK,
	            (bits_of(&context->uc_sigmask) & ~TICK) | (has_go_handler(&action) ? added : to_kernel(added)));
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(TICKER_SIGNAL, info, context);
	else
		action.sa_handler(TICKER_SIGNAL);
}

void ticker_signal_share(siginfo_t *info, ucontext_t *context)
{
	if (has_go_handler(&program_actions[current_action]) && !ticker_signal_is_blocked(context))
		ticker_signal_forward(info, context);
}

static int change_action(int number, const struct sigaction *action, struct sigaction *before)
{
	if (number != TICKER_SIGNAL || !claiming_process)
		return libc_sigaction(number, action, before);

	struct sigaction old = program_actions[current_action];

	/* The child of a vfork has its own handlers but the parent's memory. */
	if (action && syscall(SYS_getpid) != claiming_process)
		libc_sigaction(number, action, NULL);
	else if (action)
		set_program_action(action);
	if (before)
		*before = old;
	return 0;
}

static sighandler_t change_handler(int number, sighandler_t handler, int flags)
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, before;

	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	if (!(flags & SA_NODEFER))
		sigaddset(&action.sa_mask, number);
	return change_action(number, &action, &before) < 0 ? SIG_ERR : before.sa_handler;
}

static int change_program_mask(int how, const sigset_t *set, sigset_t *before)
{
	bool claimed = claiming_process;
	uint64_t wanted = set ? bits_of(set) & ~LIBC_SIGNALS : 0;
	uint64_t bits = claimed ? to_kernel(wanted) | (how == SIG_UNBLOCK ? wanted & TICK : 0) : wanted;

	if (syscall(SYS_rt_sigprocmask, how, set ? &bits : NULL, before, sizeof(bits)) < 0)
		return -1;
	if (claimed && before) {
		bits = to_program(bits_of(before));
		memcpy(before, &bits, sizeof(bits));
	}
	if (claimed && set && how != SIG_BLOCK && (how == SIG_UNBLOCK) == !!(wanted & TICK))
		unblock_hook();
	return 0;
}

EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
	return change_action(sig, act, oact);
}

EXPORT sighandler_t signal(int sig, sighandler_t handler)
{
	return sig == TICKER_SIGNAL ? change_handler(sig, handler, SA_RESTART) : libc_signal(sig, handler);
}

/* What signal() becomes in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
	return change_handler(sig, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
	return change_program_mask(how, set, oset);
}

EXPORT int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
	int saved_errno = errno;
	int error = change_program_mask(how, newmask, oldmask) < 0 ? errno : 0;

	errno = saved_errno;
	return error;
}
