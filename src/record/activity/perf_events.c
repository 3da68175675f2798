#include "record/activity/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/cursor.h"

/* An ordinary user may lock 516 kB for each CPU, for all recordings together. */
enum { LARGEST_RING = 256 << 10, SMALLEST_RING = 16 << 10, ALL_RINGS = 16 << 20 };
/* Only a mapping's record is longer, by its path. */
enum { RECORD_PREFIX = 64, USUAL_RECORD_LIMIT = 512 };
/* Each event takes a descriptor, and over a kilobyte in the kernel. */
enum { EVENT_LIMIT = 1 << 16 };

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr attributes_for(struct sampling sampling)
{
	uint64_t period_ns = sampling.can_stop ? 0 : sampling.period_ns;
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
		.sample_period = period_ns,
		/* The first frame is the program's instruction, also for a sample in the kernel. */
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = 1,
		.exclude_callchain_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
		.context_switch = true,
		.task = true,
		.comm = true,
		.mmap = sampling.period_ns != 0,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		/* The recorder never calls exec, so only the copies in its children come on. */
		.inherit = true,
		.disabled = true,
		.enable_on_exec = true,
	};
}

static bool map_ring(struct perf_ring *ring, size_t size)
{
	size_t page = (size_t)getpagesize();
	for (ring->size = MAX(size, page); ring->size >= SMALLEST_RING; ring->size /= 2) {
		ring->page = mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  ring->fd, 0);
		if (ring->page != MAP_FAILED)
			return true;
	}
	close(ring->fd);
	errno = ENOMEM;
	return false;
}

static bool give_up(struct perf_events *events)
{
	int cause = errno;
	perf_events_close(events);
	errno = cause;
	return false;
}

/* A thread that has ended is no failure. */
static bool add_event(descriptor_vec *events, struct perf_event_attr attributes, pid_t tid,
		      const struct perf_ring *ring)
{
	int fd = open_event(&attributes, tid, ring->cpu);
	if (fd < 0)
		return errno == ESRCH;
	vec_push(events, fd);
	return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

/* `attributes` are those of the event for switches. */
static bool add_sampler(struct perf_events *events, struct perf_event_attr attributes, pid_t tid,
			const struct perf_ring *ring)
{
	if (!events->sampling.can_stop || !events->sampling.period_ns)
		return true;
	attributes.config = PERF_COUNT_SW_CPU_CLOCK;
	attributes.sample_period = events->sampling.period_ns;
	attributes.context_switch = attributes.task = attributes.comm = attributes.mmap = false;
	return add_event(&events->samplers, attributes, tid, ring);
}

bool perf_events_open(struct perf_events *events, struct sampling sampling)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t size = LARGEST_RING;
	while (size > SMALLEST_RING && size * (size_t)cpus > ALL_RINGS)
		size /= 2;
	events->attributes = attributes_for(sampling);
	events->sampling = sampling;
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct perf_ring ring = { cpu, .fd = open_event(&events->attributes, 0, cpu) };
		if (ring.fd < 0 && errno == EACCES && !events->rings.count) {
			events->attributes.exclude_kernel = true;
			ring.fd = open_event(&events->attributes, 0, cpu);
		}
		if (ring.fd < 0 || !map_ring(&ring, size))
			return give_up(events);
		vec_push(&events->rings, ring);
		if (!add_sampler(events, events->attributes, 0, &ring))
			return give_up(events);
	}
	return true;
}

bool perf_events_follow(struct perf_events *events, pid_t tid)
{
	struct perf_event_attr attributes = events->attributes;
	struct rlimit files;
	attributes.disabled = attributes.enable_on_exec = false;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	errno = EMFILE;
	if (events->others.count + events->samplers.count + events->rings.count >
	    MIN(files.rlim_cur / 4 * 3, EVENT_LIMIT))
		return give_up(events);
	vec_each (ring, &events->rings)
		if (!add_event(&events->others, attributes, tid, ring) ||
		    !add_sampler(events, attributes, tid, ring))
			return give_up(events);
	return true;
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *out, size_t size)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t at = (size_t)(position & (ring->size - 1)), first = MIN(size, ring->size - at);
	memcpy(mempcpy(out, data + at, first), data, size - first);
}

static void read_ids(struct cursor *c, struct perf_note *note)
{
	note->pid = (uint32_t)cursor_uint(c, 4);
	note->tid = (uint32_t)cursor_uint(c, 4);
}

