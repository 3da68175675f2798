#include "runtime/sys/clock.h"

#include <time.h>

#include "runtime/sys/image.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

bool clock_uses_counter;
static struct coarse_clock no_coarse_clock;
struct coarse_clock *coarse_clock = &no_coarse_clock;

/* Called directly, because libc's wrapper may be replaced or traced. */
static int (*vdso_clock_gettime)(clockid_t clock, long time[2]);

void clock_start(void)
{
	struct image vdso = { .bytes = (const uint8_t *)startup_auxiliary(AT_SYSINFO_EHDR),
			      .size = SIZE_MAX };
	if (!vdso.bytes || !image_parse(&vdso))
		return;
	uintptr_t bias = (uintptr_t)vdso.bytes - image_segment(&vdso, PT_LOAD)->p_vaddr;
	vdso_clock_gettime =
		(int (*)(clockid_t, long *))image_find_symbol(&vdso, bias, TARGET_VDSO_CLOCK);
}

bool clock_counter_is_reliable(void)
{
	const char *choice = startup_variable(CLOCK_VARIABLE);
	char sources[256];
	if (choice && text_equal(choice, "monotonic"))
		return false;
	if (!sys_read_text(CLOCK_SOURCES_PATH, sources, sizeof sources))
		return target_ticks_are_steady();
	return text_find(sources, TARGET_CLOCK_SOURCE " ");
}

static uint64_t read_ns(clockid_t clock)
{
	long time[2] = { 0, 0 };
	if (!vdso_clock_gettime || vdso_clock_gettime(clock, time))
		sys(SYS_clock_gettime, clock, time);
	return (uint64_t)time[0] * 1000000000 + (uint64_t)time[1];
}

uint64_t clock_monotonic_ns(void)
{
	return read_ns(CLOCK_MONOTONIC);
}

uint64_t clock_wall_ns(void)
{
	return read_ns(CLOCK_REALTIME);
}

void clock_check_coarse(void)
{
	uintptr_t ticks = load_relaxed(&coarse_clock->ticks);
	if (ticks && (int64_t)(clock_ticks() - ticks) > (int64_t)coarse_clock->stale_ticks)
		clock_ticks_for_order();
}

static clock_reader *reader(void)
{
	return clock_uses_counter ? target_ticks : clock_monotonic_ns;
}

struct clock_pair clock_pair_now(void)
{
	return clock_pair_read(reader(), clock_monotonic_ns);
}

uint32_t clock_cost_ps(void)
{
	return clock_read_cost(reader(), clock_monotonic_ns);
}
