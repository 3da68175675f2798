#include "record/loaded/loaded.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

struct file_search {
	pid_t pid;
	const struct loaded_object *object;
	uint64_t inode;   /* of the mapping that is being tried, or 0 */
	const char *name; /* its path in the process */
	struct binary *found;
};

/* Stripping a file changes its ELF header, but not its segments or build id. */
static bool is_same_build(const struct file_search *search, const struct binary *binary)
{
	const struct loaded_headers *loaded = &search->object->headers;
	const void *build_id = "";
	size_t id_size = (size_t)MAX(dwelf_elf_gnu_build_id(binary->elf, &build_id), 0);
	ElfW(Phdr) segments[LOADED_SEGMENT_LIMIT];
	size_t size = loaded->elf.e_phnum * sizeof *segments;
	struct stat file;
	if (!binary->header.e_shnum || binary->header.e_phnum != loaded->elf.e_phnum ||
	    !file_read(&binary->file, binary->header.e_phoff, size, segments) ||
	    memcmp(segments, loaded->segments, size) != 0)
		return false;
	if (loaded->build_id_size)
		return id_size == loaded->build_id_size &&
		       !memcmp(build_id, loaded->build_id, id_size);
	return !fstat(binary->file.fd, &file) && file.st_ino == search->inode;
}

/* Frees `path`. */
static bool try_path(const struct file_search *search, char *path)
{
	struct error ignored;
	int fd = proc_open_regular(path);
	free(path);
	if (fd < 0)
		return false;
	char *here = proc_path_here(search->pid, search->name, fd);
	bool opened = binary_open_descriptor(fd, here, search->found, &ignored);
	free(here);
	close(fd);
	if (opened && is_same_build(search, search->found))
		return true;
	if (opened)
		binary_close(search->found);
	return false;
}

/* A file with no path, such as a memfd, is often still open. */
static bool try_descriptors(const struct file_search *search)
{
	char *path = xasprintf("/proc/%d/fd", search->pid);
	DIR *folder = opendir(path);
	bool found = false;
	for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
		struct stat file;
		found = !fstatat(dirfd(folder), entry->d_name, &file, 0) &&
			file.st_ino == search->inode &&
			try_path(search, concat(path, "/", entry->d_name, NULL));
	}
	if (folder)
		closedir(folder);
	free(path);
	return found;
}

/* Only root may open map_files. The path of a chrooted process's file is given from our root. */
static bool try_mapping(const struct file_search *search, const struct mapping *mapping)
{
	pid_t pid = search->pid;
	return try_path(search, xasprintf("/proc/%d/map_files/%jx-%jx", pid,
					  (uintmax_t)mapping->start, (uintmax_t)mapping->end)) ||
	       try_path(search, xasprintf("/proc/%d/root%s", pid, search->name)) ||
	       try_path(search, xstrdup(search->name)) ||
	       try_path(search, xasprintf("/proc/%d/exe", pid)) || try_descriptors(search);
}

static char *name_of(const struct mapping *mapping)
{
	const char *mark = " (deleted)";
	size_t length = strlen(mapping->path);
	bool deleted =
		length > strlen(mark) && !strcmp(mapping->path + length - strlen(mark), mark);
	return xstrndup(mapping->path, length - (deleted ? strlen(mark) : 0));
}

bool loaded_open_file(pid_t pid, const mapping_vec *mappings, const struct loaded_object *object,
		      struct binary *out, char **name)
{
	struct file_search search = { .pid = pid, .object = object, .found = out };
	*name = NULL;
	/* From the last to the first, since data is less often remapped than code. */
	for (size_t i = mappings->count; i--;) {
		const struct mapping *mapping = &mappings->items[i];
		if (mapping->start >= object->end || mapping->end <= object->start ||
		    *mapping->path != '/' || mapping->inode == search.inode)
			continue;
		char *path = name_of(mapping);
		search.inode = mapping->inode;
		search.name = path;
		bool found = try_mapping(&search, mapping);
		if (found || !*name) {
			free(*name);
			*name = xstrdup(path);
		}
		free(path);
		if (found)
			return true;
	}
	const char *given = object->loader_name;
	if (!*name)
		*name = xstrdup(*given ? given : "the program");
	search.name = *name;
	return try_path(&search, *given ? xasprintf("/proc/%d/%s/%s", pid,
						    *given == '/' ? "root" : "cwd", given)
					: xasprintf("/proc/%d/exe", pid));
}
