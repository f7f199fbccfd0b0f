// Exceptions through instrumented functions, destructors and a named region.
#include "clock.h"

#include <strail.h>

#define FUNCTION __attribute__((noinline))

namespace mesh
{
static volatile int cleanups;

struct Guard {
	FUNCTION ~Guard()
	{
		cleanups = cleanups + 1;
	}
};

FUNCTION void fail(int code)
{
	if (cleanups >= 0)
		throw code;
}

FUNCTION void refine(int level)
{
	strail_region region("guarded");
	Guard guard;
	fail(level);
}

FUNCTION void refine(double factor)
{
	cleanups = cleanups + (factor < 0);
}
} // namespace mesh

int main()
{
	int caught = 0;
	for (int i = 0; i < 10; i++) {
		try {
			mesh::refine(i);
		} catch (int code) {
			caught += code == i;
		}
		burn(0.01);
		mesh::refine(0.5 * i);
	}
	return caught != 10 || mesh::cleanups != 10;
}
