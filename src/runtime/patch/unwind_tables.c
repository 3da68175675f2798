#include "runtime/patch/unwind_tables.h"

#include "runtime/patch/imports.h"
#include "runtime/process.h"
#include "runtime/sys/image.h"

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *data);

/* The start of glibc's struct dl_find_object, which its headers lack before 2.35. */
struct found_object {
	unsigned long long flags;
	const void *start, *end;
	struct link_map *link;
	const void *tables;
};

static int (*real_find_object)(void *address, struct found_object *out);
static int (*real_iterate)(object_visitor *visit, void *data);

static int hook_find_object(void *address, struct found_object *out)
{
	static struct link_map link = { .l_addr = (uintptr_t)__ehdr_start, .l_name = "" };
	if ((char *)address < __ehdr_start || (char *)address >= _end)
		return real_find_object(address, out);
	struct image image = image_in_memory(link.l_addr);
	const char *tables = __ehdr_start + image_segment(&image, PT_GNU_EH_FRAME)->p_vaddr;
	*out = (struct found_object){ 0, __ehdr_start, _end, &link, tables };
	return 0;
}

struct iteration {
	object_visitor *visit;
	void *data;
	bool told;
};

/* The runtime comes second: callers expect the program first, and libgcc's visitor needs the lock
 * that the loader holds meanwhile. */
static int visit_with_runtime(struct dl_phdr_info *info, size_t size, void *data)
{
	struct iteration *iteration = data;
	int result = iteration->visit(info, size, iteration->data);
	if (result || iteration->told)
		return result;
	iteration->told = true;
	struct image image = image_in_memory((uintptr_t)__ehdr_start);
	struct dl_phdr_info own = { .dlpi_addr = (uintptr_t)__ehdr_start,
				    .dlpi_name = "libfluoro.so",
				    .dlpi_phdr = image.segments,
				    .dlpi_phnum = (ElfW(Half))image.segment_count,
				    .dlpi_adds = info->dlpi_adds,
				    .dlpi_subs = info->dlpi_subs };
	return iteration->visit(&own, sizeof own, iteration->data);
}

static int hook_iterate(object_visitor *visit, void *data)
{
	return real_iterate(visit_with_runtime, &(struct iteration){ visit, data, false });
}

bool unwind_tables_publish(void)
{
	static const struct import_hook hooks[] = {
		{ "_dl_find_object", hook_find_object, (void **)&real_find_object },
		{ "dl_iterate_phdr", hook_iterate, (void **)&real_iterate },
	};
	static bool failed;
	failed |= process.attached && !imports_redirect(hooks, COUNT_OF(hooks));
	return !failed && (real_iterate || !process.attached);
}
