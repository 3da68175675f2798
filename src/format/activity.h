/* A thread's activity is what the kernel did with it: when it ran, and where; when it was blocked,
 * and on what; and when it waited for a CPU. The recorder sees that from outside the process, and
 * stores it as stretches of time in CHUNK_ACTIVITY. CHUNK_PLACES names the code that was sampled.
 * docs/trace-format.md has the layout of both. */
#pragma once

enum stretch_kind {
	STRETCH_UNKNOWN,
	STRETCH_RUNNING,
	STRETCH_BLOCKED,
	STRETCH_PREEMPTED, /* it could run, and waited for a CPU */
	STRETCH_SAMPLED,   /* it ran, and a sample was taken at the end */
	STRETCH_WAIT,      /* it was blocked, and the recorder saw on what */
	STRETCH_ENDED,     /* has no length: the thread is gone from here on */
};

enum wait_kind {
	WAIT_SYSCALL, /* nothing is known but the system call, and perhaps its file */
	WAIT_FAULT,   /* outside any system call: on a page fault, or stopped */
	WAIT_FUTEX,   /* such as a condition variable or a semaphore */
	WAIT_LOCK,    /* one that does not say who holds it */
	/* These have a holder. */
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_JOIN,
	WAIT_KINDS,
};

enum place_flag {
	PLACE_KERNEL = 1, /* the kernel was working for the code that is named */
	PLACE_TRACER = 2,
};

enum activity_flag {
	ACTIVITY_SAMPLES_KERNEL = 1, /* otherwise time in the kernel leaves no samples */
	ACTIVITY_PRESUMES = 2,       /* there are no perf events, at least by now */
};

enum {
	STRETCH_KIND_BITS = 3,
	WAIT_TEXT_LIMIT = 256, /* of a system call's name or a file's, with the NUL */
	SEGMENT_SIZE_LIMIT = 8192,
	PLACE_LIMIT = 1 << 22,
};
