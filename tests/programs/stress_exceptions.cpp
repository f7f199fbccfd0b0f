// Three threads throw through frames with destructors, for as many milliseconds of CPU time as the argument says.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <string>
#include <thread>

static thread_local long destroyed;

struct Counted {
	~Counted()
	{
		destroyed++;
	}
};

__attribute__((noinline)) static void descend(int depth, long round)
{
	Counted counted;
	if (depth == 0)
		throw std::runtime_error(std::to_string(round));
	if (depth > 0)
		descend(depth - 1, round);
}

static void throw_until(std::clock_t end)
{
	for (long round = 1; std::clock() < end; round++) {
		try {
			descend(9, round);
		} catch (const std::runtime_error &error) {
			if (std::stol(error.what()) != round)
				std::abort();
		}
		if (destroyed != 10 * round)
			std::abort();
	}
}

int main(int, char **argv)
{
	std::clock_t end = std::atol(argv[1]) * (CLOCKS_PER_SEC / 1000);
	std::thread first(throw_until, end), second(throw_until, end);
	throw_until(end);
	first.join();
	second.join();
	std::puts("done");
}
