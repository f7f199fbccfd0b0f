/* A library that computes as it is loaded, called and unloaded. */
long plugin_sum(long count);

static __thread long total;

long plugin_sum(long count)
{
	total = 0;
	for (volatile long i = 1; i <= count; i++)
		total += i;
	return total;
}

__attribute__((constructor, destructor)) static void spin(void)
{
	plugin_sum(5000);
}
