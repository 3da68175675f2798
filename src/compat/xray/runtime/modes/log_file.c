#include "compat/xray/runtime/modes/log_file.h"

#include <signal.h>

#include "compat/xray/runtime/say.h"
#include "compat/xray/runtime/settings.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

#define NS_PER_SECOND UINT64_C(1000000000)

enum { SUFFIX_SIZE = 6, NAME_TRIES = 100, PROGRAM_NAME_LIMIT = 200, CALIBRATION_NS = 200000 };
enum { CONSTANT_CLOCK = 1, NONSTOP_CLOCK = 2 };

static const char *program_name(void)
{
	const char *name = startup_arguments[0] ? startup_arguments[0] : "";
	while (text_find(name, "/"))
		name = text_find(name, "/");
	return name;
}

static void add_suffix(struct text *text)
{
	static const char letters[] = "0123456789abcdefghijklmnopqrstuvwxyz"
				      "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	uint64_t bits = clock_ticks() ^ (uint64_t)sys(SYS_getpid) << 32;
	bits = bits * UINT64_C(0x9e3779b97f4a7c15) >> 16;
	for (int i = 0; i < SUFFIX_SIZE; i++, bits /= sizeof letters - 1)
		text_add(text, (const char[]){ letters[bits % (sizeof letters - 1)], '\0' });
}

bool log_file_create(struct log_file *out)
{
	/* The path is absolute, because the program may change directory. */
	struct text stem = sys_path_start(settings.logfile_base, out->path, sizeof out->path);
	const char *as_given = stem.at;
	char program[PROGRAM_NAME_LIMIT];
	struct text cut = text_in(program, sizeof program);
	text_add(&cut, program_name());
	text_add_all(&stem, TEXT_PARTS(settings.logfile_base, program, "."));
	int fd = -EEXIST;
	for (int try = 0; try < NAME_TRIES && fd == -EEXIST; try++) {
		struct text text = stem;
		add_suffix(&text);
		fd = text.at < text.end ? sys_open(out->path, O_WRONLY | O_CREAT | O_EXCL)
					: -ENAMETOOLONG;
	}
	out->failed = fd < 0;
	if (fd < 0) {
		say("not logging: cannot create '", as_given, "': ", sys_error_text(fd));
		return false;
	}
	sys_close(fd);
	say_progress("XRay: Log file in '", as_given, "'");
	return true;
}

static long write_all(int fd, const uint8_t *bytes, size_t size)
{
	while (size) {
		long written = sys(SYS_write, fd, bytes, size);
		if (written == -EFBIG)
			signals_discard(SIGXFSZ);
		if (written <= 0)
			return written ? written : -ENOSPC;
		bytes += written;
		size -= (size_t)written;
	}
	return 0;
}

static bool write_with(struct log_file *file, int flags, const void *bytes, size_t size)
{
	if (load_relaxed(&file->failed))
		return false;
	int fd = sys_open(file->path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | flags);
	long error = fd < 0 ? fd : write_all(fd, bytes, size);
	sys_close(fd);
	if (error && compare_swap(&file->failed, 0, 1))
		say("the log '", file->path, "' is cut short: ", sys_error_text(error));
	return !error;
}

bool log_file_append(struct log_file *file, const void *bytes, size_t size)
{
	return write_with(file, O_APPEND, bytes, size);
}

bool log_file_replace_header(struct log_file *file, const uint8_t *header)
{
	return write_with(file, 0, header, LOG_HEADER_SIZE);
}

void log_header_fill(uint16_t version, uint16_t type, uint64_t buffer_size, uint8_t *out)
{
	store_le32(out, (uint32_t)type << 16 | version);
	store_le32(out + 4, CONSTANT_CLOCK | NONSTOP_CLOCK);
	store_le64(out + 8, log_ticks_per_second());
	store_le64(out + 16, buffer_size);
	store_le64(out + 24, 0);
}

uint64_t log_ticks_per_second(void)
{
	static struct clock_pair origin;
	if (!clock_uses_counter)
		return NS_PER_SECOND;
	if (!origin.ns)
		origin = clock_pair_now();
	struct clock_pair now;
	do
		now = clock_pair_now();
	while (now.ns - origin.ns < CALIBRATION_NS);
	uint64_t ticks = now.ticks - origin.ticks, ns = now.ns - origin.ns;
	for (; ticks > UINT64_MAX / NS_PER_SECOND; ticks /= 2)
		ns /= 2;
	return ticks * NS_PER_SECOND / ns;
}

uint64_t log_ticks_in(int64_t microseconds)
{
	enum { LONGEST_US = INT32_MAX };
	uint64_t ticks_per_ms = log_ticks_per_second() / 1000;
	return (uint64_t)MIN(MAX(microseconds, 0), LONGEST_US) * ticks_per_ms / 1000;
}
