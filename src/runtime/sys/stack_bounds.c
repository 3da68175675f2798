#include "runtime/sys/stack_bounds.h"

#include <pthread.h>
#include <sys/resource.h>

#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

#define LARGEST_STACK (UINT64_C(1) << (sizeof(void *) == 8 ? 38 : 28))

enum { USUAL_STACK = 8 << 20, DESCRIPTOR_WORDS = 256, LARGEST_STATIC_TLS = 64 << 20 };

void stack_bounds_of_main(uintptr_t *low, uintptr_t *high)
{
	*high = startup_stack_top;
	uint64_t size = sys_limit(RLIMIT_STACK);
	/* The program may raise its limit, so allow for growth halfway to the dynamic loader. */
	uintptr_t loader = startup_auxiliary(AT_BASE);
	if (loader && loader < *high)
		size = MAX(size, (*high - loader) / 2);
	*low = *high - (uintptr_t)MIN(MIN(size, LARGEST_STACK), *high);
}

/* glibc keeps a thread's descriptor at the top of its stack, and in it the stack's address next
 * to its size. Their offset differs between versions, so look for a pair that fits. */
void stack_bounds_of_thread(uintptr_t *low, uintptr_t *high)
{
	uintptr_t self = (uintptr_t)pthread_self();
	const uintptr_t *word = (const uintptr_t *)self;
	*high = self;
	*low = self - MIN(self, USUAL_STACK);
	for (size_t i = 0; i < DESCRIPTOR_WORDS; i++) {
		uintptr_t base = word[i], size = word[i + 1];
		if (base && base < self && size <= LARGEST_STACK && self - base >= 4096 &&
		    base + size > self && base + size - self < LARGEST_STATIC_TLS) {
			*low = base;
			return;
		}
	}
}
