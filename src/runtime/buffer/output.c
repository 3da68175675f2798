#include "runtime/buffer/output.h"

#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/buffer/output_descriptor.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

/* Long enough to give the counter's rate to a few parts in ten thousand. */
enum { CALIBRATION_NS = 200000, LOCK_TRIES = 1000, LOCK_RETRY_US = 1000 };

static char path[PATH_MAX];
static struct output_head *head;
static uint8_t zeros[BLOCK_SPAN];

/* The path is made absolute, because the program may change directory. */
static void expand_path(const char *pattern)
{
	struct text text = sys_path_start(pattern, path, sizeof path);
	for (; *pattern; pattern++) {
		if (text_after(pattern, "%p")) {
			text_add_number(&text, (uint64_t)sys(SYS_getpid));
			pattern++;
		} else {
			text_add(&text, (const char[]){ *pattern, '\0' });
		}
	}
}

static struct output_member this_member(void)
{
	enum { FIELDS_FROM_NAME_TO_START_TIME = 20 };
	struct output_member member = { (uint32_t)sys(SYS_getpid), 0 };
	char status[400];
	if (!sys_read_text("/proc/self/stat", status, sizeof status))
		return member;
	const char *at = status + text_length(status);
	while (at > status && *at != ')')
		at--;
	for (int field = 0; at && field < FIELDS_FROM_NAME_TO_START_TIME; field++)
		at = text_find(at, " ");
	member.start_time = at ? (uint32_t)text_number(at) : 0;
	return member;
}

void output_add_member(uint32_t number)
{
	head->members[number % OUTPUT_MEMBER_COUNT] = this_member();
}

static long write_parts(int fd, const struct iovec *parts, size_t count)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += parts[i].iov_len;
	struct file_status status;
	if (sys_status(fd, &status) && status.size + size > sys_limit(RLIMIT_FSIZE))
		return -EFBIG;
	long written = sys(SYS_writev, fd, parts, count);
	if (written == -EFBIG)
		signals_discard(SIGXFSZ);
	return written < 0 ? written : (size_t)written < size ? -ENOSPC : 0;
}

static bool read_head(int fd, struct output_head *out)
{
	return sys(SYS_lseek, fd, 0, SEEK_SET) == 0 &&
	       sys(SYS_read, fd, out, sizeof *out) == sizeof *out &&
	       load_le64(out->header.magic) == load_le64(TRACE_MAGIC) &&
	       le32toh(out->header.version) == TRACE_VERSION &&
	       out->header.byte_order == TRACE_BYTE_ORDER_MARK && out->header.size == sizeof *out;
}

static bool is_member(int fd)
{
	struct output_head old = { 0 };
	struct output_member self = this_member();
	if (!read_head(fd, &old))
		return false;
	for (size_t i = 0; i < OUTPUT_MEMBER_COUNT; i++)
		if (old.members[i].pid == self.pid && old.members[i].start_time == self.start_time)
			return true;
	return false;
}

static long start_file(int fd)
{
	clock_uses_counter = clock_counter_is_reliable();
	struct output_head fresh = {
		.header = { .version = htole32(TRACE_VERSION),
			    .byte_order = TRACE_BYTE_ORDER_MARK,
			    .size = sizeof fresh,
			    .flags = TRACE_SELF_RECORDED |
				     (clock_uses_counter ? TRACE_CYCLE_COUNTER : 0),
			    .wall_ns = clock_wall_ns() },
		.session = { .origin = clock_pair_now(), .cycle_counter = clock_uses_counter },
	};
	memcpy(fresh.header.magic, TRACE_MAGIC, sizeof fresh.header.magic);
	fresh.header.probe_ps = clock_cost_ps();
	while (clock_monotonic_ns() - fresh.session.origin.ns < CALIBRATION_NS)
		continue;
	sys(SYS_fchmod, fd, 0600);
	long error = sys(SYS_ftruncate, fd, 0);
	return error ? error : write_parts(fd, &(struct iovec){ &fresh, sizeof fresh }, 1);
}

static long lock(int fd, short type)
{
	return sys(SYS_FCNTL, fd, F_OFD_SETLK, &(struct flock){ .l_type = type });
}

/* Every recording process holds a read lock, which its mapping keeps even if the descriptor
 * is closed. Only a process that gets the write lock, and so is alone, may truncate the file. */
