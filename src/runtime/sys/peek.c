#include "runtime/sys/peek.h"

#include <sys/prctl.h>
#include <sys/uio.h>

#include "runtime/sys/clock.h"
#include "runtime/sys/sys.h"

enum { WINDOW_ALIGNMENT = 32 };

/* A seccomp filter may answer process_vm_readv by killing the process, and an emulator may lack it.
 * The page is then tested and read in place, which fails only if it is unmapped in between. */
static bool must_read_in_place;

static void begin_system_calls(struct peeker *peeker)
{
	peeker->busy_since = clock_ticks();
	/* A program can install a filter at any time. */
	if (!load_relaxed(&must_read_in_place) && sys(SYS_prctl, PR_GET_SECCOMP))
		store_relaxed(&must_read_in_place, true);
}

static bool copy_window(struct peeker *peeker, uintptr_t address)
{
	uintptr_t start = address & -(uintptr_t)WINDOW_ALIGNMENT;
	size_t size = MIN(PEEK_WINDOW_SIZE, SMALLEST_PAGE - start % SMALLEST_PAGE);
	struct iovec to = { peeker->window, size }, from = { (void *)start, size };
	/* Not the process id: the main thread may have exited. */
	long copied = sys(SYS_process_vm_readv, peeker->tid ? (long)peeker->tid : sys(SYS_gettid),
			  &to, 1, &from, 1, 0);
	if (sys_failed(copied) && copied != -EFAULT)
		store_relaxed(&must_read_in_place, true);
	peeker->start = start;
	peeker->size = copied == (long)size ? size : 0;
	peeker->bytes = peeker->window;
	return peeker->size;
}

static bool move_window(struct peeker *peeker, uintptr_t address)
{
	uintptr_t page = address & -(uintptr_t)SMALLEST_PAGE;
	if (!page)
		return false;
	if ((address | (SMALLEST_PAGE - 1)) < peeker->sp || page > peeker->stack_end) {
		if (!peeker->busy_since)
			begin_system_calls(peeker);
		if (!load_relaxed(&must_read_in_place) && copy_window(peeker, address))
			return true;
		if (!load_relaxed(&must_read_in_place) || !sys_readable(address, 1))
			return false;
	}
	peeker->start = page;
	peeker->size = SMALLEST_PAGE;
	peeker->bytes = (const uint8_t *)page;
	return true;
}

size_t peek_some(struct peeker *peeker, uintptr_t address, const uint8_t **bytes)
{
	if (address - peeker->start >= peeker->size && !move_window(peeker, address))
		return 0;
	*bytes = peeker->bytes + (address - peeker->start);
	return peeker->size - (address - peeker->start);
}

bool peek_number(struct peeker *peeker, uintptr_t address, size_t size, uint64_t *out)
{
	*out = 0;
	for (size_t done = 0; done < size;) {
		const uint8_t *bytes;
		size_t available = peek_some(peeker, address + done, &bytes);
		if (!available)
			return false;
		for (size_t i = 0; i < available && done < size; i++)
			*out |= (uint64_t)bytes[i] << done++ * 8;
	}
	return true;
}
