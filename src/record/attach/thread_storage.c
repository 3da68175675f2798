#include "record/attach/thread_storage.h"

#include <sys/syscall.h>
#include <unistd.h>

static uint64_t robust_list_of(pid_t tid)
{
	void *head = NULL;
	size_t size;
	syscall(SYS_get_robust_list, tid, &head, &size);
	return (uintptr_t)head;
}

/* 0 for a thread that glibc did not make. The registers of one that was left blocked are unknown,
 * but the kernel gives its list of robust futexes, which is at one place in every descriptor. */
static uint64_t storage_of(const struct ptracer *tracer, uint64_t offset,
			   const struct ptraced_thread *thread)
{
	const struct ptraced_thread *known = thread->stopped ? thread : tracer->caller;
	uint64_t pointer = attach_port.thread_pointer(&known->state), first_word;
	if (known != thread)
		pointer += robust_list_of(thread->tid) - robust_list_of(known->tid);
	/* The word there points to the descriptor, or else to the thread's table of variables. */
	bool is_glibcs =
		proc_peek(known->tid, pointer, &first_word, sizeof first_word) &&
		(attach_port.descriptor_precedes ? first_word != 0 : first_word == pointer);
	return is_glibcs ? pointer + offset : 0;
}

bool thread_storage_is_unused(const struct ptracer *tracer, uint64_t offset)
{
	size_t size = attach_port.spare_tls_size;
	uint8_t *bytes = xmalloc(size), used = 0;
	vec_each (thread, &tracer->threads) {
		uint64_t storage = thread->stopped ? storage_of(tracer, offset, thread) : 0;
		if (storage && proc_peek(thread->tid, storage, bytes, size))
			for (size_t i = 0; i < size; i++)
				used |= bytes[i];
	}
	free(bytes);
	return !used;
}

void thread_storage_clear(const struct ptracer *tracer, uint64_t offset)
{
	void *zeros = xcalloc(1, attach_port.spare_tls_size);
	vec_each (thread, &tracer->threads) {
		uint64_t storage = storage_of(tracer, offset, thread);
		if (storage)
			proc_poke(tracer->caller->tid, storage, zeros, attach_port.spare_tls_size);
	}
	free(zeros);
}
