/* Ends the target.h of a CPU that has no counter which every program may read. */
#pragma once

#include <sys/syscall.h>
#include <time.h>

/* The kernel lists no source of this name, so events are timed by clock_gettime. */
#define TARGET_CLOCK_SOURCE "(none)"

static inline bool target_ticks_are_steady(void)
{
	return false;
}

static inline uint64_t target_ticks(void)
{
	long time[2] = { 0, 0 };
	target_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, (long)time, 0, 0, 0, 0);
	return (uint64_t)time[0] * 1000000000 + (uint64_t)time[1];
}
