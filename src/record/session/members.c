#include "record/session/members.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/session/arena_client.h"

bool member_is(const struct arena_server *server, pid_t pid)
{
	mapping_vec mappings = { 0 };
	struct error ignored;
	bool found = false;
	/* Each IPC namespace numbers its segments by itself. */
	if (pid != getpid() && proc_shares_namespace(pid, "ipc") &&
	    proc_mappings(pid, &mappings, &ignored))
		vec_each (mapping, &mappings)
			found |= client_is_segment(mapping) &&
				 mapping->inode == (uint64_t)server->id;
	mappings_free(&mappings);
	return found;
}

/* Anyone can get an O_PATH descriptor for a file that they may not read. The kernel gives the flags
 * and, since Linux 5.14, the inode at one moment. */
static bool is_open_for_reading(pid_t pid, const struct arena_request *request)
{
	char name[32];
	snprintf(name, sizeof name, "fdinfo/%u", request->fd);
	char *info = proc_read(pid, name, NULL);
	const char *inode = proc_field(info, "ino");
	bool reads = info && !(strtol(proc_field(info, "flags"), NULL, 8) & (O_PATH | O_ACCMODE)) &&
		     (!*inode || strtoull(inode, NULL, 10) == request->inode);
	free(info);
	return reads;
}

static bool has_inode(const char *path, const struct arena_request *request, mode_t permissions)
{
	struct stat file;
	return !stat(path, &file) && file.st_ino == request->inode &&
	       (file.st_mode & permissions) == permissions;
}

static int open_if_same(const char *path, const struct arena_request *request, mode_t permissions)
{
	int fd = has_inode(path, request, permissions) ? proc_open_regular(path) : -1;
	char opened[32];
	snprintf(opened, sizeof opened, "/proc/self/fd/%d", fd);
	if (fd < 0 || has_inode(opened, request, permissions))
		return fd;
	close(fd);
	return -1;
}

static int open_descriptor(const struct arena_server *server, pid_t pid,
			   const struct arena_request *request)
{
	char path[64];
	pid_t thread = proc_live_thread(pid);
	snprintf(path, sizeof path, "/proc/%d/fd/%u", thread, request->fd);
	if (!has_inode(path, request, 0) || !is_open_for_reading(thread, request))
		return -1;
	/* A process may leave the IPC namespace, and then load a library. Its ancestry still tells.
	 */
	return proc_descends_from(pid, getpid()) || member_is(server, thread)
		       ? open_if_same(path, request, 0)
		       : -1;
}

static bool calls_itself(pid_t pid, uint32_t own_id)
{
	char *status = proc_read(pid, "status", NULL);
	bool same = proc_number(status, "NSpid", UINT_MAX) == (long)own_id;
	free(status);
	return same;
}

static int search(const struct arena_server *server, const struct arena_request *request,
		  pid_t *pid)
{
	pid_vec all = proc_list();
	int fd = -1;
	while (fd < 0 && all.count) {
		*pid = all.items[--all.count];
		if (calls_itself(*pid, request->pid))
			fd = open_descriptor(server, *pid, request);
	}
	vec_free(&all);
	return fd;
}

int member_open_object(const struct arena_server *server, struct map *pids,
		       const struct arena_request *request, char **path, struct error *err)
{
	uint64_t key = map_pair(request->process, request->pid), known = map_get(pids, key);
	pid_t pid = (pid_t)(known ? known : request->pid);
	int fd = open_descriptor(server, pid, request);
	if (fd < 0 && (fd = search(server, request, &pid)) >= 0)
		map_put(pids, key, (uint64_t)pid);
	/* The kernel hides the descriptors of a process that has changed its user. A path will do
	 * then, if that cannot lend the recorder's privileges to the process. */
	if (fd < 0)
		fd = open_if_same(request->text, request, geteuid() ? 0 : S_IROTH);
	if (fd < 0)
		error_set(err, ERROR_OS,
			  "the recorder cannot open the file that was loaded, by its path or "
			  "through /proc; the process has ended, or belongs to another user");
	else
		*path = proc_path_here(pid, request->text, fd);
	return fd;
}
