#include "runtime/preload/child.h"

#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/sys/sys.h"

#ifdef SYS_geteuid32
#define SYS_ID(name) SYS_##name##32
#else
#define SYS_ID(name) SYS_##name
#endif

enum { SCRIPT_LINE_LIMIT = 256, SCRIPT_DEPTH_LIMIT = 4 };

static bool is_runnable(const char *path, struct statx *out)
{
	return !sys(SYS_statx, AT_FDCWD, path, 0, STATX_BASIC_STATS, out) &&
	       S_ISREG(out->stx_mode) && out->stx_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

bool child_search(const char *name, const char *folders, char *path, size_t capacity)
{
	struct statx status = { 0 };
	for (const char *at = folders;; at++) {
		size_t length = 0;
		for (; *at && *at != ':'; at++)
			if (length + 1 < capacity)
				path[length++] = *at;
		struct text text = text_in(path + length, capacity - length);
		text_add_all(&text, TEXT_PARTS(length ? "/" : "", name));
		if (is_runnable(path, &status) && !sys(SYS_faccessat, AT_FDCWD, path, X_OK))
			return true;
		if (!*at)
			return false;
	}
}

/* The kernel then has the dynamic loader, and the runtime, ignore the environment. */
static bool gains_privileges(const char *path, const struct statx *status)
{
	bool honoured = sys(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1;
	uint32_t user = honoured && status->stx_mode & S_ISUID ? status->stx_uid
							       : (uint32_t)sys(SYS_ID(geteuid));
	uint32_t group = honoured && status->stx_mode & S_ISGID ? status->stx_gid
								: (uint32_t)sys(SYS_ID(getegid));
	return user != (uint32_t)sys(SYS_ID(getuid)) || group != (uint32_t)sys(SYS_ID(getgid)) ||
	       (honoured && user && sys(SYS_getxattr, path, "security.capability") > 0);
}

static const char *segment_obstacle(uint64_t segment)
{
	enum { NEW_LAYOUT = 0x100 }; /* IPC_64, which some CPUs need and the others reject */
	struct shmid_ds status = { 0 };
	long error = sys(SYS_shmctl, segment, IPC_STAT | NEW_LAYOUT, &status);
	if (error == -EINVAL)
		error = sys(SYS_shmctl, segment, IPC_STAT, &status);
	uint32_t user = (uint32_t)sys(SYS_ID(geteuid));
	if (error == -EINVAL)
		return "it runs in another IPC namespace than the recorder; attach to it with "
		       "'fluoro record -p'";
	/* A process may still have capabilities here that its child will not. */
	if (error == -EACCES || (!error && user && user != status.shm_perm.uid))
		return "it runs as another user than the recorder";
	return NULL;
}

/* `interpreter` is left empty unless the file is a script. */
static bool read_file(const char *path, uint64_t size, struct executable *out, char *interpreter)
{
	int fd = sys_open(path, O_RDONLY);
	const uint8_t *bytes = sys_map(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
	sys_close(fd);
	bool is_elf = bytes && executable_read((struct executable_bytes){ bytes, size }, out);
	size_t length = 0;
	bool is_script = bytes && size > 2 && bytes[0] == '#' && bytes[1] == '!';
	for (size_t i = 2; is_script && i < MIN(size, SCRIPT_LINE_LIMIT); i++) {
		if (bytes[i] > ' ')
			interpreter[length++] = (char)bytes[i];
		else if (length || bytes[i] == '\n')
			break;
	}
	interpreter[length] = '\0';
	sys_unmap(bytes, (size_t)size);
	return is_elf;
}

struct child child_inspect(const char *path, const struct child_recording *recording)
{
	/* posix_spawn may change directory first, so a program that is not found may yet run. */
	struct child child = { .loads_preload = true };
	struct statx status = { 0 };
	char interpreters[2][SCRIPT_LINE_LIMIT];
	bool is_elf = false;
	for (size_t depth = 0; depth <= SCRIPT_DEPTH_LIMIT; depth++) {
		if (!is_runnable(path, &status))
			return child;
		is_elf = read_file(path, status.stx_size, &child.file, interpreters[depth % 2]);
		if (!*interpreters[depth % 2])
			break;
		path = interpreters[depth % 2];
	}
	const struct executable *file = &child.file;
	bool is_static = is_elf && !file->has_loader && !file->is_loader;
	bool unreadable = sys(SYS_faccessat, AT_FDCWD, recording->runtime, R_OK);
	child.rejects_preload = unreadable || (file->is_foreign && !is_static);
	child.loads_preload = !child.rejects_preload && !is_static;
	child.obstacle = gains_privileges(path, &status)
				 ? "it is setuid or setgid, or has capabilities"
				 : segment_obstacle(recording->segment);
	if (!child.obstacle && file->has_other_runtime && !child.loads_preload)
		child.obstacle = "it is linked with another version of libfluoro.a, and cannot "
				 "load this one; "
				 "give it to 'fluoro record' directly, or set " OUTPUT_VARIABLE;
	if (child.obstacle || file->has_runtime)
		return child;
	if (file->is_foreign)
		child.obstacle = "it is built for another CPU or word size, without libfluoro.a";
	else if (is_static && file->has_sleds)
		child.obstacle = "it is statically linked without libfluoro.a";
	else if (unreadable && !is_static)
		child.obstacle = "libfluoro.so cannot be read from where it runs";
	return child;
}
