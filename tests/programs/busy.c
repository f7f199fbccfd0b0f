/* Work for the sampler, without MPI. The functions are exported, so that a stripped copy still has their names. */
#include "clock.h"
#include "scenario.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

void leaf(double seconds);
void middle(int count);
void outer(void);

FRAME void leaf(double seconds)
{
	burn(seconds);
}

/* A frame of variable size has other unwind rules than its neighbours. */
FRAME void middle(int count)
{
	volatile char room[count];

	room[count - 1] = 0;
	leaf(0.6 + room[count - 1]);
}

FRAME void outer(void)
{
	middle(100);
}

static FRAME void *first_worker(void *result)
{
	leaf(0.3);
	return result;
}

static FRAME void *second_worker(void *result)
{
	leaf(0.6);
	return result;
}

static void threads(void)
{
	pthread_t first;
	pthread_t second;

	REQUIRE(pthread_create(&first, NULL, first_worker, NULL) == 0);
	REQUIRE(pthread_create(&second, NULL, second_worker, NULL) == 0);
	leaf(0.3);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static FRAME void nap(void)
{
	REQUIRE(sleep(1) == 0);
	leaf(0.3);
}

static void count_interruption(int result, int *count)
{
	*count += result < 0 && errno == EINTR;
}

/* None of these calls is restarted after a handler, whatever SA_RESTART says. */
static void interruptible(void)
{
	const struct timespec brief = {.tv_nsec = 20000};
	struct epoll_event event;
	int epoll = epoll_create1(0);
	int count = 0;

	while (clock_s(CLOCK_THREAD_CPUTIME_ID) < 1) {
		leaf(0.0001);
		count_interruption(nanosleep(&brief, NULL), &count);
		count_interruption(ppoll(NULL, 0, &brief, NULL), &count);
		count_interruption(pselect(0, NULL, NULL, NULL, &brief, NULL), &count);
		for (int i = 0; i < 200; i++) {
			count_interruption(poll(NULL, 0, 0), &count);
			count_interruption(epoll_wait(epoll, &event, 1, 0), &count);
		}
	}
	printf("%d interrupted\n", count);
}

/* Spins on the clock for some milliseconds, and prints the seconds that interrupts and their handlers took from it. */
static void stolen(void)
{
	double last_s = clock_s(CLOCK_MONOTONIC);
	double end_s = last_s + (double)number_argument(0) / 1000;
	double stolen_s = 0;

	while (last_s < end_s) {
		double now_s = clock_s(CLOCK_MONOTONIC);

		/* A longer gap is another process's turn. */
		if (now_s - last_s > 0.5e-6 && now_s - last_s < 500e-6)
			stolen_s += now_s - last_s;
		last_s = now_s;
	}
	printf("%f\n", stolen_s);
}

static void for_milliseconds(void)
{
	leaf((double)number_argument(0) / 1000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"chain", outer},   {"threads", threads},      {"nap", nap}, {"interruptible", interruptible},
	        {"stolen", stolen}, {"for", for_milliseconds},
	};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