static long claim(int fd)
{
	struct file_status status;
	struct output_head found = { 0 };
	if (!sys_status(fd, &status) || !status.regular)
		return -ENODEV;
	long error = lock(fd, F_WRLCK) != -EAGAIN && !is_member(fd) ? start_file(fd) : 0;
	for (int try = 0; !error && lock(fd, F_RDLCK) == -EAGAIN; try++) {
		error = try < LOCK_TRIES ? 0 : -EBUSY;
		sys_sleep_us(LOCK_RETRY_US);
	}
	if (error || !read_head(fd, &found))
		return error ? error : -EBUSY;
	head = sys_map(NULL, sizeof *head, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return head ? 0 : -ENODEV;
}

struct output_head *output_open(const char *pattern)
{
	expand_path(pattern);
	BLOCK_SIGNALS_IN_SCOPE();
	int fd = sys_open(path, O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK);
	long error = fd < 0 ? fd : claim(fd);
	if (error) {
		sys_close(fd);
		process_warn("cannot record to", path, "", error);
	} else {
		descriptor_keep(fd, path);
	}
	return head;
}

static bool finish_write(long error, size_t size)
{
	if (!error) {
		wide_count_add(&head->header.length,
			       (uint32_t)(sizeof(struct chunk_header) + size));
	} else if (compare_swap(&head->header.write_errno, 0, (uint32_t)-error)) {
		char message[128];
		struct text text = text_in(message, sizeof message);
		text_add(&text, "dropping events: the trace cannot be written: ");
		text_add(&text, sys_error_text(error));
		startup_say(message);
	}
	return !error;
}

static void seal(struct chunk_header *header, const void *payload, size_t size)
{
	header->size = header->stored_size = (uint32_t)size;
	header->origin = head->session.origin;
	header->latest = clock_pair_now();
	chunk_seal(header, payload);
}

bool output_append(struct chunk_header header, const void *payload, size_t size)
{
	seal(&header, payload, size);
	struct iovec parts[] = { { &header, sizeof header }, { (void *)payload, size } };
	int fd = descriptor_get();
	return finish_write(fd < 0 ? fd : write_parts(fd, parts, COUNT_OF(parts)), size);
}

static bool is_header_at(const uint8_t *bytes, struct chunk_header *out)
{
	if (load_le32(bytes) != load_le32(CHUNK_MAGIC))
		return false;
	memcpy(out, bytes, sizeof *out);
	return le32toh(out->header_checksum) == chunk_header_checksum(out);
}

/* Finds the end of a chunk that was appended at or after `from`. The descriptor's offset cannot
 * tell, because other threads and processes append through it too. */
static long find_end(int fd, const struct chunk_header *written, uint64_t from, uint64_t *out)
{
	struct file_status status;
	struct chunk_header found;
	if (!sys_status(fd, &status) || status.size < from)
		return -ESTALE;
	*out = from + sizeof found + le32toh(written->stored_size);
	if (*out == status.size)
		return 0;
	uint64_t start = from & -(uint64_t)sys_page_size;
	size_t size = (size_t)(status.size - start), at = (size_t)(from - start);
	const uint8_t *bytes = sys_map(NULL, size, PROT_READ, MAP_SHARED, fd, start);
	long error = bytes ? -ESTALE : -ENOMEM;
	while (bytes && error && at + sizeof found <= size) {
		bool is_header = is_header_at(bytes + at, &found);
		at += is_header ? sizeof found + le32toh(found.stored_size) : 1;
		if (is_header && found.type == CHUNK_LIVE && found.pid == written->pid &&
		    found.tid == written->tid && found.latest.ns == written->latest.ns)
			error = 0;
	}
	sys_unmap(bytes, size);
	*out = start + at;
	return error;
}

/* Writing the zeros makes a full disk an error here, and not a SIGBUS later. */
bool output_map_block(uint32_t capacity, uint8_t *end)
{
	size_t page = sys_page_size,
	       block_size = sizeof(struct block_info) + (size_t)capacity * SLOT_SIZE;
	struct chunk_header header = { .type = CHUNK_LIVE,
				       .pid = process.pid,
				       .tid = (uint32_t)sys(SYS_gettid),
				       .slots = capacity,
				       .position = page };
	struct file_status before = { 0 };
	struct iovec parts[] = { { &header, sizeof header },
				 { zeros, page },
				 { zeros, block_size } };
	size_t mapped_size = (size_t)align_up(block_size, page);
	uint64_t offset = 0;
	seal(&header, NULL, page + block_size);
	int fd = descriptor_get();
	sys_status(fd, &before);
	long error = fd < 0 ? fd : write_parts(fd, parts, COUNT_OF(parts));
	error = error ? error : find_end(fd, &header, before.size, &offset);
	if (!error &&
	    !sys_map(end - mapped_size, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		     fd, (offset & -(uint64_t)page) - mapped_size))
		error = -ENOMEM;
	return finish_write(error, page + block_size);
}

void output_copy_block(uint32_t capacity, const uint8_t *end)
{
	size_t size = sizeof(struct block_info) + (size_t)capacity * SLOT_SIZE;
	output_append((struct chunk_header){ .type = CHUNK_LIVE, .slots = capacity, .position = 1 },
		      end - size, size);
}
