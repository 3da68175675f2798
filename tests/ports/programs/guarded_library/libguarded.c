/* Built with BTI and without the C library's start files, which Debian does not mark for it. */
static volatile int sink;

__attribute__((noinline)) static int target(int n)
{
	return n + sink;
}

static int (*volatile chosen)(int) = target;

/* With BTI, the compiler makes this tail call through x16. */
int guarded(int n)
{
	return chosen(n + 1);
}

/* Calls past the landing pad, which must be refused. */
int trespass(void)
{
	return ((int (*)(int))((char *)chosen + 4))(0) + sink;
}
