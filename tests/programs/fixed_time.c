/* Makes a program that seeds itself from the time of day deterministic. */
#include <sys/time.h>

__attribute__((xray_never_instrument)) int gettimeofday(struct timeval *restrict tv,
							void *restrict tz)
{
	*tv = (struct timeval){ .tv_sec = tz ? 0 : 1000000000 };
	return 0;
}
