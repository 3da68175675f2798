#include "runtime/patch/loaded_file.h"

#include <limits.h>

#include "runtime/process.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

static long open_program_at(const char *path, struct image *image, uintptr_t *bias)
{
	long error = path ? image_open(path, image) : -ENOENT;
	if (error)
		return error;
	const ElfW(Phdr) *loaded = (const ElfW(Phdr) *)startup_auxiliary(AT_PHDR);
	bool same = image->segment_count == startup_auxiliary(AT_PHNUM);
	for (size_t i = 0; same && i < image->segment_count; i++)
		same = loaded[i].p_vaddr == image->segments[i].p_vaddr &&
		       loaded[i].p_memsz == image->segments[i].p_memsz;
	*bias = startup_auxiliary(AT_ENTRY) - image->header->e_entry;
	if (same && image_is_loaded(image, *bias))
		return 0;
	image_close(image);
	return -ESTALE;
}

/* There may be no /proc. And if the dynamic loader was run as a command, the kernel takes that for
 * the program, and before glibc 2.36 only the first argument names the real one. */
static long open_program(struct image *image, uintptr_t *bias)
{
	long error = open_program_at("/proc/self/exe", image, bias);
	return error && open_program_at(loaded_file_name(NULL), image, bias) &&
			       open_program_at(*startup_arguments, image, bias)
		       ? error
		       : 0;
}

long loaded_file_open(const struct link_map *link, struct image *out, uintptr_t *bias)
{
	if (!link)
		return open_program(out, bias);
	long error = image_open(link->l_name, out);
	if (error)
		return error;
	const ElfW(Phdr) *dynamic = image_segment(out, PT_DYNAMIC);
	*bias = link->l_addr;
	if (dynamic && *bias + dynamic->p_vaddr == (uintptr_t)link->l_ld &&
	    image_is_loaded(out, *bias))
		return 0;
	image_close(out);
	return -ESTALE;
}

const char *loaded_file_name(const struct link_map *link)
{
	const char *name = link ? link->l_name : (const char *)startup_auxiliary(AT_EXECFN);
	return name ? name : "the program";
}

const char *loaded_file_path(const struct link_map *link, const struct image *image)
{
	static char path[PATH_MAX];
	char name[48];
	struct text text = text_in(name, sizeof name);
	text_add(&text, "/proc/thread-self/fd/");
	text_add_number(&text, (uint64_t)image->fd);
	long length = sys(SYS_readlinkat, AT_FDCWD, name, path, sizeof path - 1);
	if (length <= 0)
		return loaded_file_name(link);
	path[length] = '\0';
	return path;
}

/* The kernel's vDSO never had a file. The loader gives it a name with no slash, as it does only for
 * a library that it has found in the working directory. */
static bool is_vdso(const struct link_map *link, long error)
{
	return link && !text_find(link->l_name, "/") && error != -ESTALE;
}

void loaded_file_warn(const struct link_map *link, long error)
{
	const char *what = "cannot look for sleds in", *name = loaded_file_name(link);
	if (is_vdso(link, error))
		return;
	if (error == -ESTALE)
		process_warn(what, name, "its file was replaced while it was loaded", 0);
	else if (error == -ENOEXEC)
		process_warn(what, name, "its section headers are damaged or missing", 0);
	else
		process_warn(what, name, "its file cannot be read: ", error);
}
