/* Prints docs/settings.md. */
#include "config/settings.h"

int main(void)
{
	settings_print_manual(stdout);
	return fflush(stdout) != 0;
}