static void read_sample(struct cursor *c, struct perf_note *note)
{
	read_ids(c, note);
	note->ns = cursor_uint(c, 8);
	for (uint64_t frames = cursor_uint(c, 8); frames && !note->address && !c->overrun;
	     frames--) {
		uint64_t frame = cursor_uint(c, 8);
		note->address = frame < PERF_CONTEXT_MAX ? frame : 0;
	}
}

static void read_task(struct cursor *c, struct perf_note *note)
{
	note->pid = (uint32_t)cursor_uint(c, 4);
	note->address = cursor_uint(c, 4);
	note->tid = (uint32_t)cursor_uint(c, 4);
}

static bool read_mapping(struct cursor *c, struct perf_note *note)
{
	read_ids(c, note);
	note->address = cursor_uint(c, 8);
	note->size = cursor_uint(c, 8);
	cursor_uint(c, 8);
	const uint8_t *path = cursor_bytes(c, 2);
	return path && memcmp(path, "//", 2) != 0; /* "//anon" */
}

/* Always sets the time. False for a record that is of no use. */
static bool read_record(const struct perf_ring *ring, uint64_t position,
			struct perf_event_header header, struct perf_note *note)
{
	uint8_t body[RECORD_PREFIX];
	struct {
		uint32_t pid, tid;
		uint64_t ns;
	} ending;
	struct cursor c = cursor_over(body, MIN(header.size - sizeof header, sizeof body));
	c.big_endian = BYTE_ORDER == BIG_ENDIAN;
	copy_out(ring, position + sizeof header, body, c.size);
	copy_out(ring, position + header.size - sizeof ending, &ending, sizeof ending);
	*note = (struct perf_note){ .ns = ending.ns, .pid = ending.pid, .tid = ending.tid };
	switch (header.type) {
	case PERF_RECORD_SWITCH:
		note->kind = !(header.misc & PERF_RECORD_MISC_SWITCH_OUT)        ? PERF_SWITCHED_IN
			     : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PERF_PREEMPTED
										 : PERF_BLOCKED;
		return true;
	case PERF_RECORD_SAMPLE:
		note->kind = PERF_SAMPLED;
		note->in_kernel =
			(header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		read_sample(&c, note);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note->kind = header.type == PERF_RECORD_FORK ? PERF_FORKED : PERF_EXITED;
		read_task(&c, note);
		return true;
	case PERF_RECORD_COMM:
		note->kind = PERF_EXECED;
		return header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_MMAP:
		note->kind = PERF_MAPPED;
		return read_mapping(&c, note);
	default:
		return false;
	}
}

/* The kernel tells of a loss only with the next record that fits, by when the states of the threads
 * would be settled wrongly. So a ring that was nearly full is taken to have overflowed. */
static void read_ring(struct perf_ring *ring, uint64_t until_ns, perf_note_vec *out)
{
	uint64_t head = load_acquire(&ring->page->data_head), first = ring->page->data_tail;
	uint64_t tail = first;
	while (tail < head) {
		struct perf_event_header header;
		struct perf_note note;
		copy_out(ring, tail, &header, sizeof header);
		bool useful = read_record(ring, tail, header, &note);
		if (note.ns > until_ns)
			break;
		if (useful)
			vec_push(out, note);
		ring->last_ns = note.ns;
		tail += header.size;
	}
	store_release(&ring->page->data_tail, tail);
	if (load_acquire(&ring->page->data_head) - first > ring->size - USUAL_RECORD_LIMIT)
		vec_push(out, ((struct perf_note){ .ns = ring->last_ns + 1, .kind = PERF_LOST }));
}

static int compare_notes(const void *left, const void *right)
{
	return COMPARE(((const struct perf_note *)left)->ns, ((const struct perf_note *)right)->ns);
}

void perf_events_read(struct perf_events *events, uint64_t until_ns, perf_note_vec *out)
{
	vec_each (ring, &events->rings)
		read_ring(ring, until_ns, out);
	vec_sort(out, compare_notes);
}

static void close_all(descriptor_vec *events)
{
	vec_each (fd, events)
		close(*fd);
	vec_free(events);
}

void perf_events_stop_sampling(struct perf_events *events)
{
	close_all(&events->samplers);
	events->sampling.period_ns = 0;
}

void perf_events_close(struct perf_events *events)
{
	perf_events_stop_sampling(events);
	close_all(&events->others);
	vec_each (ring, &events->rings) {
		munmap(ring->page, (size_t)getpagesize() + ring->size);
		close(ring->fd);
	}
	vec_free(&events->rings);
}
